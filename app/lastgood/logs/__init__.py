"""Reads logs and reports: text in; findings, results and versions out."""

from lastgood.logs.decoding import MAX_LOG_BYTES, decode
from lastgood.logs.findings import finding_of, is_vague, same_failure
from lastgood.logs.json_form import as_json, finding_as_json, finding_from_json
from lastgood.logs.masking import clean_text, mask
from lastgood.logs.reading import read
from lastgood.logs.records import MAX_RESULTS, FailureKind, Finding, Reading, Result, Rules, Subject

__all__ = [
    "MAX_LOG_BYTES",
    "MAX_RESULTS",
    "FailureKind",
    "Finding",
    "Reading",
    "Result",
    "Rules",
    "Subject",
    "as_json",
    "clean_text",
    "decode",
    "finding_as_json",
    "finding_from_json",
    "finding_of",
    "is_vague",
    "mask",
    "read",
    "same_failure",
]
