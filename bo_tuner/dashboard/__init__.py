"""The operator's page. Its node is `ros/dashboard.py`."""
