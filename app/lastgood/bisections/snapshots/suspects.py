"""Holds a finding against the commits of its range."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from pydantic import TypeAdapter

from lastgood.history.changes import Change
from lastgood.history.diffs import read_diffs
from lastgood.history.remembered import remembered
from lastgood.logs import Finding, is_vague
from lastgood.logs.symptoms import is_left_to_runs
from lastgood.search.suspects import Clues, Suspect, Touch, is_code, weigh
from lastgood.service import Service
from lastgood.store.cases import Case

# Diffs are dear to read, so in a long range only the likeliest commits' are.
_MOST_DIFFS = 400
_INNERMOST_FUNCTIONS = 2
_SUSPECTS = TypeAdapter(dict[str, Suspect])


def rank_suspects(
    service: Service, changes: Sequence[Change], case: Case, finding: Finding | None, last_lines: Sequence[str] = ()
) -> dict[str, Suspect]:
    clues = _clues(case, finding)
    if not finding or is_left_to_runs(finding) or is_vague(finding):
        # Nothing was read from the failure, so all that it printed last has to do.
        clues = replace(clues, text=[*clues.text, *last_lines])
    question = "suspects", clues, [change.sha for change in changes]
    return remembered(service.settings.home, question, _SUSPECTS, lambda: _weigh(service, changes, clues))


def _weigh(service: Service, changes: Sequence[Change], clues: Clues) -> dict[str, Suspect]:
    touches = {change.sha: Touch(change.subject, change.paths, is_merge=len(change.parents) > 1) for change in changes}
    if not any((*clues.names, *clues.text)):
        # There is no word to look for in the diffs.
        return weigh(clues, touches)
    likeliest = list(changes)
    if len(changes) > _MOST_DIFFS:
        first = weigh(clues, touches)
        likeliest = sorted(changes, key=lambda change: -first[change.sha].weight)[:_MOST_DIFFS]
    for sha, diff in _diffs(service, tuple(likeliest)).items():
        touches[sha] = replace(touches[sha], diff=diff)
    return weigh(clues, touches)


@lru_cache(1)
def _diffs(service: Service, changes: tuple[Change, ...]) -> dict[str, dict[str, str]]:
    """Kept, since a range is weighed again when its first runs add to the clues. Only code is searched for them."""
    diffs: dict[str, dict[str, str]] = {}
    for mirror in service.mirrors:
        diffs |= read_diffs(
            mirror, [it.sha for it in changes if it.repo == mirror.name and any(map(is_code, it.paths))]
        )
    return diffs


def frames_of(finding: Finding | None) -> list[Mapping[str, object]]:
    return [frame for frame in _listed(finding and finding.details.get("frames")) if isinstance(frame, Mapping)]


def _clues(case: Case, finding: Finding | None) -> Clues:
    details = finding.details if finding else {}
    frames = frames_of(finding)
    functions = [str(frame.get("function") or "") for frame in frames[-_INNERMOST_FUNCTIONS:]]
    test_file, _, test_name = (case.test_id or "").rpartition("::")
    return Clues(
        files=[*test_file.split("::")[:1], *(str(frame.get("file")) for frame in frames)],
        names=[case.model or "", test_name, *map(str, _listed(details.get("operators")))],
        text=[
            # Private functions are mostly the framework's wrappers, which every traceback passes through.
            *(function for function in functions if not function.startswith("_")),
            str(details.get("tensor") or ""),
            (finding and finding.cause) or "",
            case.device or "",
        ],
    )


def _listed(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else ()
