"""From failed outcomes to findings.

A log tells one failure several times: in a progress line, a traceback, a summary, a table. These are made one, and its
best error is its cause.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lastgood.logs import statuses
from lastgood.logs.cases import Cases
from lastgood.logs.errors import WORKER_CRASHED, Error, Frame, Weight, best_of
from lastgood.logs.events import Outcome
from lastgood.logs.findings import DIED, finding_of
from lastgood.logs.machine import CONNECTION_ERROR, is_trouble
from lastgood.logs.records import FailureKind, Finding, Subject
from lastgood.logs.signatures import TOLD_BY_KIND, gist, signal_in
from lastgood.logs.subjects import NOBODY, agree, device_in, filled, name_of
from lastgood.logs.unit_tests import function_of, same_test

# How many failures of one name are compared, which keeps the work linear.
MOST_NAMESAKES = 32
MOST_ERRORS = 64
# Where a test's own comparisons are raised. An assertion anywhere else is the framework crashing.
TEST_CODE = re.compile(r"test|_comparison\.py|case\.py")
FAILED_ASSERT = re.compile(r"AssertionError\b|Failed: DID NOT")
MOST_OPERATORS = 10
OPERATOR = re.compile(
    r"\b((?:aten|prims|torchvision|torchaudio|quantized|c10d|xpu|mkldnn|onednn)::[a-z_]\w{0,80})"
    r"|\b(aten\.\w{1,80})"
    r"""|["'](\w{1,80})["'] not implemented for"""
    r"|while running (\w{1,80}) node"
    r"|OpName:\[(\w{1,80})\]"
    r"|operator < (\w{1,80}) > error"
    r"|kernel failed\S* (?:\S{0,300}/)?(\w{1,80})-op\d"
    r"|(?:Function|For(?: primitive)?) ?['\[](\w{1,80})['\]]"
    r"|\b(aclnn[A-Z]\w{0,80})"
)
# Each function of this file is a thin door onto the operator of its name.
OPERATOR_FILE = "nn/functional.py"


def distinct_failures(cases: Cases) -> list[Outcome]:
    """Errors outside any case explain the cases that are only listed. With no such case, they are one failure."""
    if not cases.failures:
        proofs = [error for error in cases.stray if error.weight.proves_failure]
        errors = tuple(cases.stray)
        return [Outcome(subject=NOBODY, line=proofs[0].line, status=statuses.FAIL, errors=errors)] if proofs else []
    withdrawn = {function_of(test_id): test_id for test_id in cases.withdrawn}

    def is_withdrawn(test_id: str | None) -> bool:
        return bool(test_id and (struck := withdrawn.get(function_of(test_id))) and same_test(struck, test_id))

    failures = [outcome for outcome in _merged(cases.failures) if not is_withdrawn(outcome.subject.test_id)]
    return _explained(failures, [error for error in cases.stray if error.weight >= Weight.WRAPPER])


def _merged(outcomes: list[Outcome]) -> list[Outcome]:
    distinct: list[Outcome] = []
    places: dict[str | None, list[int]] = defaultdict(list)
    for outcome in outcomes:
        namesakes = places[name_of(outcome.subject)]
        if twins := [place for place in namesakes[-MOST_NAMESAKES:] if _is_retold(distinct[place], outcome)]:
            # Of two tests with one name, the one that still lacks its traceback.
            place = min(twins, key=lambda twin: len(distinct[twin].errors))
            distinct[place] = _joined(distinct[place], outcome)
        else:
            namesakes.append(len(distinct))
            distinct.append(outcome)
    return distinct


def _is_retold(known: Outcome, outcome: Outcome) -> bool:
    if not agree(known.subject, outcome.subject) or len({known.check, outcome.check} - {None}) > 1:
        return False
    if known.subject.test_id and outcome.subject.test_id:
        return same_test(known.subject.test_id, outcome.subject.test_id)
    if known.kind and outcome.kind and known.status != outcome.status:
        return False
    if (one := cause_of(known)) and (other := cause_of(outcome)):
        return one.kind is other.kind and (one.kind in TOLD_BY_KIND or gist(one.message) == gist(other.message))
    return len({known.kind, outcome.kind} - {None}) < 2


def _joined(known: Outcome, outcome: Outcome) -> Outcome:
    return replace(
        known,
        subject=_fuller(known.subject, outcome.subject),
        status=outcome.status if known.status == statuses.FAIL else known.status,
        errors=(*known.errors, *outcome.errors)[:MOST_ERRORS],
        stated_kind=known.stated_kind or outcome.stated_kind,
        check=known.check or outcome.check,
        details={**outcome.details, **known.details},
    )


def _fuller(one: Subject, other: Subject) -> Subject:
    if one == other:
        return one
    ids = filter(None, (one.test_id, other.test_id))
    return replace(filled(one, other), test_id=max(ids, key=lambda it: (".py" in it, it.count("::")), default=None))


def _explained(failures: list[Outcome], stray: list[Error]) -> list[Outcome]:
    causes = [cause if (cause := cause_of(it)) and cause.weight >= Weight.WRAPPER else None for it in failures]
    told = [(outcome, cause) for outcome, cause in zip(failures, causes, strict=True) if cause]
    known = {gist(cause.message) for _, cause in told}
    stray = [error for error in stray if gist(error.message) not in known][:MOST_ERRORS]
    best = best_of(stray)
    is_one_error = best and not told and len({gist(it.message) for it in stray if it.weight is best.weight}) == 1
    kinds = {_kind_of(outcome, cause) for outcome, cause in told}

    def explained(bare: Outcome) -> Outcome:
        own = stray if is_one_error or len(failures) == 1 else [it for it in stray if _is_raised_in(it, bare)]
        if own or bare.kind or not bare.subject.test_id:
            return replace(bare, errors=(*bare.errors, *own))
        # Tests that are listed together tend to fail alike. `same_failure` takes this kind for the guess that it is.
        others = kinds | {_kind_of(bare, error) for error in stray}
        return replace(bare, stated_kind=FailureKind.CRASH) if others and FailureKind.ASSERTION not in others else bare

    return [outcome if cause else explained(outcome) for outcome, cause in zip(failures, causes, strict=True)]


