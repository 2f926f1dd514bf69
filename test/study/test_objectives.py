"""Requirements, conditions and constraints through the commands and Python, with no ROS."""

import csv
import io
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from support.in_process import work_in_this_process
from support.joint_simulator import rollout, study

from bo_tuner import InputError, Study, Trace, read_trace
from bo_tuner.config.loader import load_config
from bo_tuner.datasets.source import simulation_table
from bo_tuner.simulation.simulator import trial_runner

PLAIN = study(simulation=None, conditions=None, optimizer={"strategy": "random"})


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    work_in_this_process(monkeypatch)
    monkeypatch.chdir(tmp_path)


def saved(content, name="study.yaml"):
    Path(name).write_text(json.dumps(content, indent=1))
    return name


def tell(opened, trial):
    known = {"payload": 1} if trial.condition == "loaded" else {}
    return opened.tell(trial.id, trace=rollout(trial.parameters | known, 0))


@pytest.mark.parametrize("function", ["rollout", "numbers"])
@pytest.mark.parametrize("strategy", ["auto", "se"])
def test_a_rehearsal_recommends_what_kept_the_requirement_under_every_condition(command, strategy, function):
    content = study(optimizer={"strategy": strategy}, simulation={"function": f"support.joint_simulator:{function}"})
    assert "Required: peak <= 60" in command("check", saved(content))
    assert "It kept peak <= 60" in command("rehearse", "study.yaml", "--out", "out")
    with Study.open("out") as opened:
        trials, best = opened.trials, opened.best()
    own = [trial for trial in trials if trial.parameters == best.parameters]
    assert {trial.condition for trial in own} == {"empty", "loaded"}
    assert not any(trial.unmet or trial.fell for trial in own)
    assert [(trial.origin, trial.condition) for trial in trials[:2]] == [("baseline", "empty"), ("baseline", "loaded")]
    assert trials[1].cost > trials[0].cost
    assert all(trial.parameters["kd"] % 0.25 == 0 for trial in trials)
    assert all(trial.unmet == ["peak"] * (trial.metrics["peak"] > 60) for trial in trials)
    assert sum(a.condition != b.condition for a, b in itertools.pairwise(trials)) <= len(trials) // 2
    if strategy == "auto":
        assert max(trial.cost for trial in own) < 0.8 * trials[1].cost
        assert all(0 <= trial.prediction.unmet_chances["peak"] <= 1 for trial in trials[2:])
        assert "peak" in Path(command("report", "out").strip()).read_text()


def test_a_table_has_the_worst_or_the_mean_of_each_points_conditions(command):
    config = load_config(study())
    worst, mean = simulation_table(config), simulation_table(load_config(study(optimizer={"over_conditions": "mean"})))
    row = np.flatnonzero(~worst.fell)[0]
    parameters = config.space.decode(worst.points[row])
    outcomes = [trial_runner(variant)(parameters, 0) for variant in config.variants.values()]
    assert worst.cost[row] == pytest.approx(max(outcome.cost for outcome in outcomes))
    assert mean.cost[row] == pytest.approx(np.mean([outcome.cost for outcome in outcomes]))
    assert worst.excess[row, 0] == pytest.approx(max(outcome.metrics["peak"] for outcome in outcomes) - 60)

    rows = list(csv.DictReader(io.StringIO(command("sample", saved(study()), "-n", 64))))
    lines = ["kp,kd,condition,payload,Error,peak,fell"]
    for each in rows:
        outcome = trial_runner(config.under(each["condition"]))({name: float(each[name]) for name in ("kp", "kd")}, 0)
        lines.append(
            ",".join(map(str, [*each.values(), outcome.metrics["error"], outcome.metrics["peak"], outcome.fell]))
        )
    Path("sims.csv").write_text("\n".join(lines))
    elsewhere = simulation_table(load_config(study() | {"simulation": {"dataset": "sims.csv"}}))
    np.testing.assert_allclose(elsewhere.cost, worst.cost)
    np.testing.assert_allclose(elsewhere.excess, worst.excess)


