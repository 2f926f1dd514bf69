"""Which topics make up a trial's record, and what ours say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bo_tuner.config import StudyConfig
from bo_tuner.core import Trace
from bo_tuner.measure.messages import readers_by_topic
from bo_tuner.protocol import wire
from bo_tuner.recording.bags import Message
from bo_tuner.supervise.topics import measured_topics

BAGS_FOLDER = "bags"
CLOCK_TOPIC = "/clock"
UNDER_WAY = ("applying", "running", "stopping")
# What another program's message on a topic of the same name may raise.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Topics:
    """The topics of one study, in one namespace."""

    config: StudyConfig
    namespace: str

    def own(self, name: str) -> str:
        return f"{self.namespace.rstrip('/')}/{name}"

    @property
    def joint_states(self) -> str:
        """Empty unless our controller runs."""
        return self.config.backend.state_topic(self.namespace)

    @property
    def always_there(self) -> list[str]:
        """Those that have a message before any trial starts."""
        needed = [topic.name for topic in measured_topics(self.config) if topic.needed_before_start]
        flowing = [self.joint_states, *dict.fromkeys(needed)]
        return [*map(self.own, ("study", "proposal", "status")), *filter(None, flowing)]

    @property
    def commanded(self) -> list[str]:
        """Those on which the trial manager tells the robot what to do."""
        rules = (each.backend.trial_rules(self.namespace) for each in self.config.variants.values())
        return [topic for each in rules for topic in each.commanded]

    @property
    def of_the_robot(self) -> list[str]:
        """Its sensors, what it is told, and the further topics that the study lists."""
        config, rules = self.config, self.config.trial
        topics = [self.joint_states, *readers_by_topic(rules), *config.record.topics]
        if config.backend.runs_policy:
            topics += [config.backend.command_topic(self.namespace)]
            topics += map(self.own, ("target", "robot_description", "controller/health"))
        if config.backend.lock_step or rules.clock == "sim":
            topics += [CLOCK_TOPIC]
        topics += self.commanded
        if rules.chosen_cost == "external":
            topics += [self.own("cost")]
        return [topic for topic in dict.fromkeys(topics) if topic]


def bag_folder(study_folder: Path, trial_id: int) -> Path:
    return study_folder / BAGS_FOLDER / f"trial_{trial_id:04d}"


def statuses(message: Message) -> list[wire.Status]:
    return wire.read_statuses(message.decode())


def trace_chunk(array: Any) -> tuple[int, Trace]:
    """The trial's id and the samples in a message of `trace`, from rclpy or from a bag."""
    return array.layout.data_offset, wire.decode_trace(((d.label, d.size) for d in array.layout.dim), array.data)
