"""Makes findings, and tells whether two are the same failure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from lastgood.logs.errors import ASSERTIONS, LONGEST_CAUSE, WORKER_CRASHED, usual_words
from lastgood.logs.masking import mask
from lastgood.logs.records import FailureKind, Finding, Subject
from lastgood.logs.signatures import TOLD_BY_KIND, file_names, gist, is_generic, signal_in, signature_of, without_paths
from lastgood.logs.subjects import fields_of
from lastgood.logs.unit_tests import same_test

# Summaries cut messages short and mark the place.
ELLIPSIS = "..."
SHORTEST_CUT_CAUSE = 12
ERRORS = frozenset({FailureKind.CRASH, FailureKind.ASSERTION, FailureKind.FAILURE})
# The key of a finding's details that says that its test took an xdist worker down.
DIED = "worker_crashed"
# And the one that says that the test's command shows it, though it may read like the build's.
IN_TEST = "in_test"
# The one that has the exit status of a run that printed no error.
ENDING = "ending"
DEVICE_LOST = re.compile(
    r"device.?lost|fault (?:from|by) GPU|GPU hang|illegal memory access|unspecified launch failure", re.IGNORECASE
)
ERROR_TYPE = re.compile(r"^\w*(?:error|exception): ")
# The module's name has said it, and the same module may be a source file, a binary or at an "unknown location".
IMPORTED_FROM = re.compile(r"(cannot import name .*?) \((?!most likely).*")


def finding_of(
    kind: FailureKind, cause: str | None, subject: Subject, details: Mapping[str, object] | None = None
) -> Finding:
    cause = mask(cause or "")[:LONGEST_CAUSE].strip() or None
    if cause and kind in ERRORS and is_generic(cause):
        cause = None
    signature = signature_of(kind, cause, subject)
    return Finding(**fields_of(subject), kind=kind, cause=cause, signature=signature, details=details or {})


def in_test(finding: Finding) -> Finding:
    return replace(finding, details={**finding.details, IN_TEST: True})


def is_vague(finding: Finding) -> bool:
    """Whether it says only that something failed, and so would match an unrelated failure too."""
    is_told = finding.cause or finding.test_id or "status" in finding.details
    return finding.kind not in TOLD_BY_KIND and not is_told


def same_failure(reported: Finding, seen: Finding) -> bool:
    """Whether a run that shows `seen` has reproduced `reported`."""
    if reported.model and seen.model and reported.model.lower() != seen.model.lower():
        return False
    if reported.test_id and seen.test_id and not same_test(reported.test_id, seen.test_id):
        return False
    if _is_bare_test(seen) and reported.cause and not reported.test_id:
        # Nothing ties this test to the reported error.
        return False
    if _is_bare_test(reported) or _is_bare_test(seen):
        # The kind of a test that is only listed by name is a guess.
        return FailureKind.BUILD not in (reported.kind, seen.kind) or reported.kind is seen.kind
    if _same_death(reported, seen) or _same_death(seen, reported):
        return True
    if reported.kind is not seen.kind and not {reported.kind, seen.kind} <= ERRORS:
        return False
    if _fail_at_other_checks(reported, seen):
        return False
    if reported.kind is FailureKind.ACCURACY:
        # Two eager runs that differ say nothing about a compiled run that differs from eager.
        statuses = {reported.details.get("status"), seen.details.get("status")} - {None}
        return len(statuses) < 2
    if reported.kind in TOLD_BY_KIND or reported.cause is None or seen.cause is None:
        return True
    return _same_error(reported.cause, seen.cause) or _same_error(seen.cause, reported.cause)


def _fail_at_other_checks(one: Finding, other: Finding) -> bool:
    """As far as both tell. A log may show fewer of a traceback's lines than a run does."""
    ours, theirs = ({*map(gist, cast(list[str], it.details.get(ASSERTIONS, [])))} for it in (one, other))
    endings = {one.details.get(ENDING), other.details.get(ENDING)} - {None}
    return len(endings) > 1 or bool(ours and theirs and ours.isdisjoint(theirs))


def _is_bare_test(finding: Finding) -> bool:
    return finding.cause is None and finding.test_id is not None and finding.kind in ERRORS


def _same_death(terse: Finding, other: Finding) -> bool:
    """Whether one tells only that the process died, and the other tells why it died so."""
    signal, others = (signal_in(finding.cause or "") or finding.details.get("signal") for finding in (terse, other))
    if usual_words(terse.cause or "") == WORKER_CRASHED:
        # A time limit ends an xdist worker too.
        has_died = others or DIED in other.details or DEVICE_LOST.search(other.cause or "")
        return bool(has_died) or other.kind in (FailureKind.TIMEOUT, FailureKind.OUT_OF_MEMORY)
    if not signal_in(terse.cause or ""):
        return False
    # That is how the kernel ends a process that takes too much memory.
    return signal == others or (signal == "SIGKILL" and other.kind is FailureKind.OUT_OF_MEMORY)


def _same_but_for_paths(cause: str, other: str) -> bool:
    mine, theirs = file_names(cause), file_names(other)
    if len(mine) != len(theirs) or any(a and b and a != b for a, b in zip(mine, theirs, strict=True)):
        return False
    return _same_words(without_paths(cause), without_paths(other))


def _same_words(cause: str, other: str) -> bool:
    # A message is often quoted without its exception's name.
    return gist(cause) in (gist(other), ERROR_TYPE.sub("", gist(other)))


def _same_error(cause: str, other: str) -> bool:
    if cause.endswith(ELLIPSIS):
        # The last word may be cut in the middle.
        start = gist(cause.removesuffix(ELLIPSIS)).rpartition(" ")[0]
        return len(start) >= SHORTEST_CUT_CAUSE and gist(other).startswith(start)
    cause, other = (IMPORTED_FROM.sub(r"\1", message) for message in (cause, other))
    return _same_words(cause, other) or _same_but_for_paths(cause, other)
