"""What a failed build says of a pair. Runs share builds, so this is judged for each run and not by the worker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lastgood.logs import FailureKind, Finding, finding_from_json, same_failure
from lastgood.search.records import Outcome


def judge_failed_build(findings: Sequence[dict[str, Any]], reported: dict[str, Any] | None) -> tuple[Outcome, Finding]:
    """It says nothing about a test, unless that build failure is what was reported."""
    seen, wanted = list(map(finding_from_json, findings)), reported and finding_from_json(reported)
    same = [it for it in seen if wanted and wanted.kind is FailureKind.BUILD and same_failure(wanted, it)]
    return (Outcome.FAIL, same[0]) if same else (Outcome.UNBUILDABLE, seen[0])
