"""A failure that no reader need understand: an exit status, and the lines that set a bad run apart from a good one."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property

from lastgood.logs.findings import ENDING, finding_of, is_vague
from lastgood.logs.lines import COLOUR
from lastgood.logs.records import FailureKind, Finding, Subject
from lastgood.logs.signatures import SHELL_OFFSET, gist, is_generic, signature_of

SUCCESS, TIMED_OUT = "0", "timeout"
# The keys of a finding's details: that runs define it, what they have shown, and what one of them printed last.
_BY_RUNS, _SYMPTOM, _LAST_WORDS = "by_runs", "symptom", "last_words"
_LAST_LINES = 3
_MOST_LINES, _LONGEST_LINE = 50_000, 300
_MOST_MARKS = 5
_LAST_SIGNAL = 64
# A line and its counterpart in the good run share at least this much of their text.
_ALIKE = 0.5
_ALARMING = re.compile(
    r"(?i)fail|error|fatal|panic|abort|exception|assert|mismatch|wrong|incorrect|invalid|unexpected|corrupt"
    r"|\b(?:bad|broken|nan|not ok|expected|differs?)\b"
)
# A traceback's frames and their source change with any commit to that code.
_FRAME = re.compile(r'(?m)^  File ".*\n(?:    .*\n)*')
# These differ between any two pairs.
_ABOUT_THE_BUILD = re.compile(r"(?i)\b(?:version|commit|revision|built|build)\b|\bv?\d+\.\d+\.\d+")
_BY_CHANCE = re.compile(
    r"\d{4}-\d\d-\d\d\S*|\d\d:\d\d:\d\d\S*|[\d.]+ ?(?:[mµun]?s|sec\w*|min\w*|it/s)\b|\S*/\S+/\S*"
    r"|\b0x[0-9a-f]+|\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,}\b"
)


def _shape(line: str) -> str:
    return gist(re.sub(r"\d+", "0", line))


def _values(line: str) -> str:
    return " ".join(_BY_CHANCE.sub("", line).split())


@dataclass(frozen=True)
class Sample:
    """What one run printed, and its exit status."""

    text: str
    ending: str = SUCCESS

    @cached_property
    def lines(self) -> list[str]:
        lines = (line.strip()[:_LONGEST_LINE] for line in _FRAME.sub("", COLOUR.sub("", self.text)).splitlines())
        return list(dict.fromkeys(filter(None, reversed(list(lines)))))[:_MOST_LINES][::-1]

    def forms(self, form: Callable[[str], str]) -> set[str]:
        return set(map(form, self.lines))


@dataclass(frozen=True, kw_only=True)
class Symptom:
    # How a failing run ends, and the lines that it prints. None where the bad pair has shown no failure.
    ending: str | None
    marks: Sequence[str] = ()
    # The same for a run that passes.
    good_ending: str = SUCCESS
    good_mark: str | None = None
    # Whether the marks are in the good run too, and only tell that a run got as far.
    shared: bool = False
    # Whether the numbers in the lines count.
    exact: bool = False

    def fails(self, run: Sample) -> bool | None:
        """None for a run that is like neither."""
        form = _values if self.exact else _shape
        printed = run.forms(form)
        marked = [form(mark) in printed for mark in self.marks]
        looks_good = self.good_mark is not None and form(self.good_mark) in printed
        if run.ending == self.ending and all(marked) and not (self.shared and looks_good):
            return True
        if run.ending == self.good_ending and (self.shared or not any(marked)):
            return False if self.good_mark is None or looks_good else None
        return None

    @property
    def words(self) -> str:
        ends = "times out" if self.ending == TIMED_OUT else f"exits with {self.ending}"
        if self.shared or not self.marks:
            return f'{ends} and does not print "{self.good_mark}"' if self.good_mark else ends
        return f'{ends} and prints "{self.marks[0]}"'


def symptom_of(bad: Sequence[Sample], good: Sequence[Sample], report: str) -> Symptom:
    """From repeated runs of the two pairs, so that what varies by chance drops out. `report` is the sender's log."""
    ending = bad[0].ending
    good_ending = good[0].ending if good else SUCCESS
    for exact, form in ((False, _shape), (True, _values)):
        new, gone = _only_in(bad, good, form), _only_in(good, bad, form)
        reported = _reported(new, bad[0], Sample(report), form, needed=ending == good_ending)
        if marks := _telling(reported, gone):
            # Where both succeed, a run that stops early for another reason must not pass.
            good_mark = _good_mark(marks, gone, good) if ending == good_ending or good_ending != SUCCESS else None
            return Symptom(ending=ending, marks=marks, good_ending=good_ending, good_mark=good_mark, exact=exact)
        if ending != good_ending or (gone and not new and not exact):
            mark = gone[-1] if gone and ending == good_ending else None
            last = [line for line in _steady([*bad, *good], _shape) if _is_about_the_test(line)][-_MOST_MARKS:]
            return Symptom(ending=ending, marks=last, good_ending=good_ending, good_mark=mark, shared=True)
    # The two are alike: either both fail, or neither.
    if ending == SUCCESS:
        return Symptom(ending=None)
    return Symptom(ending=ending, marks=_telling(_steady(bad, _shape), []))


