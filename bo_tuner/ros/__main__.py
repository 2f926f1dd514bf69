"""`python -m bo_tuner.ros NODE --ros-args ...` runs one node, and so does colcon's script of the node's name."""

import importlib
import sys
from pathlib import Path

from bo_tuner.ros.runtime import run_node


def main(name: str = Path(sys.argv[0]).name) -> None:
    run_node(name, importlib.import_module(f"bo_tuner.ros.nodes.{name}").serve)


if __name__ == "__main__":
    main(sys.argv.pop(1))
