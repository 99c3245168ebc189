"""What a report would start, without storing or building anything."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from pydantic import BaseModel, Field

from lastgood import search
from lastgood.bisections.advancing.new_runs import how_of
from lastgood.bisections.intake.accept import masked_copy, read_report
from lastgood.bisections.intake.bisection_request import BisectionRequest
from lastgood.bisections.intake.findings import Remarks
from lastgood.bisections.intake.requests import ReportFields
from lastgood.bisections.intake.start import new_bisection
from lastgood.bisections.snapshots.candidates import rule_of
from lastgood.bisections.snapshots.costs import GUESSED
from lastgood.bisections.snapshots.ranges import find_range
from lastgood.bisections.snapshots.snapshot import snapshot_of
from lastgood.bisections.verdicts.commits import suspect_views
from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.logs import as_json
from lastgood.search.records import Costs, Probes, Source
from lastgood.service import Service
from lastgood.views.bisection import How, SuspectView

_MOST_PLANS = 20


class FirstPair(BaseModel):
    pair: dict[str, str]
    source: Source
    how: How | None = None
    binary: dict[str, str] | None = None


class Plan(BaseModel):
    title: str
    test: str
    good: dict[str, str]
    bad: dict[str, str]
    assumed: list[str]
    commits: dict[str, int] = Field(description="The commits in the range, merged ones too, by repository.")
    candidates: int = Field(description="Those of them that are not ignored.")
    suspects: list[SuspectView]
    first_pairs: list[FirstPair]
    hours: float = Field(description="The machine hours expected, if this bisection ran alone.")


class Plans(BaseModel):
    parsed: dict[str, Any]
    plans: list[Plan]
    sure: bool = Field(description="False if nothing would start until the sender answers `question`.")
    question: str | None
    notes: list[str]


@dataclass(frozen=True)
class Planned:
    parsed: dict[str, Any]
    plans: list[Plan]
    remarks: Remarks

    @property
    def answer(self) -> Plans:
        question, notes = self.remarks.question, self.remarks.sentences()
        return Plans(parsed=self.parsed, plans=self.plans, sure=not question, question=question, notes=notes)


def plan_report(service: Service, fields: ReportFields, log: str | BinaryIO | None, name: str = "") -> Planned:
    """With no log, the plan is for a failure of which nothing is known."""
    with masked_copy(service, log or "") as (copy, _):
        reading, asked = read_report(service, fields, copy, name, unseen=log is None)
    requested, refusals = asked.requests, list(asked.refusals)
    plans, since = [], time.monotonic()
    for one in requested[:_MOST_PLANS]:
        try:
            plans.append(_plan(service, one, since))
        except InputError as refusal:
            refusals.append(refusal)
    if refusals and not plans:
        raise refusals[0]
    notes = [*dict.fromkeys(map(str, refusals)), *asked.remarks.notes]
    if len(requested) > _MOST_PLANS:
        notes.append(f"Only the first {_MOST_PLANS} of {len(requested):,} bisections are planned here.")
    return Planned(as_json(reading), plans, replace(asked.remarks, notes=notes))


def _guesses(config: Config, test: str, costs: Costs) -> Iterator[str]:
    stated = [("test", rule_of(config, test).minutes, costs.test, GUESSED.test)]
    if config.build:
        stated.append(("build", config.build.minutes, costs.build, GUESSED.build))
    for what, minutes, cost, guess in stated:
        if minutes is None and cost == guess:
            yield f"No {what} has been timed yet, so one is taken to last {guess:g} minutes."


def _plan(service: Service, requested: BisectionRequest, since: float) -> Plan:
    row = new_bisection(
        requested, find_range(service, requested.good, requested.bad, requested.goal, since), time.time()
    )
    snapshot = snapshot_of(service, row)
    candidates = snapshot.candidates
    step = search.next_step(snapshot.review)
    probes = step.probes if isinstance(step, Probes) else ()
    return Plan(
        title=requested.case.title,
        test=row.test,
        good=row.given_good or {},
        bad=row.given_bad or {},
        assumed=[*row.assumed, *_guesses(service.config, row.test, snapshot.settings.costs)],
        commits={name: sum(change.repo == name for change in candidates.timeline.changes) for name in candidates.names},
        candidates=candidates.commit_range.candidates,
        suspects=suspect_views(service, candidates),
        first_pairs=[
            FirstPair(
                pair=candidates.commits(probe.pair),
                source=probe.source,
                how=how_of(service.config, snapshot, probe),
                binary=probe.binary and candidates.commits(probe.binary.pair),
            )
            for probe in probes
        ],
        hours=search.outlook(snapshot.review.evidence).minutes_left / 60,
    )
