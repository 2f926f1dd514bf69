"""The rosbag2 format."""
