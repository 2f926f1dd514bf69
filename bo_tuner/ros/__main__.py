"""`python -m bo_tuner.ros NODE --ros-args ...` runs one node."""

import importlib
import sys

importlib.import_module(f"bo_tuner.ros.nodes.{sys.argv.pop(1)}").main()
