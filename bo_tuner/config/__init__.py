"""The study file, as a checked `StudyConfig`. `loader.load_config` reads one."""

from bo_tuner.config.robot_section import DisturbSection
from bo_tuner.config.scoring_section import (
    DUTY_FACTORS,
    GAIT_SCORE,
    FallSection,
    RmsError,
    ScoringSection,
    StepsSection,
)
from bo_tuner.config.step_section import Step
from bo_tuner.config.study_file import StudyConfig

__all__ = [
    "DUTY_FACTORS",
    "GAIT_SCORE",
    "DisturbSection",
    "FallSection",
    "RmsError",
    "ScoringSection",
    "Step",
    "StepsSection",
    "StudyConfig",
]
