"""When each of a trial's messages is due, if it is played at the robot's own pace."""

from collections.abc import Iterator

from bo_tuner.core import SECOND, InputError
from bo_tuner.recording.bags import Message
from bo_tuner.recording.recorded_trials import RecordedTrial, Records
from bo_tuner.recording.sketch import stamp_of

PREFIX = "/bo_tuner_replay"  # before every topic, so that no robot hears a recorded command
LONGEST_PAUSE = SECOND


def chosen_trial(records: Records, trial_id: int | None) -> RecordedTrial:
    found = [trial for trial in records.trials if trial_id in (None, trial.id)]
    if len(found) != 1:
        held = ", ".join(str(trial.id) for trial in records.trials) or "none"
        raise InputError(f"--trial: name one of the recorded trials: {held:.200}")
    return found[0]


def timeline(records: Records, trial: RecordedTrial) -> Iterator[tuple[float, Message]]:
    """Seconds from the first message. A lock-step simulation ran at another pace, so its stamps are the clock."""
    paced_by = records.topics(trial).joint_states if records.config.backend.lock_step else None
    elapsed, last = 0, None
    for message in trial.bag.messages(lambda topic: True, trial.start, trial.end):
        if paced_by in (None, message.channel.topic):
            now = stamp_of(message) if paced_by else message.arrived
            if last is not None and 0 < now - last < LONGEST_PAUSE:
                elapsed += now - last
            last = now if last is None or abs(now - last) >= LONGEST_PAUSE else max(now, last)
        yield elapsed / SECOND, message
