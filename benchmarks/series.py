"""False alarms, misses and nights to notice on generated series, beside two other rules.

    pip install --no-deps apache-otava scipy    # its other dependencies are for databases, and it pins numpy
    python -m benchmarks.series [--series 1000] [--otava-series 10]

Each rule sees a series one night at a time. The tolerance is 5%, lower is better, and no bisection answers an alarm.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from lastgood.ledger.cases.series import Metric, noise_of_siblings, observe

METRIC = Metric(higher_is_better=False, tolerance=0.05)
YEAR, LEARNING, AFTER = 365, 10, 20
# Otava looks at this many nights at a time, and may place one change point a night or two off as more come in.
WINDOW, SAME_POINT = 50, 3

# Gives the nights, counted from 0, on which a series turns slow.
Rule = Callable[[Sequence[float]], Iterator[int]]


def lastgood(values: Sequence[float]) -> Iterator[int]:
    series = None
    for night, value in enumerate(values):
        series = observe(series, value, METRIC)
        if series.slow_nights == 1:
            yield night


def last_good_value(values: Sequence[float]) -> Iterator[int]:
    """The first release's rule."""
    level, was_slow = values[0], False
    for night, value in enumerate(values):
        slow = METRIC.exceeded_by(METRIC.loss(value, level))
        if slow and not was_slow:
            yield night
        level, was_slow = level if slow else value, slow


def otava(values: Sequence[float]) -> Iterator[int]:
    """At its defaults, but for the least magnitude, which is the tolerance."""
    from otava.analysis import compute_change_points

    reported: list[int] = []
    for night in range(1, len(values)):
        start = max(0, night + 1 - WINDOW)
        found, _ = compute_change_points(values[start : night + 1], min_magnitude=METRIC.tolerance)
        slower = [start + point.index for point in found if point.stats.mean_2 > point.stats.mean_1]
        if new := [index for index in slower if all(abs(index - known) > SAME_POINT for known in reported)]:
            reported += new
            yield night


@dataclass(frozen=True)
class Shape:
    name: str
    noise: float
    # The true level of each night, and the share of nights that are 30% faster.
    levels: Sequence[float] = (1.0,) * YEAR
    lucky: float = 0.0

    def draw(self, seed: int) -> list[float]:
        dice = random.Random(f"{self.name} {seed}")
        return [
            100 * level * dice.gauss(1, self.noise) * (0.7 if dice.random() < self.lucky else 1)
            for level in self.levels
        ]


def step(size: float, noise: float, steady: int) -> Shape:
    return Shape(
        f"{size:.0%} step after {steady} nights, {noise:.1%} noise", noise, [1.0] * steady + [1 + size] * AFTER
    )


def drift(pace: float, noise: float) -> Shape:
    levels = [1.0] * LEARNING + [(1 + pace) ** night for night in range(1, round(0.05 / pace) + AFTER)]
    return Shape(f"{pace:.1%} slower each night, {noise:.1%} noise", noise, levels)


QUIET = [
    *(Shape(f"{noise:.1%} noise", noise) for noise in (0.005, 0.016, 0.025, 0.04)),
    Shape("1.0% noise, and 1 night in 50 is 30% faster", 0.01, lucky=0.02),
]
SLOWING = [
    step(0.1, 0.005, 3),
    step(0.1, 0.016, 3),
    step(0.1, 0.016, 10),
    step(0.1, 0.016, 40),
    step(0.1, 0.04, 40),
    step(0.3, 0.04, 40),
    drift(0.02, 0.005),
    drift(0.002, 0.005),
]
NEW = [
    Shape("two steady weeks, 2.5% noise", 0.025, [1.0] * 14),
    Shape("two steady weeks, 4.0% noise", 0.04, [1.0] * 14),
    step(0.1, 0.016, 3),
    step(0.15, 0.04, 3),
    step(0.3, 0.04, 3),
    Shape("one night 20% slow, then a 15% step, 0.5% noise", 0.005, [1, 1.2, 1] + [1.15] * AFTER),
]
SIBLINGS = (0, 10, 40)


def false_alarms(rule: Rule, shape: Shape, count: int) -> str:
    nights = [night for seed in range(count) for night in rule(shape.draw(seed))]
    later = sum(night >= LEARNING for night in nights)
    return f"{1000 * len(nights) / count / YEAR:.2f}; {1000 * later / count / (YEAR - LEARNING):.2f}"


def noticing(rule: Rule, shape: Shape, count: int) -> str:
    """Nights are counted from the first whose true level is past the tolerance, which is night 1."""
    began = next(night for night, level in enumerate(shape.levels) if level > 1)
    due = next(night for night, level in enumerate(shape.levels) if METRIC.exceeded_by(level - 1))
    firsts = (next((night for night in rule(shape.draw(seed)) if night >= began), None) for seed in range(count))
    took = [night - due + 1 for night in firsts if night is not None]
    mean = f"{fmean(took):.1f}" if took else "-"
    return f"{sum(nights <= 1 for nights in took) / count:.0%}; {1 - len(took) / count:.0%}; {mean}"


def new_cases(shape: Shape, siblings: int, count: int) -> str:
    """The share of new cases that turn slow, when each is uploaded with steady siblings of the same noise."""
    steady, alarmed = Shape("sibling", shape.noise, [1.0] * len(shape.levels)), 0
    began = max((night for night, level in enumerate(shape.levels) if level == 1), default=0) + 1
    for seed in range(count):
        values, series, turned = shape.draw(seed), None, False
        family = [values, *(steady.draw(seed * siblings + number) for number in range(siblings))]
        for night, value in enumerate(values):
            noise = noise_of_siblings([METRIC.loss(it[night], it[night - 1]) for it in family]) if night else None
            series = observe(series, value, METRIC, sibling_noise=noise)
            turned |= series.slow_nights == 1 and (night >= began or began == len(values))
        alarmed += turned
    return f"{alarmed / count:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--series", type=int, default=1000)
    parser.add_argument("--otava-series", type=int, default=10, help="it takes far longer; 0 leaves it out")
    asked = parser.parse_args()
    rules = {"lastgood": (lastgood, asked.series), "last good value": (last_good_value, asked.series)}
    if asked.otava_series:
        rules["Otava"] = otava, asked.otava_series
    for heading, shapes, measure in [
        (f"false alarms in 1,000 nights: over a year; after the first {LEARNING}", QUIET, false_alarms),
        ("caught by the first night; missed; mean nights to notice", SLOWING, noticing),
    ]:
        print(f"\n| {heading} | {' | '.join(rules)} |\n{'| --- ' * (1 + len(rules))}|")
        for shape in shapes:
            cells = (measure(rule, shape, count) for rule, count in rules.values())
            print(f"| {shape.name} | {' | '.join(cells)} |", flush=True)
    print(f"\n| new cases that turn slow | {' | '.join(f'with {count} siblings' for count in SIBLINGS)} |")
    print("| --- " * (1 + len(SIBLINGS)) + "|")
    for shape in NEW:
        print(
            f"| {shape.name} | {' | '.join(new_cases(shape, count, asked.series) for count in SIBLINGS)} |", flush=True
        )


if __name__ == "__main__":
    main()
