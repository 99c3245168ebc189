"""Versions that a log names, and which of them count."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

from lastgood.logs.records import Finding

SHORT_SHA = 7


class End(StrEnum):
    GOOD = "good"
    BAD = "bad"
    # A fix or a suspect, which is no end of the range.
    NEITHER = "neither"


class Form(IntEnum):
    """How exactly a revision names one commit."""

    DATE = 0
    RELEASE = 1
    BUILD = 2
    SHA = 3


@dataclass(frozen=True, kw_only=True)
class Version:
    end: End
    repo: str
    revision: str
    form: Form
    # False for one that is only taken to be bad, because it is what the sender ran.
    is_labelled: bool
    line: int


@dataclass
class Ends:
    good: dict[str, str] = field(default_factory=dict)
    bad: dict[str, str] = field(default_factory=dict)

    def of(self, end: End) -> dict[str, str]:
        return self.good if end is End.GOOD else self.bad


def assign_versions(versions: Sequence[Version], findings: list[Finding]) -> tuple[Ends, list[Finding]]:
    """The ends of the whole log, and the findings with those that are theirs alone."""
    shared = Ends()
    own: dict[int, Ends] = defaultdict(Ends)
    lines = [finding.line or 0 for finding in findings]
    for (end, repo), rivals in _best(versions).items():
        nearest = _nearest(rivals, lines) if rivals[0].is_labelled and len(rivals) > 1 else []
        if len(set(nearest)) > 1:
            for index, revision in enumerate(nearest):
                own[index].of(end)[repo] = revision
        else:
            shared.of(end)[repo] = rivals[0].revision
    return shared, [
        replace(finding, good=own[index].good, bad=own[index].bad) if index in own else finding
        for index, finding in enumerate(findings)
    ]


def _best(versions: Sequence[Version]) -> dict[tuple[End, str], list[Version]]:
    """For each end and repository, those that are labelled and most exact."""
    not_bad = {_core(version) for version in versions if version.end is not End.BAD}
    groups: dict[tuple[End, str], list[Version]] = defaultdict(list)
    for version in versions:
        if version.end is not End.NEITHER and (version.is_labelled or _core(version) not in not_bad):
            groups[version.end, version.repo].append(version)
    for group in groups.values():
        best = max(map(_rank, group))
        group[:] = [version for version in group if _rank(version) == best]
        # A title says 2.5 where the text says 2.5.1.
        series = {version.revision.rpartition(".")[0] for version in group if version.form is Form.RELEASE}
        group[:] = [version for version in group if version.revision not in series]
    return groups


def _core(version: Version) -> str:
    """The same for a SHA, its abbreviation and a build that is named after it."""
    _, git, sha = version.revision.lower().rpartition("+git")
    return sha[:SHORT_SHA] if git or version.form is Form.SHA else sha


def _rank(version: Version) -> tuple[bool, Form]:
    return version.is_labelled, version.form


def _nearest(rivals: list[Version], lines: list[int]) -> list[str]:
    """For each line, the revision of its part of the report. A report puts them all above their logs, or all below."""
    places = [rival.line for rival in rivals]
    if lines and places[0] < min(lines):
        return [rivals[bisect_right(places, line) - 1].revision for line in lines]
    return [rivals[min(bisect_left(places, line), len(rivals) - 1)].revision for line in lines]
