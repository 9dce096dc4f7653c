"""Many jobs at once: grids, sweeps and suites, with their tables and figures."""
