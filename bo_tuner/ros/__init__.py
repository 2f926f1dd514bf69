"""All that imports rclpy. `launcher.run_nodes` starts the `nodes`, and the rest is what they share."""
