"""Writes a bag as rosbag2 does in Jazzy: MCAP files, and `metadata.yaml` of version 9."""

import io
import os
from collections import Counter
from pathlib import Path
from typing import Any

from mcap.writer import Writer
from ruamel.yaml import YAML, YAMLError

from bo_tuner import __version__
from bo_tuner.recording.bags.messages import Channel, Message
from bo_tuner.system import HeldFolder, write_durably

METADATA_FILE = "metadata.yaml"
METADATA_VERSION = 9
METADATA_KEY = "rosbag2_bagfile_information"


class BagWriter:
    """Adds a file to the bag in `folder`, which need not exist. What `flush` has written survives a kill."""

    def __init__(self, folder: Path, custom_data: dict[str, str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._custom_data = HeldFolder(folder), custom_data
        self._earlier_files = len(list(folder.glob("*.mcap")))
        self._name = f"{folder.name}_{self._earlier_files}.mcap"
        self._file = (folder / self._name).open("xb")
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2", library=f"bo_tuner {__version__}")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, tuple[int, Channel]] = {}
        self._counts = Counter[str]()
        self._start, self._end = 2**63 - 1, 0

    def write(self, message: Message) -> None:
        channel, data, arrived, sent = message
        if channel.topic not in self._channels:
            self._channels[channel.topic] = (self._register(channel), channel)
        self._mcap.add_message(self._channels[channel.topic][0], log_time=arrived, data=data, publish_time=sent)
        self._counts[channel.topic] += 1
        self._start, self._end = min(self._start, arrived), max(self._end, arrived)

    def attach(self, name: str, data: bytes) -> None:
        self._mcap.add_attachment(self._end, self._end, name, "application/octet-stream", data)

    def flush(self) -> None:
        self._mcap.flush()

    def close(self) -> None:
        if self._file.closed:
            return
        with self._file:
            metadata = self._metadata()
            self._mcap.add_metadata("rosbag2", {"serialized_metadata": as_yaml(metadata)})
            self._mcap.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
        path = self._folder.path / METADATA_FILE
        if self._earlier_files:
            try:
                metadata = _joined(YAML(typ="safe").load(path)[METADATA_KEY], metadata)
            except (FileNotFoundError, YAMLError, LookupError, TypeError):
                return  # an earlier file is torn, and metadata that left it out would hide it
        write_durably(path, as_yaml({METADATA_KEY: metadata}).encode())

    def _register(self, channel: Channel) -> int:
        if channel.type not in self._schemas:
            self._schemas[channel.type] = self._mcap.register_schema(
                channel.type, "ros2msg", channel.definition.encode()
            )
        described = {"offered_qos_profiles": channel.offered_qos, "topic_type_hash": channel.type_hash}
        return self._mcap.register_channel(channel.topic, "cdr", self._schemas[channel.type], described)

    def _metadata(self) -> dict[str, Any]:
        topics = [
            {
                "topic_metadata": {
                    "name": channel.topic,
                    "type": channel.type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": YAML(typ="safe").load(channel.offered_qos),
                    "type_description_hash": channel.type_hash,
                },
                "message_count": self._counts[channel.topic],
            }
            for _, channel in self._channels.values()
        ]
        extent = (min(self._start, self._end), self._end, self._counts.total())
        return {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **_extent(*extent),
            "topics_with_message_count": topics,
            "compression_format": "",  # rosbag2's own compression; MCAP's chunks say theirs themselves
            "compression_mode": "",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name, **_extent(*extent)}],
            "custom_data": self._custom_data,
            "ros_distro": os.environ.get("ROS_DISTRO", "jazzy"),
        }


def as_yaml(content: Any) -> str:
    yaml, text = YAML(typ="safe"), io.StringIO()
    yaml.default_flow_style = False
    yaml.dump(content, text)
    return text.getvalue()


def _extent(start: int, end: int, count: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": start},
        "duration": {"nanoseconds": end - start},
        "message_count": count,
    }


def _joined(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    files = earlier["files"] + later["files"]
    starts = [file["starting_time"]["nanoseconds_since_epoch"] for file in files]
    end = max(start + file["duration"]["nanoseconds"] for start, file in zip(starts, files, strict=True))
    topics: dict[str, dict[str, Any]] = {}
    for topic in earlier["topics_with_message_count"] + later["topics_with_message_count"]:
        joined = topics.setdefault(topic["topic_metadata"]["name"], topic | {"message_count": 0})
        joined["message_count"] += topic["message_count"]
    return later | {
        **_extent(min(starts), end, sum(file["message_count"] for file in files)),
        "topics_with_message_count": list(topics.values()),
        "relative_file_paths": [file["path"] for file in files],
        "files": files,
    }
