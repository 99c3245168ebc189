"""Runs the service on the weeks of weeks.py, through its REST API, and holds it against the targets.

    python benchmarks/trials/run_weeks.py [--seeds 10] [--first 0] [--plain] [FAMILY ...]

With --plain the config has no `mix`, `hermetic` or kit, so the best answer for the kit is the pin's bump.
The family `ci` never has `hermetic`.
"""

from __future__ import annotations

import argparse
import json
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import machine
import weeks
from service import Service
from weeks import MINUTES, Week

# The most machine hours that a week may take on average.
TARGET_HOURS = {"python": 3.3, "python-bare": 5.4, "compiled": 6.0, "ci": 2.2, "pinned": 4.1, "night": 18.5}
TARGET_BUILDS = {"ci": 0.5}
EPOCH = 1_750_000_000

CONFIG = """
[project]
name = "week"

[[repos]]
name = "core"
url = "{folder}/core"
ignore = ["docs/**"]
no_rebuild = ["py/**", "pins/**"]

[[repos]]
name = "ops"
url = "{folder}/ops"
ignore = ["docs/**"]
pinned_by = {{ repo = "core", file = "third_party/ops.txt" }}
{kit}
[tests.train]
command = '''{machine} test'''
minutes = {test}
pass_pattern = '^pass$'

[search]
follow_up = false
{prebuilt}
[build]
command = '''{machine} build'''
overlay = '''{machine} overlay'''
minutes = {build}
{mix}
"""
KIT = """
[[repos]]
name = "kit"
url = "{folder}/kit"
pinned_by = {{ repo = "core", file = "pins/kit.txt" }}
only_pinned = true
build = {{ command = '''{machine} kit''', minutes = {kit} }}
"""
PREBUILT = """
[prebuilt]
list = "cat {folder}/ready.jsonl"
fetch = '''{machine} fetch'''
minutes = {fetch}
"""
MIX = "mix = true\nhermetic = {hermetic}\noverlay_minutes = {overlay}"


def write_repo(folder: Path, commits: list[tuple[int, dict[str, Any]]]) -> list[str]:
    stream = ""
    for index, (time, files) in enumerate(commits):
        subject = f"Change {index} (#{1000 + index})"
        stream += f"commit refs/heads/main\ncommitter Dev <dev@example.com> {EPOCH + time} +0000\n"
        stream += f"data {len(subject)}\n{subject}\n"
        for path, text in files.items():
            stream += f"M 644 inline {path}\ndata {len(str(text)) + 1}\n{text}\n\n"
    git = ["git", "-C", str(folder)]
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input=stream, text=True, check=True)
    return subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True).split()


def write_repos(week: Week, folder: Path) -> dict[str, list[str]]:
    # The kit's commits are weeks older than the bump that brings them in.
    kit = [((index - weeks.KIT_PIN - 20) * 20_000, {"src/state": index}) for index in range(weeks.KIT_HEAD + 1)]
    shas = {"kit": write_repo(folder / "kit", kit)}
    for repo in ("ops", "core"):
        commits = [(0, {"native/Start.cpp": 0} | ({"py/__init__.py": 0} if repo == "core" else {}))]
        commits += [(c.time, dict.fromkeys(weeks.files_of(c), c.index)) for c in week.timeline if c.repo == repo]
        for index, (_, files) in enumerate(commits if repo == "core" else []):
            files["third_party/ops.txt"] = shas["ops"][week.pinned(index)]
            files["pins/kit.txt"] = shas["kit"][weeks.KIT_PIN if index >= week.bump.index else 0]
        shas[repo] = write_repo(folder / repo, commits)
    (folder / "shas.json").write_text(json.dumps(shas))
    ready = (json.dumps({"core": shas["core"][c], "ops": shas["ops"][o]}) + "\n" for c, o in week.ready)
    (folder / "ready.jsonl").write_text("".join(ready))
    return shas


def config(week: Week, seed: int, folder: Path, plain: bool) -> str:
    command = [sys.executable, "-S", weeks.__file__, week.family, str(seed), str(folder / "ledger")]
    values = MINUTES | {"folder": folder, "machine": shlex.join(command)}
    values["hermetic"] = "false" if week.family == "ci" else "true"
    parts = {"kit": KIT * (not plain), "prebuilt": PREBUILT * bool(week.ready), "mix": MIX * (not plain)}
    return CONFIG.format(**values | {name: part.format(**values) for name, part in parts.items()})


def judge(week: Week, model: str, verdict: dict[str, Any], shas: dict[str, list[str]]) -> str:
    """Return 'right', 'wrong' (an innocent commit is blamed) or 'none'."""
    cause = week.causes[model]
    guilty, blamed = shas[cause.repo][cause.index], [commit["sha"] for commit in verdict["commits"]]
    if blamed == [guilty] and verdict["kind"] == "culprit":
        return "right"
    carrier = shas["core"][week.bump.index] if cause.repo == "kit" else guilty
    return "none" if not blamed or guilty in blamed or blamed == [carrier] else "wrong"


def play(family: str, seed: int, plain: bool) -> tuple[list[str], Counter[str]]:
    week = weeks.make(family, seed)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "ledger").touch()
        shas = write_repos(week, folder)
        good = {repo: shas[repo][0] for repo in weeks.SIZES}
        with Service(folder, config(week, seed, folder, plain)) as service:
            logs = {model: machine.failure_log(model, random.Random(0)) for model in week.causes}
            ids = {m: service.submit({"model": m, "device": "xpu", "log": logs[m], "good": good}) for m in logs}
            marks = [judge(week, model, service.wait(ids[model])["verdict"], shas) for model in ids]
        return marks, Counter((folder / "ledger").read_text().split())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", default=list(weeks.FAMILIES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--plain", action="store_true")
    args = parser.parse_args()

    total: Counter[str] = Counter()
    short = []
    print(f"{'family':12} {'right':>6} {'wrong':>6} {'builds':>7} {'tests':>6} {'hours':>6} {'target':>6}")
    for family in args.families:
        games = [play(family, seed, args.plain) for seed in range(args.first, args.first + args.seeds)]
        marks = Counter(mark for game, _ in games for mark in game)
        total += marks
        costs = [sum(MINUTES[step] * count for step, count in spent.items()) / 60 for _, spent in games]
        mean = statistics.mean(costs)
        # A few seeds are a noisy sample: allow two standard errors.
        slack = 2 * statistics.stdev(costs) / len(costs) ** 0.5 if len(costs) > 1 else mean / 4
        if mean - slack > TARGET_HOURS[family]:
            short.append(f"{family} (hours)")
        builds, tests = (statistics.mean(spent[step] for _, spent in games) for step in ("build", "test"))
        if builds > TARGET_BUILDS.get(family, builds):
            short.append(f"{family} (builds)")
        print(
            f"{family:12} {marks['right'] / marks.total():6.0%} {marks['wrong'] / marks.total():6.0%}"
            f" {builds:7.1f} {tests:6.1f} {mean:6.1f} {TARGET_HOURS[family]:6.1f}",
            flush=True,
        )
    count = total.total()
    print(f"{total['right']}/{count} right, {total['wrong']} wrong; short: {', '.join(short) or 'none'}")
    return int(bool(short) or total["right"] < 0.98 * count or total["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
