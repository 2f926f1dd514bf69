"""Comparisons of strategies over many runs: `catalogue` names them, and `comparison.compare` runs one."""
