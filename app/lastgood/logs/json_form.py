"""Readings and findings as JSON values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lastgood.logs.questions import question_of
from lastgood.logs.records import FailureKind, Finding, Reading
from lastgood.logs.subjects import FIELDS, fields_of


def as_json(reading: Reading) -> dict[str, Any]:
    return {
        "failed": reading.failed,
        "sure": reading.is_sure,
        "question": question_of(reading),
        "good": dict(reading.good),
        "bad": dict(reading.bad),
        "mentioned": list(reading.mentioned),
        "environment": dict(reading.environment),
        "findings": [finding_as_json(finding) for finding in reading.findings],
        "why": reading.why,
    }


def finding_as_json(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind.value,
        **fields_of(finding),
        "cause": finding.cause,
        "signature": finding.signature,
        "details": dict(finding.details),
        "good": dict(finding.good),
        "bad": dict(finding.bad),
        "line": finding.line,
    }


def finding_from_json(value: Mapping[str, Any]) -> Finding:
    return Finding(
        **{name: value.get(name) for name in FIELDS},
        kind=FailureKind(value["kind"]),
        cause=value.get("cause"),
        signature=value["signature"],
        details=value.get("details", {}),
        good=value.get("good", {}),
        bad=value.get("bad", {}),
        line=value.get("line"),
    )
