"""Bags, replay, plots and the report."""