def test_a_cost_with_a_reduction_is_exact_in_the_table():
    plain = simulation_table(load_config(study(conditions=None)))
    inline = simulation_table(load_config(study(conditions=None, trial={"cost": "rms(angle - 1) + peak / 10000"})))
    np.testing.assert_allclose(inline.cost, plain.cost)


def test_a_condition_reaches_a_shipped_robots_plant_and_profile():
    conditions = "conditions={usual: {}, heavy: {known: {mass_scale: 1.1}, set: {trial: {speed: 0.3, duration: 2}}}}"
    config = load_config("atrias_5d", [conditions])
    heavy = config.under("heavy")
    assert (heavy.robot.disturb.mass_scale, heavy.trial.speed, heavy.known) == (1.1, 0.3, {"mass_scale": 1.1})
    assert config.under("usual").trial == config.trial


def test_a_told_trace_is_measured_kept_and_replayed(command):
    with Study.open("out", study(simulation=None, optimizer={"strategy": "random"})) as opened:
        told = [tell(opened, opened.ask()) for _ in range(8)]
        np.testing.assert_array_equal(read_trace("out", 1)["angle"], rollout(told[0].parameters, 0)["angle"])
        assert list(opened.trace(2)) == ["angle", "torque"]
    assert told[0].cost == pytest.approx(told[0].metrics["error"] + 12 / 10000)
    assert json.loads(command("replay", "out", "--format", "json")) == [trial.as_dict() for trial in told]
    again = json.loads(command("replay", "out", "--format", "json", "--set", "trial.cost={maximize: final(angle)}"))
    assert again[0]["cost"] == pytest.approx(-rollout(told[0].parameters, 0)["angle"].values[-1])


def test_a_rehearsed_trials_trace_is_simulated_again(command):
    command("rehearse", saved(study(optimizer={"strategy": "random", "trials": 2})), "--out", "out")
    np.testing.assert_array_equal(read_trace("out", 2)["angle"], rollout({"kp": 12, "kd": 2, "payload": 1}, 0)["angle"])
    assert command("replay", "out", "--format", "json") == command("trials", "out", "--format", "json")


TIME = np.arange(201) / 100


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({"trace": Trace.from_arrays(TIME[:100], angle=TIME[:100], torque=TIME[:100])}, "ends at 0.99 of 2 s"),
        ({"trace": Trace.from_arrays(TIME + 1.7e9, angle=0 * TIME, torque=TIME)}, "seconds since the trial began"),
        (
            {"trace": Trace.from_arrays(TIME, angle=0 * TIME, torque=np.where(TIME > 1, np.nan, 0))},
            "torque is nan at 1.01 s",
        ),
        ({"trace": Trace.from_arrays(TIME, angle=0 * TIME)}, "no signal 'torque'"),
        ({"trace": {"angle": TIME}}, "trace is a Trace"),
        ({"cost": 1.0}, "trial.require needs peak"),
        ({"features": {"peak": 1.0}}, "trial.cost needs error"),
    ],
)
def test_what_cannot_be_judged_is_refused_and_the_trial_stays_open(told, message):
    with Study.open("out", PLAIN) as opened:
        with pytest.raises(InputError, match=message):
            opened.tell(opened.ask().id, **told)
        assert opened.ask().id == 1
        assert opened.tell(1, features={"error": 0.5, "peak": 100}).cost == 0.51


def test_with_no_trial_that_keeps_a_requirement_it_is_named(command):
    with Study.open("out", PLAIN) as opened:
        for peak in (90, 70, 80, 95, 99):
            opened.tell(opened.ask().id, cost=1 / peak, features={"peak": peak})
        assert opened.best() is None
        assert "no trial has kept peak <= 60" in opened.advice
    assert "no trial has kept peak <= 60 (the nearest, trial 2, had 70)" in command("best", "out", code=1)
    with Study.open("out", PLAIN | {"trial": PLAIN["trial"] | {"require": {"peak": [None, 75]}}}) as opened:
        assert opened.best().id == 2


