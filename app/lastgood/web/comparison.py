"""The last passing log against the first failing one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from lastgood.logs.lines import CLOCK, STAMP
from lastgood.search.records import Outcome
from lastgood.service import Service
from lastgood.views.bisection import BisectionView, RunView, run_view
from lastgood.views.logs import load_run, run_log
from lastgood.web.excerpts import Excerpt, excerpt_of
from lastgood.web.replay import replayed

# Matching takes quadratic time, so only this many lines around the cause are compared.
_COMPARED_LINES = 600
_MOST_LINES = 80
_CONTEXT = 2
# Of a long stretch that only the passing log has, as after a crash, each end keeps this many lines.
_STRETCH_END = 4
# What differs between any two runs.
_INCIDENTAL = re.compile(rf"{STAMP}|{CLOCK}|0x[0-9a-f]{{6,}}|/tmp/[^\s/]+|\b\d+(?:\.\d+)? ?(?:ms|s|it/s)\b")


@dataclass(frozen=True)
class ComparedLine:
    side: Literal["both", "passing", "failing", "gap"]
    text: str = ""
    is_cause: bool = False


@dataclass(frozen=True)
class Comparison:
    lines: list[ComparedLine]
    is_partial: bool


def compared_runs(view: BisectionView) -> tuple[RunView, RunView] | None:
    """A run from each side of the verdict. Until there is one, the latest are the nearest to it."""
    verdict = view.verdict
    runs = [run for run in replayed(view.steps) if run.counts and not run.binary]
    good = [run for run in runs if run.outcome is Outcome.PASS and run.value is None]
    bad = [run for run in runs if run.outcome is Outcome.FAIL]
    if verdict and verdict.before and verdict.after:
        sides = view.sides
        measured = [run for run in runs if run.value is not None]
        good = [run for run in good + measured if run.pair == sides[0]] or good
        bad = [run for run in bad + measured if run.pair == sides[1]] or bad
    return (good[-1], bad[-1]) if good and bad else None


def compare_logs(service: Service, passing: int, failing: int) -> Comparison:
    good, bad = load_run(service, passing), load_run(service, failing)
    cause = run_view(bad).line
    old, new = (excerpt_of(run_log(service, run), cause, _COMPARED_LINES) for run in (good, bad))
    lines = list(_differences(*_aligned(old, new, cause), cause))
    middle = next((index for index, line in enumerate(lines) if line.is_cause), len(lines))
    start = max(0, min(middle - _MOST_LINES // 2, len(lines) - _MOST_LINES))
    is_partial = len(lines) > _MOST_LINES or max(old.total, new.total) > _COMPARED_LINES
    return Comparison(lines[start : start + _MOST_LINES], is_partial)


def _matcher(old: Excerpt, new: Excerpt) -> SequenceMatcher[str]:
    before, after = ([_INCIDENTAL.sub("", line) for line in excerpt.lines] for excerpt in (old, new))
    return SequenceMatcher(a=before, b=after)


def _aligned(old: Excerpt, new: Excerpt, cause: int | None) -> tuple[Excerpt, Excerpt]:
    """Where logs were cut, one excerpt reaches further than the other. That is no difference between the logs."""
    *blocks, _ = _matcher(old, new).get_matching_blocks()
    if not blocks:
        return old, new
    first, last = blocks[0], blocks[-1]
    starts = (first.a, first.b) if max(old.first, new.first) > 1 else (0, 0)
    both_go_on = old.last < old.total and new.last < new.total
    ends = (last.a + last.size, last.b + last.size) if both_go_on else (None, None)
    trimmed_old, trimmed_new = (
        Excerpt(excerpt.first + start, excerpt.lines[start:end], excerpt.total)
        for excerpt, start, end in zip((old, new), starts, ends, strict=True)
    )
    loses_cause = cause is not None and not trimmed_new.first <= cause <= trimmed_new.last
    return (old, new) if loses_cause else (trimmed_old, trimmed_new)


def _folded(lines: list[ComparedLine]) -> list[ComparedLine]:
    if len(lines) <= 3 * _STRETCH_END:
        return lines
    left_out = ComparedLine("gap", f"{len(lines) - 2 * _STRETCH_END} more lines of the good run")
    return [*lines[:_STRETCH_END], left_out, *lines[-_STRETCH_END:]]


def _differences(old: Excerpt, new: Excerpt, cause: int | None) -> Iterator[ComparedLine]:
    for number, hunk in enumerate(_matcher(old, new).get_grouped_opcodes(_CONTEXT)):
        if number:
            yield ComparedLine("gap")
        for change, old_start, old_end, new_start, new_end in hunk:
            if change != "equal":
                yield from _folded([ComparedLine("passing", line) for line in old.lines[old_start:old_end]])
            for index in range(new_start, new_end):
                yield ComparedLine(
                    "both" if change == "equal" else "failing", new.lines[index], new.first + index == cause
                )
