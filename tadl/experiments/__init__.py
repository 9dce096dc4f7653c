"""Training, evaluating, scoring files, and running many jobs."""
