"""One file for each ROS 2 node, with its `main`. A node is wiring between messages and a plain object."""
