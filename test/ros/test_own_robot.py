"""A user's node over DDS: the operator's flow, and every fault in mid-trial."""

import signal
import sys
import time

import pytest
from support.ros import COMMAND, CORE_NODES_ONLY, bo_tuner, rclpy

pytest.importorskip("test_msgs", reason="the stand-in's action type comes from test_msgs")

from action_msgs.srv import CancelGoal
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Float64
from support.stand_ins import JOINT_STUDY, NAVIGATION_STUDY, ORIGINALS, Joint, Navigator

from bo_tuner.ros.runtime import LATCHED


@pytest.fixture
def joint(lab):
    return lab.add(Joint(lab.context))


def run(lab, study=JOINT_STUDY, *arguments):
    return lab.run(lab.write_study(study), *CORE_NODES_ONLY, *arguments)


def in_mid_trial(lab):
    trial_id = lab.start()
    lab.until(lambda: lab.status.trial_id == trial_id and lab.status.seconds > 0.1)
    return trial_id


def test_a_study_is_measured_and_its_best_loads_into_a_node_unchanged(lab, joint):
    tuner = run(lab, JOINT_STUDY, "--trials", 2, "--set", "trial.duration=0.4", "--set", "trial.settle=0.3")
    lab.await_state("awaiting the operator")
    assert joint.at_rest
    assert joint.starts == 0
    for name in ("guard", "trial_manager"):
        assert not any("libtorch" in mapped.path for mapped in tuner.nodes()[name].memory_maps())

    joint.volts = 20.0
    lab.until(lambda: lab.status.problem)
    assert "volts is 20" in lab.trigger("start").message
    joint.volts = 24.0
    other_study = lab.node.create_publisher(DiagnosticArray, "/bo_tuner/status", LATCHED)
    lab.until(lambda: "another study is running" in lab.status.awaiting)
    assert not lab.trigger("start").success
    lab.node.destroy_publisher(other_study)
    for _ in range(2):
        trial = lab.await_end(lab.start())
        assert trial.cost == pytest.approx(trial.parameters["gains.knee.p"] / 100)
        assert joint.at_rest
    assert tuner.wait() == 0
    assert joint.starts == 2

    file = lab.folder / "best.yaml"
    file.write_text(bo_tuner("best", lab.folder / "out").stdout)
    arguments = ["--ros-args", "--params-file", str(file)]
    node = rclpy.node.Node(
        "pid", context=lab.context, cli_args=arguments, automatically_declare_parameters_from_overrides=True
    )
    best = min(lab.trials, key=lambda trial: trial.cost).parameters
    expected = {name: best[name] for name in ("gains.knee.p", "window", "mode")}
    loaded = {name: node.get_parameter(name).value for name in ORIGINALS}
    assert list(loaded.pop("limits")) == [best["limit"], 2.0, best["limit"]]
    assert repr(loaded) == repr(expected)
    node.destroy_node()


def test_each_fault_of_the_rig_ends_stopped_restored_and_void(lab, joint):
    run(lab)
    causes = {"silent": "/joint_states is silent", "nan": "is nan", "jump": "jumped", "jump back": "stepped back"}
    for fault, cause in [*causes.items(), ("refuse", "refused the parameters"), ("hang", "did not answer")]:
        trial_id = in_mid_trial(lab) if fault in causes else None
        joint.fault = fault
        trial = lab.await_end(trial_id or lab.start())
        assert (trial.state, trial.cost) == ("void", None)
        assert cause in trial.reason
        assert joint.at_rest
        joint.fault = None

    trial_id = in_mid_trial(lab)
    lab.remove(joint)
    joint = lab.add(Joint(lab.context))
    assert lab.await_end(trial_id).state == "void"
    status = lab.await_state("awaiting the operator")
    assert (joint.starts, joint.at_rest) == (0, True)
    assert len({str(trial.parameters) for trial in lab.trials}) == 1

    assert lab.command("fall", status.trial_id).successful
    assert lab.await_end(status.trial_id).fell
    assert joint.starts == 0


