"""The verdicts without a culprit, each proven at the ends."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from lastgood.search.choice import these
from lastgood.search.evidence import Evidence, failure_rate
from lastgood.search.graph import Bits
from lastgood.search.metrics import reported_score
from lastgood.search.options import Option
from lastgood.search.proof import MEASUREMENTS
from lastgood.search.rates import rate_ruled_out
from lastgood.search.records import Goal, Kind, Outcome, Probes, Run, Verdict

# A failure rate too low for a search to look for unless it is reported.
RARE = 0.1


def acquit(evidence: Evidence, kind: Kind, confidence: float, options: Sequence[Option]) -> Probes | Verdict | None:
    """Prove that no commit is at fault. None if an end that it takes cannot be run."""
    terms = evidence.terms
    start, end = evidence.graph.ends
    good, bad = _good_and_bad(evidence)
    ends = [good, bad] if terms.metric or kind is Kind.FLAKY else [good if kind is Kind.ENVIRONMENT else bad]
    ends = list(dict.fromkeys(ends))
    lacking = [held for held in ends if not _shown(evidence, kind, evidence.runs_at(held))]
    if lacking:
        ways = [_cheapest(options, held) for held in lacking]
        return these([way for way in ways if way], terms) if all(ways) else None

    runs = [run for held in ends for run in evidence.runs_at(held)]
    proof = tuple(sorted(run.id for run in runs))
    if terms.metric:
        before, after = (median(run.value or 0 for run in evidence.runs_at(held)) for held in (start, end))
        kind = Kind.ENVIRONMENT if _as_bad_as_reported(evidence, good) else Kind.NOT_REPRODUCED
        return Verdict(kind=kind, confidence=confidence, proof=proof, level_before=before, level_after=after)
    return Verdict(
        kind=kind,
        confidence=confidence,
        proof=proof,
        rate_before=failure_rate(evidence.runs_at(start)),
        rate_after=failure_rate(evidence.runs_at(end)),
        rate_ruled_out=_ruled_out(runs, terms.confidence) if kind is Kind.NOT_REPRODUCED else None,
    )


def rare_flake_ruled_out(evidence: Evidence) -> bool:
    """Whether the bad pair passed too often for a reported rare flake. There is always a rarer one, so that will do."""
    terms = evidence.terms
    if terms.rate is None or terms.rate > RARE or terms.metric:
        return False
    return _ruled_out(evidence.runs_at(_good_and_bad(evidence)[1]), terms.confidence) < terms.rate


def _good_and_bad(evidence: Evidence) -> tuple[Bits, Bits]:
    start, end = evidence.graph.ends
    return (start, end) if evidence.terms.goal is Goal.BREAK else (end, start)


def _shown(evidence: Evidence, kind: Kind, runs: list[Run]) -> bool:
    terms = evidence.terms
    if terms.metric:
        return len(runs) >= MEASUREMENTS
    if kind is Kind.NOT_REPRODUCED:
        return _ruled_out(runs, terms.confidence) < (terms.rate or 1)
    return any(run.outcome is Outcome.FAIL for run in runs)


def _ruled_out(runs: list[Run], confidence: float) -> float:
    """Only the passes since the last stray failure count."""
    last_failure = max((run.id for run in runs if run.outcome is Outcome.FAIL), default=-1)
    passes = sum(run.id > last_failure for run in runs)
    return rate_ruled_out(passes, confidence) if passes else 1


def _as_bad_as_reported(evidence: Evidence, good: Bits) -> bool:
    reported = reported_score(evidence)
    if reported is None:
        return False
    ours = median(evidence.scores_at(good))
    better_by = reported - ours if evidence.terms.goal is Goal.BREAK else ours - reported
    return better_by < evidence.least_step


def _cheapest(options: Sequence[Option], held: Bits) -> Option | None:
    return min((option for option in options if option.site.held == held), key=lambda o: o.setup, default=None)
