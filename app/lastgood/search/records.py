"""What goes into a search, and what comes out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from functools import cached_property
from typing import Generic, NamedTuple

from typing_extensions import TypeVar

T = TypeVar("T")
# One revision for each repository. A pinned package has none, except while the search varies it.
Pair = tuple[str, ...]
# The tables hold a pair by the names of its repositories.
P = TypeVar("P", default=Pair)
# Failure rates nearer than this to never and always are the search's own doubt, not flakiness.
STEADY_RATE = 0.02


class Patch(NamedTuple):
    """A commit that we put on top of a revision: `a-b` is a with b reverted, and `a+b` is a with b cherry-picked."""

    sha: str
    reverts: bool = True
    # `a+b.5` has only some hunks of b, one bit for each, in hexadecimal: here the first and the third.
    hunks: int = 0

    def on(self, revision: str) -> str:
        return f"{revision}{'-' if self.reverts else '+'}{self.sha}{f'.{self.hunks:x}' if self.hunks else ''}"


def split_patches(revision: str) -> tuple[str, list[Patch]]:
    """A revision's real commit, and the patches on top of it."""
    patches = re.findall(r"([-+])(\w+)\.?(\w*)", revision)
    return re.split("[-+]", revision)[0], [
        Patch(sha, sign == "-", int(hunks or "0", 16)) for sign, sha, hunks in patches
    ]


def is_patched(revision: str) -> bool:
    return "-" in revision or "+" in revision


@dataclass(frozen=True, slots=True)
class Commit:
    repo: int
    sha: str
    parents: tuple[str, ...]
    # How suspect it is beside a usual commit, which has 1. An ignored commit has 0.
    weight: float = 1.0
    # It touches no file that the build or the test was seen to read.
    is_unread: bool = False
    # The share of a whole build that it is likely to compile again.
    recompiles: float = 1.0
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
    # The code files that it changes, the words of its subject, and whether that subject calls it a fix.
    files: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    is_fix: bool = False
    # Each of those files, with the ids of its old and its new content.
    contents: frozenset[tuple[str, str, str]] = frozenset()

    def undoes(self, other: Commit) -> bool:
        """By its own word, or by putting a file back as it was before the other."""
        shares_a_file = self.repo == other.repo and not self.files.isdisjoint(other.files)
        found = {(path, old) for path, old, _ in other.contents} if shares_a_file else ()
        return self.reverts == other.sha or any((path, new) in found for path, _, new in self.contents)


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
    # By the SHA of each bump that the search has asked to open, the packages that it moves.
    packages: Mapping[str, tuple[Package, ...]] = field(default_factory=dict)

    @property
    def candidates(self) -> int:
        return sum(commit.weight > 0 for commit in (*self.timeline, *self.merged))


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
class Build(Generic[P]):
    """What a test runs on. While a package with a build of its own is varied, that is the package's."""

    pair: P
    source: Source = Source.BUILT
    key: str = ""
    recipe: str = ""
    builder: str = ""
    # Made in fresh checkouts, with empty caches.
    clean: bool = False
    # The key of the clean build that its builder made just before, for the same control.
    beside: str = ""
    # The build that its files are laid over, and whether that has another commit's binary.
    base: Build[P] | None = None
    mixed: bool = False
    # It is clean, but could not be made with an empty cache.
    lasting_cache: bool = False
    # For a ready build from a fresh job that shows itself to be of this pair: the toolchain that it records.
    toolchain: str = ""

    @property
    def binary(self) -> Build[P]:
        """The build that was compiled, or fetched."""
        return self.base or self

    @property
    def builders(self) -> set[str]:
        return {self.builder, self.binary.builder}

    @property
    def keys(self) -> set[str]:
        return {self.key, self.binary.key}

    @property
    def probe(self: Build) -> Probe:
        return Probe(self.pair, self.source, self.base.probe if self.base and self.mixed else None)


class Purpose(StrEnum):
    # Finds out what the report left open, on the bad pair.
    REPRODUCE = "reproduce"
    SEARCH = "search"
    CONTROL = "control"
    # Finds out why two runs disagree.
    ISOLATE = "isolate"
    # Searches on after the verdict: for a second cause, a partner, or where an error's wording changed.
    FOLLOW_UP = "follow_up"
    # Tries a fix: the branch's head and the commits up to it, or one that somebody has sent.
    FIX = "fix"
    # Tries a part of the culprit.
    NARROW = "narrow"
    # Tests the heads for the ledger.
    WATCH = "watch"
    # These run another test or command, and so are no evidence. The first has the other side's version of the test.
    SWAP = "swap"
    LAYERS = "layers"
    DIAGNOSE = "diagnose"

    @property
    def is_comparison(self) -> bool:
        """The runs of a comparison go one at a time."""
        return self in (Purpose.CONTROL, Purpose.ISOLATE)


