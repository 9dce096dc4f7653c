"""A file for each command, with its `HELP` and its `run`. Each checks its keys before it imports anything heavy."""
