"""What is done with one run: training it, evaluating it, and scoring a file with it."""
