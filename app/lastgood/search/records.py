"""What goes into a search, and what comes out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

# One revision for each repository. A pinned package has none, except while the search varies it.
Pair = tuple[str, ...]

_WITHOUT = "-"


def without(revision: str, sha: str) -> str:
    """The revision that is `revision` with our own revert of `sha` on top."""
    return f"{revision}{_WITHOUT}{sha}"


def split_reverts(revision: str) -> tuple[str, list[str]]:
    """A revision's real commit, and the commits reverted on top of it."""
    base, *reverted = revision.split(_WITHOUT)
    return base, reverted


@dataclass(frozen=True, slots=True)
class Commit:
    repo: int
    sha: str
    parents: tuple[str, ...]
    # How suspect it is beside a usual commit, which has 1. An ignored commit has 0.
    weight: float = 1.0
    # False when a build from before it still serves, with its files laid over.
    rebuilds: bool = True
    # It changes files that are laid over, whether or not it `rebuilds` too.
    overlays: bool = False
    # It changes a file that only `ignore` keeps from being rebuilt.
    touches_ignored: bool = False
    changes_test: bool = False
    # It moves the pin of a package whose own commits can be searched.
    bumps: bool = False
    # Where a pin moves backwards: the commit that this step takes away, to arrive at `sha`.
    drops: str | None = None
    # The commit of this range that it reverts, or lands again.
    reverts: str | None = None
    relands: str | None = None
    # The commits of other repositories that it pins, as (repo, sha), where it moves a pin.
    pins: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True, eq=False)
class CommitRange:
    """The commits between two pairs. `start` is the older: the good pair, or the bad one when a fix is wanted."""

    start: Pair
    end: Pair
    # The first-parent commits of all repositories, ignored ones too, oldest first.
    timeline: tuple[Commit, ...]
    # The commits that merges brought in, parents first.
    merged: tuple[Commit, ...] = ()
    # Nobody has seen `start` pass: it is only how far back the search may step.
    open_ended: bool = False
    # The packages that a commit bumps. Asking may clone them.
    packages: Callable[[Commit], Sequence[Package]] = lambda _: ()


@dataclass(frozen=True)
class Package:
    """The commits between a package's old pin and its new one. Their pairs name no other repository."""

    repo: int
    commit_range: CommitRange
    # What its own build takes. None if the framework links it, so that varying it means building the framework.
    minutes: float | None


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    OTHER = "other"
    UNBUILDABLE = "unbuildable"
    SKIP = "skip"


class Source(StrEnum):
    """How a build was made. A proof never sets one against the other."""

    BUILT = "built"
    FETCHED = "fetched"


@dataclass(frozen=True, slots=True)
class Build:
    """What a test runs on. While a package with a build of its own is varied, that is the package's."""

    pair: Pair
    source: Source = Source.BUILT
    key: str = ""
    recipe: str = ""
    builder: str = ""
    # Made in fresh checkouts, with empty caches.
    clean: bool = False
    # The key of the clean build that its builder made just before, for the same control.
    beside: str = ""
    # The build that its files are laid over, and whether that has another commit's binary.
    base: Build | None = None
    mixed: bool = False

    @property
    def builders(self) -> set[str]:
        return {self.builder, (self.base or self).builder}

    @property
    def probe(self) -> Probe:
        return Probe(self.pair, self.source, self.base.probe if self.base and self.mixed else None)


class Role(StrEnum):
    SEARCH = "search"
    CONTROL = "control"
    # A control between the two ends of a metric's range.
    ENDS = "ends"
    # Finds out why two runs disagree.
    DIAGNOSIS = "diagnosis"
    # Measures a known pair again, to follow a machine whose speed changes.
    REFERENCE = "reference"


