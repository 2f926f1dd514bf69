"""The trial manager's results, on disk until the store has them."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path

from bo_tuner.core import InputError, Outcome
from bo_tuner.protocol.wire import WIRE_FORMAT, Result
from bo_tuner.system import HeldFolder, lock, write_durably


class Outbox(AbstractContextManager["Outbox"]):
    """One process has it at a time: the trial manager or, once that is gone, whoever opens the study."""

    def __init__(self, study_folder: Path, patience: float = 0.0) -> None:
        self._lock = lock(study_folder / ".outbox.lock", patience)
        self._study_folder = HeldFolder(study_folder)
        self._results = {result.trial_id: result for result in map(_read, self._folder.glob("*.json"))}

    @property
    def _folder(self) -> Path:
        return self._study_folder.path / "outbox"

    def put(self, result: Result) -> None:
        """Replaces an earlier result of the same trial."""
        self._results[result.trial_id] = result
        content = json.dumps({"format": WIRE_FORMAT, "result": asdict(result)})
        write_durably(self._folder / f"{result.trial_id}.json", content.encode())

    def remove(self, trial_id: int) -> None:
        del self._results[trial_id]
        (self._folder / f"{trial_id}.json").unlink(missing_ok=True)

    def results(self) -> list[Result]:
        return [self._results[trial_id] for trial_id in sorted(self._results)]

    def __exit__(self, *_: object) -> None:
        self._lock.close()


def _read(path: Path) -> Result:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > WIRE_FORMAT:
            raise ValueError(f"it has format {content['format']}, from a newer bo_tuner")
        fields = content["result"]
        return Result(**fields | {"outcome": fields["outcome"] and Outcome.from_record(fields["outcome"])})
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: cannot read this result ({error}). Delete it to run that trial again") from None
