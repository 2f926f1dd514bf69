"""A stored study's fit, for `bo-tuner fit`. It changes nothing in the folder, so the study may be running."""

import json
from dataclasses import asdict
from pathlib import Path

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError
from bo_tuner.fitting.findings import Findings, findings_of
from bo_tuner.fitting.fitter import Fitter
from bo_tuner.fitting.memory import FitMemory
from bo_tuner.fitting.rollouts import FitError, Rollouts
from bo_tuner.optimize import History
from bo_tuner.simulation.workers import Workers
from bo_tuner.study.history import observations
from bo_tuner.study.stored_study import StoredStudy
from bo_tuner.study.traces import Traces
from bo_tuner.study.trial_table import aligned, short
from bo_tuner.system import log


def fit_study(folder: Path, stored: StoredStudy, config: StudyConfig) -> Findings:
    """`config` is the stored one, or that with another `simulation`."""
    config = config.replace(optimizer=config.optimizer.replace(strategy="auto"))
    if not (config.fits and config.simulation):
        raise InputError(f"{folder}: the study has no simulation.unknowns or simulation.pid. --set can add them")
    history = observations(config.space, stored.trials, Traces(folder, stored.config).if_readable)
    if not history:
        raise InputError(f"{folder}: no trial is done yet, so there is nothing to fit to")
    memory = FitMemory()
    memory.load(folder)
    with Workers(config.simulation.scheduler) as workers:
        fitter = Fitter(config, memory, workers)
        try:
            rollouts = Rollouts(fitter.twin(history), fitter.workers, lambda count: None)
            fit = fitter.fit(history, rollouts, fitter.budget(rollouts, history[-1].point))
        except FitError as error:
            raise InputError(f"{folder}: cannot fit the simulator: {error}") from None
    if rollouts.failure:
        log.warning("Some rollouts failed: %s", rollouts.failure)
    trust = memory.trust(fit, History.of(config.space, history, config.objective))
    return findings_of(rollouts.twin, fit, trust)


def format_findings(found: Findings, form: str) -> str:
    if form == "json":
        return json.dumps(asdict(found) | {"unknowns": {k: v._asdict() for k, v in found.unknowns.items()}}, indent=2)
    unknowns = [[name, each.value, f"{each.low:.3g} to {each.high:.3g}"] for name, each in found.unknowns.items()]
    misfits = [[name, f"{misfit:.2f}"] for name, misfit in reversed(found.misfits.items())]
    remarks = [
        *(("The traces cannot tell these apart", group) for group in found.confounded),
        ("The traces say little of", found.unseen),
        ("On a bound, so the range may be too narrow or something may be missing", found.on_bound),
    ]
    lines = [f"{remark}: {', '.join(map(short, names))}." for remark, names in remarks if names]
    tables = aligned([["unknown", "value", "90% interval"], *unknowns]), aligned([["signal", "misfit"], *misfits])
    return "\n\n".join([*tables, "\n".join([*lines, found.verdict])])
