"""Makes findings, and tells whether two are the same failure."""

from __future__ import annotations

import re
from collections.abc import Mapping

from lastgood.logs.clues import LONGEST_CAUSE
from lastgood.logs.masking import mask
from lastgood.logs.records import FailureKind, Finding, Subject
from lastgood.logs.signatures import TOLD_BY_KIND, gist, signature_of
from lastgood.logs.subjects import fields_of
from lastgood.logs.unit_tests import same_test

# Summaries cut messages short and mark the place.
ELLIPSIS = "..."
SHORTEST_CUT_CAUSE = 12
ERRORS = frozenset({FailureKind.CRASH, FailureKind.ASSERTION})
ERROR_TYPE = re.compile(r"^\w*(?:error|exception): ")


def finding_of(
    kind: FailureKind, cause: str | None, subject: Subject, details: Mapping[str, object] | None = None
) -> Finding:
    cause = mask(cause)[:LONGEST_CAUSE].strip() or None if cause else None
    signature = signature_of(kind, cause, subject)
    return Finding(**fields_of(subject), kind=kind, cause=cause, signature=signature, details=details or {})


def same_failure(reported: Finding, seen: Finding) -> bool:
    """Whether a run that shows `seen` has reproduced `reported`."""
    if reported.model and seen.model and reported.model.lower() != seen.model.lower():
        return False
    if reported.test_id and seen.test_id and not same_test(reported.test_id, seen.test_id):
        return False
    if _is_bare_test(reported) or _is_bare_test(seen):
        # The kind of a test that is only listed by name is a guess.
        return FailureKind.BUILD not in (reported.kind, seen.kind) or reported.kind is seen.kind
    if reported.kind is not seen.kind and not {reported.kind, seen.kind} <= ERRORS:
        return False
    if reported.kind is FailureKind.ACCURACY:
        # Two eager runs that differ say nothing about a compiled run that differs from eager.
        statuses = {reported.details.get("status"), seen.details.get("status")} - {None}
        return len(statuses) < 2
    if reported.kind in TOLD_BY_KIND or reported.cause is None or seen.cause is None:
        return True
    return _same_error(reported.cause, seen.cause) or _same_error(seen.cause, reported.cause)


def _is_bare_test(finding: Finding) -> bool:
    return finding.cause is None and finding.test_id is not None and finding.kind in ERRORS


def _same_error(cause: str, other: str) -> bool:
    if cause.endswith(ELLIPSIS):
        # The last word may be cut in the middle.
        start = gist(cause.removesuffix(ELLIPSIS)).rpartition(" ")[0]
        return len(start) >= SHORTEST_CUT_CAUSE and gist(other).startswith(start)
    # A message is often quoted without its exception's name.
    return gist(cause) in (gist(other), ERROR_TYPE.sub("", gist(other)))
