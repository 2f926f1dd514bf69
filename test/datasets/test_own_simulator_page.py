import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_of_the_simulator_benchmark_and_fitting_pages_run(tmp_path):
    pages = "".join((DOCS / name).read_text() for name in ("own-simulator.md", "benchmarks.md", "fitting.md"))
    for name, content in re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", pages, re.DOTALL):
        (tmp_path / name).write_text(content)
    script = "".join(re.findall(r"```bash\n(.*?)```", pages, re.DOTALL))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    ran = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert "Ready for auto, with 256 simulated rows" in ran.stdout
    assert re.search(r"256 rows, .* fell, .* features: peak", ran.stdout)
    assert re.search(r"\| sim_ranking +\| 6 x 5 ", ran.stdout)
    assert re.search(r"inertia +[\d.]+ +[\d.]+ to .*trust 1.00", ran.stdout, re.DOTALL)
    assert (tmp_path / "results/pendulum.png").read_bytes().startswith(b"\x89PNG")
