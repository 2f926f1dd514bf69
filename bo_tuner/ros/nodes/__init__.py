"""One file for each ROS 2 node, with its `serve`. A node is wiring between messages and a plain object."""