def _is_raised_in(error: Error, outcome: Outcome) -> bool:
    """A generated test's name starts with that of the function it was made from."""
    name = function_of(outcome.subject.test_id or "")
    functions = (frame.function or "" for frame in error.frames)
    return any(function.startswith("test_") and name.startswith(function) for function in functions)


def named_cases(cases: Cases) -> list[Subject]:
    """Those that the text's commands and labels name. A log in which some pass has named its failures itself."""
    named: dict[object, Subject] = {}
    for subject in () if cases.has_passes else cases.named:
        key = name_of(subject), subject.dtype, subject.mode
        named[key] = _fuller(named.get(key, subject), subject)
    subjects = list(named.values())
    return [it for it in subjects if it.test_id] or [it for it in subjects if it.mode or it.dtype] or subjects


def cause_of(outcome: Outcome) -> Error | None:
    """The best of the errors that fit the status word, which has the last say."""
    if outcome.kind is FailureKind.CRASH:
        return best_of(error for error in outcome.errors if error.kind is not FailureKind.ACCURACY)
    return best_of(error for error in outcome.errors if outcome.kind in (None, error.kind))


def finding_from(outcome: Outcome, named: Subject, implied: Subject, mentioned: Subject) -> Finding:
    """`named` is its case if it has none. `implied` and `mentioned` are what the text says, firmly and in passing."""
    error = cause_of(outcome)
    cause = error.message if error and error.weight is not Weight.ECHO else None
    if _kind_of(outcome, error) is not FailureKind.BUILD:
        outcome = replace(outcome, subject=filled(outcome.subject, named))
    kind = _kind_of(outcome, error)
    subject = filled(outcome.subject, implied, Subject(device=device_in(cause)) if cause else NOBODY, mentioned)
    if subject.test_id:
        # PyTorch's tests call a ROCm device `cuda`.
        device = "rocm" if (subject.device, implied.device) == ("cuda", "rocm") else subject.device
        subject = Subject(test_id=subject.test_id, device=device, hardware=subject.hardware)
    elif kind is FailureKind.BUILD:
        subject = Subject(device=subject.device, hardware=subject.hardware)
    details = {**(_details(outcome, error) if error else {}), **outcome.details}
    if outcome.status in statuses.FAILURES:
        details["status"] = outcome.status
    if outcome.check is FailureKind.PERFORMANCE and kind not in (FailureKind.PERFORMANCE, FailureKind.BUILD):
        details["check"] = outcome.check.value
    return replace(finding_of(kind, cause, subject, details), line=error.line if error else outcome.line)


def _kind_of(outcome: Outcome, error: Error | None) -> FailureKind:
    is_test = outcome.subject.test_id is not None
    if error is None:
        return outcome.kind or (FailureKind.ASSERTION if is_test else FailureKind.CRASH)
    if error.weight is Weight.RULED:
        return error.kind
    if error.kind is FailureKind.BUILD and (is_test or outcome.subject.model):
        # A compiler that a running case calls.
        return FailureKind.CRASH
    if error.kind is FailureKind.CRASH and FAILED_ASSERT.match(error.message):
        is_in_test = TEST_CODE.search(error.frames[-1].file) if error.frames else is_test
        if is_in_test and not outcome.subject.model and not outcome.kind:
            return FailureKind.ASSERTION
    return error.kind


def _details(outcome: Outcome, cause: Error) -> dict[str, object]:
    errors = [error for error in outcome.errors if error.weight]
    # A message that native code printed has no frames, but the traceback that follows from it does.
    frames = cause.frames or next((error.frames for error in errors if error.frames), ())
    deaths = (signal_in(error.message) for error in errors if error.weight.proves_failure)
    found = {
        "frames": [frame._asdict() for frame in frames],
        "operators": _operators_in(cause.message, frames),
        "signal": next(filter(None, deaths), None),
        DIED: any(error.message == WORKER_CRASHED for error in errors),
        "machine_trouble": _trouble_in(errors, cause),
    }
    # The line above an accuracy failure says by how much the tensor differs.
    above = next((error.details for error in errors if error.kind is cause.kind is FailureKind.ACCURACY), {})
    return {**{name: value for name, value in found.items() if value}, **above, **cause.details}


def _trouble_in(errors: list[Error], cause: Error) -> str | None:
    """The message that blames the machine, if that is the cause or all that explains a vague one."""
    # A socket's error does not say what it was for. The errors that are raised from it do.
    is_vague = cause.weight < Weight.ERROR or CONNECTION_ERROR.match(cause.message)
    trouble = best_of(error for error in (errors if is_vague else [cause]) if is_trouble(error.message))
    return trouble.message if trouble else None


def _operators_in(cause: str, frames: Sequence[Frame]) -> list[str]:
    names = [match[match.lastindex or 0].replace("aten.", "aten::") for match in OPERATOR.finditer(cause)]
    names += [frame.function for frame in frames if frame.function and frame.file.endswith(OPERATOR_FILE)]
    return list(dict.fromkeys(names))[:MOST_OPERATORS]
