"""The study file, the search space, errors and plain records."""
