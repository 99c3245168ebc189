"""Puts the readers' events together: a case begins, leaves errors, and ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from lastgood.logs import events, statuses
from lastgood.logs.errors import Error, Weight
from lastgood.logs.events import Certainty, Event, Mark, Outcome, Passed
from lastgood.logs.records import MAX_RESULTS, FailureKind, Subject, Totals, Unrun
from lastgood.logs.scanner import MOST_ERRORS_OF_A_WEIGHT
from lastgood.logs.signatures import signal_in
from lastgood.logs.subjects import FIELDS, filled, sole_device
from lastgood.logs.variants import joined
from lastgood.logs.versions import Version

MOST_KEPT = 1000
MOST_FACTS, LONGEST_FACT = 100, 200
# A run that ends well has survived its errors, but wrong numbers stay wrong.
LASTING = (FailureKind.DIVERGENCE, FailureKind.ACCURACY)
# The key of a finding's details that marks a CTest test whose own failing tests are findings too.
WRAPS = "wraps_tests"


class Cases:
    """All that one text says. `setting` and `check` are what its file's name says of its benchmarks."""

    def __init__(self, said: Iterable[Event], setting: Subject, check: FailureKind | None) -> None:
        self.passes: list[Outcome] = []
        # Each with its line.
        self.passed_tests: dict[str, int] = {}
        self.failures: list[Outcome] = []
        # Errors outside any case, which no good ending has excused.
        self.stray: list[Error] = []
        self.named: list[Subject] = []
        self.withdrawn: set[str] = set()
        self.unrun: list[Unrun] = []
        self.totals: list[Totals] = []
        self.unproven: str | None = None
        self.ended_well = False
        self.check = check
        # The variant of each command.
        self.variants: set[str | None] = set()
        self.versions: list[Version] = []
        self.mentioned: dict[str, None] = {}
        self.environment: dict[str, str] = {}
        self.unknown_format: str | None = None
        self._setting = setting
        self._hints: dict[str, dict[str, Certainty]] = defaultdict(dict)
        self._left_out: list[events.LeftOut] = []
        self._has_too_many = False
        self._running: events.Began | None = None
        # Those of the running case, and those of this run that belong to no case.
        self._own: list[Error] = []
        self._loose: list[Error] = []
        # The CTest test whose output this is: its name, its errors, and its place among the failures once it has one.
        self._outer: str | None = None
        self._outer_errors: list[Error] = []
        self._failures_before_outer = 0
        # What a job prints once it has failed, as it uploads or cleans up, is not why it failed. Errors that are
        # lighter than this are such an epilogue.
        self._least_weight = Weight.SURVIVED

        self._hint(setting, Certainty.STATED)
        for event in said:
            if type(event) is Passed and not self._running:
                self._pass(*event)
            else:
                self._take(event)
        self._end_case()
        self._enter(None)
        self._end_run()
        if len(self.variants) == 1:
            # A report may give its command below its log.
            self.passes, self.failures = (list(map(self._with_variant, it)) for it in (self.passes, self.failures))

    @property
    def has_passes(self) -> bool:
        return bool(self.passes or self.passed_tests)

    @property
    def left_out(self) -> str | None:
        if self._has_too_many:
            return f"It holds more than {MAX_RESULTS:,} results."
        if not self._left_out:
            return None
        first, count = self._left_out[0], len(self._left_out)
        in_all = f" {count:,} rows were skipped in all." if count > 1 else ""
        return f"Line {first.line} was skipped: {first.why}.{in_all}"

    def hinted(self, least: Certainty) -> Subject:
        """For each field, the firmest hint, unless others as firm contradict it."""
        values: dict[str, str | None] = {}
        for name, hints in self._hints.items():
            firmest = max([least, *hints.values()])
            rivals = [value for value, certainty in hints.items() if certainty == firmest]
            values[name] = sole_device(rivals) if name == "device" else rivals[0] if len(rivals) == 1 else None
        devices = self._hints.get("device", {})
        if values.get("device") == "cuda" and "rocm" in devices and devices["cuda"] < Certainty.STATED:
            values["device"] = "rocm"
        return Subject(**values)

    @property
    def _errors(self) -> list[Error]:
        return self._own if self._running else self._loose

    def _take(self, event: Event) -> None:
        match event:
            case Error():
                self._add(event)
            case Mark():
                self._take_mark(event)
            case Passed(test_id, line):
                self._conclude(Outcome(subject=Subject(test_id=test_id), line=line, status=statuses.PASS))
            case Outcome():
                self._conclude(event)
            case events.Began(subject):
                self._end_case()
                self._running = event if subject.test_id else replace(event, subject=filled(subject, self._setting))
                self._least_weight = Weight.SURVIVED
            case events.Status():
                self._take_status(event)
            case Totals():
                self._take_totals(event)
            case events.Within(test_id):
                self._enter(test_id)
            case events.Setting(subject, check, is_command):
                self._setting, self.check = subject, check or self.check
                self._hint(subject, Certainty.STATED)
                if is_command:
                    self.variants.add(subject.variant)
            case events.Stack(frames) if self._errors:
                self._errors[-1] = replace(self._errors[-1], frames=frames)
            case events.Survived(line):
                self._errors[:] = [error for error in self._errors if error.line != line]
            case events.TextEnded(line) if not (self.failures or any(it.weight > Weight.LOGGED for it in self._errors)):
                last = (error for error in self._errors if error.counts_if_last and error.line == line)
                self._errors.extend([replace(error, weight=Weight.WRAPPER, is_certain=False) for error in last])
            case _:
                self._note(event)

    def _note(self, event: Event) -> None:
        """What is kept as it is said, up to a limit."""
        match event:
            case events.Hint(subject, certainty):
                self._hint(subject, certainty)
            case Version() if len(self.versions) < (MOST_KEPT if event.repo else MOST_KEPT // 2):
                self.versions.append(event)
            case events.Mention(revision) if len(self.mentioned) < MOST_FACTS:
                self.mentioned[revision] = None
            case events.Fact(name, value) if len(self.environment) < MOST_FACTS:
                self.environment.setdefault(name[:LONGEST_FACT], value[:LONGEST_FACT])
            case events.Named(subject) if len(self.named) < MOST_FACTS:
                self.named.append(subject)
            case events.Withdrawn(test_id) if len(self.withdrawn) < MAX_RESULTS:
                self.withdrawn.add(test_id)
            case Unrun() if len(self.unrun) < MAX_RESULTS:
                self.unrun.append(replace(event, words=" ".join(event.words[:LONGEST_FACT].split())))
            case events.LeftOut() if len(self._left_out) < MAX_RESULTS:
                self._left_out.append(event)
            case events.Unknown(what):
                self.unknown_format = what

    def _take_mark(self, mark: Mark) -> None:
        match mark:
            case Mark.CASE_ENDED:
                self._end_case()
            case Mark.ENDED_WELL:
                self.ended_well, self._least_weight = True, Weight.SURVIVED
                self._loose = [error for error in self._loose if error.kind in LASTING]
                if not (self._running and self._running.has_failed):
                    self._own = [error for error in self._own if error.kind in LASTING]
            case Mark.ENDED_BADLY | Mark.BUILD_STOPPED:
                is_told = self.failures or any(error.weight >= Weight.VERDICT for error in self._loose)
                self._least_weight = max(self._least_weight, Weight.RULED if is_told else Weight.VERDICT)
                if mark is Mark.ENDED_BADLY:
                    self._end_case()
                    self._end_run()
            case Mark.FENCE:
                self._least_weight = Weight.SURVIVED
                self._end_run()
            case Mark.STEP:
                self._loose = [error for error in self._loose if not _may_be_printed(error)]
            case Mark.CHECKS_LOSS if self._running:
                self.check = FailureKind.DIVERGENCE

    def _take_totals(self, totals: Totals) -> None:
        self.totals += [totals][: MAX_RESULTS - len(self.totals)]
        if totals.failed:
            self._end_case()
            self._add(Error(totals.words, totals.line, Weight.ECHO))
            self._take_mark(Mark.ENDED_BADLY)
        elif totals.ran:
            self._take_mark(Mark.ENDED_WELL)
            self._end_case()

    def _add(self, error: Error) -> None:
        errors = self._errors
        # The readers of one format come before those of any program's error lines.
        is_retold = error.weight <= Weight.VERDICT and bool(errors) and errors[-1].line == error.line
        if is_retold or (error.weight < self._least_weight and not self._running):
            return
        for kept in (errors, self._outer_errors) if self._outer else (errors,):
            alike = [index for index, old in enumerate(kept) if old.weight is error.weight]
            if len(alike) < MOST_ERRORS_OF_A_WEIGHT:
                kept.append(error)
            elif not error.weight.proves_failure:
                kept[alike[-1]] = error

    def _end_case(self) -> None:
        """A case that gave no outcome has failed if its errors prove it. Otherwise they may be another's."""
        began, errors = self._running, self._own
        self._running, self._own = None, []
        if began and (began.has_failed or any(error.weight.proves_failure for error in errors)):
            self._record(Outcome(subject=began.subject, line=began.line, status=statuses.FAIL, errors=tuple(errors)))
        else:
            self._loose += errors[: MOST_KEPT - len(self._loose)]

    def _end_run(self) -> None:
        """What follows is another run, whose ending excuses nothing that came before."""
        self.stray += self._loose[: MOST_KEPT - len(self.stray)]
        self._loose = []

    def _enter(self, test_id: str | None) -> None:
        """The CTest test that is left gets the errors of its output."""
        if test_id == self._outer:
            return
        self._end_case()
        failed = self.failures[self._failures_before_outer :] if self._outer else []
        details = {WRAPS: True} if any(it.subject.test_id != self._outer for it in failed) else {}
        for index, outcome in enumerate(failed, self._failures_before_outer):
            if outcome.subject.test_id == self._outer:
                self.failures[index] = replace(outcome, errors=(*outcome.errors, *self._outer_errors), details=details)
        if self._outer:
            self._loose, self.stray = (
                [error for error in errors if error not in self._outer_errors] for errors in (self._loose, self.stray)
            )
        self._outer, self._outer_errors, self._failures_before_outer = test_id, [], len(self.failures)
        if test_id:
            self._least_weight = Weight.SURVIVED

    def _conclude(self, outcome: Outcome) -> None:
        if not (test_id := outcome.subject.test_id):
            self._record(replace(outcome, subject=filled(outcome.subject, self._setting)))
            return
        if self._running and self._running.subject.test_id == test_id and not self._running.has_failed:
            outcome = replace(outcome, errors=(*self._own, *outcome.errors))
            self._running, self._own = None, []
        self._end_case()
        self._record(outcome)

    def _take_status(self, status: events.Status) -> None:
        began = self._running or events.Began(self._setting, status.line)
        if began.subject.test_id:
            return
        errors = tuple(self._errors)
        has_failed = status.word in statuses.FAILED
        if not (self._running or has_failed):
            # One check's `PASS` does not take back another's `FAIL`.
            self.stray += [error for error in errors if error.weight is Weight.VERDICT][: MOST_KEPT - len(self.stray)]
        if not (self._running and has_failed):
            self._loose = []
        self._running, self._own = None, []
        is_timed = status.speedup is not None or status.word == statuses.WARMUP_FAILED
        outcome = Outcome(subject=began.subject, line=began.line, status=status.word, errors=errors)
        self._record(replace(outcome, value=status.speedup, check=FailureKind.PERFORMANCE if is_timed else None))

    def _record(self, outcome: Outcome) -> None:
        has_passed, test_id = outcome.status == statuses.PASS, outcome.subject.test_id
        if not (has_passed or outcome.status in statuses.FAILED):
            self.unproven = self.unproven if test_id else outcome.status
            return
        if not test_id:
            self.unproven = None
            is_accuracy = has_passed or outcome.kind is FailureKind.ACCURACY
            # Only check_accuracy.py's `PASS` may be about graph breaks, and the training check's about a loss.
            is_told = outcome.is_check_open or self.check is FailureKind.DIVERGENCE
            check = outcome.check or (FailureKind.ACCURACY if is_accuracy and not is_told else self.check)
            outcome = replace(outcome, check=check, is_check_open=outcome.is_check_open and check is None)
        if has_passed and test_id and outcome.check is not FailureKind.PERFORMANCE:
            self._pass(test_id, outcome.line)
        elif has_passed and self._has_room(len(self.passes) + len(self.passed_tests)):
            self.passes.append(replace(outcome, errors=()))
        # Counted apart, so that a flood of passes cannot hide a failure.
        elif not has_passed and self._has_room(len(self.failures)):
            self.failures.append(outcome)

    def _pass(self, test_id: str, line: int) -> None:
        if test_id in self.passed_tests or self._has_room(len(self.passes) + len(self.passed_tests)):
            self.passed_tests[test_id] = line

    def _has_room(self, taken: int) -> bool:
        self._has_too_many |= taken >= MAX_RESULTS
        return taken < MAX_RESULTS

    def _hint(self, subject: Subject, certainty: Certainty) -> None:
        for name in FIELDS:
            if name != "variant" and (value := getattr(subject, name)) and len(self._hints[name]) < MOST_FACTS:
                self._hints[name][value] = max(certainty, self._hints[name].get(value, certainty))

    def _with_variant(self, outcome: Outcome) -> Outcome:
        variant = None if outcome.subject.test_id else joined(outcome.subject.variant, *self.variants)
        return replace(outcome, subject=replace(outcome.subject, variant=variant))


def _may_be_printed(error: Error) -> bool:
    """A whole traceback or a signal has ended its run, so the steps below are another's."""
    is_crash = Weight.WRAPPER <= error.weight <= Weight.ERROR and error.kind is FailureKind.CRASH
    return is_crash and len(error.frames) <= 1 and not signal_in(error.message)
