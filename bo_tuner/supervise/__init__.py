"""A trial's life, as a state machine that knows nothing of ROS."""