@dataclass(frozen=True, slots=True)
class RunRequest:
    """How a run is to be made. What is empty is left to the service."""

    purpose: Purpose = Purpose.SEARCH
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
    # How many mishaps were known when it was asked for. It tells `review` where in the runs to look for them.
    mishaps: int = field(default=0, compare=False)

    @property
    def makes(self) -> bool:
        """Whether it asks for a new build, whatever is at hand."""
        return bool(self.base or self.whole or self.clean_build)


@dataclass(frozen=True, slots=True)
class Probe:
    """One run to make."""

    pair: Pair
    source: Source = Source.BUILT
    # For a mix: the build whose binary it takes.
    binary: Probe | None = None
    request: RunRequest = field(default=RunRequest(), compare=False)


class Point(NamedTuple):
    """The revisions that a run tested, and the factors that it met. Runs at one point differ only by chance or time."""

    pair: Pair
    source: Source
    build: Build | None
    tester: str
    clean_test: bool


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
    # Its patch conflicted in files that may matter, and those were left as they are.
    is_partly_patched: bool = False
    # Its outcome is `other`, and its error reads like the reported one in other words.
    is_reworded: bool = False
    # The share of an accuracy tolerance that it used up, if it printed that. Above 1 it fails.
    margin: float | None = None
    # Its test was clean, and was seen to read no file of the pair or of its build.
    read_nothing: bool = False

    @property
    def probe(self) -> Probe:
        return Probe(self.pair, self.source, self.build.probe.binary if self.build else None)

    @property
    def point(self) -> Point:
        return Point(self.pair, self.source, self.build, self.tester, self.request.clean_test)

    @property
    def is_conclusive(self) -> bool:
        return self.outcome in (Outcome.PASS, Outcome.FAIL)

    @property
    def fails(self) -> bool:
        return self.outcome is Outcome.FAIL


class Cause(StrEnum):
    """What, besides a commit, can change an outcome. `factors.py` and `clock.py` say how each is found."""

    BUILDER = "builder"
    INCREMENTAL = "incremental"
    OVERLAY = "overlay"
    READY_BUILD = "ready_build"
    REBUILD = "rebuild"
    CACHE = "cache"
    TESTER = "tester"
    ENVIRONMENT = "environment"
    TIME = "time"
    RECOVERY = "recovery"
    SPEED = "speed"
    IGNORED = "ignored"
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class Mishap:
    """Something that is no commit has changed an outcome."""

    cause: Cause
    # The runs and builds that no longer count.
    runs: tuple[int, ...] = ()
    builds: tuple[str, ...] = ()
    # The slot that fails, and one that passes. The second is the one at fault if it `is_blind`: it never fails at all.
    failing: str = ""
    passing: str = ""
    is_blind: bool = False
    # The environment's lines before and after.
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    # The ignored commits that are searched after all.
    commits: tuple[str, ...] = ()

    @property
    def faulty_slot(self) -> str:
        return self.passing if self.is_blind else self.failing

    @property
    def believed_slot(self) -> str:
        return self.failing if self.is_blind else self.passing


class Goal(StrEnum):
    BREAK = "break"
    FIX = "fix"

    def good_first(self, older: T, newer: T) -> tuple[T, T]:
        return (older, newer) if self is Goal.BREAK else (newer, older)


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


