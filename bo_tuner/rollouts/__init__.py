"""Closed-loop simulation, datasets and their cache."""
