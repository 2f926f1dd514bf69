"""A study on its simulated robot, in one process and without ROS."""

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError
from bo_tuner.protocol.wire import Result
from bo_tuner.simulation.simulator import trial_runner, trial_simulator
from bo_tuner.study.narrator import Narrator
from bo_tuner.study.study import Study


def as_rehearsal(config: StudyConfig) -> StudyConfig:
    """Marked as simulated, so that its folder refuses the real robot's trials."""
    if config.robot:
        return config.replace(robot=config.robot.replace(backend="mujoco")) if config.backend.is_real else config
    trial_simulator(config)  # refuses a study that has none
    return config.replace(source=config.source.model_copy(update={"rehearsal": True}))


def rehearse(study: Study) -> None:
    """Run the remaining trials, and tell of each once it is stored."""
    runners = {name: trial_runner(config) for name, config in study.config.variants.items()}
    narrator = Narrator(study)
    while not study.finished:
        trial = study.ask()
        study.record(Result(study.uuid, trial.id, runners[trial.condition](trial.parameters, trial.seed)))
        stored = study.trial(trial.id)
        if stored.state == "void":
            raise InputError(f"{study.config.source.label}: trial {trial.id}: {stored.reason}")
        narrator.proposed()
        narrator.ended(stored)
