"""Sorts a study's messages into a bag per trial. Nothing that goes wrong with a bag is passed on to the study."""

import shutil
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from bo_tuner import __version__
from bo_tuner.core import SECOND
from bo_tuner.protocol import wire
from bo_tuner.recording.bags import BagWriter, Message
from bo_tuner.recording.sketch import ATTACHMENT, Sketcher, encode_sketch
from bo_tuner.recording.topics import UNDER_WAY, UNREADABLE, Topics, bag_folder, statuses, trace_chunk
from bo_tuner.system import HeldFolder, log

LEAD_IN = SECOND // 2  # recorded before a trial is known to have begun
TAIL = SECOND  # recorded after it has stopped
LATEST_RESEND = 7 * SECOND  # Fast DDS notices a lost message at its next heartbeat, and has one every 3 s
LAST_SAMPLE = SECOND // 20  # before the trial's end
FLUSH_PERIOD = SECOND // 5  # about what a kill loses
DISK_RESERVE = 256 * 2**20  # bytes that are left for the store, or a quarter of a disk smaller than 1 GiB


class TrialBag:
    """A bag that gives up, with a warning, when the disk is short or fails."""

    def __init__(self, folder: HeldFolder, topics: Topics, trial_id: int) -> None:
        self._folder, self._trial_id, self._joint_states = folder, trial_id, topics.joint_states
        self._writer: BagWriter | None = None
        self.sketcher = Sketcher(by_stamp=topics.config.backend.lock_step)
        self.first_stamp = self.last_stamp = 0
        self.close_at: int | None = None
        try:
            self._check_space()
            custom_data = {"bo_tuner_version": __version__, "bo_tuner_format": str(wire.WIRE_FORMAT)}
            self._writer = BagWriter(bag_folder(folder.path, trial_id), custom_data)
        except OSError as error:
            self._give_up(error)

    def write(self, message: Message) -> None:
        self._try(lambda writer: writer.write(message))
        if message.channel.topic == self._joint_states:
            self.sketcher.add_joint_state(message)

    def is_due(self, now: int) -> bool:
        """Whether to close it, which waits longer while samples are missing."""
        if self.close_at is None or now < self.close_at:
            return False
        sampled = max((signal.time.max(initial=0.0) for signal in self.sketcher.signals().values()), default=0.0)
        return (
            sampled * SECOND >= self.last_stamp - self.first_stamp - LAST_SAMPLE or now >= self.close_at + LATEST_RESEND
        )

    def flush(self) -> None:
        self._try(BagWriter.flush)
        self._try(lambda writer: self._check_space())

    def close(self) -> None:
        if self.first_stamp and (sketch := self.sketcher.sketch(self.first_stamp)):
            self._try(lambda writer: writer.attach(ATTACHMENT, encode_sketch(sketch)))
        self._try(BagWriter.close)

    def _try(self, action: Callable[[BagWriter], None]) -> None:
        try:
            if self._writer:
                action(self._writer)
        except OSError as error:
            self._give_up(error)

    def _check_space(self) -> None:
        total, _, free = shutil.disk_usage(self._folder.path)
        if free < min(DISK_RESERVE, total // 4):
            raise OSError(
                f"only {free / 2**20:.0f} MiB are free in {self._folder.path}, and they are kept for the store"
            )

    def _give_up(self, error: OSError) -> None:
        extent = "is recorded only in part" if self._writer else "is not recorded"
        log.warning("recorder: trial %d %s: %s. The study goes on", self._trial_id, extent, error)
        if self._writer:
            with suppress(OSError):  # then it stays torn
                self._writer.close()
        self._writer = None


class Recording:
    """Times are by the wall clock, in ns. Messages that name a trial go to its bag, and others to the current one."""

    def __init__(self, folder: Path, uuid: str, topics: Topics) -> None:
        self._folder, self._uuid, self._topics = HeldFolder(folder), uuid, topics
        self._bags: dict[int, TrialBag] = {}
        self._current: TrialBag | None = None
        self._current_until: int | None = None  # None while its trial is under way
        self._standing: dict[str, deque[Message]] = {}  # the last of each topic from before the lead-in
        self._lead_in: deque[Message] = deque()
        self._proposals: dict[int, Message] = {}
        self._results: dict[int, wire.Result] = {}
        self._flushed_at = 0
        handlers = {"status": self._status, "proposal": self._proposal, "result": self._result, "trace": self._trace}
        self._handlers = {topics.own(name): handler for name, handler in handlers.items()}

    def keep_last(self, topic: str, count: int) -> None:
        """For a latched topic with several publishers, such as /tf_static. Other topics keep one."""
        self._standing[topic] = deque(self._standing.get(topic, ()), maxlen=count)

    def add(self, messages: Iterable[Message], now: int) -> None:
        """Call this often, also with no messages."""
        for message in sorted(messages, key=lambda message: message.arrived):
            if handler := self._handlers.get(message.channel.topic):
                try:
                    handler(message)
                except UNREADABLE as error:
                    log.warning("recorder: ignored a message on %s: %s", message.channel.topic, error)
            else:
                self._other(message)
        while self._lead_in and abs(now - self._lead_in[0].arrived) > LEAD_IN:
            self._stand(self._lead_in.popleft())
        for trial_id in [n for n, bag in self._bags.items() if bag.is_due(now)]:
            self._close(trial_id)
        if abs(now - self._flushed_at) >= FLUSH_PERIOD:
            self._flushed_at = now
            for bag in self._bags.values():
                bag.flush()

    def close(self) -> None:
        for trial_id in list(self._bags):
            self._close(trial_id)

    def _other(self, message: Message) -> None:
        under_way = self._current is not None and self._current_until is None
        if self._current and (self._current_until is None or message.arrived <= self._current_until):
            self._current.write(message)
        if under_way:
            self._stand(message)
        else:
            self._lead_in.append(message)

    def _stand(self, message: Message) -> None:
        if message.channel.topic not in self._standing:
            self.keep_last(message.channel.topic, 1)
        self._standing[message.channel.topic].append(message)

    def _status(self, message: Message) -> None:
        status = wire.decode_status(statuses(message))
        if status.uuid != self._uuid:
            return
        if status.state not in UNDER_WAY or status.trial_id is None:
            self._wind_down(message.arrived)
        elif self._is_new(status.trial_id):
            self._begin(status.trial_id, message.arrived)
        if status.trial_id in self._bags:
            self._bags[status.trial_id].sketcher.add_status(status)
        self._other(message)

    def _proposal(self, message: Message) -> None:
        uuid, trial = wire.decode_proposal(statuses(message))
        if uuid != self._uuid or trial.id in self._proposals:
            return
        self._proposals[trial.id] = message
        if trial.id in self._bags:
            self._bags[trial.id].write(message)

    def _trace(self, message: Message) -> None:
        trial_id, chunk = trace_chunk(message.decode())
        if self._is_new(trial_id):
            self._begin(trial_id, message.arrived)
        bag = self._bags.get(trial_id) or self._reopen(trial_id, message.arrived)
        bag.write(message)
        bag.sketcher.add_signals(chunk)
        bag.close_at = bag.close_at and message.arrived + TAIL

    def _result(self, message: Message) -> None:
        """It is repeated until it is stored, and a discard may overrule it long after."""
        result = wire.decode_result(statuses(message))
        earlier = self._results.get(result.trial_id)
        if result.uuid != self._uuid or (earlier and (earlier.discarded or not result.discarded)):
            return
        self._results[result.trial_id] = result
        bag = self._bags.get(result.trial_id) or self._reopen(result.trial_id, message.arrived)
        bag.write(message)
        bag.close_at = message.arrived + TAIL
        if not earlier:
            bag.first_stamp, bag.last_stamp = result.first_stamp, result.last_stamp
        if bag is self._current:
            self._wind_down(message.arrived)

    def _is_new(self, trial_id: int) -> bool:
        return trial_id not in self._bags and trial_id not in self._results

    def _begin(self, trial_id: int, now: int) -> None:
        for bag in self._bags.values():
            bag.close_at = bag.close_at or now + TAIL  # its result was lost
        start = min(now, self._lead_in[0].arrived) if self._lead_in else now
        self._standing.pop(self._topics.own("status"), None)  # it may still speak of the trial before
        bag = self._open(trial_id, start, [message for kept in self._standing.values() for message in kept])
        while self._lead_in:
            bag.write(self._lead_in[0])
            self._stand(self._lead_in.popleft())
        self._current, self._current_until = bag, None

    def _reopen(self, trial_id: int, now: int) -> TrialBag:
        """For word of a trial that is over, or that never ran."""
        study = self._topics.own("study")
        heard = [*self._standing.get(study, ()), *(each for each in self._lead_in if each.channel.topic == study)]
        bag = self._open(trial_id, now, heard[-1:])
        bag.close_at = now + TAIL
        return bag

    def _open(self, trial_id: int, start: int, standing: list[Message]) -> TrialBag:
        bag = self._bags[trial_id] = TrialBag(self._folder, self._topics, trial_id)
        proposal = [self._proposals[trial_id]] if trial_id in self._proposals else []
        for message in [*standing, *proposal]:
            # At its true time, which may be hours ago, a player would wait that long.
            bag.write(message._replace(arrived=start))
        return bag

    def _wind_down(self, now: int) -> None:
        if self._current_until is None:
            self._current_until = now + TAIL

    def _close(self, trial_id: int) -> None:
        bag = self._bags.pop(trial_id)
        bag.close()
        if bag is self._current:
            self._current = None
