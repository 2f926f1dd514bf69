"""What the environment may and may not choose of a node's middleware."""

import os
import select
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bo_tuner.ros.environment import private_domain
from bo_tuner.ros.transport import robot_transport

NODE = """
import contextlib, sys, time
from bo_tuner.ros.environment import mark_simulated, private_domain
from bo_tuner.ros.runtime import ros_node
with contextlib.ExitStack() as held:
    if sys.argv[1] == "simulated":
        mark_simulated()
        held.enter_context(private_domain())
    held.enter_context(ros_node("node", beside_robot=True))
    time.sleep(0.7)
"""
PEER_PROFILE = """<profiles xmlns="http://www.eprosima.com"><participant profile_name="p" is_default_profile="true">
<rtps><builtin><initialPeersList><locator><udpv4><address>127.0.0.1</address><port>{port}</port></udpv4></locator>
</initialPeersList></builtin></rtps></participant></profiles>"""


@pytest.fixture
def environment():
    before = dict(os.environ)
    yield os.environ
    os.environ.clear()
    os.environ.update(before)


@pytest.mark.parametrize("setting", ["ROS_DISCOVERY_SERVER", "FASTDDS_ENVIRONMENT_FILE", "profile", "working folder"])
def test_a_simulated_study_never_calls_the_server_or_peer_that_a_robots_node_does(setting, tmp_path):
    pytest.importorskip("rclpy", reason="needs ROS 2 or the rclpy wheels")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        port = server.getsockname()[1]
        (tmp_path / "env.json").write_text(f'{{"ROS_DISCOVERY_SERVER": "127.0.0.1:{port}"}}')
        profile = tmp_path / ("DEFAULT_FASTRTPS_PROFILES.xml" if setting == "working folder" else "profile.xml")
        profile.write_text(PEER_PROFILE.format(port=port))
        variables = {
            "ROS_DISCOVERY_SERVER": {setting: f"127.0.0.1:{port}"},
            "FASTDDS_ENVIRONMENT_FILE": {setting: str(tmp_path / "env.json")},
            "profile": {"FASTRTPS_DEFAULT_PROFILES_FILE": str(profile)},
        }.get(setting, {})
        for kind in ("simulated", "beside a robot"):
            own = os.environ | variables | {"ROS_DOMAIN_ID": "214"}
            subprocess.run([sys.executable, "-c", NODE, kind], env=own, cwd=tmp_path, check=True, timeout=120)
            assert bool(select.select([server], [], [], 0)[0]) == (kind != "simulated")


def test_a_simulated_study_drops_the_settings_of_middleware_that_is_not_here_to_try(environment):
    foreign = ["ROS2_EASY_MODE", "ZENOH_SESSION_CONFIG_URI", "CYCLONEDDS_URI", "ROS_STATIC_PEERS", "GZ_RELAY"]
    environment.update(dict.fromkeys(foreign, "robot"), RMW_IMPLEMENTATION="rmw_zenoh_cpp", GZ_PARTITION="lab")
    with private_domain():
        assert not set(foreign) & set(environment)
        assert (environment["RMW_IMPLEMENTATION"], environment["GZ_PARTITION"] == "lab") == ("rmw_fastrtps_cpp", False)


def test_a_users_profile_is_kept_and_only_gains_quick_resends(environment, tmp_path):
    (tmp_path / "own.xml").write_text(PEER_PROFILE.format(port=1))
    environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(tmp_path / "own.xml")
    before = dict(environment)
    with robot_transport():
        profiles = ElementTree.fromstring(Path(environment["FASTRTPS_DEFAULT_PROFILES_FILE"]).read_text())
        assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert [(each.tag, each.get("profile_name")) for each in profiles] == [
        ("participant", "p"),
        ("data_writer", "bo_tuner"),
    ]
    assert environment == before


@pytest.mark.parametrize("streams", [False, True])
def test_only_a_node_that_does_not_stream_resends_quickly(streams):
    with robot_transport(streams):
        profile = Path(os.environ["FASTDDS_DEFAULT_PROFILES_FILE"]).read_text()
    assert ("heartbeatPeriod" in profile) != streams
