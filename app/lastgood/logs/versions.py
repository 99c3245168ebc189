"""Versions that a log names, and which of them count."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

from lastgood.logs.records import Finding

SHORT_SHA = 7
# How far above a nameless commit another may stand and still say whose it is.
NEAR_LINES = 3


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
    # None for other software. Its versions only help to tell whose a nameless one is.
    repo: str | None
    revision: str
    form: Form
    # False for one that is only taken to be bad, because it is what the sender ran.
    is_labelled: bool
    # Whether the text says whose it is.
    is_named: bool
    line: int

    @property
    def order(self) -> list[int]:
        """Means something among releases, among nightlies and among dates."""
        return [int(part) for part in re.findall(r"\d{1,18}", self.revision.partition("+")[0])]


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
    best = _best([version for version in versions if version.repo and _is_ours(version, versions)])
    for (end, repo), rivals in best.items():
        nearest = _nearest(rivals, lines) if rivals[0].is_labelled and len(rivals) > 1 else []
        if len(set(nearest)) > 1:
            for index, revision in enumerate(nearest):
                own[index].of(end)[repo] = revision
        else:
            shared.of(end)[repo] = rivals[0].revision
    for repo in shared.good.keys() & shared.bad.keys():
        good, bad = (best[end, repo][0] for end in (End.GOOD, End.BAD))
        if (
            good.form is bad.form
            and good.form in (Form.DATE, Form.RELEASE)
            and good.order[: len(bad.order)] > bad.order[: len(good.order)]
        ):
            # A later version that works has the fix.
            del shared.good[repo]
    return shared, [
        replace(finding, good=own[index].good, bad=own[index].bad) if index in own else finding
        for index, finding in enumerate(findings)
    ]


def _is_ours(version: Version, versions: Sequence[Version]) -> bool:
    """One without a name belongs to the software whose version it is most like, or whose commit is just above it."""
    if version.is_named:
        return True
    if version.form is Form.RELEASE:
        named = [other for other in versions if other.is_named and other.form in (Form.RELEASE, Form.BUILD)]
        distances = [
            ([abs(a - b) for a, b in zip(version.order[:2], other.order, strict=False)], not other.repo)
            for other in named
        ]
        alike = [is_foreign for distance, is_foreign in sorted(distances) if distance[0] <= 1]
        return not alike[0] if alike else not any(other.repo for other in named)
    near = (other for other in versions if other.is_named and 0 < version.line - other.line <= NEAR_LINES)
    owners = [other.repo for other in near if other.form is version.form]
    return any(owners) or not owners


def _best(versions: Sequence[Version]) -> dict[tuple[End, str], list[Version]]:
    """For each end and repository, those that are labelled and most exact."""
    not_bad = {_core(version) for version in versions if version.end is not End.BAD}
    groups: dict[tuple[End, str], list[Version]] = defaultdict(list)
    for version in versions:
        if version.end is not End.NEITHER and (version.is_labelled or _core(version) not in not_bad):
            groups[version.end, version.repo or ""].append(version)
    for group in groups.values():
        best = max(map(_rank, group))
        group[:] = [version for version in group if _rank(version) == best]
        # A title says 2.5 where the text says 2.5.1.
        series = {version.revision.rpartition(".")[0] for version in group if version.form is Form.RELEASE}
        group[:] = [version for version in group if version.revision not in series]
        if best == (False, Form.RELEASE) and len({tuple(version.order[:2]) for version in group}) > 1:
            # Of two releases that are merely named, one may well be the baseline.
            group.clear()
    return {key: group for key, group in groups.items() if group}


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
