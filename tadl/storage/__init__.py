"""What tadl keeps on disk: run folders, their formats, and files that appear whole or not at all."""
