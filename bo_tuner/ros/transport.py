"""How Fast DDS carries our nodes' messages. Choose before the process makes its first node.

Over shared memory, a listener that hangs or dies while it holds its port's lock blocks everyone who publishes to it
for 2 s. One node could then stall the driver, the controller and the guard at once, with the last torque on.
"""

import os
from pathlib import Path

TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
UDP_ONLY = "UDPv4?sockets_size=4MB"  # or as large a buffer as the kernel allows


def avoid_shared_memory() -> None:
    """A user's own choice of transports, or profile, stands."""
    on_this_host = (
        os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" or os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    )
    if os.environ.setdefault(TRANSPORTS, UDP_ONLY) == UDP_ONLY and on_this_host:
        # ROS then adds shared memory whatever the variable says, so a profile keeps us from listening there.
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(Path(__file__).with_name("listen_on_udp.xml")))


def allow_shared_memory() -> None:
    """For lock-step, where a stall harms nothing and bursts need the longer queues."""
    os.environ[TRANSPORTS] = "DEFAULT"
