"""The same as `tadl train`."""

import sys

from tadl.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
