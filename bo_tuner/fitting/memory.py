"""What a study keeps of its fits, so that a resume goes on from the same one."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bo_tuner.core import Array, InputError
from bo_tuner.fitting.calibration import Ensemble
from bo_tuner.fitting.trust import Lead, Trust, overall_misfit, record_of
from bo_tuner.optimize import History
from bo_tuner.optimize.proposal_context import visits_among
from bo_tuner.system import write_durably

FIT_FORMAT = 1
FIT_FILE = "fit.json"
KEPT_FITS = 3


@dataclass(frozen=True)
class Fit:
    """To the first `count` trials, which `digest` stands for."""

    count: int
    digest: str
    ensembles: list[Ensemble]  # one for each part
    surprises: int  # of the latest falls that it did not propose, those that no member repeats

    @property
    def misfits(self) -> dict[str, float]:
        """Each signal's largest."""
        entries = (entry for each in self.ensembles for entry in each.misfits.items())
        return dict(sorted(entries, key=lambda entry: entry[1]))

    @property
    def misfit(self) -> float:
        return max(overall_misfit(each.misfits) for each in self.ensembles)


class FitMemory:
    """`folder()` is the study's, which may move. With none, nothing is written."""

    def __init__(self, folder: Callable[[], Path] | None = None) -> None:
        self._folder = folder
        self.rollouts: int | None = None  # as the simulator's speed first allowed
        self.fits: list[Fit] = []
        self.leads: list[Lead] = []

    def load(self, folder: Path) -> None:
        if not (path := folder / FIT_FILE).exists():
            return
        try:
            content = json.loads(path.read_bytes())
            if content["format"] > FIT_FORMAT:
                raise ValueError(f"it has format {content['format']}, from a newer bo_tuner")
            self.rollouts, self.leads = content["rollouts"], [Lead(*each) for each in content["leads"]]
            self.fits = [Fit(**fit | {"ensembles": list(map(_ensemble, fit["ensembles"]))}) for fit in content["fits"]]
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path}: cannot read this ({error}). Delete it to fit anew; no trial is lost") from None

    def trust(self, fit: Fit, trials: History) -> Trust:
        return Trust(fit.misfit, record_of(self.leads, fit.surprises, trials))

    def note(self, lead: Lead) -> None:
        self.leads = [*(each for each in self.leads if each.point != lead.point), lead]
        self.save()

    def has_led(self, point: Array) -> bool:
        return any(visits_among(point, np.array([lead.point])) for lead in self.leads)

    def save(self) -> None:
        del self.fits[:-KEPT_FITS]
        if self._folder:
            fits = list(map(asdict, self.fits))
            content = {"format": FIT_FORMAT, "rollouts": self.rollouts, "leads": self.leads, "fits": fits}
            write_durably(self._folder() / FIT_FILE, json.dumps(content, default=np.ndarray.tolist).encode())


def _ensemble(stored: dict[str, Any]) -> Ensemble:
    modes, covariances, members = (np.array(stored[name], float) for name in ("modes", "covariances", "members"))
    return Ensemble(modes, covariances, members, stored["misfits"])
