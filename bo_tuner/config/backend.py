"""What a study's live trials run on. `StudyConfig.backend` chooses the kind, and all other code asks it."""

from typing import TYPE_CHECKING

from bo_tuner.config.trial_section import STEP_LISTS, Step, TrialSection

if TYPE_CHECKING:
    from bo_tuner.config.study_file import StudyFile

ANY_NODE = "/**"
STOP_TIMEOUT = 1.0  # s; by then our controller has stopped by itself
LOCK_STEP_TIMEOUT = 60.0  # s; on a busy machine a simulated trial is slow, and no less valid


class Backend:
    """The user's own controller, on their robot or in their simulator. Both are treated as hardware."""

    is_real = True
    """Whether a trial may do harm. Then it is guarded, waits for the operator, and shares their ROS domain."""
    runs_policy = False
    """Whether our controller node drives the robot, which the study's `robot` section then describes."""
    lock_step = False
    """Whether time moves by one tick for each command, so that no message may be lost and no wall clock counts."""
    nodes: tuple[str, ...] = ("guard",)
    """Those of ours that it needs, beside the optimizer and the trial manager."""

    def __init__(self, study: "StudyFile") -> None:
        self._study = study

    @property
    def follows_clock_topic(self) -> bool:
        """Whether trials are timed by the `/clock` of the user's simulator."""
        return self._study.trial.clock == "sim" and not self.runs_policy

    @property
    def commands_are_arrays(self) -> bool:
        """Whether torques go out as a `Float64MultiArray`, and not as a `JointState`."""
        return self.is_real and self._study.hardware.command_type == "Float64MultiArray"

    def controller_node(self, namespace: str) -> str:
        """The node that has the parameters which name no other."""
        return self._study.controller.node if self._study.controller else ANY_NODE

    def state_topic(self, namespace: str) -> str:
        """Where our controller hears joint states. Empty if it does not run."""
        return ""

    def command_topic(self, namespace: str) -> str:
        """Where our controller sends torques. Empty if it does not run."""
        return ""

    def trial_rules(self, namespace: str) -> TrialSection:
        """`trial`, with the steps that a trial manager really runs."""
        return self._study.trial


class SimulatorBackend(Backend):
    """Our controller and our simulator. It never uses the real robot's names, so that it cannot reach one."""

    is_real, runs_policy, lock_step = False, True, True
    nodes: tuple[str, ...] = ("controller", "simulator")

    def controller_node(self, namespace: str) -> str:
        return f"{namespace.rstrip('/')}/controller"

    def state_topic(self, namespace: str) -> str:
        return f"{namespace.rstrip('/')}/joint_states"

    def command_topic(self, namespace: str) -> str:
        return f"{namespace.rstrip('/')}/{'effort_commands' if self.commands_are_arrays else 'joint_commands'}"

    def trial_rules(self, namespace: str) -> TrialSection:
        rules = self._study.trial.replace(**{key: [] for key in STEP_LISTS}, target=None, timeout=LOCK_STEP_TIMEOUT)
        return rules.replace(on_start=[self._switch("start", namespace)], on_stop=[self._switch("stop", namespace)])

    def _switch(self, service: str, namespace: str) -> Step:
        """Our controller is started and stopped as a user's is: by steps."""
        return Step(call=f"{self.controller_node(namespace)}/{service}", type="std_srvs/Trigger")


class DriverBackend(SimulatorBackend):
    """Our controller, with a robot's driver in the simulator's place."""

    is_real, lock_step = True, False
    nodes = ("controller", "guard")

    def state_topic(self, namespace: str) -> str:
        return self._study.hardware.joint_states or super().state_topic(namespace)

    def command_topic(self, namespace: str) -> str:
        return self._study.hardware.commands or super().command_topic(namespace)

    def trial_rules(self, namespace: str) -> TrialSection:
        rules, stop = self._study.trial, self._switch("stop", namespace).replace(timeout=STOP_TIMEOUT)
        return rules.replace(
            on_start=[*rules.on_start, self._switch("start", namespace)], on_stop=[stop, *rules.on_stop]
        )
