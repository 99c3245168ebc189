"""Generated weeks that are shaped like PyTorch's, and the commands that build and test them.

    python weeks.py FAMILY SEED LEDGER build|fetch|overlay|kit|test

As in worlds.py there are 400 commits in `core` and 40 in `ops`, with a ready build a day. Here a commit of
`core` has a Python part, a compiled part or both, and `core` pins a third repository, `kit` (the part of
Triton), whose pin jumps 60 commits once in the week. One commit's Python can be laid over another commit's
binary. That mostly works; across a commit whose two parts need each other it fails, and sometimes it fails
just as the reported failure does. The shares below are assumptions, except the operators': those are from a
year of torch-xpu-ops, held against the operators that two small models use.
"""

from __future__ import annotations

import json
import os
import random
import sys
from dataclasses import dataclass, field
from pathlib import Path

import machine

MINUTES = {"build": 45, "test": 5, "fetch": 2, "overlay": 1, "kit": 10}
SIZES = {"core": 400, "ops": 40}
WEEK = 7 * 86400
# The kit's pin moves from its commit 0 to KIT_PIN. Its branch goes on to KIT_HEAD, which nothing has used yet.
KIT_PIN, KIT_HEAD = 60, 90

FAMILIES = {
    "python": "the culprit is the Python part of a commit",
    "python-bare": "the same, with no ready builds",
    "compiled": "the culprit is a compiled part, in either repository",
    "ci": "the culprit is a compiled part of `core`, and CI has built 19 in 20 of its commits",
    "pinned": "the culprit is one of the commits that the kit's pin jumps over",
    "night": "12 models fail, from one culprit of each of those three kinds",
}
PARTS = {"docs": 0.20, "python": 0.48, "compiled": 0.20, "both": 0.12}
# Of commits with both parts: newer Python needs the newer binary; of those, older Python needs the older binary
# too; and of those, a mismatch looks like the reported failure.
NEEDS_BINARY, BOTH_WAYS, MISLEADS = 1 / 3, 1 / 4, 1 / 4
# What a compiled part touches, and how often the culprit is of that kind.
TOUCHES = {"used": 0.30, "shared": 0.28, "unused": 0.42}
GUILTY = {"used": 0.60, "shared": 0.33, "unused": 0.07}
FILES = {
    "used": [
        "batch_norm",
        "convolution",
        "sigmoid",
        "silu",
        "log_softmax",
        "nll_loss",
        "adaptive_avg_pool2d",
        "addmm",
        "bernoulli",
    ],
    "unused": [
        "cumsum",
        "topk",
        "grid_sampler",
        "embedding_bag",
        "cholesky",
        "histogram",
        "upsample_bicubic2d",
        "ctc_loss",
        "unique",
    ],
    "shared": ["loops", "memory_access", "offset_calculator", "device_properties"],
}
MISMATCH = """Traceback (most recent call last):
  File "/src/core/py/__init__.py", line 58, in <module>
    _set_layout = _C._set_layout_hint
AttributeError: module 'core._C' has no attribute '_set_layout_hint'"""


@dataclass
class Commit:
    repo: str
    index: int
    time: int
    part: str
    touches: str = "shared"
    file: str = ""
    needs_binary: bool = False
    both_ways: bool = False
    misleads: bool = False


@dataclass(frozen=True)
class Cause:
    """`where` is python, core (its binary), ops or kit."""

    where: str
    index: int

    @property
    def repo(self) -> str:
        return "core" if self.where == "python" else self.where


@dataclass
class Week:
    family: str
    timeline: list[Commit]
    # The core commit that moves the kit's pin, and those that move the pin of ops.
    bump: Commit
    pins: dict[int, int]
    causes: dict[str, Cause] = field(default_factory=dict)
    ready: list[tuple[int, int]] = field(default_factory=list)

    def pinned(self, core: int) -> int:
        return max((ops for bump, ops in self.pins.items() if bump <= core), default=0)

    def newest(self, repo: str, part: str, upto: int) -> int:
        fitting = (c.index for c in self.timeline if c.repo == repo and c.part in (part, "both") and c.index <= upto)
        return max(fitting, default=0)

    def test(self, at: dict[str, int], model: str) -> str:
        """`at` has the newest commit of each `where` that the build holds. Return pass, fail or other."""
        apart = [
            c
            for c in self.timeline
            if (c.needs_binary and at["core"] < c.index <= at["python"])
            or (c.both_ways and at["python"] < c.index <= at["core"])
        ]
        if apart:
            return "fail" if all(c.misleads for c in apart) else "other"
        cause = self.causes[model]
        return "fail" if at[cause.where] >= cause.index else "pass"


