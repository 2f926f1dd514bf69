"""Recording trials, measuring them again, and reporting on them. None of it needs ROS."""
