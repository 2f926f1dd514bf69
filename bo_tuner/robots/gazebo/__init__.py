"""Gazebo Harmonic as a second physics engine."""
