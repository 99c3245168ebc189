"""Which of the versions that a text labels are the ends of its range."""

from __future__ import annotations

import re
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
    # None for what the sender ran, which is the bad end unless a label says otherwise.
    end: End | None
    # None for another program's.
    repo: str | None
    revision: str
    form: Form
    # Whether the text says whose it is.
    is_named: bool
    line: int

    @property
    def numbers(self) -> list[int]:
        return [int(part) for part in re.findall(r"\d{1,18}", self.revision.partition("+")[0])]

    @property
    def core(self) -> str:
        """The same for a SHA, its abbreviation and a build that is named after it."""
        _, git, sha = self.revision.lower().rpartition("+git")
        return sha[:SHORT_SHA] if git or self.form is Form.SHA else sha.partition("+")[0]

    def is_newer_than(self, other: Version) -> bool:
        """False where they do not show their order, as commits do not."""
        mine, theirs = self.numbers, other.numbers
        has_order = self.form is other.form and self.form is not Form.SHA and "+git" not in self.revision
        return has_order and mine[: len(theirs)] > theirs[: len(mine)]


@dataclass
class Ends:
    good: dict[str, str] = field(default_factory=dict)
    bad: dict[str, str] = field(default_factory=dict)

    def of(self, end: End) -> dict[str, str]:
        return self.good if end is End.GOOD else self.bad


def assign_versions(versions: Sequence[Version], findings: list[Finding]) -> tuple[Ends, list[Finding]]:
    """The ends of the whole text, and the findings with those that are theirs alone."""
    shared = Ends()
    own: dict[int, Ends] = defaultdict(Ends)
    lines = [finding.line or 0 for finding in findings]
    best = _best([version for version in versions if _is_ours(version, versions)])
    for (end, repo), rivals in best.items():
        nearest = _nearest(rivals, lines) if rivals[0].end and len(rivals) > 1 else []
        if len(set(nearest)) > 1:
            for index, revision in enumerate(nearest):
                own[index].of(end)[repo] = revision
        else:
            shared.of(end)[repo] = rivals[0].revision
    for repo in shared.good.keys() & shared.bad.keys():
        # A later version that works has the fix.
        if best[End.GOOD, repo][0].is_newer_than(best[End.BAD, repo][0]):
            del shared.good[repo]
    return shared, [
        replace(finding, good=own[index].good, bad=own[index].bad) if index in own else finding
        for index, finding in enumerate(findings)
    ]


def _is_ours(version: Version, versions: Sequence[Version]) -> bool:
    """A release without a name, beside another program's, must start like one of ours. A wrong SHA is not found."""
    if version.is_named or version.form is not Form.RELEASE or not version.repo:
        return version.repo is not None
    releases = [other for other in versions if other.form in (Form.RELEASE, Form.BUILD)]
    ours = [other.numbers[0] for other in releases if other.repo and other.is_named]
    return version.numbers[0] in ours if ours else all(other.repo for other in releases)


def _best(versions: Sequence[Version]) -> dict[tuple[End, str], list[Version]]:
    """For each end and repository, those that are labelled and most exact."""
    not_bad = {version.core for version in versions if version.end in (End.GOOD, End.NEITHER)}
    groups: dict[tuple[End, str], list[Version]] = defaultdict(list)
    for version in versions:
        if version.end is not End.NEITHER and (version.end or version.core not in not_bad):
            groups[version.end or End.BAD, version.repo or ""].append(version)
    for group in groups.values():
        best = max((bool(version.end), version.form) for version in group)
        group[:] = [version for version in group if (bool(version.end), version.form) == best]
        # A title says 2.5 where the text says 2.5.1.
        series = {version.core.rpartition(".")[0] for version in group}
        group[:] = [version for version in group if version.core not in series]
        # Of two that are merely named, one may well be the baseline.
        if not group[0].end and len({version.core for version in group}) > 1:
            group.clear()
    return {key: group for key, group in groups.items() if group}


def _nearest(rivals: list[Version], lines: list[int]) -> list[str]:
    """For each line, the revision of its part of the report. A report puts them all above their logs, or all below."""
    places = [rival.line for rival in rivals]
    if lines and places[0] < min(lines):
        return [rivals[bisect_right(places, line) - 1].revision for line in lines]
    return [rivals[min(bisect_left(places, line), len(rivals) - 1)].revision for line in lines]
