import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bo_tuner import Study
from bo_tuner.config.loader import load_config

EXAMPLES = Path(__file__).parents[2] / "examples"
STUDY = """\
parameters:
  kp: {min: 1e-7, max: 1e-5, log: true}
  y: {choices: ["on", "=1+1"]}
  "gains[0]": {min: 1, max: 2}
  "gains[1]": 3
controller: {node: /pid}
optimizer: {strategy: random}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "s.yaml").write_text(STUDY)
    with Study.open(tmp_path / "out", tmp_path / "s.yaml") as study:
        study.tell(study.ask().id, -0.5, features={"tilt": 0.1})
        study.tell(study.ask().id, fell=True)
        study.note(2, "=HYPERLINK(1)\x1b[2J")
        study.ask()
    return tmp_path / "out"


def test_trials_come_as_json_csv_and_a_table_in_which_text_stays_text(command, folder):
    trials = json.loads(command("trials", folder, "--format", "json"))
    assert [(t["id"], t["state"], t["cost"], t["fell"]) for t in trials] == [
        (1, "done", -0.5, False),
        (2, "done", None, True),
        (3, "open", None, None),
    ]
    rows = list(csv.DictReader(io.StringIO(command("trials", folder, "--format", "csv"))))
    assert (float(rows[0]["kp"]), rows[0]["cost"], rows[0]["tilt"]) == (trials[0]["parameters"]["kp"], "-0.5", "0.1")
    assert rows[1]["note"].startswith("'=")
    assert "\x1b" not in command("trials", folder)


def test_best_keeps_every_type_in_yaml_1_1(command, folder):
    tuned = json.loads(command("trials", folder, "--format", "json"))[0]["parameters"]
    printed = yaml.safe_load(command("best", folder))["/pid"]["ros__parameters"]
    assert repr(printed) == repr({"kp": tuned["kp"], "y": tuned["y"], "gains": [tuned["gains[0]"], 3.0]})


def test_a_verdict_is_corrected_and_trials_are_carried_once(command, folder):
    command("correct", folder, 1, "--fell")
    assert "nothing to recommend" in command("best", folder, code=1)
    command("correct", folder, 2, "--cost", 0.25)
    for _ in range(2):
        command("carry", folder, "s.yaml", "--out", "new", "--set", "trial.duration=3")
    assert [(t["fell"], t["cost"]) for t in json.loads(command("trials", "new", "--format", "json"))] == [
        (True, None),
        (False, 0.25),
    ]


def test_a_rehearsal_finds_a_controller_is_confirmed_and_refuses_the_real_robots_trials(command):
    study = [EXAMPLES / "cart_pole/study.yaml", "--out", "out", "--trials", 3, "--strategy", "random", "--seed", 1]
    bounds = ["gains[0]={min: 2, max: 4}", "gains[1]={min: 4, max: 6}", "gains[2]={min: 50, max: 60}", "gains[3]=10"]
    study += [f"--set=parameters.{entry}" for entry in bounds]
    assert "gains: [" in command("rehearse", *study)
    assert "It ran 3 times" in command("confirm", "out", "-n", 2)
    pytest.importorskip("rclpy", reason="`run` needs ROS 2")
    assert "the rehearsal's simulation.function" in command("run", *study, code=2)


def test_init_writes_a_file_whose_commented_keys_are_valid_too(command, tmp_path):
    command("init", "new.yaml")
    assert "new.yaml is valid" in command("check", "new.yaml")
    text = (tmp_path / "new.yaml").read_text().replace("\n  # ", "\n  ")
    (tmp_path / "all.yaml").write_text(text.replace("# simulation:", "simulation:"))
    assert load_config(tmp_path / "all.yaml").trial.on_stop


@pytest.mark.parametrize("file", ["servo/study.yaml", "ros2_control_pid.yaml", "nav2.yaml"])
def test_the_examples_are_valid(command, file):
    assert "is valid" in command("check", EXAMPLES / file)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trials", "nowhere"], "nowhere: no study here"),
        (["check", "atrias_5d", "--strategy", "dgo"], "optimizer.strategy: there is no strategy 'dgo'"),
        (["check", "atrias_5d", "--set", "trial.fall.limits.hieght=[0, 1]"], "no signal 'hieght'"),
        (["check", "s.yaml", "--set", "trial.speed=0.4"], "there is no signal 'speed'. trial.odometry gives it"),
        (["rehearse", "s.yaml", "--out", "new"], "a rehearsal needs"),
        (["rehearse", "atrias_5d", "--out", "s.yaml"], "s.yaml"),
        (["correct", "out", 9, "--fell"], "there is no trial 9"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(command, folder, arguments, message):
    assert message in command(*arguments, code=2)


def test_help_and_trials_load_no_torch_and_run_without_ros_says_what_to_install(folder):
    script = "import sys; sys.modules.update(torch=None, rclpy=None); from bo_tuner.cli.app import main; main()"

    def without_them(*arguments):
        return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)

    assert "rehearse" in without_them("--help").stdout
    assert "fell" in without_them("trials", folder).stdout
    refused = without_them("run", "atrias_5d", "--out", folder / "new")
    assert (refused.returncode, "pip install '.[ros]'" in refused.stderr) == (2, True)


def test_a_read_only_study_can_be_listed_and_refuses_a_change_by_its_name(folder):
    # Root may write anywhere, unless it gives that up.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    before = (folder / "study.sqlite").read_bytes()
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    listed, changed = (
        subprocess.run([*as_user, sys.executable, "-m", "bo_tuner.cli", *words], capture_output=True, text=True)
        for words in (["trials", folder], ["correct", folder, "1", "--fell"])
    )
    assert (listed.returncode, changed.returncode) == (0, 2)
    assert f"cannot write in {folder}: Permission denied" in changed.stderr
    assert (folder / "study.sqlite").read_bytes() == before
