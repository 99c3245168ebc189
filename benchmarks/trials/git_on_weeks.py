"""Careful `git bisect` on the weeks of weeks.py.

    python benchmarks/trials/git_on_weeks.py [--seeds 20] [FAMILY ...]

Both repositories are merged by time, both ends are checked, and builds are kept within one bisection. When the answer
is the commit that moves the kit's pin, a second bisection builds only the kit, over that commit's build.
"""

from __future__ import annotations

import argparse
from collections import Counter

import weeks
from peers import git_bisect
from weeks import MINUTES, Week


def bisect(week: Week, model: str, spent: Counter[str]) -> tuple[str, int]:
    """The repository and the index of the commit that is blamed."""
    kits: set[int] = set()

    def run(step: int, kit: int | None = None) -> str:
        held = week.timeline[:step]
        core, ops = (sum(commit.repo == repo for commit in held) for repo in weeks.SIZES)
        at = {"core": week.newest("core", "compiled", core), "ops": week.newest("ops", "compiled", ops)}
        at["python"] = week.newest("core", "python", core)
        at["kit"] = weeks.KIT_PIN * (core >= week.bump.index) if kit is None else kit
        spent.update(test=1, build=int(kit is None), kit=int(at["kit"] not in kits))
        kits.add(at["kit"])
        return "good" if week.test(at, model) == "pass" else "bad"

    if (run(0), run(len(week.timeline))) != ("good", "bad"):
        raise ValueError(f"The ends of this week do not show the failure of {model}.")
    [step] = git_bisect(len(week.timeline), run)
    if (commit := week.timeline[step - 1]) is not week.bump:
        return commit.repo, commit.index
    [inner] = git_bisect(weeks.KIT_PIN, lambda kit: run(step, kit))
    return "kit", inner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", default=list(weeks.FAMILIES))
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    print(f"{'family':12} {'right':>6} {'builds':>7} {'tests':>6} {'hours':>6}")
    for family in args.families:
        spent: Counter[str] = Counter()
        marks = [
            bisect(week, model, spent) == (cause.repo, cause.index)
            for week in (weeks.make(family, seed) for seed in range(args.seeds))
            for model, cause in week.causes.items()
        ]
        hours = sum(MINUTES[step] * count for step, count in spent.items()) / 60
        builds, tests, hours = (total / args.seeds for total in (spent["build"], spent["test"], hours))
        print(f"{family:12} {sum(marks) / len(marks):6.0%} {builds:7.1f} {tests:6.1f} {hours:6.1f}")


if __name__ == "__main__":
    main()
