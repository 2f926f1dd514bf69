"""A folder holds only costs that compare, and loses none of them."""

import json
import sqlite3

import pytest
from typer.testing import CliRunner

from bo_tuner import InputError, Study
from bo_tuner.cli.app import app
from bo_tuner.core import Outcome
from bo_tuner.protocol.outbox import Outbox
from bo_tuner.protocol.wire import Result
from bo_tuner.study.preflight import check_runnable, load_study
from bo_tuner.study.store import read_study

START = [{"call": "/start"}]


def study(**trial):
    robot = {"parameters": {"kp": {"min": 1, "max": 9}}, "controller": {"node": "/pid"}}
    return robot | {"optimizer": {"strategy": "random"}, "trial": trial}


def tuned(folder, config, costs=(1.0,)):
    with Study.open(folder, config) as opened:
        for cost in costs:
            opened.tell(opened.ask().id, cost)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def as_of_the_first_release(folder):
    """Its stored meaning knew of no other steps than `on_start`, nor of formulas."""
    with sqlite3.connect(folder / "study.sqlite") as database:
        (meaning,) = database.execute("SELECT meaning FROM configs").fetchone()
        kept = {key: value for key, value in json.loads(meaning).items() if "formula" not in key and "_set" not in key}
        database.execute("UPDATE configs SET meaning = ?", [json.dumps(kept)])


@pytest.mark.parametrize("key", ["on_reset", "after_set", "on_start"])
def test_other_steps_before_the_measuring_are_refused_but_not_another_timeout(tmp_path, key):
    tuned(tmp_path, study(**{key: START}))
    as_of_the_first_release(tmp_path)
    tuned(tmp_path, study(**{key: [START[0] | {"timeout": 9}]}))
    with pytest.raises(InputError, match=f"trial.{key} was .*/start.*, and is now .*/other"):
        tuned(tmp_path, study(**{key: [{"call": "/other"}]}))


def test_a_folder_whose_cost_had_another_formula_opens_but_takes_no_more_trials(tmp_path):
    config = study(odometry="/odom", speed=0.4)
    tuned(tmp_path, config)
    as_of_the_first_release(tmp_path)
    with Study.open(tmp_path) as opened:
        assert opened.best().cost == 1.0
    with pytest.raises(InputError, match="(?s)the formula of trial.cost .*--into"):
        tuned(tmp_path, config)


def test_a_study_that_starts_a_robot_must_say_how_to_stop_it():
    with pytest.raises(InputError, match="trial.on_stop: on_start has `call /start`, and nothing stops the robot"):
        check_runnable(load_study(study(on_start=START)))
    for trial in ({"on_start": START, "on_stop": []}, {"on_start": [{"goal": "/go"}]}):
        check_runnable(load_study(study(**trial)))


def test_a_folder_that_is_moved_while_open_keeps_its_trials_and_results(tmp_path):
    with Study.open(tmp_path / "here", study()) as opened, Outbox(tmp_path / "here") as outbox:
        first, second = opened.ask_batch(2)
        (tmp_path / "here").rename(tmp_path / "there")
        opened.tell(first.id, 1.0)
        outbox.put(Result(opened.uuid, second.id, Outcome(2.0)))
    with Study.open(tmp_path / "there") as opened:
        assert [trial.cost for trial in opened.trials] == [1.0, 2.0]
    assert not (tmp_path / "here").exists()


def test_a_report_overwrites_nothing_but_a_report(tmp_path):
    tuned(tmp_path, study())
    with pytest.raises(InputError, match="study.sqlite: this file exists and is no report"):
        command("report", tmp_path, "--out", tmp_path / "study.sqlite")
    assert len(read_study(tmp_path).trials) == 1


@pytest.mark.parametrize("by_first_release", [False, True])
def test_carrying_again_brings_corrections_and_notes_along_and_adds_nothing_twice(tmp_path, by_first_release):
    old, new, file = tmp_path / "old", tmp_path / "new", tmp_path / "study.yaml"
    file.write_text(json.dumps(study()))
    tuned(old, study(), [0.1, 0.2, 0.3])
    command("carry", old, file, "--out", new)
    if by_first_release:
        with sqlite3.connect(new / "study.sqlite") as database:
            added = ("proposals DROP condition", "requests DROP condition", "requests DROP origin")
            added += ("proposals DROP revisions", "proposals DROP is_remeasured")
            database.executescript("".join(f"ALTER TABLE {column};" for column in added))
            database.executescript("DROP TABLE sources; PRAGMA user_version = 1")
    command("correct", old, 1, "--fell", "--note", "it hit the stop")
    command("correct", old, 2, "--void")
    for _ in range(2):
        command("carry", old, file, "--out", new)
    with Study.open(new) as opened:
        assert [(trial.state, trial.fell, trial.note) for trial in opened.trials] == [
            ("done", True, "it hit the stop"),
            ("void", None, ""),
            ("done", False, ""),
        ]
        assert opened.trial(3).source == f"{read_study(old).uuid}#3"
