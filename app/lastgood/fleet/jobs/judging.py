"""What a failed build says of a pair. Runs share builds, so this is judged for each run and not by the worker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lastgood.logs import FailureKind, Finding, finding_from_json, same_failure
from lastgood.logs.findings import ERRORS, IN_TEST, finding_of
from lastgood.search.records import Outcome


def judge_failed_build(findings: Sequence[dict[str, Any]], reported: dict[str, Any] | None) -> tuple[Outcome, Finding]:
    """It says nothing about a test, unless that build failure is what was reported."""
    seen = [_as_a_builds(finding_from_json(it)) for it in findings]
    wanted = finding_from_json(reported) if reported else None
    is_sought = wanted and wanted.kind is FailureKind.BUILD and IN_TEST not in wanted.details
    same = [it for it in seen if is_sought and wanted and same_failure(wanted, it)]
    return (Outcome.FAIL, same[0]) if same else (Outcome.UNBUILDABLE, seen[0])


def _as_a_builds(finding: Finding) -> Finding:
    """A step of the build may be a script, whose exception reads like a test's."""
    is_error = finding.kind in ERRORS and finding.cause
    return finding_of(FailureKind.BUILD, finding.cause, finding, finding.details) if is_error else finding
