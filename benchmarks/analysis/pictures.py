"""Makes the README's pictures from a real study: `python benchmarks/analysis/pictures.py DIR`. It needs Chromium."""

import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from bo_tuner.study.store import read_study

IMAGES = Path(__file__).parents[2] / "docs" / "images"
COMMAND = [sys.executable, "-m", "bo_tuner.cli"]
TRIALS = 12
FRAME_PERIOD = 0.05  # s
STAGE = """
.gait { flex: none; position: relative; width: 420px; } .gait .figure { height: 260px; } .gait .bar { display: none; }
.gait::before { position: absolute; top: 6px; left: 10px; font-weight: 700; content: attr(title); }
"""


def photograph_the_page(page: Page, folder: Path) -> None:
    """Rehearses all trials but the last, which runs on the nodes."""
    study = ["atrias_5d", "--set=simulation.unknowns=null", "--out", str(folder), "--trials"]
    subprocess.run([*COMMAND, "rehearse", *study, str(TRIALS - 1)], check=True)
    with subprocess.Popen([*COMMAND, "run", *study, str(TRIALS)], stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr
        page.goto(next(found[0] for line in run.stderr if (found := re.search(r"http://\S+", line))))
        page.locator("#state", has_text=re.compile(r"Running · 1\d")).wait_for(timeout=120_000)
        page.screenshot(path=IMAGES / "dashboard.png")
        run.communicate()


def film(page: Page, folder: Path, caption: str, start: float, seconds: float) -> list[Image.Image]:
    """Of the trial that the folder's report opens with. A negative `start` counts from its end."""
    subprocess.run([*COMMAND, "report", str(folder)], check=True)
    page.goto((folder / "report.html").resolve().as_uri())
    page.add_style_tag(content=STAGE)
    page.eval_on_selector(".gait", "(gait, text) => gait.title = text", caption)
    start, frames = start % float(page.get_attribute(".gait input", "max") or 0), []
    for frame in range(round(seconds / FRAME_PERIOD)):
        seek = "(slider, time) => { slider.value = time; slider.oninput(); }"
        page.eval_on_selector(".gait input", seek, start + frame * FRAME_PERIOD)
        frames.append(Image.open(io.BytesIO(page.locator(".gait .figure").screenshot())).convert("RGB"))
    return frames


def film_two_trials(page: Page, folder: Path) -> None:
    """A trial ends at the first broken limit, so the fall is simulated again with none, to let it play out."""
    stored = read_study(folder)
    fall = next(trial for trial in stored.trials if trial.fell)
    limits = dict.fromkeys(stored.config.trial.fall.limits, (None, None))
    changes = {"baseline": fall.parameters, "simulation": None, "optimizer.trials": 1}
    changes["trial.fall"] = {"min_height": 0.4, "max_tilt": 2.2, "limits": limits}
    sets = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
    with tempfile.TemporaryDirectory() as fallen:
        subprocess.run([*COMMAND, "rehearse", "atrias_5d", "--out", fallen, *sets], check=True)
        frames = film(page, Path(fallen), f"Gains of trial {fall.id}", -2.0, 2.5)
    frames += film(page, folder, "Best gains", 4.0, 4.0)
    palette = frames[0].quantize(24)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(IMAGES / "falling-then-walking.gif", append_images=rest, duration=1000 * FRAME_PERIOD, loop=0)


if __name__ == "__main__":
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        photograph_the_page(browser.new_page(viewport={"width": 1366, "height": 800}), Path(sys.argv[1]))
        film_two_trials(browser.new_page(), Path(sys.argv[1]))
