"""Whether ROS 2 is there, and keeping a simulated study to itself. Importing this needs no ROS."""

import importlib.util
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bo_tuner.core import BoTunerError, InputError

# Their DDS ports lie above Linux's ephemeral ones, and people seldom pick them.
PRIVATE_DOMAINS = range(215, 232)
# By prefix, so that a newer middleware's settings go too. Any of them may name a server, a router or a peer.
WAYS_OFF_THIS_HOST = (
    *("ROS_STATIC_PEERS", "ROS_DISCOVERY_", "ROS_SUPER_CLIENT", "ROS_LOCALHOST_ONLY", "ROS2_EASY_MODE"),
    *("FASTRTPS_", "FASTDDS_", "RMW_FASTRTPS_", "CYCLONEDDS_", "ZENOH_", "GZ_RELAY", "IGN_RELAY", "GZ_DISCOVERY_"),
)
CONFINED_MIDDLEWARE = ("rmw_fastrtps", "rmw_cyclonedds")  # which keep to the range LOCALHOST
SIMULATED_VARIABLE = "BO_TUNER_SIMULATED"


def require_ros() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(
            f"this command needs ROS 2, and {sys.executable} has no rclpy. Source ROS 2 Jazzy or, on x86_64 Linux, "
            "run `pip install '.[ros]'` in bo_tuner's folder. `bo-tuner rehearse` works without ROS"
        )


@contextmanager
def private_domain(chosen: int | None = None) -> Iterator[int]:
    """Move this process, and those that it starts, to a ROS domain on this host that nobody else is in."""
    with ExitStack() as held:
        domain = chosen if chosen is not None else _claim_domain(held)
        for name in [name for name in os.environ if name.startswith(WAYS_OFF_THIS_HOST)]:
            del os.environ[name]
        if not os.environ.get("RMW_IMPLEMENTATION", "rmw_fastrtps").startswith(CONFINED_MIDDLEWARE):
            os.environ["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
        os.environ.update(
            ROS_DOMAIN_ID=str(domain),
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
            SKIP_DEFAULT_XML_FILE="1",  # Fast DDS would load a profile that lies in the working folder
            GZ_IP="127.0.0.1",
            GZ_PARTITION=f"bo_tuner_{os.getpid()}",
        )
        yield domain


def mark_simulated() -> None:
    """Our nodes then use shared memory: in lock-step a stall harms nothing, and bursts need its longer queues."""
    os.environ[SIMULATED_VARIABLE] = "1"


def is_simulated() -> bool:
    return SIMULATED_VARIABLE in os.environ


def _claim_domain(held: ExitStack) -> int:
    for domain in PRIVATE_DOMAINS:
        # An abstract socket is a lock that ends with its process, and spans exactly the hosts that DDS does.
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0bo_tuner-domain-{domain}")
            if str(domain) != os.environ.get("ROS_DOMAIN_ID") and _is_empty(domain):
                held.enter_context(claim)
                return domain
        except OSError:
            pass
        claim.close()
    raise BoTunerError(f"ROS domains {PRIVATE_DOMAINS[0]} to {PRIVATE_DOMAINS[-1]} are all in use; give --domain")


def _is_empty(domain: int) -> bool:
    """Each DDS participant holds a discovery port, by the formula in the RTPS specification, section 9.6.2.3."""
    for participant in range(32):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", 7400 + 250 * domain + 10 + 2 * participant))
            except OSError:
                return False
    return True
