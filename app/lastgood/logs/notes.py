"""What the readers have found so far. A log is a row of episodes: a case starts, leaves clues, and ends."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import IntEnum

from lastgood.logs import statuses
from lastgood.logs.clues import Clue, Weight
from lastgood.logs.records import FailureKind, NotRun, Rules, Subject, Totals, Unrun
from lastgood.logs.subjects import FIELDS, NOBODY, filled
from lastgood.logs.unit_tests import function_of
from lastgood.logs.variants import joined
from lastgood.logs.versions import Version

MAX_RESULTS = 100_000
# One failure leaves a few clues of each weight. The rest are repeats, as from other ranks.
MOST_CLUES_OF_A_WEIGHT = 8
MOST_KEPT = 1000
MOST_FACTS = 100
LONGEST_FACT = 200
# A run that ends well has survived its errors, but wrong numbers stay wrong.
LASTING = (FailureKind.DIVERGENCE, FailureKind.ACCURACY)


class Certainty(IntEnum):
    """How firmly a log says what it is about."""

    # A word in a title or a complaint, or the name of a card.
    IN_PASSING = 0
    MENTIONED = 1
    IMPLIED = 2
    STATED = 3


@dataclass(slots=True, kw_only=True)
class Episode:
    subject: Subject
    line: int
    clues: list[Clue] = field(default_factory=list)
    # None while the log has not said.
    passed: bool | None = None
    # The kind that its status word or table implies.
    kind: FailureKind | None = None
    # What the run was checking.
    check: FailureKind | None = None
    is_check_open: bool = False
    value: float | None = None
    is_speedup: bool = True
    latency: float | None = None
    # Whom the report blames for a failure that the log ties to no case. That makes a finding, but no result.
    accused: Subject = NOBODY
    details: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Complaint:
    clue: Clue
    # It says only that something fails.
    is_vague: bool
    # No program would have printed it.
    is_sure: bool


class Notes:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.passes: list[Episode] = []
        # Tests pass by the ten thousand, so of each only its id and line are kept.
        self.passed_tests: dict[str, int] = {}
        self.failures: list[Episode] = []
        self.current: Episode | None = None
        # Clues outside any case: those that a good ending can still excuse, and those that it cannot.
        self.loose: list[Clue] = []
        self.kept: list[Clue] = []
        # A logged clue that proves a failure if the log ends with it.
        self.last_words: Clue | None = None
        # What the latest command or heading says about the cases that follow it.
        self.setting = NOBODY
        self.check: FailureKind | None = None
        # The variant of each command.
        self.variants: set[str | None] = set()
        self.hints: dict[str, dict[str, Certainty]] = defaultdict(dict)
        # Whether a person wrote it. A program may well start with "Running the failing model".
        self.is_report = False
        self.has_title = False
        self.in_block = False
        # What the person says of the failure, in their own words and in the program's.
        self._complaints: list[Complaint] = []
        self.quoted: Clue | None = None
        self.is_called_harmless = False
        # Cases that are named without an outcome. They are those that failed, if no other is said to have.
        self.accused: dict[str, Subject] = {}
        # Tests that the sender has struck out.
        self.withdrawn: set[str] = set()
        self.versions: list[Version] = []
        self.environment: dict[str, str] = {}
        self.unproven: str | None = None
        self.unrun: list[Unrun] = []
        self.totals: list[Totals] = []
        self.ended_well = False
        self.left_out: str | None = None
        self.unknown_format: str | None = None
        self._first_skipped = ""
        self._skipped_rows = 0

    @property
    def clues(self) -> list[Clue]:
        """Those of the running case, if there is one."""
        return self.current.clues if self.current else self.loose

    @property
    def running(self) -> Subject:
        return self.current.subject if self.current else NOBODY

    @property
    def has_passes(self) -> bool:
        return bool(self.passes or self.passed_tests)

    @property
    def is_full(self) -> bool:
        """Whether one more error would be dropped as a repeat."""
        return [clue.weight for clue in self.clues].count(Weight.ERROR) >= MOST_CLUES_OF_A_WEIGHT

    def begin(self, subject: Subject, line: int, passed: bool | None = None) -> None:
        """A case starts, and the clues that follow are its own."""
        self.end()
        self.current = Episode(subject=subject, line=line, passed=passed)
        if not subject.test_id:
            self.current.subject = filled(subject, self.setting)

    def end(self) -> None:
        episode, self.current = self.current, None
        if not episode:
            return
        if episode.passed is not None or any(clue.weight.proves_failure for clue in episode.clues):
            self.record(episode)

    def add(self, clue: Clue) -> None:
        clues = self.clues
        alike = [index for index, old in enumerate(clues) if old.weight is clue.weight]
        if len(alike) < MOST_CLUES_OF_A_WEIGHT:
            clues.append(clue)
        elif not clue.weight.proves_failure:
            clues[alike[-1]] = clue

    def has_clue_on(self, line: int) -> bool:
        return any(clue.line == line for clue in (*self.clues, *self.kept[-1:]))

    def complain(self, complaint: Complaint) -> None:
        self._complaints += [complaint][: MOST_FACTS - len(self._complaints)]

    def conclude(self, status: str, line: int, value: float | None = None) -> None:
        """The running case, named or not, ends with one of the benchmarks' status words."""
        episode = self.current or Episode(subject=self.setting, line=line, clues=self.loose)
        if not self.current and status not in statuses.FAILURES:
            # One check's `PASS` does not take back another's `FAIL`.
            self.kept += [clue for clue in self.loose if clue.weight is Weight.VERDICT][: MOST_KEPT - len(self.kept)]
        if not self.current or status not in statuses.FAILURES:
            self.loose = []
        self.current, episode.value = None, value
        if value is not None or status == statuses.WARMUP_FAILED:
            episode.check = FailureKind.PERFORMANCE
        self.settle(episode, status)

    def settle(self, episode: Episode, status: str) -> None:
        """Record an episode by its status word."""
        self.unproven = status if status in statuses.UNPROVEN else None
        if self.unproven:
            return
        episode.passed = status == statuses.PASS
        if episode.passed or statuses.FAILURES[status] is FailureKind.ACCURACY:
            episode.check = episode.check or FailureKind.ACCURACY
        if not episode.passed:
            episode.kind = statuses.FAILURES[status]
            episode.details["status"] = status
        self.record(episode)

    def record(self, episode: Episode) -> None:
        if not episode.subject.test_id:
            episode.check = episode.check or self.check
        if episode.passed and episode.subject.test_id and episode.check is not FailureKind.PERFORMANCE:
            self.record_passed_test(episode.subject.test_id, episode.line)
        elif episode.passed and self._has_room(len(self.passes) + len(self.passed_tests)):
            episode.clues.clear()
            self.passes.append(episode)
        # Counted apart, so that a flood of passes cannot hide a failure.
        elif not episode.passed and self._has_room(len(self.failures)):
            self.failures.append(episode)

    def record_passed_test(self, test_id: str, line: int) -> None:
        if test_id in self.passed_tests or self._has_room(len(self.passes) + len(self.passed_tests)):
            self.passed_tests[test_id] = line

    def did_not_run(self, reason: NotRun, words: str, name: str | None = None) -> None:
        if len(self.unrun) < MAX_RESULTS:
            self.unrun.append(Unrun(reason, words.strip()[:LONGEST_FACT], name))

    def _has_room(self, taken: int) -> bool:
        if taken >= MAX_RESULTS:
            self.left_out = f"It holds more than {MAX_RESULTS:,} results."
        return taken < MAX_RESULTS

    def skip_row(self, line: int, why: str) -> None:
        self._skipped_rows += 1
        self._first_skipped = self._first_skipped or f"Line {line} was skipped: {why}."
        in_all = f" {self._skipped_rows:,} rows were skipped in all." if self._skipped_rows > 1 else ""
        self.left_out = self._first_skipped + in_all

    def close(self, last_line: int) -> None:
        """The text has ended, and this is its last line that says anything."""
        if self.last_words and self.last_words.line == last_line:
            self.last_words.weight = Weight.WRAPPER
        self._keep_complaint(is_persons=self.is_report or last_line == 1)
        self.end()
        if self.has_title and self.is_report:
            self._prefer_body()
        if len(self.variants) == 1:
            # A report may give its command below its log.
            for episode in (*self.passes, *self.failures):
                if not episode.subject.test_id:
                    episode.subject = replace(episode.subject, variant=joined(episode.subject.variant, *self.variants))

    def _keep_complaint(self, is_persons: bool) -> None:
        """The first that names a symptom counts, so the title's comes before the body's."""
        said = sorted((one for one in self._complaints if is_persons or one.is_sure), key=lambda one: one.is_vague)
        clues = [one.clue for one in said[:1]] + ([self.quoted] if self.quoted and self.is_report else [])
        self.kept[:0] = [clue for clue in clues if not (self.is_called_harmless and clue.kind is FailureKind.CRASH)]

    def _prefer_body(self) -> None:
        """A title quotes its error cut short or in other words, so one as good from the body takes its place."""
        clues = [*self.kept, *self.loose]
        heaviest = max((clue.weight for clue in clues if clue.line > 1), default=Weight.SURVIVED)
        for clue in clues:
            if clue.line == 1 and Weight.WRAPPER <= clue.weight <= heaviest:
                clue.weight = Weight.LOGGED

    def forgive(self) -> None:
        """The run ended well."""
        self.ended_well = True
        self.loose = [clue for clue in self.loose if clue.kind in LASTING]
        if self.current and self.current.passed is None:
            self.current.clues = [clue for clue in self.current.clues if clue.kind in LASTING]

    def end_run(self) -> None:
        """What follows is another run, whose ending excuses nothing that came before."""
        self.kept += self.loose[: MOST_KEPT - len(self.kept)]
        self.loose = []

    def hint(self, subject: Subject, certainty: Certainty) -> None:
        """Something about the log as a whole."""
        for name in FIELDS:
            if name != "variant" and (value := getattr(subject, name)) and len(values := self.hints[name]) < MOST_FACTS:
                values[value] = max(certainty, values.get(value, certainty))

    def accuse(self, subject: Subject) -> None:
        if len(self.accused) < MOST_FACTS:
            # Of a test's spellings, the longest tells most.
            name = function_of(subject.test_id) if subject.test_id else subject.model or ""
            if subject.model and (subject.dtype or subject.mode):
                self.accused.pop(name, None)
                name = f"{name} {subject.dtype} {subject.mode}"
            elif subject.model and any(other.model == name for other in self.accused.values()):
                return
            self.accused[name] = max(self.accused.get(name, subject), subject, key=lambda own: len(own.test_id or ""))

    def add_versions(self, versions: list[Version]) -> None:
        # A log is full of numbers, which must not crowd out our versions.
        kept = [version for version in versions if version.repo or len(self.versions) < MOST_KEPT // 2]
        self.versions += kept[: MOST_KEPT - len(self.versions)]

    def describe(self, name: str, value: str) -> None:
        """A fact about the environment. The first word on it stands."""
        if len(self.environment) < MOST_FACTS:
            self.environment.setdefault(name[:LONGEST_FACT], value[:LONGEST_FACT])
