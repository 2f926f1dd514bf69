"""The rosbag2 format."""

from bo_tuner.recording.bags.messages import Channel, Message
from bo_tuner.recording.bags.reader import FOREVER, Bag, find_bags
from bo_tuner.recording.bags.writer import BagWriter
