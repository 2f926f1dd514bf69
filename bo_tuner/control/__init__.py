"""Policies, muscles and inverse dynamics."""
