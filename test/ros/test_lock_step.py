"""The shipped robot through the real nodes."""

import json
import random
import time

import psutil
import pytest
from support.ros import COMMAND, CORE_NODES_ONLY, WALKING_GAINS, JointState, bo_tuner

from bo_tuner.study.store import read_study

SHORT_STUDY = [
    *("--set", "simulation=null", "--set", f"baseline={WALKING_GAINS}", "--set", "robot.fidelity=noisy"),
    *("--set", "trial.speed=[{speed: 0.4, steps: 4}, {speed: 0.6, seconds: 1}]", *CORE_NODES_ONLY),
]


def done(folder):
    return [trial for trial in read_study(folder).trials if trial.state == "done"]


def rehearsed(folder, *arguments):
    assert bo_tuner("rehearse", "atrias_5d", "--out", folder, *SHORT_STUDY, *arguments).returncode == 0
    return done(folder)


def assert_same_study(live, reference):
    assert [trial.parameters for trial in live] == [trial.parameters for trial in reference]
    assert [trial.fell for trial in live] == [trial.fell for trial in reference]
    assert [trial.cost for trial in live] == pytest.approx([trial.cost for trial in reference], abs=1e-6)


def test_two_studies_side_by_side_match_their_rehearsals_and_never_reach_the_users_domain(lab):
    heard = []
    lab.node.create_subscription(JointState, "/bo_tuner/joint_commands", heard.append, 10)
    options = {seed: ["--trials", 2, "--seed", seed, "--strategy", "random"] for seed in (0, 1)}
    runs = [
        lab.spawn(*COMMAND, "run", "atrias_5d", "--out", lab.folder / f"live{seed}", *SHORT_STUDY, *arguments)
        for seed, arguments in options.items()
    ]
    assert [run.wait(300) for run in runs] == [0, 0], lab.describe()
    for seed, arguments in options.items():
        live = done(lab.folder / f"live{seed}")
        assert live[0].succeeded
        assert_same_study(live, rehearsed(lab.folder / f"rehearsed{seed}", *arguments))
    assert not heard
    assert lab.status is None


def test_a_killed_study_resumes_as_if_nothing_had_happened(lab):
    options, chance = ["--trials", 5, "--strategy", "random"], random.Random(0)
    for victim in ("simulator", "controller", None):
        # It waits for our start. By itself it could use up its trials before this process has discovered it.
        tuner = lab.run("atrias_5d", *SHORT_STUDY, *options, "--domain", lab.domain, "--set", "trial.reset=operator")
        trial_id = lab.start()
        lab.until(lambda trial_id=trial_id: lab.status.state == "running" or lab.status.last_id == trial_id)
        before = done(lab.folder / "out")
        time.sleep(chance.uniform(0.0, 0.3))
        if victim:
            tuner.nodes()[victim].kill()
            assert tuner.wait() == 1
            assert f"the {victim} was killed by SIGKILL" in tuner.log
        else:
            tuner.kill_all()
        assert done(lab.folder / "out")[: len(before)] == before
    assert lab.run("atrias_5d", *SHORT_STUDY, *options).wait(300) == 0
    assert_same_study(done(lab.folder / "out"), rehearsed(lab.folder / "rehearsed", *options))


def test_with_an_operator_the_simulator_waits_and_the_folder_has_one_writer(lab):
    tuner = lab.run("atrias_5d", *SHORT_STUDY, "--trials", 1, "--set", "trial.reset=operator", "--domain", lab.domain)
    lab.await_state("awaiting the operator")
    assert all(lab.trigger("propose").success for _ in range(2))
    listed = json.loads(bo_tuner("trials", lab.folder / "out", "--format", "json").stdout)
    assert [(trial["id"], trial["state"]) for trial in listed] == [(1, "open")]
    second = bo_tuner("rehearse", "atrias_5d", "--out", lab.folder / "out")
    assert second.returncode == 2
    assert f"in use by process {tuner.nodes()['optimizer'].pid}" in second.stderr
    for name in ("controller", "trial_manager"):
        assert not any("libtorch" in mapped.path for mapped in psutil.Process.memory_maps(tuner.nodes()[name]))
    assert lab.trigger("start").success
    assert tuner.wait() == 0
