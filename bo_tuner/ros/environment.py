"""Whether ROS 2 is there, and keeping a simulated study to itself. Importing this needs no ROS."""

import importlib.util
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bo_tuner.spec.errors import BoTunerError, InputError

# Their DDS ports lie above Linux's ephemeral ones, and people seldom pick them.
PRIVATE_DOMAINS = range(215, 232)
WAYS_OFF_THIS_HOST = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)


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
        for name in WAYS_OFF_THIS_HOST:
            os.environ.pop(name, None)
        os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", GZ_IP="127.0.0.1")
        yield domain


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