def test_the_operators_commands_reach_only_their_own_trial(lab, joint):
    run(lab, JOINT_STUDY, "--set", "trial.reset=auto")
    first = in_mid_trial(lab)
    assert not lab.trigger("start").success
    assert lab.trigger("stop").success
    assert lab.await_end(first).reason == "stopped by the operator"
    second = lab.await_state("awaiting the operator", first + 1).trial_id
    assert (joint.starts, joint.at_rest) == (1, True)
    assert not lab.command("start", first).successful

    for _ in range(2):
        assert lab.trigger("discard").success
    lab.until(lambda: lab.trials[0].state == "void")
    assert lab.command("skip", second).successful
    assert lab.await_end(second).reason == "skipped by the operator"

    third = in_mid_trial(lab)
    assert lab.trials[third - 1].parameters == lab.trials[0].parameters
    assert not lab.command("discard", first).successful
    joint.fault = "fall"
    assert "angle left [-2, 2]" in lab.await_end(third).reason
    lab.until(lambda: lab.status.trial_id == third + 1 and "angle is 3, outside" in lab.status.awaiting)
    assert not lab.trigger("start").success
    assert (joint.starts, joint.at_rest) == (2, True)


def test_with_reset_auto_a_quick_proposal_needs_no_new_start(lab, joint):
    tuner = run(lab, JOINT_STUDY, "--trials", 12, "--set", "trial.reset=auto", "--set", "trial.duration=0.1")
    lab.start()
    assert tuner.wait(60) == 0
    assert joint.starts == 12


def test_an_external_cost_comes_from_a_topic_and_only_for_its_trial(lab, joint):
    tuner = run(lab, JOINT_STUDY, "--trials", 1, "--set", "trial.cost=external", "--set", "trial.duration=0.2")
    costs = lab.node.create_publisher(Float64, "/bo_tuner/cost", 10)
    lab.await_state("awaiting the operator")
    lab.until(costs.get_subscription_count)
    costs.publish(Float64(data=1.0))
    time.sleep(0.2)
    lab.start()
    lab.await_state("awaiting a cost")
    assert joint.at_rest
    costs.publish(Float64(data=float("nan")))
    time.sleep(0.2)
    costs.publish(Float64(data=0.25))
    assert tuner.wait() == 0
    assert lab.trials[0].cost == 0.25


def test_whichever_process_is_killed_the_robot_ends_stopped_and_restored(lab, joint):
    for victim in ("trial_manager", "optimizer", "guard", "launcher", "terminated", "all"):
        tuner, starts = run(lab), joint.starts
        lab.await_state("awaiting the operator")
        assert joint.starts == starts
        in_mid_trial(lab)
        nodes = tuner.nodes()
        if victim == "all":
            tuner.kill_all()
            assert not joint.at_rest
            assert "restore" in bo_tuner("init", lab.folder / "new.yaml", "--node", "/pid").stderr
            assert bo_tuner("restore").stdout == "Stopped and restored: /pid\n"
        else:
            nodes.get(victim, tuner.process).send_signal(signal.SIGTERM if victim == "terminated" else signal.SIGKILL)
            assert tuner.wait() != 0
        assert joint.at_rest, victim
    run(lab)
    lab.await_state("awaiting the operator")
    assert [trial.state for trial in lab.trials] == ["void"] * 6 + ["open"]
    assert "Nothing to restore" in bo_tuner("restore").stdout


def test_a_guard_on_the_robot_stops_it_when_the_link_is_cut(lab, joint, monkeypatch):
    tuner = run(lab, JOINT_STUDY, "--remote-guard")
    lab.until(lambda: lab.status and lab.status.awaiting == "the guard is not heard")
    monkeypatch.setenv("XDG_STATE_HOME", str(lab.folder / "robot"))
    guard = lab.spawn(*COMMAND, "guard")
    trial_id = in_mid_trial(lab)
    manager = tuner.nodes()["trial_manager"]
    manager.suspend()
    lab.until(lambda: joint.at_rest)
    manager.resume()
    assert lab.await_end(trial_id).state == "void"

    trial_id = in_mid_trial(lab)
    guard.process.kill()
    assert lab.await_end(trial_id).reason == "the guard fell silent"
    assert joint.at_rest


def test_no_trial_starts_until_the_guard_hears_the_manager_and_reaches_the_node(lab, joint):
    run(lab, JOINT_STUDY, "--remote-guard")
    # A remapping stands for a discovery that has not come yet.
    for name, cause in (
        ("/bo_tuner/heartbeat", "the guard does not hear the trial manager"),
        ("/pid/get_parameters", "as far as the guard can see, /pid is not running"),
    ):
        guard = lab.spawn(sys.executable, "-m", "bo_tuner.ros", "guard", "--ros-args", "-r", f"{name}:=/elsewhere")
        lab.until(lambda cause=cause: lab.status and lab.status.awaiting == cause)
        assert lab.trigger("start").message == f"cannot start: {cause}"
        guard.kill_all()
    assert (joint.starts, [trial.state for trial in lab.trials]) == (0, ["open"])


