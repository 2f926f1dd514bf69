"""The study file, as a checked `StudyConfig`. `loader.load_config` reads one."""

from bo_tuner.config.limits import MAX_DATASET_ROWS, MAX_NOTE_CHARACTERS, MAX_TRIALS
from bo_tuner.config.node_parameters import NAMESPACE, NodeValues, assign, assignments, users_nodes
from bo_tuner.config.parameter_section import Place
from bo_tuner.config.pid_section import PidSection
from bo_tuner.config.robot_section import DisturbSection, RobotSection
from bo_tuner.config.scoring_section import (
    DUTY_FACTORS,
    GAIT_SCORE,
    FallSection,
    RmsError,
    ScoringSection,
    StepsSection,
)
from bo_tuner.config.study_file import StudyConfig
from bo_tuner.config.trial_section import STEP_LISTS, Step, TrialSection
