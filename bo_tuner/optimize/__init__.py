"""Strategies, kernels and feature networks."""