def test_a_goal_ends_its_trial_by_how_it_ends(lab):
    navigator = lab.add(Navigator(lab.context))
    run(lab, NAVIGATION_STUDY)

    def trial_in_which(happens):
        trial_id = in_mid_trial(lab)
        lab.until(lambda: navigator.goal and navigator.target == 0.5)
        happens()
        trial = lab.await_end(trial_id)
        lab.until(lambda: navigator.target == 0.0 and not navigator.goal)
        navigator.paused = False
        return trial

    reached = trial_in_which(lambda: setattr(navigator, "ending", "succeed"))
    assert (reached.fell, reached.cost) == (False, pytest.approx(0.1))
    assert reached.metrics["distance"] > 0
    assert trial_in_which(lambda: setattr(navigator, "ending", "abort")).reason == "/navigate aborted the goal"
    assert trial_in_which(lambda: lab.trigger("stop")).fell
    cancelled = trial_in_which(lambda: lab.call("/navigate/_action/cancel_goal", CancelGoal))
    assert (cancelled.state, cancelled.reason) == ("void", "something else cancelled the goal on /navigate")
    assert "/clock stands at" in trial_in_which(lambda: setattr(navigator, "paused", True)).reason
    assert trial_in_which(lambda: setattr(navigator, "now", 10**8)).state == "void"
    lab.until(lambda: len(navigator.ends) == 6)  # it notes an end a moment after it lets the goal go
    assert navigator.ends == ["succeed", "abort", *["canceled"] * 4]


def test_init_writes_a_study_that_passes_the_live_check(lab, joint):
    file = lab.folder / "new.yaml"
    assert bo_tuner("init", file, "--node", "pid").returncode == 0
    text = file.read_text()
    assert "gains.knee.p: {min: 0.5, max: 20.0, log: true}" in text
    assert "window: {min: 5, max: 18, type: int}" in text
    assert '"limits[2]": 3.0' in text
    assert "rate" not in text
    assert bo_tuner("check", file, "--live").returncode == 0
    assert "exists already" in bo_tuner("init", file).stderr


def test_the_live_check_passes_a_node_that_answers_for_longer_than_a_topic_may_be_silent(lab, joint):
    names = [f"extra_{n}" for n in range(300)]
    joint.declare_parameters("", [(name, 0.5) for name in names])
    study = JOINT_STUDY | {"parameters": {name: {"min": 0, "max": 1} for name in names}}
    checked = bo_tuner("check", lab.write_study(study), "--live")
    assert checked.returncode == 0, checked.stderr
    assert "/pid has it, at 0.5" in checked.stdout


def test_the_live_check_names_each_mistake_and_moves_nothing(lab, joint):
    parameters = {name: {"min": 1, "max": 30} for name in ("gains.knee.p", "window", "rate", "limits[3]", "mdoe")}
    trial = JOINT_STUDY["trial"] | {
        "signals": {"angle": {"topic": "/joint_states", "field": "position[kne]"}, "volts": {"topic": "/batery"}},
        "cost": "external",
        "on_start": [{"call": "/swich"}, {"call": "/switch", "request": {"data": "yes"}}, {"publish": "/nobody"}],
    }
    checked = bo_tuner("check", lab.write_study(JOINT_STUDY | {"parameters": parameters, "trial": trial}), "--live")
    assert checked.returncode == 2
    for cause in (
        "parameters.gains.knee.p: /pid would refuse",
        "Give it `type: int`",
        "parameters.rate: it is read-only",
        "has 3 elements, so it has no [3]",
        "no parameter mdoe. Did you mean 'mode'?",
        "Did you mean 'knee'?",
        "/batery is silent: nothing publishes it. Did you mean '/battery'?",
        "trial.on_start[0]: there is no service /swich. Did you mean '/switch'?",
        "request.data needs a boolean, not 'yes'",
        "nothing listens on /nobody",
    ):
        assert cause in checked.stderr
    assert (joint.starts, joint.at_rest) == (0, True)
