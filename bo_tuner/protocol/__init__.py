"""What our nodes tell each other, with no ROS library: `wire` encodes it, and `outbox` keeps results safe."""
