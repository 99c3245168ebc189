"""Figures for Prometheus. They come from the database, so every API process gives the same, restarted or not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from lastgood.api.dependencies import READ, TheService
from lastgood.api.problems import responses
from lastgood.search.records import Kind, Outcome
from lastgood.store.database import now
from lastgood.store.runs import live_workers
from lastgood.store.tables import Bisection, Build, Launch, Report, Run, RunState, State
from lastgood.store.tables.bisections import IS_SEARCH
from lastgood.store.tables.work import BUILD_QUEUE

if TYPE_CHECKING:
    from prometheus_client import Metric

router = APIRouter(tags=["operations"])


@dataclass(frozen=True)
class _Figure:
    # One that ends in _total only ever rises.
    name: str
    meaning: str
    values: float | Mapping[str, float]
    label: str = ""

    def collect(self) -> Iterator[Metric]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        kind = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        family = kind(f"lastgood_{self.name}", self.meaning, labels=[self.label] if self.label else [])
        for labelled, value in self.values.items() if isinstance(self.values, Mapping) else [("", self.values)]:
            family.add_metric([labelled], value)
        yield family


@router.get("/metrics", dependencies=READ, response_class=PlainTextResponse, responses=responses(401, 429, 503))
def metrics(service: TheService) -> PlainTextResponse:
    """Queues, workers, runs and the cache, in Prometheus's text format."""
    from prometheus_client import generate_latest

    with service.database.read() as session:
        return PlainTextResponse(b"".join(generate_latest(figure) for figure in _figures(session)))


def _figures(session: Session) -> list[_Figure]:
    def count(column: InstrumentedAttribute[Any], always: Any, *where: ColumnElement[bool]) -> dict[str, int]:
        """The values in `always` are there even at zero, so that alerts on them have a series."""
        counted = session.execute(select(column, func.count()).where(column.is_not(None), *where).group_by(column))
        return dict.fromkeys(always, 0) | {row[0]: row[1] for row in counted}

    def total(of: ColumnElement[Any], *where: ColumnElement[bool]) -> float:
        return float(session.scalar(select(of).where(*where)) or 0)

    queued, running = Run.state == RunState.QUEUED, Run.state == RunState.RUNNING
    failed = Launch.failed_at.is_not(None)
    oldest = total(func.min(Run.created_at), queued)
    busy = set(session.scalars(select(Run.worker).where(running)))
    slots = Counter(dict.fromkeys(("idle", "busy", "aside"), 0))
    for slot in live_workers(session):
        slots["busy" if slot.name in busy else "aside" if slot.trouble or slot.test_trouble else "idle"] += 1
    spent = {"build": total(func.sum(Run.build_seconds)), "test": total(func.sum(Run.test_seconds))}
    made = {"built": total(func.sum(Run.builds)), "fetched": total(func.sum(Run.fetches))}
    return [
        _Figure("reports_total", "Reports accepted.", total(func.count(Report.id))),
        _Figure("bisections", "Bisections.", count(Bisection.state, State, IS_SEARCH), "state"),
        _Figure(
            "stalled_bisections", "Bisections that cannot go on.", total(func.count(), Bisection.stalled.is_(True))
        ),
        _Figure("verdicts", "Verdicts that stand.", count(Bisection.verdict_kind, Kind), "kind"),
        _Figure("runs_total", "Runs that have an outcome.", count(Run.outcome, Outcome), "outcome"),
        _Figure("queued_runs", "Runs that wait for a worker.", count(Run.queue, [BUILD_QUEUE], queued), "queue"),
        _Figure("running_runs", "Runs that a worker has.", count(Run.queue, [BUILD_QUEUE], running), "queue"),
        _Figure("oldest_queued_run_seconds", "The age of the oldest queued run.", oldest and now(session) - oldest),
        _Figure("slots", "The slots of live workers.", slots, "state"),
        _Figure("failed_launches", "Launches that have failed in a row.", count(Launch.queue, (), failed), "queue"),
        _Figure("machine_seconds_total", "Time spent in commands.", spent, "stage"),
        _Figure("builds_total", "Builds made.", made, "source"),
        _Figure("cache_bytes", "The size of the cached builds.", total(func.sum(Build.size))),
    ]
