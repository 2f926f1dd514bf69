"""Strategies, which propose trials: `registry.make_strategy`. `strategy` and `kernels` are for users too."""
