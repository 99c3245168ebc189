"""One real build and test, made as a worker makes them but kept out of the service's database."""

from __future__ import annotations

import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from lastgood.bisections.intake.bisection_request import choose_test
from lastgood.bisections.intake.requests import ReportFields
from lastgood.bisections.snapshots.packages import pins_of
from lastgood.cli.doctor.checks import Check
from lastgood.config.schema import last_value
from lastgood.config.settings import EMBEDDED_BROKER
from lastgood.fleet.jobs.slots import Roles, SlotRole
from lastgood.fleet.queues.broker import Broker
from lastgood.history.versions import resolve
from lastgood.logs import Subject
from lastgood.search.records import Goal, Outcome, Purpose, RunRequest, Source
from lastgood.service import Service
from lastgood.store.cases import SUBJECT_FIELDS, Case
from lastgood.store.database import Database, now
from lastgood.store.files import FileStore
from lastgood.store.schema import migrate
from lastgood.store.tables import Bisection, Build, Run, RunState, State
from lastgood.store.tables.work import BUILD_QUEUE
from lastgood.views.statuses import READS_NOTHING
from lastgood.views.words import duration_words, pair_words
from lastgood_workers.on_database import working

_LOOK_SECONDS = 0.1


def rehearse(service: Service, fields: ReportFields) -> Iterator[Check]:
    """On `fields.good`, completed by pins and heads."""
    case = _case(service, fields)
    pair = _pair(service, fields)
    with _apart(service) as stage:
        run = _carry_out(stage, case, pair)
        if service.config.build:
            yield _build_check(stage, run)
        if run.queue != BUILD_QUEUE or not service.config.build:
            yield _test_check(stage, run, case)
        if run.read_nothing:
            yield Check("pair", True, f"{READS_NOTHING} That is right only if it starts a job elsewhere.", warns=True)


def _case(service: Service, fields: ReportFields) -> Case:
    subject = Subject(**{name: getattr(fields, name) for name in SUBJECT_FIELDS})
    case = Case.of(subject, choose_test(service.config, fields.test, subject, None))
    to_try = service.config.tests[case.test].try_values
    return case.filled({name: values[0] for name, values in to_try.items() if values and not getattr(case, name)})


def _pair(service: Service, fields: ReportFields) -> dict[str, str]:
    mirrors = service.mirrors
    mirrors.refresh_for()
    pair = {mirrors[name].name: resolve(mirrors[name], written).sha for name, written in fields.good.items()}
    for mirror in mirrors.holders_first():
        pair.setdefault(mirror.name, mirrors.pinned(mirror, pair) or mirror.head())
    return pair


@contextmanager
def _apart(service: Service) -> Iterator[Service]:
    """It shares the mirrors and the checkouts, so the first real build is an incremental one."""
    home = service.settings.home
    with tempfile.TemporaryDirectory(prefix="doctor-", dir=home) as folder:
        settings = replace(service.settings, database_url=f"sqlite:///{folder}/doctor.db", broker_url=EMBEDDED_BROKER)
        database = Database(settings.database_url)
        try:
            migrate(database)
            files = FileStore(None, service.config.folder, Path(folder))
            yield replace(service, settings=settings, database=database, files=files, broker=Broker(settings))
        finally:
            database.engine.dispose()


def _carry_out(stage: Service, case: Case, pair: dict[str, str]) -> Run:
    pins = pins_of(stage.mirrors, pair)
    with stage.database.write() as session:
        row = Bisection(**asdict(case), state=State.RUNNING, goal=Goal.BREAK, identity="", range_key="")
        row.asked_good = row.asked_bad = pair
        row.created_at = row.updated_at = now(session)
        session.add(row)
        session.flush()
        run = Run(bisection_id=row.id, purpose=Purpose.REPRODUCE, pair=pair, source=Source.BUILT, queue=BUILD_QUEUE)
        run.request = RunRequest(Purpose.REPRODUCE, clean_test=True)
        run.state, run.created_at, run.pins = RunState.QUEUED, now(session), pins or None
        session.add(run)
    with working(stage, Roles(slots=[SlotRole.everything()])):
        # A cause without an outcome is trouble with the machine, which a worker would wait out.
        while not (run.outcome or run.cause):
            time.sleep(_LOOK_SECONDS)
            with stage.database.read() as session:
                run = session.get_one(Run, run.id)
    return run


def _build_check(stage: Service, run: Run) -> Check:
    log = _saved(stage, run.build_log, "build")
    if run.queue == BUILD_QUEUE:
        return Check("build", False, _advice(run, "build.command", log))
    words = f"{pair_words(run.pair)} builds in {duration_words(run.build_seconds)}"
    with stage.database.read() as session:
        archive = session.get_one(Build, run.build).file or ""
    with stage.files.open(archive) as file, tarfile.open(fileobj=file, mode="r|") as members:
        if all(member.isdir() for member in members):
            empty = (
                "but leaves $LASTGOOD_BUILD empty. If it installs elsewhere, each test gets whatever was built last."
            )
            return Check("build", True, f"{words}, {empty}", warns=True)
    return Check("build", True, words)


def _test_check(stage: Service, run: Run, case: Case) -> Check:
    log = _saved(stage, run.test_log, "test")
    if run.outcome is not Outcome.PASS:
        return Check("test", False, _advice(run, f"tests.{case.test}.command", log))
    words = f"{case.title} passes in {duration_words(run.test_seconds)}"
    if (metric := stage.config.tests[case.test].metric) and log:
        if (value := last_value(metric, log.read_text(errors="replace"))) is None:
            return Check("test", False, f"No line of {log} matches tests.{case.test}.metric. Fix its pattern.")
        words += f", and measures {value:g}"
    return Check("test", True, words)


def _advice(run: Run, key: str, log: Path | None) -> str:
    where = f" Its log is {log}." if log else ""
    cause = (run.cause or "").rstrip(".")
    advice = f"Fix {key}, unless this pair is broken: then name a sound one with --good."
    return f"On {pair_words(run.pair)}: {cause}.{where} {advice}"


def _saved(stage: Service, key: str | None, part: str) -> Path | None:
    if key is None:
        return None
    path = stage.settings.home / f"doctor-{part}.log"
    path.write_bytes(stage.files.read(key))
    return path
