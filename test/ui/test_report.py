import json
import re
import shutil

import numpy as np
import pytest
from support.bags import STUDY, Rig
from support.browser import expect, open_page
from typer.testing import CliRunner

from bo_tuner.cli.app import app
from bo_tuner.config.loader import load_config
from bo_tuner.core import Outcome, Trial
from bo_tuner.recording.topics import bag_folder
from bo_tuner.study.study import Study
from bo_tuner.ui.report import document
from bo_tuner.ui.report.findings import findings

MARKUP = "</script><script>alert(1)</script><img/src=x/onerror=alert(2)><a/href='https://example.invalid'>x</a>"
NAME = "<b>k</b>"


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def plots(folder):
    invoke("report", folder)
    return json.loads(re.search('"application/json">(.*?)</script>', (folder / "report.html").read_text())[1])


@pytest.fixture(scope="module")
def own_robot(tmp_path_factory):
    """With bags and a dataset, and markup wherever a user can write."""
    folder = tmp_path_factory.mktemp("own_robot")
    rows = [f"{value},{MARKUP},{value / 10},{value}" for value in range(1, 11)] + ["1,plain,9,9"]
    (folder / "sims.csv").write_text("\n".join([f"{NAME},mode,cost,duration", *rows]))
    parameters = {NAME: {"min": 1, "max": 10, "log": True}, "mode": {"choices": [MARKUP, "plain"]}}
    study = STUDY | {"name": MARKUP, "parameters": parameters, "simulation": {"dataset": str(folder / "sims.csv")}}
    with Rig(folder / "out", study) as rig:
        for size in (0.9, 0.3, 5.0, 0.6):
            rig.run(lambda seconds, size=size: size * np.sin(seconds))
        rig.study.note(2, "=1+1 " + MARKUP)
    return folder / "out"


def test_the_report_shows_users_text_as_text_and_opens_any_trial_offline(own_robot, tmp_path):
    other = shutil.copytree(own_robot, tmp_path / "<i>other")
    shutil.rmtree(other / "bags")
    assert invoke("report", own_robot, other, "--out", tmp_path / "both.html").strip() == str(tmp_path / "both.html")
    with open_page() as page:
        page.goto((tmp_path / "both.html").as_uri())
        first, second = page.locator("article").all()
        expect(page.locator("#comparison td").nth(1)).to_have_text(MARKUP)
        expect(page.locator("#lowest-costs .legendtext")).to_have_text(["out", "<i>other"])
        expect(first.locator(".best .note")).to_have_text("=1+1 " + MARKUP)
        expect(first.locator(".slices .xtitle").filter(has_text=NAME)).to_have_count(1)
        expect(first.locator(".features .gtitle")).to_have_text(["cost", "duration"])
        first.locator("[data-trial='3']").click()
        expect(first.locator(".caption")).to_contain_text("angle left [-2, 2]")
        assert first.locator(".signals").evaluate("chart => chart.data[0].y.at(-1)") == pytest.approx(5 * np.sin(0.42))
        expect(second.locator(".undrawn")).to_be_visible()
        assert page.locator("img, svg a").count() == 0
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


def test_a_moved_folder_with_a_torn_bag_and_no_dataset_still_reports(own_robot, tmp_path):
    folder = shutil.copytree(own_robot, tmp_path / "moved")
    (file,) = bag_folder(folder, 1).glob("*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with Study.open(folder) as study:
        config = study.config
    Study.open(folder, config.replace(simulation=config.simulation.replace(dataset="gone.csv"))).close()
    assert sorted(plots(folder)["drawings"]) == ["1", "2", "3", "4"]
    assert re.search("The simulator could not be asked: .*gone.csv", (folder / "report.html").read_text())


def test_a_study_with_no_trial_or_only_falls_reports_that(tmp_path):
    with Study.open(tmp_path, STUDY) as study:
        for falls in (0, 4):
            for _ in range(falls):
                study.tell(study.ask().id, fell=True)
            assert len(plots(tmp_path)["trials"]) == falls
            assert "nothing to recommend" in (tmp_path / "report.html").read_text()


def test_a_rehearsed_gait_is_simulated_again_and_plays(tmp_path):
    short = ["--set", "trial.speed=0.4", "--set", "trial.duration=1", "--strategy", "random", "--trials", 2]
    invoke("rehearse", "atrias_5d", "--out", tmp_path, *short)
    assert "x_end" in [feature["name"] for feature in plots(tmp_path)["features"]]
    with open_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        leg = page.locator(".gait polyline").first
        before = leg.get_attribute("points")
        page.locator(".play").click()
        expect(leg).not_to_have_attribute("points", before)


def test_drawings_share_their_room_and_time_and_say_what_is_left_out(own_robot, monkeypatch):
    sizes = {trial: len(json.dumps(drawn)) for trial, drawn in plots(own_robot)["drawings"].items()}
    monkeypatch.setattr(document, "ROOM_FOR_DRAWINGS", 2000)
    tight = {trial: len(json.dumps(drawn)) for trial, drawn in plots(own_robot)["drawings"].items()}
    assert tight["2"] == sizes["2"]
    assert tight["1"] < sizes["1"] / 2
    monkeypatch.setattr(document, "SECONDS_FOR_DRAWINGS", -1.0)
    assert list(plots(own_robot)["drawings"]) == ["2"]
    assert "3 of 4 trials are not drawn" in (own_robot / "report.html").read_text()


def test_the_parameter_that_matters_is_named_and_has_the_narrower_range():
    config = load_config({"parameters": {name: {"min": 0, "max": 1} for name in ("idle", "gain")}})
    points = np.random.default_rng(0).random((30, 2))
    trials = [Trial(n, config.space.decode(p), "done", Outcome(1 + (p[1] - 0.3) ** 2)) for n, p in enumerate(points, 1)]
    found = findings(config, trials)
    idle, gain = (setting.as_good_places for setting in found.settings)
    assert found.importance[0] == ("gain", pytest.approx(1, abs=0.1))
    assert gain == pytest.approx((0.3, 0.3), abs=0.2)
    assert idle[1] - idle[0] > 2 * (gain[1] - gain[0])
    assert points[:, 0].min() <= idle[0] < idle[1] <= points[:, 0].max()
