"""The files of one night tell of the same runs: a CSV has the status, its log the error and the command line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeVar

from lastgood.logs.findings import same_failure
from lastgood.logs.records import FailureKind, Finding, Reading, Result
from lastgood.logs.subjects import NOBODY, agree, fields_of, filled, name_of
from lastgood.logs.variants import EAGER, joined

Case = TypeVar("Case", Finding, Result)
# How many failures of one name are compared, which keeps the work linear.
MOST_NAMESAKES = 64


def reconciled(readings: Mapping[str, Reading]) -> dict[str, Reading]:
    """The readings by path, each completed by the others, and without those that only sum up the rest."""
    readings = _without_digests(readings)
    runs: dict[str, list[str]] = defaultdict(list)
    tables = {path.rpartition(".csv")[0] for path in readings if path.endswith((".csv", ".csv.gz"))}
    for path in readings:
        stems = (path[:end] for end in range(len(path), 0, -1) if path[end : end + 1] in ("_", ".", "-"))
        # A CSV of another name is another run.
        runs[next((stem for stem in stems if stem in tables), path)].append(path)
    for paths in runs.values():
        if len(paths) > 1:
            readings.update(_as_one_run({path: readings[path] for path in paths}))
    told = defaultdict(list)
    for finding in (finding for reading in readings.values() for finding in reading.findings if finding.cause):
        told[name_of(finding)].append(finding)
    return {path: _explained(reading, told) for path, reading in readings.items()}


def combined(readings: Mapping[str, Reading]) -> Reading:
    """One reading of all the files."""
    parts = [_with_own_versions(part) for part in reconciled(readings).values()]
    failing = [part for part in parts if part.findings]
    known: dict[str | None, list[Finding]] = defaultdict(list)
    findings = []
    # Beside a failure that is sure, the job's own log only adds that it exited with 1.
    sure = [part for part in failing if part.is_sure]
    for finding in (finding for part in sure or failing for finding in part.findings):
        if not any(_is_retold(other, finding) for other in known[name_of(finding)][-MOST_NAMESAKES:]):
            known[name_of(finding)].append(finding)
            findings.append(finding)
    if any(map(name_of, findings)):
        findings = [finding for finding in findings if name_of(finding) or finding.cause]
    left_out = [f"{path}: {part.left_out}" for path, part in readings.items() if part.left_out]
    subjects = {part.subject for part in parts} - {NOBODY}
    unknown = parts[0].why if all(part.is_unknown_format for part in parts) else None
    why = unknown or " ".join([f"No failure is in {', '.join(readings)[:300]}.", *left_out[:1]])
    return Reading(
        is_unknown_format=bool(unknown),
        findings=tuple(findings),
        results=tuple(result for part in parts for result in part.results),
        good=_agreed(part.good for part in parts),
        bad=_agreed(part.bad for part in parts),
        mentioned=tuple(dict.fromkeys(revision for part in parts for revision in part.mentioned)),
        doubt=None if any(part.is_sure for part in failing or parts) else (failing or parts)[0].doubt,
        environment=_agreed(part.environment for part in parts),
        subject=subjects.pop() if len(subjects) == 1 else NOBODY,
        why=None if findings else why,
        left_out=" ".join(left_out[:3]) or None,
    )


def _with_own_versions(reading: Reading) -> Reading:
    """Another log of the archive may be of another pair."""
    findings = (replace(it, good={**reading.good, **it.good}, bad={**reading.bad, **it.bad}) for it in reading.findings)
    return replace(reading, findings=tuple(findings))


def _without_digests(readings: Mapping[str, Reading]) -> dict[str, Reading]:
    """A summary or a workbook repeats the files beside it, and says less of their cases."""
    digests = {path for path in readings if "summary" in PurePosixPath(path).name.lower() or ".xlsx/" in path}
    given = {name_of(result) for path in readings.keys() - digests for result in readings[path].results}
    return {
        path: reading
        for path, reading in readings.items()
        if not (path in digests and reading.results and all(name_of(result) in given for result in reading.results))
    }


def _as_one_run(readings: dict[str, Reading]) -> dict[str, Reading]:
    """What one file says of all its models goes for the models of the others."""
    said = []
    for reading in readings.values():
        models = [result for result in reading.results if result.model]
        if len({(result.variant, result.hardware) for result in models}) == 1:
            said.append(models[0])
    variant = joined(*(word for one in said for word in (one.variant or "").split("+") if word != EAGER))
    hardware = next((one.hardware for one in said if one.hardware), None)

    def placed(case: Case) -> Case:
        return replace(case, variant=joined(case.variant, variant), hardware=case.hardware or hardware)

    return {
        path: replace(
            reading,
            findings=tuple(map(placed, reading.findings)),
            results=tuple(replace(placed(it), finding=it.finding and placed(it.finding)) for it in reading.results),
        )
        for path, reading in readings.items()
    }


def _explained(reading: Reading, told: Mapping[str | None, list[Finding]]) -> Reading:
    """Gives the failures that a table only lists the errors that a log has for them."""

    def explained(bare: Finding) -> Finding:
        if bare.cause or not name_of(bare):
            return bare
        namesakes = told.get(name_of(bare), [])[:MOST_NAMESAKES]
        other = next((other for other in namesakes if _is_same_case(bare, other)), None)
        return replace(other, **fields_of(filled(bare, other))) if other else bare

    if not reading.findings:
        return reading
    results = (replace(it, finding=explained(it.finding)) if it.finding else it for it in reading.results)
    return replace(reading, findings=tuple(map(explained, reading.findings)), results=tuple(results))


def _is_same_case(one: Finding, other: Finding) -> bool:
    if not agree(one, other) or one.details.get("check") != other.details.get("check"):
        return False
    if one.model and one.cause is None and one.kind is FailureKind.CRASH:
        # Neither a row of zeros nor `fail_to_run` says whether the run crashed, hung or ran out of memory.
        status = one.details.get("status")
        if status == other.details.get("status") or (status is None and one.check is not one.kind):
            return other.kind not in (FailureKind.GRAPH_BREAKS, FailureKind.PERFORMANCE)
    return same_failure(one, other)


def _is_retold(known: Finding, finding: Finding) -> bool:
    return _is_same_case(known, finding) and bool(known.cause) == bool(finding.cause)


def _agreed(mappings: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Leaves out what two files give different values for."""
    values: dict[str, set[str]] = defaultdict(set)
    for mapping in mappings:
        for key, value in mapping.items():
            values[key].add(value)
    return {key: found.pop() for key, found in values.items() if len(found) == 1}
