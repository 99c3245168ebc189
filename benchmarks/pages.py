"""How long each page takes with 500 models and a range of 5,000 commits.

Run: python -m benchmarks.pages [FOLDER]. With a folder, the project stays there to be looked at.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lastgood.cli.main import collect_seldom
from lastgood.web.comparison import compared_runs
from lastgood.web.rendering import compile_templates
from tests.support.project import Project
from tests.web.scenes import Scene, stage
from tests.web.visitor import Visitor

MODELS, COMMITS, LOG_LINES = 500, 5000, 20_000
LIMIT_MS = 300
REPEATS = 9


def addresses_of(scene: Scene) -> dict[str, str]:
    passing, failing = compared_runs(scene.project.view(scene.culprit))
    return scene.addresses | {
        "search picture": f"/bisections/{scene.culprit}/search",
        "replay step": f"/bisections/{scene.slowdown}/search?step=10",
        "log comparison": f"/comparison?passing={passing.id}&failing={failing.id}",
        "CSV export": "/last-known-good.csv",
    }


def timed(visitor: Visitor, address: str) -> tuple[float, float]:
    """Milliseconds by the clock, and of CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    visitor.http.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def measure(folder: Path) -> bool:
    # As in every `lastgood` process.
    collect_seldom()
    project = Project(folder)
    addresses = addresses_of(stage(project, COMMITS, MODELS, LOG_LINES))
    # As after a restart: a new service has cached nothing, and a server compiles the templates as it starts.
    compile_templates()
    visitor = Visitor(project.open())
    print(f"{'ms':18}{'median':>8}{'CPU':>6}{'first':>8}{'CPU':>6}")
    slowest = 0.0
    for name, address in addresses.items():
        first, *later = (timed(visitor, address) for _ in range(1 + REPEATS))
        wall, cpu = map(statistics.median, zip(*later, strict=True))
        print(f"{name:18}{wall:8.0f}{cpu:6.0f}{first[0]:8.0f}{first[1]:6.0f}", flush=True)
        slowest = max(slowest, wall)
    project.close()
    print(f"The slowest median is {slowest:.0f} ms; the limit is {LIMIT_MS} ms. Load: {os.getloadavg()[0]:.1f}.")
    return slowest <= LIMIT_MS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        kept = Path(sys.argv[1] if sys.argv[1:] else temporary).absolute()
        kept.mkdir(exist_ok=True)
        sys.exit(0 if measure(kept) else 1)
