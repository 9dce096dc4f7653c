"""Users' files and named data sets: reading, splitting and writing."""
