"""The topics between our controller and its robot."""

from bo_tuner.config.study_file import StudyConfig


def state_topic(config: StudyConfig, namespace: str) -> str:
    """A simulated study never uses the driver's names, so that it cannot reach a real robot."""
    return (not config.simulated and config.hardware.joint_states) or f"{namespace.rstrip('/')}/joint_states"


def command_topic(config: StudyConfig, namespace: str) -> str:
    as_array = not config.simulated and config.hardware.command_type == "Float64MultiArray"
    usual = f"{namespace.rstrip('/')}/{'effort_commands' if as_array else 'joint_commands'}"
    return (not config.simulated and config.hardware.commands) or usual
