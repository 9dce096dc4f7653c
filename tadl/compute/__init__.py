"""Numerical work that the methods share: neighbour search, statistics, hardware, and running networks."""
