"""A process that is given the database: the service itself, `lastgood bisect`, or a worker beside them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace

from sqlalchemy.exc import DBAPIError

from lastgood.config.settings import EMBEDDED_BROKER
from lastgood.fleet.jobs.outcomes import JobOutcome, Receipt
from lastgood.fleet.jobs.records import Job
from lastgood.fleet.jobs.slots import Claim, Heartbeat, HeartbeatAnswer, Roles
from lastgood.fleet.queues.broker import Broker
from lastgood.fleet.scheduling.scheduler import Scheduler, publish_config
from lastgood.service import Service
from lastgood.store.database import is_unreachable
from lastgood.store.schema import blaming_newer_schema, refuse_newer_schema
from lastgood_workers.calls import SharedStore, UnreachableError
from lastgood_workers.service_tasks import ServiceTasks
from lastgood_workers.slot_context import Machine
from lastgood_workers.worker import Process, Worker, opened_worker


class DatabaseCalls:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def claim(self, claim: Claim) -> Job | Receipt:
        with self._reaching():
            return self._scheduler.claim(claim)

    def renew(self, heartbeat: Heartbeat) -> HeartbeatAnswer:
        with self._reaching():
            return self._scheduler.renew(heartbeat)

    def complete(self, outcome: JobOutcome) -> Receipt:
        with self._reaching():
            return self._scheduler.complete(outcome)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        database = self._scheduler.service.database
        try:
            refuse_newer_schema(database)
            with blaming_newer_schema(database):
                yield
        except DBAPIError as error:
            if not is_unreachable(error):
                raise
            raise UnreachableError(f"The database does not answer: {error.orig}") from error


def worker_on(service: Service, roles: Roles) -> AbstractContextManager[Worker]:
    machine = Machine(service.config, service.settings.home, service.mirrors, SharedStore(service.files))
    scheduler = Scheduler(service, only=roles.only, has_services_config=roles.control)
    return opened_worker(machine, DatabaseCalls(scheduler), roles)


@contextmanager
def working(service: Service, roles: Roles) -> Iterator[Process]:
    """Run a Celery worker in this process for the length of the block."""
    if roles.only is not None and not service.settings.embedded:
        # On the shared broker it would take the messages of bisections that it leaves alone.
        service = replace(service, broker=Broker(replace(service.settings, broker_url=EMBEDDED_BROKER)))
    if roles.control and roles.only is None:
        publish_config(service)
    tasks = ServiceTasks(service, roles.only)
    with ExitStack() as stack:
        worker = stack.enter_context(worker_on(service, roles))
        process = Process(worker, service.broker, tasks.handlers if roles.control else {})
        stack.enter_context(process.running())
        if roles.control:
            stack.enter_context(tasks.on_schedule())
        yield process