def _steady(runs: Sequence[Sample], form: Callable[[str], str]) -> list[str]:
    everywhere = set.intersection(*(run.forms(form) for run in runs)) if runs else set()
    lines = {form(line): line for run in runs[:1] for line in run.lines if form(line) in everywhere}
    return [line for key, line in lines.items() if key]


def _only_in(runs: Sequence[Sample], others: Sequence[Sample], form: Callable[[str], str]) -> list[str]:
    elsewhere = set().union(*(run.forms(form) for run in others))
    lines = (line for line in _steady(runs, form) if form(line) not in elsewhere)
    return list(filter(_is_about_the_test, lines))


def _is_about_the_test(line: str) -> bool:
    return bool(_ALARMING.search(line) or not _ABOUT_THE_BUILD.search(line))


def _reported(lines: list[str], run: Sample, report: Sample, form: Callable[[str], str], needed: bool) -> list[str]:
    """Those that the sender saw too, perhaps behind a prefix. A report in prose has none of a run's lines."""
    told, shapes = "\n".join(report.forms(form)), "\n".join(report.forms(_shape))
    seen = [line for line in lines[-_MOST_LINES // 100 :] if form(line) in told]
    is_output = any(len(shape) > _MOST_MARKS and shape in shapes for shape in map(_shape, run.lines[-100:]))
    return seen or ([line for line in lines if _ALARMING.search(line)] if needed and is_output else lines)


def _telling(new: list[str], gone: list[str]) -> list[str]:
    """Other commits add lines too. Words of alarm go first, then a line that takes the place of one of the good run."""
    new = [line for line in new if not is_generic(line)] or new
    if alarming := [line for line in new if _ALARMING.search(line)]:
        return alarming[-_MOST_MARKS:]
    last = new[-_MOST_MARKS:]
    return [line for line in last if _counterpart(line, gone)] or last


def _counterpart(line: str, gone: list[str]) -> str | None:
    likeness = {other: SequenceMatcher(None, line, other).ratio() for other in gone[-_MOST_MARKS:]}
    return max((other for other in likeness if likeness[other] >= _ALIKE), key=likeness.__getitem__, default=None)


def _good_mark(marks: list[str], gone: list[str], good: Sequence[Sample]) -> str | None:
    return _counterpart(marks[-1], gone) or next(reversed(gone or _steady(good, _shape)), None)


def left_to_runs(finding: Finding) -> Finding:
    """The finding of a report whose sender says that it failed, whatever is read from it."""
    details = {**finding.details, _BY_RUNS: True, _SYMPTOM: None}
    return replace(finding, signature=f"{finding.signature.removesuffix('+')}+", details=details)


def unread_failure(log: str, subject: Subject) -> Finding:
    """The same for a log in which no failure is read. Its last lines tell it from another."""
    ending = " ".join(map(_shape, Sample(log).lines[-_MOST_MARKS:]))
    finding = finding_of(FailureKind.FAILURE, None, subject, {"unread": True})
    # Stored bisections are known by this signature, so it keeps the kind that they had.
    return left_to_runs(replace(finding, signature=signature_of(FailureKind.CRASH, ending[-150:] or None, subject)))


def is_left_to_runs(finding: Finding | None) -> bool:
    return finding is not None and _BY_RUNS in finding.details


def kind_of_ending(ending: str) -> FailureKind:
    """For a run whose output does not say how it failed."""
    if ending == TIMED_OUT:
        return FailureKind.TIMEOUT
    return FailureKind.CRASH if 0 < int(ending) - SHELL_OFFSET <= _LAST_SIGNAL else FailureKind.FAILURE


def with_symptom(finding: Finding, symptom: Symptom) -> Finding:
    cause = symptom.marks[0] if symptom.marks and not symptom.shared else f"The test {symptom.words}."
    details = {**finding.details, _SYMPTOM: asdict(symptom)}
    kind = kind_of_ending(symptom.ending) if symptom.ending and is_vague(finding) else finding.kind
    return replace(finding, kind=kind, cause=cause if symptom.ending else finding.cause, details=details, line=None)


def symptom_in(finding: Finding) -> Symptom | None:
    stored = finding.details.get(_SYMPTOM)
    return Symptom(**stored) if isinstance(stored, dict) else None


def with_ending(finding: Finding, ending: str) -> Finding:
    """What a run leaves while the symptom is not known yet."""
    return replace(finding, details={**finding.details, ENDING: ending}, line=None)


def ending_in(finding: Finding) -> str | None:
    ending = finding.details.get(ENDING)
    return ending if isinstance(ending, str) else None


def with_last_words(finding: Finding, run: Sample) -> Finding:
    """For a failure that no reader has understood. Its last line may be one that ends other failures too."""
    telling = [_shape(line) for line in run.lines[-_MOST_MARKS * _LAST_LINES :] if not is_generic(line)]
    words = "\n".join(telling[-_LAST_LINES:])
    return replace(finding, details={**finding.details, ENDING: run.ending, _LAST_WORDS: words})


def last_words_in(finding: Finding) -> str | None:
    words = finding.details.get(_LAST_WORDS)
    return words if isinstance(words, str) else None
