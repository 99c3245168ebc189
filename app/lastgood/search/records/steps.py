"""What a step of a search comes to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from lastgood.search.records.commits import Commit, Pair
from lastgood.search.records.mishaps import Mishap
from lastgood.search.records.runs import Probe

# Failure rates nearer than this to never and always are the search's own doubt, not flakiness.
STEADY_RATE = 0.02


class Kind(StrEnum):
    CULPRIT = "culprit"
    RANGE = "range"
    INTERACTION = "interaction"
    ENVIRONMENT = "environment"
    NOT_REPRODUCED = "not_reproduced"
    FLAKY = "flaky"
    INCONCLUSIVE = "inconclusive"


class Check(StrEnum):
    """What became of the revert check."""

    FIXES = "mends"
    STILL_FAILS = "still_fails"
    NOT_CHECKED = "not_checked"


@dataclass(frozen=True, kw_only=True)
class Probes:
    """The runs to add, and those under way that can no longer matter."""

    probes: tuple[Probe, ...]
    cancel: tuple[Probe, ...] = ()
    # The commits that a control is confirming.
    likely: tuple[Commit, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Verdict:
    kind: Kind
    commits: tuple[Commit, ...] = ()
    confidence: float
    # The ids of the runs that prove it, and the pairs on the two sides of the commits.
    proof: tuple[int, ...] = ()
    before: Pair | None = None
    after: Pair | None = None
    rate_before: float | None = None
    rate_after: float | None = None
    level_before: float | None = None
    level_after: float | None = None
    # For `not_reproduced`: the runs rule out this failure rate and any higher.
    rate_ruled_out: float | None = None
    # For `inconclusive`: the commits still under suspicion, likeliest first.
    left: tuple[Commit, ...] = ()
    # For a commit inside a pin: the bumps that brought it in, innermost first.
    bumps: tuple[Commit, ...] = ()
    # For a bump that moves a pin backwards: the step that takes away what the test needs.
    dropped: Commit | None = None
    # For `inconclusive`: the commits at which the test stops telling anything, or starts to.
    edges: tuple[Commit, ...] = ()
    # No one step of the metric is over the tolerance: this one and its second causes add up.
    drift: bool = False
    # Set by follow-ups.
    revert: Check | None = None
    second_causes: tuple[Verdict, ...] = ()

    @property
    def in_range(self) -> tuple[Commit, ...]:
        """The commits of the range that it blames: for those inside a pin, the outermost bump."""
        return self.bumps[-1:] or self.commits


@dataclass(frozen=True, kw_only=True)
class Stuck:
    """Neither end can be built or tested, so the command is at fault. `run` shows why."""

    run: int


@dataclass(frozen=True)
class Widen:
    """The pair that was given as good passes, and its merge base does not: the culprit is older than `start`."""


Step = Probes | Verdict | Stuck | Mishap | Widen


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """Where a search stands."""

    # The chance of each candidate, by SHA, and of there being no culprit.
    chances: Mapping[str, float]
    no_culprit: float
    commits_left: int
    minutes_left: float
