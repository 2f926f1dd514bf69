from glob import glob

from setuptools import find_packages, setup

NODES = ("optimizer", "trial_manager", "controller", "simulator", "guard", "recorder", "dashboard")
ROS_WHEELS = ("rclpy[fastrtps]", "std-srvs", "sensor-msgs", "nav-msgs", "diagnostic-msgs", "rosgraph-msgs")

setup(
    name="bo_tuner",
    version="0.1.0",
    description="Tune a robot's controller by Bayesian optimisation over ROS 2, in few trials and few falls",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["bo_tuner*"]),
    package_data={
        "bo_tuner": ["py.typed", "studies/*.yaml", *glob("*/**/*.*[!y]", root_dir="bo_tuner", recursive=True)]
    },
    entry_points={"console_scripts": ["bo-tuner = bo_tuner.cli.app:main"]},
)
