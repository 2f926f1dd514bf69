import re
import runpy
from pathlib import Path

import pytest
import typer

from bo_tuner.cli.app import app
from bo_tuner.study.preflight import check_runnable, load_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_study_file_page_is_what_the_schema_gives():
    assert (ROOT / "docs/study-file.md").read_text() == runpy.run_path(ROOT / "docs/study_file_page.py")[
        "reference_page"
    ]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_the_options_shown(page):
    text, commands = page.read_text(), typer.main.get_command(app).commands
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for name, rest in re.findall(r"bo-tuner ([a-z][a-z-]*)([^`\n|#;&]*)", text):
        known = {
            option for parameter in commands[name].params for option in (*parameter.opts, *parameter.secondary_opts)
        }
        assert set(re.findall(r" (--[a-z-]+)", rest)) <= known | {"--help"}, f"bo-tuner {name}{rest}"


@pytest.mark.parametrize("page", ["docs/own-robot.md", "docs/objectives.md"])
def test_a_guides_study_is_runnable_with_each_of_its_additions(tmp_path, page):
    whole, *additions = blocks(page, "yaml")
    (tmp_path / "study.yaml").write_text(whole)
    check_runnable(load_study(tmp_path / "study.yaml"))
    for addition in additions:
        (tmp_path / "part.yaml").write_text(
            addition if "parameters:" in addition else "parameters: {a: {min: 0, max: 1}}\n" + addition
        )
        assert load_study(tmp_path / "part.yaml").space.dimensions


@pytest.mark.parametrize("page", ["docs/reference.md", "docs/objectives.md"])
def test_the_python_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks(page, "python")
    names = {}
    exec(example, names)
    assert names["best"].cost < 0.5
