import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import trapezoid
from support.bags import STUDY, Rig, build, rerecord, without_trace
from typer.testing import CliRunner

from bo_tuner.cli.app import app
from bo_tuner.core import Fall, InputError, Termination
from bo_tuner.protocol import wire
from bo_tuner.recording.topics import bag_folder
from bo_tuner.study.store import read_study
from bo_tuner.study.study import Study

TIMES = np.arange(10, 231) / 100  # of the measured samples


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Two that end well, a fall at 1.01 s, a stop at 1.5 s, and one that is discarded."""
    folder = tmp_path_factory.mktemp("recorded")
    with Rig(folder) as rig:
        rig.run(np.sin)
        rig.run(lambda seconds: 0.5)
        rig.run(lambda seconds: 2 * seconds)
        rig.run(lambda seconds: seconds, stop_at=1.5)
        result = rig.run(np.cos)
        rig.wait(10)
        rig.report(replace(result, outcome=None, reason="discarded by the operator", discarded=True))
    return folder


@pytest.fixture
def folder(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "study")


def run(*arguments):
    return CliRunner().invoke(app, ["replay", *map(str, arguments)], catch_exceptions=False).stdout


def replayed(path, *sets, more=()):
    return json.loads(run(path, "--format", "json", *more, *(part for each in sets for part in ("--set", each))))


def live(folder):
    return [trial.as_dict() for trial in read_study(folder).trials]


def verdicts(trials):
    return [trial["state"] if trial["state"] != "done" else "fell" if trial["fell"] else "ok" for trial in trials]


def rms(values):
    return pytest.approx(np.sqrt(trapezoid(np.square(values), TIMES) / np.ptp(TIMES)), abs=1e-12)


def test_bags_alone_give_every_live_trial_exactly_with_no_ros(recorded, tmp_path):
    bags = shutil.copytree(recorded / "bags", tmp_path / "moved")
    code = "import sys; sys.modules['rclpy'] = sys.modules['torch'] = None; from bo_tuner.cli.app import main; main()"
    printed = subprocess.check_output([sys.executable, "-c", code, "replay", bags, "--format", "json"])
    assert json.loads(printed) == live(recorded)
    assert verdicts(live(recorded)) == ["ok", "ok", "fell", "fell", "void"]


def test_one_bag_or_one_file_is_enough(recorded):
    bag = bag_folder(recorded, 2)
    assert replayed(bag) == replayed(next(bag.glob("*.mcap"))) == live(recorded)[1:2]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", "NONE"), ("MCAP", "STORAGE"), ("MCAP", "FILE"), ("SQLITE3", "NONE"), ("SQLITE3", "MESSAGE")],
)
@pytest.mark.parametrize("keep", [lambda message: True, without_trace], ids=["whole", "without trace"])
def test_another_recorders_bag_of_the_whole_study_gives_the_same(recorded, tmp_path, storage, compression, keep):
    assert replayed(rerecord(recorded, tmp_path / "bag", storage, compression, keep)) == live(recorded)


def test_another_cost_is_applied_and_may_use_a_signal_that_was_never_measured(recorded):
    assert replayed(recorded, "trial.cost={rms_error: [angle, 1]}")[0]["cost"] == rms(np.sin(TIMES) - 1)
    hip = "trial.signals.hip={topic: /joint_states, field: 'position[hip]'}"
    assert replayed(recorded, hip, "trial.cost={rms_error: [hip, 0]}")[1]["cost"] == rms(np.cos(TIMES))


def test_a_cost_function_is_found_in_the_working_folder(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "replayed_costs.py").write_text("def peak(trace):\n    return trace['angle'].values.max()\n")
    assert replayed(recorded, "trial.cost=replayed_costs:peak")[1]["cost"] == 0.5


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("trial.fall.limits.angle=[-0.9, 0.9]", ["fell", "ok", "fell", "fell", "void"]),
        ("trial.fall.limits.angle=[-9, 9]", ["ok", "ok", "unknown", "fell", "void"]),
        ("trial.duration=0.5", ["ok", "ok", "ok", "ok", "void"]),
        ("trial.duration=9", ["unknown", "unknown", "fell", "fell", "void"]),
        ("trial.cost=external", ["unknown", "unknown", "fell", "fell", "void"]),
    ],
)
def test_other_rules_judge_what_they_can_and_call_the_rest_unknown(recorded, change, expected):
    trials = replayed(recorded, change)
    assert verdicts(trials) == expected
    assert all(trial["cost"] is None and trial["reason"] for trial in trials if trial["state"] == "unknown")


def test_an_external_cost_stands_while_the_verdict_does(tmp_path):
    with Rig(tmp_path, STUDY | {"trial": STUDY["trial"] | {"cost": "external"}}) as rig:
        rig.run(np.sin, cost=0.25)
    assert replayed(tmp_path) == live(tmp_path)
    assert replayed(tmp_path, "trial.fall.limits.angle=[-0.9, 0.9]")[0]["cost"] is None
    assert verdicts(replayed(tmp_path, "trial.duration=1")) == ["unknown"]


def test_a_goal_ends_a_trial_early_and_must_be_reached_within_a_shorter_one(tmp_path):
    with Rig(tmp_path, STUDY | {"trial": STUDY["trial"] | {"on_start": [{"goal": "/go"}]}}) as rig:
        rig.run(np.sin, stop_at=1.0, fall=None)
    assert replayed(tmp_path) == live(tmp_path)
    assert verdicts(replayed(tmp_path, "trial.duration=9")) == ["ok"]
    assert replayed(tmp_path, "trial.duration=0.5")[0]["reason"] == "stalled: the goal was not reached in 0.6 s"


def test_a_verdict_follows_the_termination_and_not_the_words_of_its_reason(tmp_path):
    with Rig(tmp_path) as rig:
        rig.run(np.sin, stop_at=1.0, fall=Fall(Termination.STOPPED, "the operator reported a fall"))
    assert replayed(tmp_path) == live(tmp_path)
    assert replayed(tmp_path, "trial.duration=9")[0]["termination"] == "stopped"


def test_corrections_and_notes_in_the_folder_are_respected(folder):
    with Study.open(folder) as study:
        study.void(1, "the cable snagged")
        study.correct(2, fell=True)
        study.correct(3, fell=False, cost=7.0)
        study.note(4, "=1+1")
    assert replayed(folder) == live(folder)
    assert verdicts(replayed(folder, "trial.duration=2")) == ["void", "fell", "unknown", "fell", "void"]
    assert "'=1+1" in run(folder, "--format", "csv")


def test_a_file_torn_or_damaged_anywhere_never_gives_a_wrong_cost(recorded, tmp_path):
    content = next(bag_folder(recorded, 1).glob("*.mcap")).read_bytes()
    seen, bag = set(), tmp_path / "torn.mcap"
    for place in np.random.default_rng(0).integers(len(content) // 5, len(content), 12):
        for damaged in (content[:place], content[:place] + bytes(40) + content[place + 40 :]):
            bag.write_bytes(damaged)
            (trial,) = replayed(bag)
            assert trial == live(recorded)[0] or (trial["state"], trial["cost"]) == ("unknown", None)
            seen.add(trial["state"])
    assert seen == {"done", "unknown"}


def test_a_torn_sqlite_bag_is_read_up_to_the_tear(recorded, tmp_path):
    (file,) = rerecord(recorded, tmp_path / "bag", "SQLITE3").glob("*.db3")
    (tmp_path / "bag" / "metadata.yaml").unlink()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 5])
    trials = replayed(file.parent)
    assert trials[0] == live(recorded)[0]
    assert len(trials) < 4
    assert all(trial == live(recorded)[trial["id"] - 1] or trial["state"] == "unknown" for trial in trials)


@pytest.mark.parametrize("has_trace", [True, False])
def test_a_recording_that_began_in_mid_trial_is_unknown(recorded, tmp_path, has_trace):
    def keep(message):
        sampled = message.channel.topic.endswith(("trace", "joint_states"))
        return (has_trace or without_trace(message)) and not (sampled and message.sent < 1_800_000_005_500_000_000)

    assert verdicts(replayed(rerecord(recorded, tmp_path / "bag", keep=keep)))[:2] == ["unknown", "ok"]


def test_into_starts_a_study_with_the_judged_trials_once(recorded, tmp_path):
    for _ in range(2):
        trials = replayed(recorded, "trial.fall.limits.angle=[-9, 9]", more=["--into", tmp_path / "new"])
    stored = read_study(tmp_path / "new")
    assert [(t.parameters, t.cost, t.fell) for t in stored.trials] == [
        (t["parameters"], t["cost"], t["fell"]) for t in trials if t["state"] == "done"
    ]
    assert (len(stored.trials), stored.config.trial.fall.limits) == (3, {"angle": (-9, 9)})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "trial.cost={rms_error: [angel, 0]}"], "no signal 'angel'. Did you mean 'angle'"),
        (["--set", "trial.signals.angle.field=position[toe]"], "does not name 'toe'"),
        (["--set", "trial.fal=1"], "unknown key"),
        (["--trial", "9"], "recorded trials: 1, 2, 3, 4, 5"),
        (["--play"], "--trial: name one"),
        (["--play", "--rate", "nan"], "--rate must be"),
        (["--into", "."], "that study's own"),
    ],
)
def test_bad_options_are_refused_by_name(folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match=message):
        run(folder, *arguments)


def test_a_target_that_the_robot_never_had_is_refused(tmp_path):
    with Rig(tmp_path, STUDY | {"trial": STUDY["trial"] | {"speed": 1, "target": "/cmd_vel"}}) as rig:
        rig.run(np.sin)
    with pytest.raises(InputError, match="trial.speed: the robot followed the recorded target"):
        replayed(tmp_path, "trial.speed=2")


def test_what_is_no_bag_of_ours_is_refused_by_name(recorded, tmp_path):
    with pytest.raises(InputError, match="there is no bag here"):
        run(tmp_path)
    for name in ("text.mcap", "text.db3"):
        (tmp_path / name).write_text("Not a bag, though it is long enough to be the start of one. " * 3)
        with pytest.raises(InputError, match=f"{name} is not a"):
            run(tmp_path / name)
    with pytest.raises(InputError, match="no bag here describes a study"):
        run(rerecord(recorded, tmp_path / "bag", keep=lambda message: message.channel.topic == "/joint_states"))


def test_a_newer_format_is_refused_by_name(tmp_path):
    with Rig(tmp_path) as rig:
        rig.send("/bo_tuner/study", build("std_msgs/String", json.dumps({"format": wire.WIRE_FORMAT + 1})))
        rig.run(np.sin)
    with pytest.raises(InputError, match=f"trial_0001_0.mcap: this study has message format {wire.WIRE_FORMAT + 1}"):
        run(tmp_path)


@pytest.mark.parametrize("delay", [3, None], ids=["sent again late", "lost"])
def test_a_trace_whose_end_came_late_or_never_still_gives_the_live_cost(tmp_path, delay):
    with Rig(tmp_path) as rig:
        send, held = rig.trace, []
        rig.trace = lambda *chunk: held.append(chunk) if chunk[1]["angle"].time[0] > 1 else send(*chunk)
        rig.run(np.sin)
        if delay:
            rig.wait(delay)
            for chunk in held:
                send(*chunk)
    assert len(list(tmp_path.rglob("*.mcap"))) == 1
    keep = (lambda message: message.channel.topic != "/joint_states") if delay else (lambda message: True)
    assert replayed(rerecord(tmp_path, tmp_path / "copy", keep=keep)) == live(tmp_path)


def test_a_trial_with_no_proposal_is_never_carried_under_other_parameters(recorded, tmp_path):
    bag = rerecord(recorded, tmp_path / "bag", keep=lambda message: "proposal" not in message.channel.topic)
    trials = replayed(bag, "baseline={kp: 2}", more=["--into", tmp_path / "new"])
    assert (verdicts(trials), read_study(tmp_path / "new").trials) == (["unknown"] * 4 + ["void"], [])