def test_parameters_that_broke_a_requirement_once_are_not_recommended():
    with Study.open("out", PLAIN) as opened:
        for cost in (0.9, 0.1):
            opened.tell(opened.ask().id, cost=cost, features={"peak": 20})
        opened.confirm(1)
        opened.tell(opened.ask().id, cost=0.1, features={"peak": 61})
        assert opened.best().id == 1


def test_a_tried_point_comes_next_also_from_another_process_and_past_the_budget(command):
    with Study.open("out", study(simulation=None, optimizer={"strategy": "random", "trials": 3})) as opened:
        for _ in range(2):
            tell(opened, opened.ask())
        waiting = opened.ask()
        assert "To run next: kp=30 kd=2" in command("try", "out", "kp=30")
        tried = tell(opened, opened.ask())
        assert (tried.parameters, tried.origin, tried.condition) == ({"kp": 30.0, "kd": 2.0}, "try", "loaded")
        assert (opened.trial(waiting.id).state, opened.finished) == ("void", True)

        command("correct", "out", 1, "--cost", 0.125)
        command("confirm", "out", "-n", 2)
        opened.try_next({"kd": 1}, "empty")
        assert opened.trial(1).cost == 0.125
        rest = []
        while not opened.finished:
            rest.append(tell(opened, opened.ask()))
    assert [(trial.origin, trial.condition) for trial in rest] == [
        ("try", "empty"),
        *[("confirm", "loaded")] * 2,
        *[("confirm", "empty")] * 2,
    ]


def test_a_try_takes_no_trial_from_a_batch_that_is_running():
    with Study.open("out", PLAIN) as opened:
        first, second = opened.ask_batch(2)
        opened.try_next({"kp": 30})
        tell(opened, first)
        assert [trial.origin for trial in opened.ask_batch(2)] == [second.origin, "try"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["kq=1"], "no parameter 'kq'"),
        (["kp=999"], "999 is outside 5 to 200"),
        (["kd=1.1"], "not on its grid, where 1.0 is nearest"),
        (["kp=6", "kd=2"], "'kp >= 4 * kd' does not hold for kp = 6, kd = 2"),
        (["kp=12,5"], "needs a number, not '12,5'"),
        (["kp"], "write NAME=VALUE"),
        (["kp=9", "--condition", "wet"], "no condition 'wet'"),
    ],
)
def test_a_try_that_is_not_allowed_is_refused(command, arguments, message):
    Study.open("out", PLAIN).close()
    assert message in command("try", "out", *arguments, code=2)


SHEET = """Bench log
Kp;kd;Condition;error;Peak;Fell;Notes
12;2;empty;0,3;12;;first go
12;2;Loaded;0,4;12;;
180;1;loaded;;;yes;=ouch
"""


def test_trials_run_by_hand_are_carried_once_and_kept_up_to_date(command):
    Path("log.csv").write_text(SHEET)
    command("carry", "log.csv", saved(study(simulation=None)), "--out", "out")
    title, header, *rows = SHEET.replace("0,4", "0,45").splitlines()
    Path("log.csv").write_text("\n".join([title, header, "30;3;empty;0,2;70;no;", *reversed(rows)]))
    command("carry", "log.csv", "study.yaml", "--out", "out")
    with Study.open("out") as opened:
        assert [(t.condition, t.cost, t.fell, t.unmet, t.note) for t in opened.trials] == [
            ("empty", pytest.approx(0.3012), False, [], "first go"),
            ("loaded", pytest.approx(0.4512), False, [], ""),
            ("loaded", None, True, [], "=ouch"),
            ("empty", pytest.approx(0.207), False, ["peak"], ""),
        ]
        assert opened.best() is None
        assert opened.ask().origin == "baseline"


