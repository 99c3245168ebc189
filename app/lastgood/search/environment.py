"""Notices that the machine has changed under a search, from what `environment.command` printed at each test."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, pairwise

from lastgood.search.choice import next_in_turn
from lastgood.search.records import Cause, Mishap, Probes, Role, Run, RunRequest, SearchSettings

Lines = tuple[str, ...]

_VALUE = re.compile(r"\w*\d[\w.+-]*")
# A line that holds for fewer runs than this, or changes more often, is a clock or a gauge.
LEAST_RUNS, MOST_CHANGES = 2, 2


def environment_change(runs: Sequence[Run], settings: SearchSettings) -> Probes | Mishap | None:
    """A change not yet taken into account, or the run that tells whether a line varies with the pair instead."""
    known = {(mishap.old, mishap.new) for mishap in settings.mishaps}
    seen = [run for run in runs if run.environment is not None]
    for tester in dict.fromkeys(run.tester for run in seen):
        changes: dict[int, list[tuple[str, list[Run], list[Run]]]] = defaultdict(list)
        for name, before, after in _changes([run for run in seen if run.tester == tester]):
            changes[after[0].id].append((name, before, after))
        for moment, together in changes.items():
            if shown := [it for it in together if {run.pair for run in it[1]} & {run.pair for run in it[2]}]:
                old = tuple(line for name, before, _ in shown for line in _lines(before[0], name))
                new = tuple(line for name, _, after in shown for line in _lines(after[0], name))
                if (old, new) not in known:
                    name, before, _ = shown[0]
                    stale = (run for run in seen if _lines(run, name) == _lines(before[0], name) and run.id < moment)
                    return Mishap(cause=Cause.ENVIRONMENT, runs=tuple(run.id for run in stale), old=old, new=new)
            elif probes := _ask_again(together[0][1][-1], runs, settings):
                return probes
    return None


def split_lines(outputs: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines that all outputs share, and the last one's others."""
    shared = set.intersection(*(set(output.splitlines()) for output in outputs)) if outputs else set()
    lines = [line for line in outputs[-1].splitlines() if line.strip()] if outputs else []
    return [line for line in lines if line in shared], [line for line in lines if line not in shared]


def _changes(runs: Sequence[Run]) -> Iterator[tuple[str, list[Run], list[Run]]]:
    """Each steady line that has changed, with the runs before and after."""
    outputs = [_by_name(text) for text in dict.fromkeys(run.environment or "" for run in runs)]
    names = dict.fromkeys(name for lines in outputs for name in lines)
    for name in (name for name in names if len({lines.get(name) for lines in outputs}) > 1):
        spells = [(lines, list(same)) for lines, same in groupby(runs, key=lambda run: _lines(run, name))]
        if len(spells[-1][1]) < LEAST_RUNS and all(spells[-1][0] != lines for lines, _ in spells[:-1]):
            spells.pop()
        never_returns = len({lines for lines, _ in spells}) == len(spells) <= MOST_CHANGES + 1
        if never_returns and all(len(same) >= LEAST_RUNS for _, same in spells):
            yield from ((name, before, after) for (_, before), (_, after) in pairwise(spells))


def _ask_again(old: Run, runs: Sequence[Run], settings: SearchSettings) -> Probes | None:
    is_asked = any(run.id > old.id and run.pair == old.pair for run in runs)
    is_at_hand = not old.build or any(build.key == old.build.key for build in settings.builds)
    if is_asked or not is_at_hand or not settings.can_test(old.tester):
        return None
    request = RunRequest(
        Role.DIAGNOSIS, old.build.key if old.build else "", clean_test=old.request.clean_test, tester=old.tester
    )
    return next_in_turn(replace(old.probe, request=request), settings)


def _lines(run: Run, name: str) -> Lines:
    return _by_name(run.environment or "").get(name, ())


@lru_cache(256)
def _by_name(output: str) -> dict[str, Lines]:
    """A line is known by its words, and its numbers are its value."""
    lines = defaultdict(list)
    for line in filter(None, map(str.strip, output.splitlines())):
        lines[_VALUE.sub("#", line)].append(line)
    return {name: tuple(same) for name, same in lines.items()}
