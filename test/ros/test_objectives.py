"""Studies with no Python, over DDS: metrics, requirements, conditions, `set`, and the user's own trials."""

import json
import sys

import pytest
from support.ros import CORE_NODES_ONLY, EXAMPLES, WALKING_GAINS, bo_tuner

pytest.importorskip("test_msgs", reason="the stand-ins' action type comes from test_msgs")

from geometry_msgs.msg import TwistStamped
from rcl_interfaces.msg import SetParametersResult
from support.stand_ins import JOINT_STUDY, NAVIGATION_STUDY, Joint, Navigator

from bo_tuner import read_trace


def listed(*arguments):
    done = bo_tuner(*arguments, "--format", "json")
    assert done.returncode == 0, done.stderr
    return [trial for trial in json.loads(done.stdout) if trial["state"] == "done"]


def test_the_servo_is_tuned_loaded_and_empty_and_replays(lab):
    lab.spawn(sys.executable, EXAMPLES / "servo/robot.py")
    out, prompts = lab.folder / "out", []
    tuner = lab.run(EXAMPLES / "servo/loaded_and_empty.yaml", "--trials", 6, "--set", "dashboard.enabled=false")

    def start_when_asked():
        status = lab.status
        if (
            status
            and "start" in status.actions
            and not status.problem
            and lab.command("start", status.trial_id).successful
        ):
            prompts.append(status.awaiting)
        return not lab.status or tuner.process.poll() is not None or lab.status.state == "finished"

    lab.await_state("awaiting the operator")
    lab.until(start_when_asked, 240)
    assert tuner.wait() == 0, tuner.log
    assert prompts[0].startswith("Condition empty. Reset the robot")
    assert any(
        prompt.startswith("Change the condition from empty to loaded: Put 1 kg in the gripper.") for prompt in prompts
    )

    live = listed("trials", out)
    assert live[1]["metrics"]["error"] > 1.1 * live[0]["metrics"]["error"]
    assert live[0]["metrics"]["peak_torque"] == pytest.approx(read_trace(out, live[0]["id"])["torque"].values.max())
    for trial in live:
        assert trial["parameters"]["kp"] >= 4 * trial["parameters"]["kd"]
        assert trial["fell"] or trial["cost"] == pytest.approx(
            trial["metrics"]["error"] + trial["metrics"]["watts"] / 100
        )
    assert listed("replay", out) == live
    by_torque = listed("replay", out, "--set", "trial.cost=peak_torque")
    assert [trial["cost"] for trial in by_torque if not trial["fell"]] == [
        trial["metrics"]["peak_torque"] for trial in live if not trial["fell"]
    ]
    assert "It kept peak_torque <= 16" in bo_tuner("best", out).stdout


def test_a_running_study_takes_tries_corrections_and_confirmations_and_goes_on_past_a_refusal(lab):
    joint, out = lab.add(Joint(lab.context)), lab.folder / "out"
    joint.declare_parameter("feedforward", [0.0, 0.5])
    seen = []

    def vet(parameters):
        seen.extend(list(each.value) for each in parameters if each.name == "feedforward")
        return SetParametersResult(successful=all(each.value != 7.0 for each in parameters), reason="not 7")

    joint.add_on_set_parameters_callback(vet)
    trial = JOINT_STUDY["trial"] | {"duration": 0.3, "settle": 0.2}
    trial["on_start"] = [{"set": {"feedforward[0]": 2}}, *trial["on_start"]]
    lab.run(lab.write_study(JOINT_STUDY | {"trial": trial}), *CORE_NODES_ONLY)
    assert lab.await_end(lab.start()).state == "done"
    assert (seen[0], seen[-1]) == ([2.0, 0.5], [0.0, 0.5])

    waiting = lab.await_state("awaiting the operator", 2).trial_id
    assert "waiting or under way" in bo_tuner("correct", out, waiting, "--void").stderr
    assert bo_tuner("try", out, "gains.knee.p=7", "mode=1e3").returncode == 0
    lab.await_state("awaiting the operator", 3)
    refused = lab.await_end(lab.start())
    assert (refused.origin, refused.state, refused.parameters["mode"]) == ("try", "void", "1e3")
    assert "not 7" in refused.reason
    lab.await_state("awaiting the operator", 4)
    assert (lab.trials[3].origin, joint.at_rest, joint.starts) == ("random", True, 1)

    assert bo_tuner("correct", out, 1, "--cost", 0.5).returncode == 0
    assert "running study" in bo_tuner("confirm", out, "-n", 1).stderr
    lab.await_state("awaiting the operator", 5)
    confirmed = lab.await_end(lab.start())
    assert (confirmed.origin, confirmed.parameters, lab.trials[0].cost) == ("confirm", lab.trials[0].parameters, 0.5)


def test_the_guard_undoes_a_set_step(lab):
    joint = lab.add(Joint(lab.context))
    joint.declare_parameter("limit", float("inf"))
    trial = JOINT_STUDY["trial"] | {"on_reset": [{"set": {"limit": 3}}]}
    tuner = lab.run(lab.write_study(JOINT_STUDY | {"trial": trial}), *CORE_NODES_ONLY)
    lab.start()
    lab.until(lambda: lab.status.seconds > 0.1)
    assert repr(joint.get_parameter("limit").value) == "3.0"
    tuner.nodes()["trial_manager"].kill()
    lab.until(lambda: joint.at_rest and joint.get_parameter("limit").value == float("inf"))


def test_a_profile_turns_and_goes_sideways(lab):
    lab.add(Navigator(lab.context))
    heard = []
    lab.node.create_subscription(TwistStamped, "/cmd_vel", lambda message: heard.append(message.twist), 100)
    profile = [{"speed": 0.4, "seconds": 1}, {"speed": 0.4, "turn": 0.8, "sideways": -0.6, "seconds": 1}]
    trial = NAVIGATION_STUDY["trial"] | {"speed": profile, "duration": 2, "on_start": []}
    lab.run(lab.write_study(NAVIGATION_STUDY | {"trial": trial}), *CORE_NODES_ONLY)

    def attempt():
        heard.clear()
        ended = lab.await_end(lab.start())
        assert ended.cost == pytest.approx(0.5**0.5, rel=0.02), ended.reason  # it goes straight on regardless

    lab.despite_stalls(attempt)
    targets = [(twist.linear.x, twist.linear.y, twist.angular.z) for twist in heard]
    assert list(dict.fromkeys(targets)) == [(0.4, 0.0, 0.0), (0.4, -0.6, 0.8), (0.0, 0.0, 0.0)]


def test_our_simulator_takes_each_condition_as_a_rehearsal_does(lab):
    conditions = "{usual: {}, heavy: {prompt: Never waited for, known: {mass_scale: 1.05}, set: {trial.speed: 0.2}}}"
    sets = {
        "conditions": conditions,
        "baseline": WALKING_GAINS,
        "simulation": "null",
        "trial": "{speed: 0.4, duration: 1.5}",
    }
    arguments = ["--trials", 2, *(f"--set={key}={value}" for key, value in sets.items())]
    assert lab.run("atrias_5d", *arguments, *CORE_NODES_ONLY).wait() == 0, lab.describe()
    assert bo_tuner("rehearse", "atrias_5d", "--out", lab.folder / "rehearsed", *arguments).returncode == 0
    live, rehearsed = listed("trials", lab.folder / "out"), listed("trials", lab.folder / "rehearsed")
    assert [trial["metrics"]["mean_target"] for trial in live] == pytest.approx([0.4, 0.2])
    assert [trial["cost"] for trial in live] == pytest.approx([trial["cost"] for trial in rehearsed], rel=1e-6)