def make(family: str, seed: int) -> Week:
    dice = random.Random(f"week/{family}/{seed}")

    def pick(shares: dict[str, float]) -> str:
        return dice.choices(list(shares), list(shares.values()))[0]

    times = iter(dice.sample(range(1, WEEK), sum(SIZES.values())))
    timeline = []
    for repo, size in SIZES.items():
        for index, time in enumerate(sorted(next(times) for _ in range(size)), start=1):
            part = pick(PARTS)
            commit = Commit(repo, index, time, "compiled" if repo == "ops" and part != "docs" else part, pick(TOUCHES))
            commit.file = dice.choice(FILES[commit.touches])
            commit.needs_binary = commit.part == "both" and dice.random() < NEEDS_BINARY
            commit.both_ways = commit.needs_binary and dice.random() < BOTH_WAYS
            commit.misleads = commit.needs_binary and dice.random() < MISLEADS
            timeline.append(commit)
    timeline.sort(key=lambda commit: commit.time)

    core = [c for c in timeline if c.repo == "core"]
    bump = dice.choice([c for c in core if c.part == "docs"])
    bump.part = "pin"
    built = [c for c in core if c.part == "compiled"]
    pins = {
        b.index: max((c.index for c in timeline if c.repo == "ops" and c.time < b.time), default=0)
        for b in built[8::15]
    }
    week = Week(family, timeline, bump, pins)

    def cause(kind: str) -> Cause:
        if kind == "pinned":
            return Cause("kit", dice.randint(1, KIT_PIN))
        if kind not in ("compiled", "ci"):
            return Cause("python", dice.choice([c for c in core if c.part in ("python", "both")]).index)
        repo, touches = "ops" if dice.random() < 0.4 and kind != "ci" else "core", pick(GUILTY)
        among = [c for c in timeline if c.repo == repo and c.part in ("compiled", "both")]
        return Cause(repo, dice.choice([c for c in among if c.touches == touches] or among).index)

    if family == "night":
        causes = [cause(kind) for kind in ("python", "compiled", "pinned")]
        week.causes = {f"model_{n}": causes[n % 3] for n in range(12)}
    else:
        week.causes = {"model_0": cause(family)}
    if family == "ci":
        week.ready = [(index, week.pinned(index)) for index in range(SIZES["core"] + 1) if dice.random() < 19 / 20]
    elif family != "python-bare":
        days = (SIZES["core"] * day // 7 for day in range(8))
        week.ready = [(index, week.pinned(index)) for index in days]
    return week


def files_of(commit: Commit) -> list[str]:
    """The files into which a commit writes its index."""
    camel = commit.file.title().replace("_", "")
    compiled = f"native/{camel}.h" if commit.touches == "shared" else f"native/{camel}Kernels.cpp"
    python = f"py/module_{commit.index % 23}.py"
    return {"docs": ["docs/notes.md"], "python": [python], "compiled": [compiled], "both": [python, compiled]}.get(
        commit.part, []
    )


def _newest_in(repo: str, folder: str) -> int:
    return max(int(path.read_text()) for path in Path(os.environ[f"LASTGOOD_SRC_{repo}"], folder).iterdir())


def _write(**state: int) -> int:
    for name, index in state.items():
        Path(os.environ["LASTGOOD_BUILD"], name).write_text(str(index))
    return 0


def build(week: Week, ledger: Path) -> int:
    return _write(core=_newest_in("CORE", "native"), ops=_newest_in("OPS", "native"), python=_newest_in("CORE", "py"))


def fetch(week: Week, ledger: Path) -> int:
    shas = json.loads(ledger.with_name("shas.json").read_text())
    core, ops = (shas[repo].index(os.environ[f"LASTGOOD_COMMIT_{repo.upper()}"]) for repo in SIZES)
    if (core, ops) not in week.ready:
        print("no ready build of this pair")
        return 1
    if week.family == "ci":
        origin = {"commits": {"core": shas["core"][core]}, "toolchain": "gcc 13.3"}
        Path(os.environ["LASTGOOD_BUILD"], "origin.json").write_text(json.dumps(origin))
    newest = week.newest
    return _write(
        core=newest("core", "compiled", core), ops=newest("ops", "compiled", ops), python=newest("core", "python", core)
    )


def overlay(week: Week, ledger: Path) -> int:
    return _write(python=_newest_in("CORE", "py"))


def kit(week: Week, ledger: Path) -> int:
    return _write(kit=_newest_in("KIT", "src"))


def test(week: Week, ledger: Path) -> int:
    at = {name: int(Path(os.environ["LASTGOOD_BUILD"], name).read_text()) for name in ("core", "ops", "python")}
    if folder := os.environ.get("LASTGOOD_BUILD_KIT"):
        at["kit"] = int(Path(folder, "kit").read_text())
    else:
        # The kit is no configured repository, so the test installs what its pair pins, once for each pin.
        pin = Path(os.environ["LASTGOOD_SRC_CORE"], "pins/kit.txt").read_text().strip()
        at["kit"] = json.loads(ledger.with_name("shas.json").read_text())["kit"].index(pin)
        if not (made := ledger.with_name(f"kit-{pin}")).exists():
            made.touch()
            _count(ledger, "kit")
    if used := os.environ.get("LASTGOOD_USED"):
        Path(used).write_text("".join(f"aten::{name}\n" for name in FILES["used"]))
    model = os.environ["LASTGOOD_MODEL"]
    outcome = week.test(at, model)
    passed = f"xpu  train {model}\n{machine.NOISE}\npass"
    print({"other": MISMATCH, "fail": machine.failure_log(model, random.Random()), "pass": passed}[outcome])
    return int(outcome == "other")


def _count(ledger: Path, step: str) -> None:
    with ledger.open("a") as lines:
        lines.write(step + "\n")


if __name__ == "__main__":
    family, seed, ledger_path, step = sys.argv[1:]
    _count(Path(ledger_path), step)
    steps = {"build": build, "fetch": fetch, "overlay": overlay, "kit": kit, "test": test}
    sys.exit(steps[step](make(family, int(seed)), Path(ledger_path)))
