"""The trials that some bags hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError, Trace, Trial
from bo_tuner.protocol import wire
from bo_tuner.recording.bags import FOREVER, Bag, Message, find_bags
from bo_tuner.recording.topics import UNDER_WAY, UNREADABLE, Topics, statuses, trace_chunk
from bo_tuner.recording.trial_bags import LATEST_RESEND, TAIL
from bo_tuner.system import log

TELLING_TOPICS = ("/study", "/proposal", "/status", "/result")


@dataclass
class RecordedTrial:
    """What the bags say of one trial, and where its samples lie."""

    id: int
    bag: Bag
    namespace: str
    proposal: Trial | None = None
    result: wire.Result | None = None
    began: bool = False
    # The arrivals between which its messages lie, where a bag holds other trials too.
    start: int = 0
    end: int = FOREVER

    def messages(self, topics: Sequence[str]) -> Iterator[Message]:
        return self.bag.messages(set(topics).__contains__, self.start, self.end)

    def trace(self) -> Trace:
        """The samples that the trial manager scored. Empty if the bag lacks them."""
        messages = self.bag.messages(
            f"{self.namespace}/trace".__eq__, self.start, min(self.end + LATEST_RESEND, FOREVER)
        )
        chunks = (trace_chunk(message.decode()) for message in messages)
        return Trace.join(chunk for trial_id, chunk in chunks if trial_id == self.id)


@dataclass
class RecordedStudy:
    """What a scan has found of one study so far."""

    uuid: str
    config: StudyConfig | None = None
    described_at: int = 0
    trials: dict[int, RecordedTrial] = field(default_factory=dict)


@dataclass(frozen=True)
class Records:
    """A study's trials, by id."""

    uuid: str
    config: StudyConfig
    trials: list[RecordedTrial]

    def topics(self, trial: RecordedTrial) -> Topics:
        return Topics(self.config, trial.namespace)


def read_records(path: Path) -> Records:
    """Of the study that ran last, if the bags at `path` have several."""
    bags = find_bags(path)
    if not bags:
        raise InputError(f"{path}: there is no bag here (.mcap or .db3), and no study")
    studies: dict[str, RecordedStudy] = {}
    for bag in bags:
        _Scan(bag, studies).run(is_only=len(bags) == 1)
    described = [(study.described_at, uuid, study.config) for uuid, study in studies.items() if study.config]
    if not described:
        raise InputError(f"{path}: no bag here describes a study. Record the topics study, proposal, status and result")
    _, uuid, config = max(described, key=lambda entry: entry[0])
    if len(described) > 1:
        log.warning("%s holds %d studies. This is the last, '%s'.", path, len(described), config.title)
    trials = [trial for _, trial in sorted(studies[uuid].trials.items()) if trial.began or trial.result]
    return Records(uuid, config, trials)


class _Scan:
    def __init__(self, bag: Bag, studies: dict[str, RecordedStudy]) -> None:
        self._bag, self._studies = bag, studies
        self._last_end: dict[str, int] = {}  # by namespace

    def run(self, is_only: bool) -> None:
        try:
            messages = list(self._bag.messages(lambda topic: topic.endswith(TELLING_TOPICS)))
        except InputError as error:
            if is_only:
                raise
            log.warning("Left out: %s", error)
            return
        for message in messages:
            namespace, _, name = message.channel.topic.rpartition("/")
            if name == "study":
                self._study(message)
                continue
            try:
                {"proposal": self._proposal, "status": self._status, "result": self._result}[name](message, namespace)
            except UNREADABLE:
                continue
        if self._bag.is_torn:
            log.warning("%s is torn or damaged. What is sound of it was read.", self._bag.path)

    def _study(self, message: Message) -> None:
        if message.channel.type != "std_msgs/msg/String":
            return
        try:
            uuid, config = wire.decode_study(message.decode().data)
        except InputError as error:
            raise InputError(f"{self._bag.path}: {error}") from None
        except UNREADABLE:
            return
        study = self._studies.setdefault(uuid, RecordedStudy(uuid))
        if message.arrived >= study.described_at:
            study.config, study.described_at = config, message.arrived

    def _trial(self, uuid: str, trial_id: int, namespace: str) -> RecordedTrial:
        trials = self._studies.setdefault(uuid, RecordedStudy(uuid)).trials
        return trials.setdefault(trial_id, RecordedTrial(trial_id, self._bag, namespace))

    def _proposal(self, message: Message, namespace: str) -> None:
        uuid, proposal = wire.decode_proposal(statuses(message))
        self._trial(uuid, proposal.id, namespace).proposal = proposal

    def _status(self, message: Message, namespace: str) -> None:
        status = wire.decode_status(statuses(message))
        if status.state in UNDER_WAY and status.trial_id:
            self._place(self._trial(status.uuid, status.trial_id, namespace), namespace)

    def _result(self, message: Message, namespace: str) -> None:
        """As in the store, the first result stands unless a discard overrules it."""
        result = wire.decode_result(statuses(message))
        trial = self._trial(result.uuid, result.trial_id, namespace)
        if trial.result is None:
            self._place(trial, namespace)
            trial.end, self._last_end[namespace] = message.arrived + TAIL, message.arrived
        if trial.result is None or result.discarded:
            trial.result = result

    def _place(self, trial: RecordedTrial, namespace: str) -> None:
        """Its samples are in the first bag that saw it under way, or else in the one with its result."""
        if not trial.began:
            trial.began, trial.bag, trial.start = True, self._bag, self._last_end.get(namespace, 0)
