import os
from glob import glob

from setuptools import find_packages, setup

NODES = ("optimizer", "trial_manager", "controller", "simulator", "guard", "recorder", "dashboard")
ROS_WHEELS = ("rclpy[fastrtps]", "std-srvs", "sensor-msgs", "nav-msgs", "diagnostic-msgs", "rosgraph-msgs")
HAS_ROS_WHEELS = "sys_platform == 'linux' and platform_machine == 'x86_64'"
DATA_SUFFIXES = ("urdf", "sdf", "yaml", "csv", "html", "css", "js")

scripts = ["bo-tuner = bo_tuner.cli.app:main"]
data_files = [
    ("share/ament_index/resource_index/packages", ["resource/bo_tuner"]),
    ("share/bo_tuner", ["package.xml"]),
    ("share/bo_tuner/launch", glob("launch/*.py")),
    ("share/bo_tuner/config", glob("config/*.yaml")),
]
# colcon puts scripts in lib/bo_tuner, for `ros2 run`. pip puts them on PATH, where these names do not belong.
if os.environ.get("COLCON"):
    scripts += [f"{node} = bo_tuner.ros.__main__:main" for node in NODES]
    data_files.append(("bin", ["resource/bo-tuner"]))

setup(
    name="bo_tuner",
    version="0.1.0",
    description="Tune a robot's controller by Bayesian optimisation over ROS 2, in few trials and few falls",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["bo_tuner*"]),
    package_data={"bo_tuner": ["py.typed", "studies/*.yaml", *(f"**/*.{suffix}" for suffix in DATA_SUFFIXES)]},
    data_files=data_files,
    entry_points={"console_scripts": scripts},
    install_requires=[
        "aiohttp>=3.9",
        "botorch>=0.15",
        "charset-normalizer>=3.3",
        "cma>=4",
        "gpytorch>=1.14",
        "jinja2>=3.1",
        "joblib>=1.4",
        "markupsafe>=2",
        "matplotlib>=3.8",
        "mcap>=1.6",
        "mujoco>=4.2",
        "numba>=0.61",
        "numpy>=1.26",
        "pin>=2.7",
        "plotly>=6",
        "psutil>=5.9",
        "pyarrow>=17,<26",  # later ones refuse the NumPy 1.26 of Jazzy on import, and do not tell pip
        "pydantic>=2.11",
        "rich>=13",
        "rosbags>=0.11,<0.12",
        "ruamel.yaml>=0.19",
        "safetensors>=0.4",
        "scipy>=1.15",
        "simpleeval>=1.0.5,<2",
        "threadpoolctl>=3.5",
        "torch>=2.4",
        "typer>=0.15",
        "zstandard>=0.22",
    ],
    extras_require={
        "ros": [f"ros-jazzy-{name}; {HAS_ROS_WHEELS}" for name in ROS_WHEELS],
        "dask": ["dask[distributed]"],
        "bench": [
            "ax-platform",
            "coco-experiment",
            "dm_control",
            "greenlet",
            "gymnasium[box2d]",
            "jsbsim",
            "optuna",
            "tunecontrol; python_version == '3.12'",
        ],
        "dev": [
            "coco-experiment",
            "colcon-bash",
            "colcon-core",
            "colcon-python-setup-py",
            "colcon-ros",
            "dask[distributed]",
            "hypothesis",
            "import-linter",
            "mcap-ros2-support",
            "mypy",
            "optuna",
            "playwright",
            "pytest",
            "pytest-xdist",
            "pyyaml",
            "ruff",
        ],
        "ros-dev": [f"ros-jazzy-test-msgs; {HAS_ROS_WHEELS}"],
    },
)
