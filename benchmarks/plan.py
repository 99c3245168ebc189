"""Times `lastgood plan` over 3,000 commits of a generated history the size of PyTorch's.

python -m benchmarks.plan
"""

import itertools
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMITS, FILES, RANGE = 100_000, 20_000, 3_000
FIRST_SECONDS, LATER_SECONDS = 10.0, 2.0
WORDS = ("conv", "norm", "pool", "loss", "graph", "cache", "shape", "tensor", "kernel", "stream", "index", "reduce")
CONFIG = """
[[repos]]
name = "framework"
url = "framework.git"

[build]
command = "true"
minutes = 45

[tests.train]
command = "true"
minutes = 5
"""
LOG = """xpu  train resnet50
Traceback (most recent call last):
  File "/ci/framework/{path}", line 12, in reduce_shape
RuntimeError: no kernel for aten::layer_norm
fail_to_run
"""


def write_history(repo: Path) -> list[str]:
    """Returns the files' paths. Commits in the range change four files of forty lines; older ones, one short file."""
    dice = random.Random(0)
    folders = ["/".join(parts) for parts in itertools.product(WORDS, repeat=3)]
    paths = [f"{dice.choice(folders)}/{dice.choice(WORDS)}_{number}.py" for number in range(FILES)]
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", repo], check=True)
    with subprocess.Popen(["git", "-C", repo, "fast-import", "--quiet"], stdin=subprocess.PIPE, text=True) as git:
        for number in range(COMMITS):
            recent = number >= COMMITS - RANGE
            subject = f"Change {' '.join(dice.sample(WORDS, 3))} (#{number})"
            git.stdin.write(
                f"commit refs/heads/main\ncommitter Dev <dev@example.com> {1_500_000_000 + 1800 * number} +0000\n"
            )
            git.stdin.write(f"data {len(subject)}\n{subject}\n")
            for path in dice.sample(paths, 4) if recent else ["version.txt"] if number else paths:
                text = "".join(f"{dice.choice(WORDS)}_{number} = {line}\n" for line in range(40 if recent else 1))
                git.stdin.write(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    return paths


def time_plan(folder: Path) -> tuple[float, float]:
    """Wall and CPU seconds of the whole command, its start included."""
    command = [sys.executable, "-m", "lastgood", "plan", "failure.log", "--good", f"framework=main~{RANGE}"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LASTGOOD_")}
    began, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, text=True).stdout
    assert f"{RANGE:,} candidates" in output, output
    return time.monotonic() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = write_history(folder / "framework.git")
        (folder / "lastgood.toml").write_text(CONFIG)
        (folder / "failure.log").write_text(LOG.format(path=paths[0]))
        first, *later = (time_plan(folder) for _ in range(4))
    median = sorted(later)[1]
    print(f"first, with a local clone: {first[0]:.1f} s (CPU {first[1]:.1f} s; target {FIRST_SECONDS:.0f} s)")
    print(f"after that, median of three: {median[0]:.1f} s (CPU {median[1]:.1f} s; target {LATER_SECONDS:.0f} s)")
    return int(first[0] > FIRST_SECONDS or median[0] > LATER_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