def test_our_own_csv_and_another_tools_are_carried(command):
    with Study.open("old", PLAIN) as opened:
        told = tell(opened, opened.ask())
        opened.void(opened.ask().id)
    Path("own.csv").write_text(command("trials", "old", "--format", "csv"))
    Path("other.csv").write_text("number,params_kp,kd,reward,peak\n0,20,1,-0.25,30\n")
    command("carry", "own.csv", saved(PLAIN), "--out", "out")
    assert "If 'params_kp' is that, say so in --column" in command(
        "carry", "other.csv", "study.yaml", "--out", "out", code=2
    )
    command("carry", "other.csv", "study.yaml", "--out", "out", "--column", "kp=params_kp", "--column", "cost=-reward")
    with Study.open("out") as opened:
        assert [trial.cost for trial in opened.trials] == [told.cost, 0.25]


def test_a_row_with_no_result_is_refused_before_anything_is_carried(command):
    Path("log.csv").write_text(SHEET.replace("0,4", ""))
    error = command("carry", "log.csv", saved(study(simulation=None)), "--out", "out", code=2)
    assert "log.csv:4: it needs a finite error" in error
    assert not Path("out").exists()


def test_a_folder_refuses_other_metrics_or_conditions_and_takes_other_prompts():
    with Study.open("out", study(simulation=None)) as opened:
        tell(opened, opened.ask())
    loaded = {"known": {"payload": 1}, "prompt": "Add the weight"}
    Study.open(
        "out", study(simulation=None, conditions={"loaded": loaded}, optimizer={"over_conditions": "mean"})
    ).close()
    for change in (
        {"conditions": {"wet": {}}},
        {"conditions": {"loaded": {"known": {"payload": 2}}}},
        {"trial": {"metrics": {"error": "max(angle)", "peak": "max(torque)"}}},
    ):
        with pytest.raises(InputError, match="would not compare"):
            Study.open("out", study(simulation=None, **change))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"constraints": ["kp >= 4 * kq"]}, r"study.yaml:15: constraints\[0\]: there is no parameter 'kq'"),
        ({"constraints": ["kp - kd"]}, "compares no parameters"),
        ({"constraints": ["kp > 9 * kd"]}, "baseline.kp: the constraint .* does not hold for kp = 12, kd = 2"),
        ({"constraints": ["kp == 3.3 * kd"], "baseline": None}, "no point .* meets them all"),
        ({"parameters": {"kd": {"min": 0, "max": 1, "step": 2}}}, "parameters.kd.step"),
        ({"trial": {"metrics": {"cost": "max(angle)"}}}, "the name 'cost' is taken"),
        ({"trial": {"metrics": {"late": "settling_time(angle"}}}, "put it in quotes"),
        ({"trial": {"cost": "trakcing"}}, "Did you mean 'tracking'"),
        ({"trial": {"cost": {"maximise": "error"}}}, "Did you mean 'maximize'"),
        ({"trial": {"signals": {"t": {"topic": "/t", "field": "integral(effort)"}}}}, "no function 'integral' here"),
        ({"trial": {"on_start": [{"set": {"go": True}}]}}, "give its `node`"),
        ({"controller": {"node": "/c"}, "trial": {"on_start": [{"set": {"kp": 1}}]}}, "parameters.kp sets that too"),
        ({"conditions": {"wet": {"set": {"trial.cost": "peak"}}}}, "wet.set.trial.cost: a condition cannot change"),
        ({"conditions": {"wet": {"set": {"trial.duration": -1}}}}, "conditions.wet: trial.duration: input should be"),
        ({"conditions": {"wet": {"known": {"kp": 1}}}}, "known.kp: this is a tuned parameter"),
        ({"simulation": {"columns": {"cost": "x"}}}, "columns: this goes with dataset"),
    ],
)
def test_a_bad_study_is_refused_with_its_place(sections, message):
    with pytest.raises(InputError, match=message):
        load_config(saved(study(**sections)))
