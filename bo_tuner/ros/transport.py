"""How Fast DDS carries the messages of a node that works beside a robot.

Shared memory is left out. Over it, one listener that hangs, dies or has just come up blocks whoever publishes to it
for up to 2 s, watchdogs included. And a lost request is sent again within 20 ms, where Fast DDS would take 3 s.
"""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from bo_tuner.core import InputError

TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
UDP_ONLY = "UDPv4?sockets_size=4MB"  # or as large a buffer as the kernel allows
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"

QUICK_RESENDS = """
<data_writer profile_name="bo_tuner" is_default_profile="true">
  <times><heartbeatPeriod><sec>0</sec><nanosec>10000000</nanosec></heartbeatPeriod></times>
</data_writer>"""
# What rmw_fastrtps sets up for the range LOCALHOST, less its shared memory.
LOCAL_TRANSPORT = """
<transport_descriptors><transport_descriptor>
  <transport_id>bo_tuner</transport_id><type>UDPv4</type>
  <receiveBufferSize>{buffer}</receiveBufferSize><maxInitialPeersRange>32</maxInitialPeersRange>
</transport_descriptor></transport_descriptors>"""
LOCAL_PARTICIPANT = """
<participant profile_name="bo_tuner" is_default_profile="true"><rtps>
  <userTransports><transport_id>bo_tuner</transport_id></userTransports>
  <useBuiltinTransports>false</useBuiltinTransports>
  <builtin>
    <metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
    <initialPeersList>{peers}</initialPeersList>
  </builtin>
</rtps></participant>"""
PEER = "<locator><udpv4><address>{address}</address></udpv4></locator>"


@contextmanager
def robot_transport(streams: bool = False) -> Iterator[None]:
    """Make the process's first node inside this. What a user's own variable or profile chooses stands.

    A node that `streams` at 1 kHz gets no quick resends, which would cost its ticks their time.
    """
    if not os.environ.get("RMW_IMPLEMENTATION", "rmw_fastrtps").startswith("rmw_fastrtps"):
        yield
        return
    before = dict(os.environ)
    document, profiles = _users_profiles()
    chosen = {_tag(profile) for profile in profiles if profile.get("is_default_profile") == "true"}
    if not streams and not chosen & {"data_writer", "publisher"}:
        profiles.append(ElementTree.fromstring(QUICK_RESENDS))
    on_this_host = before.get(RANGE) == "LOCALHOST" or before.get("ROS_LOCALHOST_ONLY") == "1"
    try:
        if (
            os.environ.setdefault(TRANSPORTS, UDP_ONLY).startswith("UDP")
            and on_this_host
            and "participant" not in chosen
        ):
            # For that range ROS adds shared memory whatever the variable says, so the profile sets the range.
            profiles.extend(map(ElementTree.fromstring, _on_this_host()))
            os.environ.pop("ROS_STATIC_PEERS", None)
            os.environ.pop("ROS_LOCALHOST_ONLY", None)
            os.environ[RANGE] = "SYSTEM_DEFAULT"
        with tempfile.NamedTemporaryFile(suffix=".xml") as file:
            ElementTree.ElementTree(document).write(file.name)
            os.environ.update(dict.fromkeys(PROFILE_VARIABLES, file.name))
            yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _on_this_host() -> list[str]:
    names = "" if os.environ.get("ROS_LOCALHOST_ONLY") == "1" else os.environ.get("ROS_STATIC_PEERS", "")
    addresses = ["127.0.0.1", *map(socket.gethostbyname, filter(None, names.split(";")))]
    largest = int(Path("/proc/sys/net/core/rmem_max").read_text())
    peers = "".join(PEER.format(address=address) for address in addresses)
    return [LOCAL_TRANSPORT.format(buffer=min(largest, 4 * 2**20)), LOCAL_PARTICIPANT.format(peers=peers)]


def _users_profiles() -> tuple[ElementTree.Element, ElementTree.Element]:
    """The document that Fast DDS would load, or an empty one, and its `profiles`."""
    path = next(filter(None, map(os.environ.get, reversed(PROFILE_VARIABLES))), "")
    if not path and os.environ.get("SKIP_DEFAULT_XML_FILE") != "1" and Path("DEFAULT_FASTRTPS_PROFILES.xml").is_file():
        path = "DEFAULT_FASTRTPS_PROFILES.xml"
    try:
        document = ElementTree.parse(path).getroot() if path else ElementTree.Element("profiles")
    except (OSError, ElementTree.ParseError) as error:
        raise InputError(f"{path}: cannot read this Fast DDS profile: {error}") from None
    for element in document.iter():
        element.tag = _tag(element)  # Fast DDS reads no prefixes, which a namespace would be written with
    profiles = next(document.iter("profiles"), None)
    return document, ElementTree.SubElement(document, "profiles") if profiles is None else profiles


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
