"""[[watch]]: tries the heads when they have moved, and enters the results as a nightly job would.

A round is a tryout. The table of tryouts is the only state, so a restart or a second server changes nothing.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from time import monotonic
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.bisections.intake.bisection_request import slowdown
from lastgood.bisections.intake.requests import CaseFields
from lastgood.bisections.lifecycle import finish_all
from lastgood.bisections.snapshots.ranges import span_of
from lastgood.bisections.tryouts import start_tryout
from lastgood.config.schema import Config, Watch
from lastgood.errors import InputError
from lastgood.fleet.queues.broker import Task
from lastgood.ledger.uploads.accept import enter, locate
from lastgood.ledger.uploads.requests import Upload
from lastgood.logs import Result, finding_as_json, finding_from_json
from lastgood.search.records import Goal, Outcome
from lastgood.service import Service
from lastgood.store.cases import SUBJECT_FIELDS, Case, title_of
from lastgood.store.database import now
from lastgood.store.tables import Bisection, Run, State, Tryout
from lastgood.store.tables.base import digest
from lastgood.views.recovery import cases_of_tryout

log = logging.getLogger(__name__)

# While a round is due and the heads stand still, they are fetched this often.
_FETCH_SECONDS = 300.0
# After this long, a round goes on without the cases that no worker takes, or the daily budget holds back.
_PATIENCE_SECONDS = 86_400.0
# The variant of the case that stands for the build in the ledger, so that a broken build is bisected like any case.
_BUILD = "build"


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._fetched_at: dict[str, float] = {}

    def step(self) -> None:
        for watch in self._service.config.watch:
            try:
                self._step(watch)
            except InputError as error:
                log.warning("A watch has to wait: %s", error)

    def _step(self, watch: Watch) -> None:
        service, cases = self._service, list(dict.fromkeys(_cases(self._service.config, watch)))
        key = digest(sorted(case.key for case in cases))
        with service.database.read() as session:
            last, moment = _last_round(session, key), now(session)
        if last and not last.finished_at:
            if moment > last.created_at + max(watch.every, _PATIENCE_SECONDS):
                _leave_out_stalled(service, last)
        elif last and not last.upload_id:
            _enter(service, last)
        elif not last or moment >= last.created_at + watch.every:
            is_rested = monotonic() - self._fetched_at.get(key, float("-inf")) >= min(watch.every, _FETCH_SECONDS)
            if is_rested:
                self._fetched_at[key] = monotonic()
                _start(service, watch, key, cases, last)


def _cases(config: Config, watch: Watch) -> Iterator[Case]:
    for written in watch.cases:
        case = Case.of(CaseFields(**written.model_dump()), written.test)
        to_try = config.tests[case.test].try_values
        yield case.filled({name: values[0] for name, values in to_try.items() if values and not getattr(case, name)})


def _last_round(session: Session, key: str) -> Tryout | None:
    return session.scalar(select(Tryout).where(Tryout.watch == key).order_by(Tryout.id.desc()).limit(1))


def _start(service: Service, watch: Watch, key: str, cases: Sequence[Case], last: Tryout | None) -> None:
    service.mirrors.refresh_for()
    heads = {mirror.name: mirror.head() for mirror in service.mirrors}
    if last and heads == last.commits:
        return
    span = span_of(service, heads, heads)

    def row(case: Case) -> Bisection:
        measures = service.config.tests[case.test].metric is not None
        return Bisection(
            **asdict(case),
            **dict.fromkeys(("start", "end", "head"), heads),
            span=span,
            goal=Goal.BREAK,
            # With no finding any failure counts, and with a slowdown's the metric is read.
            finding=finding_as_json(slowdown(case, 0.0)) if measures else None,
            measures=measures,
            priority=watch.priority,
            automatic=True,
        )

    with service.database.write() as session:
        # Another server may have started it meanwhile.
        if getattr(_last_round(session, key), "id", None) == (last and last.id):
            start_tryout(session, Tryout(watch=key, commits=heads), list(map(row, cases)))
    service.broker.wake(Task.ADVANCE)


def _leave_out_stalled(service: Service, tryout: Tryout) -> None:
    stalled = select(Bisection).where(Bisection.tryout_id == tryout.id, Bisection.stalled)
    with service.database.write() as session:
        rows = session.scalars(stalled).all()
        finish_all(service, session, rows, State.ERROR, "It waited too long for a worker, or for the daily budget.")


def _enter(service: Service, tryout: Tryout) -> None:
    """Entering the same results twice makes one upload."""
    config = service.config
    with service.database.read() as session:
        rows = cases_of_tryout(session, tryout)
        done = select(Run).join(Bisection).where(Bisection.tryout_id == tryout.id, Run.outcome.is_not(None))
        runs = {run.bisection_id: run for run in session.scalars(done.order_by(Run.id))}
    page = config.project.url and f"{config.project.url.rstrip('/')}/tryouts/{tryout.id}"
    upload = Upload(tryout.commits, page)
    for row in rows:
        run = runs.get(row.id)
        if run and run.outcome not in (Outcome.SKIP, Outcome.UNBUILDABLE):
            subject = {name: getattr(row, name) for name in SUBJECT_FIELDS}
            upload.add(config, _result(run, run.outcome is Outcome.PASS, subject), row.test)
        else:
            upload.left_out[f"{title_of(row)} was not tested: {run.cause if run else row.error or row.state}"] += 1
    broken = next((run for run in runs.values() if run.outcome is Outcome.UNBUILDABLE), None)
    if config.build and (broken or upload.results):
        result = _result(broken, False, {"variant": _BUILD}) if broken else Result(variant=_BUILD, passed=True)
        upload.add(config, result, rows[0].test)
    receipt = enter(service, upload, locate(service, tryout.commits))
    with service.database.write() as session:
        session.get_one(Tryout, tryout.id).upload_id = receipt.id


def _result(run: Run, passed: bool, subject: dict[str, Any]) -> Result:
    finding = finding_from_json(run.finding) if run.finding and not passed else None
    return Result(**subject, passed=passed, value=run.value, finding=finding)
