"""Robots as their owners bring them: gains that work, wide bounds, noise and no simulator."""
