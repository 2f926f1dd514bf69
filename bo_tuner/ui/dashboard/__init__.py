"""The operator's page. Its node is `ros/nodes/dashboard.py`."""
