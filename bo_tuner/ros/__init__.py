"""The ROS 2 nodes: wiring between messages and plain objects."""
