"""What each side of a bisection should show when it is run again, how many runs that takes, and whether it did."""

from __future__ import annotations

import math
from statistics import median
from typing import Literal

from pydantic import BaseModel

from lastgood.config.schema import MetricRule
from lastgood.search.records import STEADY_RATE, Kind, Outcome
from lastgood.views.bisection import BisectionSummary
from lastgood.views.words import count_words, value_words

_MEASUREMENTS = 5
_MOST_RUNS = 300
# Run often enough to miss a flaky failure only 1% of the time, even if its rate is 75% of the search's estimate.
_MISSED, _DISCOUNT = 0.01, 0.75
# Two failure rates that are this many standard errors apart come out in the wrong order 1% of the time.
_STANDARD_ERRORS = 2.33


class Seen(BaseModel):
    """One run."""

    outcome: Outcome
    cause: str | None = None
    value: float | None = None
    log: str | None = None


class Side(BaseModel):
    name: Literal["good", "bad"]
    pair: dict[str, str]
    # The share of its runs that should fail, or the level that the service measured.
    rate: float = 0.0
    level: float | None = None
    runs: list[Seen] = []

    @property
    def failures(self) -> int:
        return sum(run.outcome is Outcome.FAIL for run in self.runs)

    @property
    def obstacle(self) -> Seen | None:
        """A run that showed neither a pass nor the failure."""
        return next((run for run in self.runs if run.outcome not in (Outcome.PASS, Outcome.FAIL)), None)

    @property
    def median(self) -> float | None:
        values = [run.value for run in self.runs if run.value is not None]
        return median(values) if values else None


class Reproduction(BaseModel):
    good: Side
    bad: Side
    most_runs: int
    # For a metric: the least change, as a share of the good side, that counts; and whether one is expected.
    change: float | None = None
    changes: bool = True
    unit: str = ""

    @property
    def compares_rates(self) -> bool:
        return 0 < self.good.rate < self.bad.rate

    def wants_run(self, side: Side) -> bool:
        """One failure is enough, unless the two sides differ only in how often they fail."""
        is_settled = side.failures and not self.compares_rates
        return len(side.runs) < self.most_runs and not (is_settled or self.good.obstacle or self.bad.obstacle)

    @property
    def holds(self) -> bool:
        good, bad = self.good, self.bad
        if good.obstacle or bad.obstacle:
            return False
        if self.change is not None:
            return self.step is not None and (self.step / self.change >= 1) == self.changes
        if self.compares_rates:
            return bad.failures > good.failures
        return all(bool(side.failures) == bool(side.rate) for side in (good, bad))

    @property
    def step(self) -> float | None:
        good, bad = self.good.median, self.bad.median
        return (bad - good) / abs(good) if good and bad is not None else None

    def expected(self, side: Side) -> str:
        if self.change is None:
            if not side.rate:
                return "a pass"
            return f"the failure in about {side.rate:.0%} of runs" if side.rate < 1 - STEADY_RATE else "the failure"
        level = "" if side.level is None else f" ({value_words(side.level, self.unit)} on the service's machine)"
        if side is self.good:
            return f"a measurement{level}"
        way = f"{abs(self.change):.1%} {'higher' if self.change > 0 else 'lower'}"
        return f"{'at least' if self.changes else 'less than'} {way}{level}"

    def saw(self, side: Side) -> str:
        runs = count_words(len(side.runs), "run")
        if obstacle := side.obstacle:
            what = {Outcome.UNBUILDABLE: "a failed build", Outcome.OTHER: "another failure"}
            return f"{what.get(obstacle.outcome, 'nothing, as it could not be run')}: {obstacle.cause}"
        if side.median is not None:
            step = f" ({self.step:+.1%})" if side is self.bad and self.step is not None else ""
            return f"{value_words(side.median, self.unit)}{step}, the median of {runs}"
        if failed := next((run for run in side.runs if run.outcome is Outcome.FAIL), None):
            return f"the failure in {side.failures} of {runs}: {failed.cause}"
        return f"a pass in {len(side.runs)} of {runs}" if side.runs else "nothing, as the other side could not be tried"


def plan_reproduction(bisection: BisectionSummary, metric: MetricRule | None, unit: str) -> Reproduction:
    """What each side should show, by the bisection's verdict or, while it has none, by its report."""
    pairs, verdict = bisection.sides, bisection.verdict
    good, bad = Side(name="good", pair=pairs[0] or {}), Side(name="bad", pair=pairs[1] or {})
    if not (bisection.measures and metric):
        good.rate, bad.rate = _rates(bisection)
        return Reproduction(good=good, bad=bad, most_runs=_runs_needed(good.rate, bad.rate))
    planned = Reproduction(good=good, bad=bad, most_runs=_MEASUREMENTS, unit=unit)
    planned.change = metric.tolerance if metric.better == "lower" else -metric.tolerance
    if verdict and verdict.commits:
        good.level, bad.level = bisection.goal.good_first(verdict.level_before, verdict.level_after)
        if good.level and bad.level is not None and good.level != bad.level:
            # Another machine has other levels, so half of the step will do.
            planned.change = (bad.level - good.level) / abs(good.level) / 2
    elif verdict:
        planned.changes = verdict.kind is Kind.INCONCLUSIVE
    return planned


def _rates(bisection: BisectionSummary) -> tuple[float, float]:
    verdict, reported = bisection.verdict, bisection.rate or 1.0
    if not verdict or verdict.kind is Kind.INCONCLUSIVE:
        return 0.0, reported
    if verdict.commits:
        good, bad = bisection.goal.good_first(verdict.rate_before, verdict.rate_after)
        return good if good and good > STEADY_RATE else 0.0, bad or reported
    failed = [run.outcome is Outcome.FAIL for run in verdict.proof]
    both = 0.0 if verdict.kind is Kind.NOT_REPRODUCED else sum(failed) / len(failed) if any(failed) else reported
    return both, both


def _runs_needed(good: float, bad: float) -> int:
    if 0 < good < bad:
        needed = _STANDARD_ERRORS**2 * (good * (1 - good) + bad * (1 - bad)) / (_DISCOUNT * (bad - good)) ** 2
    elif 0 < bad < 1 - STEADY_RATE:
        needed = math.log(_MISSED) / math.log(1 - _DISCOUNT * bad)
    else:
        needed = 1
    return min(math.ceil(needed), _MOST_RUNS)