class Heuristic(Enum):
    """What the search does beyond its model. The simulation turns each off in turn, and prints what it is worth."""

    HINTS = "weigh commits by the report, by named suspects, and by reverts and relands"
    CLEAN_WHEN_LAST = "make a run clean at once if it is likely to be a side of the control"
    CONTROL_RUNS_ARE_FREE = "count a run as free as far as the control will need it anyway"
    BUILDS_ARE_REUSED = "count a build at less than its price, since later runs may use it too"
    BLOCKED_STRETCHES = "expect the neighbours of a pair that does not build not to build either"
    MOVE_THE_PARTNER = "get around a stretch that one repository broke and another fixed"
    AT_THEIR_PINS = "try commits at their pins once running ahead of a pin has not worked"
    TIMELINE_ONLY = "leave out the pairs off the timeline once they contradict it"
    SECOND_CHANCE = "run a pair again whose unrelated failure may have been a fluke"
    BROKEN_MIXES = "learn across which commits a mix does not work"
    OTHER_BUILDER = "have another worker build the control than the one whose build failed first"
    IMPARTIAL = "have a blame convince a belief that has heard no hints too"
    SIBLINGS = "ask less of a blame where several other cases turn at the commit, and go straight into their pin"
    RISING_THRESHOLD = "ask more of a blame the more runs have had a chance to end the search"
    EVERYTHING_CLEAN = "build and test clean when controls keep disagreeing with the search"
    SMALL_STEPS = "compare a metric's ends as soon as several small steps show"
    SPEED = "measure afresh once the machine is seen to get slower or faster"


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """All that steers a search besides its commits and its runs."""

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
    # By key, what builds have taken, where the config states no cost.
    build_minutes: Mapping[str, float] = field(default_factory=dict)
    # Commits outside the range, in ready or cached pairs, that are ancestors of `start`.
    older: frozenset[str] = frozenset()
    # Runs under way.
    running: tuple[Probe, ...] = ()
    # Culprits of other bisections, and commits that people suspect.
    suspects: frozenset[str] = frozenset()
    # By SHA, how many other cases were proven to fail steadily from that commit on.
    siblings: Mapping[str, int] = field(default_factory=dict)
    # Commits that people said not to try.
    skipped: frozenset[str] = frozenset()
    # Try `start` before anything else, as when a whole night turns red.
    start_first: bool = False
    # The pair that was given as good, where it lies off the branch and `start` is only its merge base.
    given_start: Pair | None = None
    # The live slots that can build and that can test, each with its worker's name if it can be asked for a run.
    builders: Mapping[str, str] = field(default_factory=dict)
    testers: Mapping[str, str] = field(default_factory=dict)
    # On an axis where only a culprit is of interest, finding none needs no proof.
    culprit_only: bool = False
    turned_off: frozenset[Heuristic] = frozenset()

    @cached_property
    def cached(self) -> frozenset[Probe]:
        return frozenset(build.probe for build in self.usable_builds)

    @cached_property
    def usable_builds(self) -> tuple[Build, ...]:
        return tuple(build for build in self.builds if build.source is Source.FETCHED or build.recipe == self.recipe)

    @property
    def free_slots(self) -> int:
        return max(self.parallel - len(self.running), 0)

    def uses(self, heuristic: Heuristic) -> bool:
        return heuristic not in self.turned_off

    def skips(self, pair: Pair) -> bool:
        return bool(self.skipped) and any(split_patches(revision)[0] in self.skipped for revision in pair)

    def can_build(self, slot: str) -> bool:
        """While no slot at all is alive, the one in question may come back."""
        return not slot or not self.builders or slot in self.builders

    def can_serve(self, request: RunRequest) -> bool:
        return self.can_build(request.builder) and self.can_test(request.tester)

    def can_test(self, slot: str) -> bool:
        return not slot or not self.testers or slot in self.testers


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


class Answer(StrEnum):
    """Whether a pair fixes a culprit's failure."""

    FIXED = "fixed"
    STILL_FAILS = "still_fails"
    # It does not build, fails in another way, or skips the test.
    UNTESTABLE = "untestable"
    # The pair beside it no longer shows the failure, so a pass would prove nothing.
    NOT_REPRODUCED = "not_reproduced"
    BUDGET = "budget"


class Obstacle(StrEnum):
    """Why a search was inconclusive."""

    BUDGET = "budget"
    STEP_BACK = "step_back"
    TOLERANCE = "tolerance"
    UNTESTABLE = "untestable"
    TEST_CHANGED = "test_changed"
    NO_CLEAN_RUN = "no_clean_run"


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
    # For `inconclusive`: why; the commits still under suspicion, likeliest first; and those at which the test's
    # runs stop being conclusive, or start to be.
    stopped_by: Obstacle | None = None
    left: tuple[Commit, ...] = ()
    edges: tuple[Commit, ...] = ()
    # For a commit inside a pin: the bumps that brought it in, innermost first.
    bumps: tuple[Commit, ...] = ()
    # For a bump that moves a pin backwards: the step that takes away what the test needs.
    dropped: Commit | None = None
    # No one step of the metric is over the tolerance: this one and its second causes add up.
    drift: bool = False
    # The culprit used up most of an accuracy tolerance, from one share to the other, and a later commit crossed the
    # line. `before` and `after` are then that commit's.
    margins: tuple[float, float] | None = None
    crossed_by: Commit | None = None
    # The run that shows the culprit's error as it was first worded, and the commit that gave it the reported words.
    first_error: int | None = None
    reworded_by: Commit | None = None
    # Set by follow-ups.
    revert: Check | None = None
    second_causes: tuple[Verdict, ...] = ()

    @property
    def in_range(self) -> tuple[Commit, ...]:
        """The commits of the range that it blames: for those inside a pin, the outermost bump."""
        return self.bumps[-1:] or self.commits


@dataclass(frozen=True, kw_only=True)
class Stuck:
    """The command is at fault: neither end can be built or tested, or the test ignores the pair. `run` shows it."""

    run: int
    ignores_the_pair: bool = False


@dataclass(frozen=True)
class Widen:
    """The pair that was given as good passes, and its merge base does not: the culprit is older than `start`."""


@dataclass(frozen=True)
class OpenPin:
    """The search needs the commits that this bump brings in. Add them to the range's `packages`, and ask again."""

    bump: Commit


@dataclass(frozen=True)
class Overturned:
    """A follow-up has shown that the culprit's break was fixed later. Withdraw the verdict, and search on."""


Step = Probes | Verdict | Stuck | Widen | OpenPin | Overturned


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """Where a search stands."""

    # The chance of each candidate, by SHA, and of there being no culprit.
    chances: Mapping[str, float]
    no_culprit: float
    commits_left: int
    minutes_left: float
