"""Decides what a command's output says about a pair. Only the reported failure counts as `fail`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lastgood.config.schema import TestRule, last_value
from lastgood.fleet.jobs.outcomes import Troubled
from lastgood.logs import FailureKind, Finding, Reading, Rules, Subject, finding_of, is_vague, read, same_failure
from lastgood.logs.evidence import why_not_run
from lastgood.logs.findings import IN_TEST
from lastgood.logs.margins import margin_in
from lastgood.logs.records import NotRun, Unrun
from lastgood.logs.symptoms import (
    TIMED_OUT,
    Sample,
    is_left_to_runs,
    kind_of_ending,
    symptom_in,
    with_ending,
    with_last_words,
)
from lastgood.logs.unit_tests import same_test
from lastgood.search.records import Outcome
from lastgood_workers.result_files import Leftover
from lastgood_workers.workspace import SKIP_STATUS, Output

# The shell's own: the command is not executable, or not found.
_NEVER_RAN = (126, 127)
# The dynamic loader exits with 127 too, and a commit can be its cause.
_LOADER_ERRORS = ("symbol lookup error: ", "error while loading shared libraries: ")
_LONGEST_CAUSE = 300
_TAIL_CHARACTERS = 10 * _LONGEST_CAUSE
_SAYS_PASS = re.compile(r"\b(pass|passed|ok)\b", re.IGNORECASE)
_NOT_RUN = {
    NotRun.SKIPPED: "The test was skipped, which proves nothing: {}",
    NotRun.EXPECTED_TO_FAIL: "The test is marked as expected to fail, which proves nothing: {}",
    NotRun.DESELECTED: "The test was deselected, so it did not run: {}",
    NotRun.NOT_FOUND: "The test was not found among those that ran: {}",
    NotRun.NO_COMMAND: "The test did not start, though its command exited with 0: {}",
    NotRun.UNFINISHED: "The benchmark began, but gave no status: {}",
    NotRun.MAYBE_SKIPPED: "The test may have been skipped. Have the command name each test, as with -v: {}",
}


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    cause: str | None = None
    finding: Finding | None = None
    value: float | None = None


def judge_test(
    output: Output, rule: TestRule, rules: Rules, case: Subject, reported: Finding | None
) -> Judgement | Troubled:
    """With no `reported` finding, any failure counts."""
    status = output.ending.status
    if status == SKIP_STATUS:
        return Judgement(Outcome.SKIP, last_line(output))
    reading = read(output.text, rules.for_rerun(reported))
    findings = list(reading.findings)
    if rule.by_status and not status:
        # A log has the last word on what the failure is, and a NaN loss leaves the status at 0.
        logged = reported if reported and IN_TEST not in reported.details else None
        findings = [it for it in findings if logged and same_failure(logged, it)]
    has_run = rule.by_status or status not in _NEVER_RAN or any(words in output.text for words in _LOADER_ERRORS)
    if output.ending.timed_out:
        findings.append(finding_of(FailureKind.TIMEOUT, None, case))
    # A last line may be one that every failure ends with, so it is matched, but never handed on to be searched for.
    told = next((finding for finding in findings if not is_vague(finding)), None)
    if status and not findings and has_run:
        findings.append(finding_of(kind_of_ending(str(status)), last_line(output), Subject()))
    if status and not told:
        findings = [with_last_words(it, Sample(output.text[-_TAIL_CHARACTERS:], str(status))) for it in findings]
    unrun = why_not_run(reading, output.text, case, reported)

    if reported and is_left_to_runs(reported) and has_run:
        judgement = _judge_by_symptom(output, rule, reported, told, reading.machine_trouble)
        has_passed = isinstance(judgement, Judgement) and judgement.outcome is Outcome.PASS
        return (has_passed and _unproven(unrun, has_own_proof=rule.pass_pattern is not None)) or judgement

    measures = rule.metric if reported and reported.kind is FailureKind.PERFORMANCE else None
    # A sender may call the model or test by another name than the log does, and a run may print either.
    renamed = reported and replace(
        reported, model=case.model or reported.model, test_id=case.test_id or reported.test_id
    )
    telling = [it for it in findings if not (is_vague(it) and reported and reported.cause)]
    if told and reported and IN_TEST in reported.details and is_vague(reported):
        # The bad pair failed with no more words than that, so a failure that has them is another.
        telling = []
    same = None if measures or not has_run else matching(reported, telling) or matching(renamed, telling)
    # A report that gives no cause would match a full disk too.
    if reading.machine_trouble and not (same and reported and reported.cause):
        return Troubled(cause=reading.machine_trouble, by_test=True)
    if same:
        return Judgement(Outcome.FAIL, _cause(output, same), same)

    pattern_holds = (
        rule.pass_pattern is not None and re.search(rule.pass_pattern, output.text, re.MULTILINE) is not None
    )
    unrelated = [finding for finding in findings if finding.kind is not FailureKind.PERFORMANCE]
    if (not output.succeeded or (unrelated and not pattern_holds)) and not _only_others_fail(reading, reported):
        return Judgement(Outcome.OTHER, _cause(output, told), told)
    value = last_value(rule.metric, output.text) if rule.metric else None
    if unproven := _unproven(unrun, has_own_proof=pattern_holds or value is not None):
        return unproven
    if rule.pass_pattern is not None and not pattern_holds:
        return Judgement(Outcome.OTHER, "No line matches pass_pattern.")
    if measures and value is None:
        return Judgement(Outcome.OTHER, "No line has a number where the metric's pattern has its group.")
    return Judgement(Outcome.PASS, value=value if measures else None)


def _judge_by_symptom(
    output: Output, rule: TestRule, reported: Finding, told: Finding | None, trouble: str | None
) -> Judgement | Troubled:
    """Until the two ends have shown the symptom, the exit status stands in for it."""
    run = Sample(output.text, TIMED_OUT if output.ending.timed_out else str(output.ending.status))
    symptom = symptom_in(reported)
    fails = symptom.fails(run) if symptom else not output.succeeded
    # The sender may have insisted on a failure that looks like trouble with the machine.
    if trouble and not (fails and (symptom or reported.machine_trouble)):
        return Troubled(cause=trouble, by_test=True)
    if not symptom:
        cause = last_line(output) if fails else None
        return Judgement(Outcome.FAIL if fails else Outcome.PASS, cause, with_ending(reported, run.ending))
    if fails:
        return Judgement(Outcome.FAIL, reported.cause, reported)
    if fails is None:
        return Judgement(Outcome.OTHER, _cause(output, told), told)
    if rule.pass_pattern is not None and not re.search(rule.pass_pattern, output.text, re.MULTILINE):
        return Judgement(Outcome.OTHER, "No line matches pass_pattern.")
    return Judgement(Outcome.PASS)


def _only_others_fail(reading: Reading, reported: Finding | None) -> bool:
    """Whether the output shows the reported test passing, beside other tests that fail."""
    if not (reported and (test_id := reported.test_id) and reading.findings):
        return False
    ours = [result.passed for result in reading.results if result.test_id and same_test(test_id, result.test_id)]
    return bool(ours) and all(ours) and all(finding.test_id for finding in reading.findings)


def _unproven(unrun: Unrun | None, has_own_proof: bool) -> Judgement | None:
    """A line that matches `pass_pattern` or the metric shows that something ran, but not that no test was skipped."""
    if not unrun or (has_own_proof and unrun.reason in (NotRun.NO_COMMAND, NotRun.UNFINISHED)):
        return None
    return Judgement(Outcome.SKIP, _NOT_RUN[unrun.reason].format(unrun.words))


def judge_own_output(
    output: Output, leftovers: Sequence[Leftover], judge: Callable[[Output], Judgement | Troubled]
) -> tuple[Output, Judgement | Troubled]:
    """What an earlier run left in a results file says nothing of this pair. Returns the output without it."""
    for left in leftovers:
        if (printed := (left.earlier + left.appended).strip()) in output.text:
            note = f"[lastgood left out what an earlier run wrote to {left.name}]\n"
            own = replace(output, text=output.text.replace(printed, note + left.appended.strip()))
            if left.appended:
                output = own
            elif _SAYS_PASS.search(printed) or _outcome_of(judge(own)) is not _outcome_of(judge(output)):
                cause = f"The test printed {left.name}, which an earlier run wrote. Keep results in $LASTGOOD_OUT."
                return output, Judgement(Outcome.SKIP, cause)
    return output, judge(output)


def _outcome_of(judgement: Judgement | Troubled) -> Outcome | None:
    return judgement.outcome if isinstance(judgement, Judgement) else None


def fails_without_words(judgement: Judgement | Troubled, reported: Finding | None) -> bool:
    """It counts as the reported failure, though no line of its output says so."""
    if _outcome_of(judgement) is not Outcome.FAIL or (reported and not is_left_to_runs(reported)):
        return False
    symptom = symptom_in(reported) if reported else None
    return not (symptom and symptom.marks) or symptom.shared


def margin_of(output: Output, outcome: Outcome, reported: Finding | None) -> float | None:
    """Only where the tolerance is what decides: a failure within it has another cause."""
    margin = margin_in(output.text) if reported and reported.kind is FailureKind.ACCURACY else None
    return margin if margin is not None and (outcome is Outcome.PASS or margin > 1) else None


def matching(reported: Finding | None, findings: Sequence[Finding]) -> Finding | None:
    return next((finding for finding in findings if reported is None or same_failure(reported, finding)), None)


def last_line(output: Output) -> str:
    if output.ending.timed_out:
        return f"The command timed out after {output.ending.seconds:.0f} s."
    line = output.text[-_TAIL_CHARACTERS:].strip().rpartition("\n")[2].strip()
    return line[:_LONGEST_CAUSE] or f"The command exited with {output.ending.status} and printed nothing."


def _cause(output: Output, finding: Finding | None) -> str:
    if finding and finding.test_id and not finding.cause and not output.ending.timed_out:
        return f"{finding.test_id} failed."
    return finding.cause if finding and finding.cause else last_line(output)
