"""What goes into a search, and what comes out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

# One revision for each repository, in the config's order.
Pair = tuple[str, ...]

# Failure rates nearer than this to never and always are the search's own doubt, not flakiness.
STEADY_RATE = 0.02
_WITHOUT = "-"


def without(revision: str, sha: str) -> str:
    """The revision that is `revision` with our own revert of `sha` on top."""
    return f"{revision}{_WITHOUT}{sha}"


def split_reverts(revision: str) -> tuple[str, list[str]]:
    """A revision's real commit, and the commits reverted on top of it."""
    base, *reverted = revision.split(_WITHOUT)
    return base, reverted


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    OTHER = "other"
    UNBUILDABLE = "unbuildable"
    SKIP = "skip"


class Goal(StrEnum):
    BREAK = "break"
    FIX = "fix"


class Source(StrEnum):
    """How a build was made. A proof never sets one against the other."""

    BUILT = "built"
    FETCHED = "fetched"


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


@dataclass(frozen=True, slots=True)
class Commit:
    repo: int
    sha: str
    parents: tuple[str, ...]
    # How suspect it is beside a usual commit, which has 1. An ignored commit has 0.
    weight: float = 1.0
    # False when a build from before it still serves, with its files laid over.
    rebuilds: bool = True
    # The commit of this range that it reverts, or lands again.
    reverts: str | None = None
    relands: str | None = None
    # The commits of other repositories that it pins, as (repo, sha), where it moves a pin.
    pins: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Space:
    """The commits between two pairs. `start` is the older: the good pair, or the bad one when a fix is wanted."""

    start: Pair
    end: Pair
    # The first-parent commits of all repositories, ignored ones too, oldest first.
    timeline: tuple[Commit, ...]
    # The commits that merges brought in, parents first.
    merged: tuple[Commit, ...] = ()
    # Nobody has seen `start` pass: it is only how far back the search may step.
    open_ended: bool = False


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    pair: Pair
    outcome: Outcome
    source: Source = Source.BUILT
    # Stands for the build command and its fingerprint.
    recipe: str = ""
    value: float | None = None
    minutes: float = 0.0


@dataclass(frozen=True, slots=True)
class Probe:
    """One run to make."""

    pair: Pair
    source: Source = Source.BUILT


@dataclass(frozen=True, slots=True)
class Costs:
    """Minutes. `build` is 0 for a project that needs none."""

    build: float
    test: float
    fetch: float = 2.0
    overlay: float = 0.5


@dataclass(frozen=True, slots=True)
class Metric:
    higher_is_better: bool
    tolerance: float
    # The value in the report, measured elsewhere.
    reported: float | None = None


@dataclass(frozen=True, kw_only=True)
class Terms:
    """All that steers a search besides its space and its runs."""

    costs: Costs
    confidence: float = 0.99
    goal: Goal = Goal.BREAK
    metric: Metric | None = None
    # How often the reporter saw it fail.
    rate: float | None = None
    parallel: int = 1
    minutes_left: float = float("inf")
    recipe: str = ""
    # Builds in the cache, builds that can be fetched, and builds that failed for any bisection.
    cached: frozenset[Probe] = frozenset()
    ready: frozenset[Pair] = frozenset()
    unbuildable: frozenset[Probe] = frozenset()
    # Commits outside the space, in ready or cached pairs, that are ancestors of `start`.
    older: frozenset[str] = frozenset()
    # Runs under way.
    running: tuple[Probe, ...] = ()
    # Culprits of other bisections, and commits that people suspect.
    suspects: frozenset[str] = frozenset()
    # Commits that people said not to try.
    skipped: frozenset[str] = frozenset()
    # Commits that people said were blamed wrongly, and the newest run at that time: only later runs prove them again.
    doubted: Mapping[str, int] = field(default_factory=dict)
    # Try `start` before anything else, as when a whole night turns red.
    start_first: bool = False


@dataclass(frozen=True, kw_only=True)
class Probes:
    """The runs to add, and those under way that can no longer matter."""

    probes: tuple[Probe, ...]
    cancel: tuple[Probe, ...] = ()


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
    # Set by follow-ups.
    revert: Check | None = None
    second_causes: tuple[Verdict, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Stuck:
    """Neither end can be built or tested, so the command is at fault. `run` shows why."""

    run: int


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """Where a search stands."""

    # The chance of each candidate, by SHA, and of there being no culprit.
    chances: Mapping[str, float]
    no_culprit: float
    commits_left: int
    minutes_left: float
