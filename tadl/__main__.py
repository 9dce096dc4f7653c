import sys

from tadl.cli import main

if __name__ == "__main__":
    sys.exit(main())
