"""What CI may say about a night, and what the ledger makes of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from lastgood.bisections.intake.bisection_request import choose_test, slowdown
from lastgood.bisections.intake.requests import CaseFields, Line, SourceUrl, Versions
from lastgood.config.schema import Config
from lastgood.errors import InputError, TooLargeError
from lastgood.ledger.cases.recording import CaseResult
from lastgood.ledger.cases.standing import most_telling
from lastgood.logs import (
    MAX_RESULTS,
    FailureKind,
    Finding,
    Result,
    Subject,
    finding_as_json,
    finding_of,
    read,
    statuses,
)
from lastgood.logs.file_types import listed
from lastgood.store.cases import SUBJECT_FIELDS, Case
from lastgood.views.words import count_words

_PASSES = frozenset({"pass", "passed"})
_FAILURES = frozenset({"fail", "failed", "error", *statuses.FAILURES})
_UNPROVEN = frozenset({"skip", "skipped", "xfail", "cancelled", *statuses.UNPROVEN})
_STATUSES = _PASSES | _FAILURES | _UNPROVEN
_MOST_NOTES = 10
# The values kept of one case in one upload. More would hardly move their median.
_MOST_VALUES = 100


def check_size(results: int) -> None:
    if results > MAX_RESULTS:
        raise TooLargeError(f"An upload may hold {MAX_RESULTS:,} results. Send this one in several parts.")


def _known_status(word: str) -> str:
    if (status := word.strip().lower()) not in _STATUSES:
        raise ValueError('it must be "pass", "fail", "skip", or a status of PyTorch\'s benchmarks')
    return status


def _counted(results: object) -> object:
    """Before any of them is validated, so that the refusal is quick."""
    check_size(len(results) if isinstance(results, list) else 0)
    return results


class ResultFields(CaseFields):
    status: Annotated[str, AfterValidator(_known_status)] = Field(examples=["pass", "fail"])
    value: float | None = Field(None, description="What its test's metric measured.")
    log: str | None = Field(None, description="A failure's output, which tells the search what to look for.")


class ResultsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    commits: Versions = Field(description="The pair that was tested, by repository.")
    results: Annotated[list[ResultFields], BeforeValidator(_counted)]
    source_url: SourceUrl = None


class ResultFileFields(CaseFields):
    """What a query or a command line says about files of results."""

    commit: list[Line] = Field([], description="REPO=REV, once for each repository.")
    name: Line | None = Field(None, description="The file's name, which tells a benchmark's suite, dtype and mode.")
    source_url: SourceUrl = None


@dataclass
class Upload:
    commits: dict[str, str]
    source_url: str | None
    results: dict[Case, CaseResult] = field(default_factory=dict)
    # How many results were left out, by the reason.
    left_out: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    # The files that look like results, and could not be read whole.
    unread: list[str] = field(default_factory=list)

    def add(self, config: Config, result: Result, test: str | None) -> None:
        try:
            case = Case.of(result, _test_of(config, result, test))
        except InputError as refusal:
            self.left_out[str(refusal)] += 1
            return
        metric = config.tests[case.test].metric
        finding = result.finding
        if metric and not (result.passed or finding) and result.value is not None:
            finding = slowdown(case, result.value)
        stored = finding_as_json(finding) | {"model": case.model, "test_id": case.test_id} if finding else None
        said = CaseResult(result.passed, not result.passed, result.value, stored)
        self.results[case] = _merged(earlier, said) if (earlier := self.results.get(case)) else said

    def leave_out_unproven(self, status: str) -> None:
        self.left_out[f"The status {status} proves nothing."] += 1

    def leave_out_troubled(self, trouble: str) -> None:
        self.left_out[f"The machine is at fault, and no commit: {trouble[:200]}"] += 1

    @property
    def warning(self) -> str | None:
        """What `--strict` fails on."""
        if self.results:
            return f"Results may be missing. Not read, or not whole: {listed(self.unread)}." if self.unread else None
        if left_out := self.left_out.total():
            return f"Nothing was entered: all of this upload's results were left out ({left_out:,})."
        return "Nothing was entered: this upload holds no result."

    @property
    def all_notes(self) -> list[str]:
        """With the most urgent first: the warning, and then those about files."""
        return [*filter(None, [self.warning]), *sorted(self.notes, key=lambda note: note not in self.remarks)]

    @property
    def notes(self) -> list[str]:
        notes = [f"{count_words(count, 'result')} left out. {why}" for why, count in self.left_out.items()]
        notes += self.remarks
        more = [f"And {len(notes) - _MOST_NOTES:,} more such notes."] if len(notes) > _MOST_NOTES else []
        return notes[:_MOST_NOTES] + more


def _merged(one: CaseResult, other: CaseResult) -> CaseResult:
    """Two results for one case in one upload. If either failed, the case has failed."""
    values = sorted((*one.values, *other.values) if len(one.values) < _MOST_VALUES else one.values)
    finding = most_telling((one.finding, other.finding))
    return CaseResult(
        one.passed and other.passed, one.failed or other.failed, min(values, default=None), finding, (*values[1:],)
    )


def _test_of(config: Config, result: Result, named: str | None) -> str:
    """A case keeps its test whether it passes or fails, so the kind of a failure has no say."""
    check = result.kind or (result.finding and result.finding.check)
    if check is FailureKind.PERFORMANCE or check is FailureKind.GRAPH_BREAKS:
        return choose_test(config, named, result, check)
    if likeliest := result.kind or (result.value is not None and FailureKind.PERFORMANCE):
        with suppress(InputError):
            return choose_test(config, named, result, likeliest)
    return choose_test(config, named, result, None)


def upload_of(config: Config, request: ResultsRequest) -> Upload:
    upload = Upload(request.commits, request.source_url)
    # A broken driver gives thousands of cases one log.
    read_log = cache(partial(read, rules=config.log_rules))
    for given in request.results:
        if given.status in _UNPROVEN:
            upload.leave_out_unproven(given.status)
            continue
        subject = {name: getattr(given, name) for name in SUBJECT_FIELDS}
        passed, finding = given.status in _PASSES, None
        if not passed:
            finding = _finding(subject, given.status, read_log(given.log).findings if given.log else ())
        if finding and finding.machine_trouble:
            upload.leave_out_troubled(finding.machine_trouble)
            continue
        upload.add(config, Result(**subject, passed=passed, value=given.value, finding=finding), given.test)
    return upload


def _finding(subject: Mapping[str, str | None], status: str, findings: Sequence[Finding]) -> Finding | None:
    """The finding that is about this case. One about another model would make the search look for the wrong failure."""
    about_it = [finding for finding in findings if len(findings) == 1 or finding.model in (None, subject["model"])]
    if len(about_it) > 1:
        named = {name: value for name, value in subject.items() if value}
        return max(about_it, key=lambda finding: sum(getattr(finding, name) == named[name] for name in named))
    if about_it:
        return about_it[0]
    kind = statuses.FAILURES.get(status)
    return finding_of(kind, None, Subject(**subject), {"status": status}) if kind else None
