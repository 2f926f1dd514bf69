"""What the page shows, kept from what the node hears."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bo_tuner.core import Array, Trace, Trial
from bo_tuner.protocol.wire import ManagerStatus
from bo_tuner.recording.sketch import Sketcher, thinned
from bo_tuner.study.stored_study import StoredStudy
from bo_tuner.study.trial_table import cause, short, verdict
from bo_tuner.ui.panels import panels, plotted

MANAGER_SILENCE = 3.0  # s
PLOTS = 3
PLOT_SAMPLES = 400
TABLE_ROWS = 200
TABLE_PARAMETERS = 12


class View:
    """`snapshot` gives it as JSON."""

    def __init__(self, stored: StoredStudy) -> None:
        self.stored, self._revision = stored, 1
        self._status: ManagerStatus | None = None
        self._heard_at = -math.inf
        self._proposal: Trial | None = None
        self._traced_id: int | None = None
        self._sketcher = Sketcher()
        self.figure: Sequence[Array] = ()

    @property
    def hears_manager(self) -> bool:
        return time.monotonic() - self._heard_at < MANAGER_SILENCE

    def hear_store(self, stored: StoredStudy) -> None:
        if stored.trials != self.stored.trials:
            self.stored, self._revision = stored, self._revision + 1

    def hear_status(self, status: ManagerStatus) -> None:
        if status.uuid != self.stored.uuid:
            return
        self._status, self._heard_at = status, time.monotonic()
        if status.state == "running" and status.seconds and status.trial_id:
            self._follow(status.trial_id)
            self._sketcher.add_status(status)

    def hear_proposal(self, uuid: str, trial: Trial) -> None:
        if uuid == self.stored.uuid:
            self._proposal = trial

    def hear_trace(self, trial_id: int, chunk: Trace) -> None:
        self._follow(trial_id)
        if trial_id == self._traced_id:
            self._sketcher.add_signals(chunk)

    def _follow(self, trial_id: int) -> None:
        if trial_id > (self._traced_id or 0):
            self._traced_id, self._sketcher = trial_id, Sketcher()

    def snapshot(self, revision: int, plots: Sequence[str] | None) -> dict[str, Any]:
        """The trials only if the page's `revision` of them is old, and signals only if it names `plots`."""
        status, proposal = self._status, self._proposal
        upcoming = proposal if proposal and status and proposal.id == status.trial_id else None
        content: dict[str, Any] = {
            "status": status and asdict(status),
            "hears_manager": self.hears_manager,
            "proposal": upcoming and self._describe_proposal(upcoming),
            "figure": [[plotted(point, 7) for point in line] for line in self.figure],
        }
        if revision != self._revision:
            content["study"] = self._describe_study()
        if plots is not None:
            content["signals"] = self._describe_signals(plots)
        return content

    def _describe_proposal(self, trial: Trial) -> dict[str, Any]:
        space = self.stored.config.space
        places = np.clip(space.encode(trial.parameters), 0.0, 1.0)
        expected = asdict(trial.prediction) if trial.prediction else {}
        unmet_chances = expected.pop("unmet_chances", {})
        return {
            "id": trial.id,
            "origin": trial.origin,
            "condition": trial.condition,
            "unmet_chances": unmet_chances,
            "parameters": [
                {"name": name, "value": short(trial.parameters[name]), "place": place}
                for name, place in zip(space.names, places.tolist(), strict=True)
            ],
            "prediction": {name: v for name, v in expected.items() if v is not None and math.isfinite(v)},
        }

    def _describe_study(self) -> dict[str, Any]:
        stored, names = self.stored, self.stored.config.space.names[:TABLE_PARAMETERS]
        condition = ["Condition"] * bool(stored.config.conditions)
        rows = [
            {
                "id": trial.id,
                "verdict": verdict(trial),
                "cost": short(trial.cost),
                "values": [*[trial.condition] * len(condition), *(short(trial.parameters.get(name)) for name in names)],
                "reason": cause(trial),
                "note": trial.note,
            }
            for trial in stored.trials[-TABLE_ROWS:]
        ]
        return {
            "revision": self._revision,
            "done": stored.done,
            "budget": stored.done + stored.remaining,
            "costs": [
                [trial.id, None if trial.fell else trial.cost] for trial in stored.trials if trial.state == "done"
            ],
            "unmet": [trial.id for trial in stored.trials if trial.unmet],
            "names": [*condition, *names],
            "rows": rows,
        }

    def _describe_signals(self, chosen: Sequence[str]) -> dict[str, Any]:
        signals = self._sketcher.signals()
        offered = {panel["signal"]: panel for panel in panels(self.stored.config.trial, signals)}

        def line(source: str | float | None) -> list[list[float | None]] | None:
            if isinstance(source, float | int):
                return [[0.0], [source]]
            return list(map(plotted, thinned(signals[source], PLOT_SAMPLES))) if source and source in signals else None

        shown = [offered[name] for name in dict.fromkeys([*chosen, *offered]) if name in offered][:PLOTS]
        return {
            "trial_id": self._traced_id,
            "offered": list(offered),
            "plots": [panel | {"line": line(panel["signal"]), "wanted": line(panel["target"])} for panel in shown],
        }
