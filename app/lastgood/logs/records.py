"""What is read from a log."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

# Of passes, and of failures, in one text.
MAX_RESULTS = 100_000


class FailureKind(StrEnum):
    ACCURACY = "accuracy"
    CRASH = "crash"
    PERFORMANCE = "performance"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out_of_memory"
    BUILD = "build"
    DIVERGENCE = "divergence"
    ASSERTION = "assertion"
    GRAPH_BREAKS = "graph_breaks"
    # Only its exit status, or a line that no reader knows, shows that the run failed.
    FAILURE = "failure"


@dataclass(frozen=True, kw_only=True)
class Subject:
    """The parts of a case that a log can tell. What it does not say is None."""

    model: str | None = None
    test_id: str | None = None
    device: str | None = None
    mode: str | None = None
    dtype: str | None = None
    suite: str | None = None
    # The card and its driver, such as `bmg-lts`, and how the test was run, such as `cpp_wrapper+dynamic`.
    hardware: str | None = None
    variant: str | None = None


@dataclass(frozen=True, kw_only=True)
class Finding(Subject):
    kind: FailureKind
    cause: str | None
    signature: str
    # JSON values. "frames" lists {"file", "function", "line"}, innermost last, and "operators" lists names.
    details: Mapping[str, object] = field(default_factory=dict)
    # Versions that the log gives for this finding alone, by repository.
    good: Mapping[str, str] = field(default_factory=dict)
    bad: Mapping[str, str] = field(default_factory=dict)
    # Where the cause stands, counted from 1.
    line: int | None = None

    @property
    def check(self) -> FailureKind:
        """What the run was checking, which chooses its test. A speed test can crash, too."""
        return FailureKind(str(self.details.get("check", self.kind)))

    @property
    def machine_trouble(self) -> str | None:
        """The message that blames the machine (its disk, its network, a missing device) for this failure."""
        trouble = self.details.get("machine_trouble")
        return str(trouble) if trouble else None


@dataclass(frozen=True, kw_only=True)
class Result(Subject):
    """A log's word that a case passed or failed. Statuses that prove nothing give none."""

    passed: bool
    # What was checked, whether it passed or not: accuracy, performance or graph breaks. None if the log does not say.
    kind: FailureKind | None = None
    # Whether the log leaves it open which of accuracy and graph breaks that was.
    is_kind_open: bool = False
    # As read, a measure of which more is better: a benchmark's speed-up over eager, or a throughput.
    value: float | None = None
    # In milliseconds.
    latency: float | None = None
    eager_latency: float | None = None
    finding: Finding | None = None


class NotRun(StrEnum):
    """Why a run that ended well does not show that its test passed."""

    SKIPPED = "skipped"
    EXPECTED_TO_FAIL = "expected_to_fail"
    DESELECTED = "deselected"
    NOT_FOUND = "not_found"
    NO_COMMAND = "no_command"
    # A benchmark named its model, and never gave a status.
    UNFINISHED = "unfinished"
    # Tests were skipped, and the output does not say which.
    MAYBE_SKIPPED = "maybe_skipped"


@dataclass(frozen=True)
class Unrun:
    """A test or model that did not run, with the output's words for that."""

    reason: NotRun
    words: str = ""
    name: str | None = None


@dataclass(frozen=True)
class Totals:
    """The line in which a test runner sums up."""

    words: str
    line: int
    # Those that passed or failed.
    ran: int = 0
    failed: int = 0
    skipped: int = 0
    expected_to_fail: int = 0
    deselected: int = 0


class Doubt(StrEnum):
    NOTHING_READ = "nothing_read"
    # Something failed, but no case or cause is named.
    NO_CAUSE = "no_cause"
    # A table shows a slowdown, and only a sentence says against which version.
    NO_BASELINE = "no_baseline"


@dataclass(frozen=True, kw_only=True)
class Reading:
    findings: tuple[Finding, ...] = ()
    results: tuple[Result, ...] = ()
    # Versions as written, by repository: a SHA, a tag or release, a nightly version, or an ISO date.
    good: Mapping[str, str] = field(default_factory=dict)
    bad: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    # What the log as a whole is about, also when nothing failed.
    subject: Subject = Subject()
    # The last status word, if it proves nothing, such as `pass_due_to_skip`.
    unproven: str | None = None
    unrun: tuple[Unrun, ...] = ()
    totals: tuple[Totals, ...] = ()
    # Versions that stand in sentences. They are offered to the sender, and not used.
    mentioned: tuple[str, ...] = ()
    # Set if the reading is not sure. Then `findings` are a guess, and start nothing until the sender confirms them.
    doubt: Doubt | None = None
    # Why there is no finding, for the sender.
    why: str | None = None
    # Why `results` is not all that the log holds: there are too many, a row is unreadable, or the XML breaks off.
    left_out: str | None = None
    # It is a document of which nothing is understood, and no healthy log. `why` names it.
    is_unknown_format: bool = False

    @property
    def failed(self) -> bool:
        return bool(self.findings)

    @property
    def is_sure(self) -> bool:
        return self.doubt is None

    @property
    def machine_trouble(self) -> str | None:
        """The first finding's message that blames the machine, if every finding has one."""
        troubles = [finding.machine_trouble for finding in self.findings]
        return troubles[0] if troubles and all(troubles) else None


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What the config and the caller add to the reading."""

    # Versions given for no named repository belong to the first.
    repos: tuple[str, ...] = ("pytorch", "torch-xpu-ops")
    # Regular expressions, each held against one line.
    noise: tuple[str, ...] = ()
    failures: tuple[tuple[str, FailureKind], ...] = ()
    # Values that are masked wherever they stand.
    secrets: tuple[str, ...] = field(default=(), repr=False)
    # The only hardware and variant words that are inferred.
    hardware: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    # More graph breaks than this are a failure, where a run only prints their number.
    expected_graph_breaks: int | None = None

    def for_rerun(self, reported: Finding | None) -> Rules:
        """For the output of a run that looks for this failure."""
        expected = reported.details.get("expected_graph_breaks") if reported else None
        return replace(self, expected_graph_breaks=expected if isinstance(expected, int) else None)