@dataclass(frozen=True, slots=True)
class RunRequest:
    """How a run is to be made. What is empty is left to the service."""

    role: Role = Role.SEARCH
    # The key of the build to use. Without one a build is made: over `base` if that is given.
    build: str = ""
    base: str = ""
    # Compile it, although it could be laid over another.
    whole: bool = False
    clean_build: bool = False
    beside: str = ""
    builder: str = ""
    clean_test: bool = False
    # Even a clean test gets the lasting cache, as one on the other side could not do without.
    lasting_cache: bool = False
    tester: str = ""

    @property
    def makes(self) -> bool:
        """Whether it asks for a new build, whatever is at hand."""
        return bool(self.base or self.whole or self.clean_build)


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
    request: RunRequest = RunRequest()
    # What it met. `lasting_cache` is set where a clean command could not do without.
    build: Build | None = None
    tester: str = ""
    lasting_cache: bool = False
    environment: str | None = None
    # Its revert conflicted in files that may matter, and those were left as they are.
    is_partly_reverted: bool = False

    @property
    def probe(self) -> Probe:
        return Probe(self.pair, self.source, self.build.probe.binary if self.build else None)

    @property
    def is_conclusive(self) -> bool:
        return self.outcome in (Outcome.PASS, Outcome.FAIL)


@dataclass(frozen=True, slots=True)
class Probe:
    """One run to make."""

    pair: Pair
    source: Source = Source.BUILT
    # For a mix: the build whose binary it takes.
    binary: Probe | None = None
    request: RunRequest = field(default=RunRequest(), compare=False)


class Cause(StrEnum):
    """What, besides a commit, can change an outcome."""

    BUILDER = "builder"
    INCREMENTAL = "incremental"
    OVERLAY = "overlay"
    READY_BUILD = "ready_build"
    # Two clean builds of one pair by one builder.
    REBUILD = "rebuild"
    CACHE = "cache"
    TESTER = "tester"
    ENVIRONMENT = "environment"
    # Since some run everything fails, or nothing does; or a metric changes from run to run.
    TIME = "time"
    RECOVERY = "recovery"
    SPEED = "speed"
    IGNORED = "ignored"
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class Mishap:
    """Something that is no commit has changed an outcome. From now on it is one of the search's terms."""

    cause: Cause
    # The runs and builds that no longer count.
    runs: tuple[int, ...] = ()
    builds: tuple[str, ...] = ()
    # The slot that fails, and one that passes.
    failing: str = ""
    passing: str = ""
    # The environment's lines before and after.
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    # The ignored commits that are searched after all.
    commits: tuple[str, ...] = ()


class Goal(StrEnum):
    BREAK = "break"
    FIX = "fix"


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
class SearchSettings:
    """All that steers a search besides its space and its runs."""

    costs: Costs
    confidence: float = 0.99
    goal: Goal = Goal.BREAK
    metric: Metric | None = None
    # How often the reporter saw it fail.
    rate: float | None = None
    # Running a pair again only reads the same result, as with a build that fails.
    is_steady: bool = False
    parallel: int = 1
    minutes_left: float = float("inf")
    recipe: str = ""
    # A build depends on its pair alone; Python may be laid over another commit's binary; or over any at all.
    hermetic: bool = False
    mix: bool = False
    overlay: bool = True
    # Builds in the cache, oldest first; builds that can be fetched; and builds that failed for any bisection.
    builds: tuple[Build, ...] = ()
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
    # The pair that was given as good, where it lies off the branch and `start` is only its merge base.
    given_start: Pair | None = None
    mishaps: tuple[Mishap, ...] = ()
    # The live slots that can build, each with its worker's name if it can be asked to; and those that can test.
    builders: Mapping[str, str] = field(default_factory=dict)
    testers: frozenset[str] = frozenset()
    # False where only a culprit is of interest, so that finding none needs no proof.
    proves_no_culprit: bool = True

    @cached_property
    def cached(self) -> frozenset[Probe]:
        return frozenset(build.probe for build in self.usable_builds)

    @cached_property
    def usable_builds(self) -> tuple[Build, ...]:
        return tuple(build for build in self.builds if build.source is Source.FETCHED or build.recipe == self.recipe)

    def can_build(self, slot: str) -> bool:
        """While no slot at all is alive, the one in question may come back."""
        return not slot or not self.builders or slot in self.builders

    def can_test(self, slot: str) -> bool:
        return not slot or not self.testers or slot in self.testers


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
