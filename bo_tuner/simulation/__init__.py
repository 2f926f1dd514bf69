"""Trials without ROS. `simulator` has the interface and picks its kind; `workers` runs it on many cores."""
