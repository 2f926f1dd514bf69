import pytest

from bo_tuner import InputError
from bo_tuner.config.loader import load_config, shipped_studies

CLEAN = """\
parameters:
  gains.knee.p: {min: 0.001, max: 500, log: true}
  mode: {choices: [on, off]}
  ki: 0.1
optimizer:
  trials: 20
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, *overrides, encoding="utf-8"):
        (tmp_path / "my.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "my.yaml", overrides)

    return from_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("0.001", "1e-3"), "utf-8"),
        (CLEAN.replace("500", '"500"').replace("20", "'20'"), "utf-8"),
        (CLEAN.replace("true", "TRUE"), "utf-8"),
        (CLEAN.replace("trials: ", "trials:\N{NO-BREAK SPACE}"), "utf-8"),
        (f"---\n{CLEAN}\n\ntrial:\n  # duration: 3\n", "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, text, encoding):
    config = load(text, encoding=encoding)
    assert config.model_dump(exclude={"source"}) == load(CLEAN).model_dump(exclude={"source"})
    assert config.parameters["mode"].choices == ["on", "off"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("trials", "trails"), "my.yaml:6: optimizer.trails: unknown key. Did you mean 'trials'?"),
        (CLEAN + "  trials: 5\n", "my.yaml:7: optimizer.trials: repeated key, first given on line 6"),
        (CLEAN.replace("0.001", "0,001"), "my.yaml:2: parameters.gains.knee.p: write 0,001 with a decimal point"),
        (CLEAN.replace("ki: 0.1", "ki: 0,1"), "my.yaml:4: parameters.ki: write 0,1 with a decimal point"),
        (CLEAN.replace("0.001", "600"), "my.yaml:2: parameters.gains.knee.p.min: min (600) must be below max (500)"),
        (CLEAN.replace("0.001", "0"), "log: true needs a min above 0"),
        (CLEAN.replace("500", ".inf"), "parameters.gains.knee.p.max: input should be a finite number"),
        (CLEAN.replace("20", "true"), "optimizer.trials: a number is needed"),
        (CLEAN.replace("20", "1000000"), "less than or equal to 10000"),
        (CLEAN.replace("  trials", "\ttrials"), "my.yaml:6: YAML is indented with spaces"),
        (CLEAN + "baseline: {gains.knee.p: 900, mode: on}", "baseline.gains.knee.p: 900 is outside 0.001 to 500"),
        (CLEAN + "baseline: {mode: on}", "my.yaml:7: baseline: no value for gains.knee.p"),
        (CLEAN + "trial: {cost: trackin}", "trial.cost: unknown cost 'trackin'. Did you mean 'tracking'?"),
        (CLEAN + "trial: {speed: [{speed: 1}]}", "trial.speed[0]: give either steps or seconds"),
        (CLEAN + "trial: {on_start: [{call: /a, wait: 1}]}", "trial.on_start[0]: a step has exactly one of"),
        (CLEAN + "trial: {odometry: my odom}", "trial.odometry: 'my odom' is not a ROS name"),
        (CLEAN + "simulation: {samples: 10}", "simulation: give exactly one of dataset, function, fidelity and pid"),
        ("parameters: {a: {min: 0, max: 1}, b: {value: 1, sets: ['a[0]']}}", "parameters.b: 'a' sets a too"),
        (CLEAN + "trial:\n  fall:\n    max_tilt:\n", "my.yaml:9: trial.fall.max_tilt: give a value, or remove"),
        ("parameters: {a: 1}", "nothing to tune"),
        ("optimizer: {}", "parameters: this key is required"),
        ("", "a study file holds keys"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested deeper than the limit"),
        ("a: &a [*a]", "nested deeper than the limit"),
        ("".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9 if n else ''}1]\n" for n in range(12)), "limit of 50,000 values"),
        ("#" * 300_000, "larger than the limit"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_bad_file_is_refused_with_its_line_key_and_cause(load, text, message):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert message in str(refusal.value)


def test_set_reaches_dotted_names_and_missing_sections(load):
    config = load(CLEAN, "parameters.gains.knee.p.max=1e2", "trial.fall.max_tilt=0.5")
    assert (config.parameters["gains.knee.p"].max, config.trial.fall.max_tilt) == (100.0, 0.5)
    with pytest.raises(InputError, match=r"with --set trail.settle=1: trail: unknown key. Did you mean 'trial'"):
        load(CLEAN, "trail.settle=1")


def test_set_leaves_an_alias_of_the_changed_mapping_alone(load):
    config = load("parameters: {a: &range {min: 0, max: 1}, b: *range}", "parameters.a.max=5")
    assert [dimension.high for dimension in config.space.dimensions] == [5, 1]


def test_shipped_studies_load_by_name():
    assert {"atrias_5d", "atrias_9d"} <= shipped_studies().keys()
    assert len(load_config("atrias_9d").space) == 9
    with pytest.raises(InputError, match="Did you mean 'atrias_5d'"):
        load_config("atrias5d")
