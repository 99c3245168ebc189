"""Sends tasks. A message holds only an id, and the database says what is to be done, so a lost, late or doubled one
changes nothing."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import Collection
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import parse_qsl, urlencode, urlsplit

from lastgood.config.settings import Settings
from lastgood.fleet.jobs.slots import BUILD_QUEUE, Offer
from lastgood.logs import mask

if TYPE_CHECKING:
    from celery import Celery
    from kombu.entity import Queue

log = logging.getLogger(__name__)

SERVICE_QUEUE = "service"
_SOCKET_SECONDS = 2
# After the broker has failed, it is not tried again for this long.
_PAUSE_SECONDS = 10
# Redis drops what a slot that died has left in its queue.
_UNUSED_QUEUE_SECONDS = 3600


class Task(StrEnum):
    # One job, on its slot's own queue. The other tasks use SERVICE_QUEUE.
    BUILD = "lastgood.build"
    TEST = "lastgood.test"
    # One step of one bisection.
    ADVANCE = "lastgood.advance"
    # One notifier's outbox.
    NOTIFY = "lastgood.deliver"
    # Every hour: removes old logs and builds.
    EXPIRE = "lastgood.expire"
    # Every second: takes back dead leases, sends lost messages again, launches workers and finishes uploads.
    SWEEP = "lastgood.sweep"


class OwnConsumer(Protocol):
    """The Celery worker of this process."""

    queues: Collection[str]
    listening: bool

    def run(self, task: Task, queue: str, arguments: tuple[Any, ...]) -> None:
        """Start the task without the broker."""


def slot_queue(name: str, queues: Collection[str], device: str | None) -> str:
    """Each slot has a queue of its own, since the service chooses the slot: by its hardware and machine, too."""
    kind = device.partition(":")[0] if device else "builds" if list(queues) == [BUILD_QUEUE] else "all"
    return f"{kind}.{name}"


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Equal for processes on the same broker. It is not the URL, since one Redis server can have several names.
        self.id = f"embedded-{secrets.token_hex(4)}" if settings.embedded else f"redis-{settings.broker_prefix}"
        self.is_embedded = settings.embedded
        self.consumer: OwnConsumer | None = None
        self._paused_until = 0.0

    @cached_property
    def celery(self) -> Celery:
        """Made when first needed, so that a command that only reads does not wait for the import."""
        from celery import Celery

        settings = self._settings
        celery = Celery("lastgood", broker=_verifying(settings.broker_url), set_as_current=False, fixups=[])
        redis_options = {
            "global_keyprefix": f"{settings.broker_prefix}:",
            "socket_connect_timeout": _SOCKET_SECONDS,
            "socket_timeout": _SOCKET_SECONDS,
            "socket_keepalive": True,
            # A build outlasts any visibility timeout, so Redis delivers nothing again. The sweep does.
            "ack_emulation": False,
        }
        celery.conf.update(
            task_ignore_result=True,
            task_publish_retry=False,
            broker_transport="lastgood.fleet.queues.embedded:Transport" if settings.embedded else None,
            broker_transport_options={} if settings.embedded else redis_options,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_enable_remote_control=not settings.embedded,
            # No limit, since every message starts at once and none is held in reserve.
            worker_prefetch_multiplier=0,
        )
        return celery

    def queue(self, name: str) -> Queue:
        from kombu.entity import Exchange, Queue

        # Embedded brokers share one memory, where two services would take each other's messages.
        address = f"{name}.{self.id}" if self.is_embedded else name
        return Queue(address, Exchange(address), address, expires=_UNUSED_QUEUE_SECONDS)  # type: ignore[no-untyped-call]

    @property
    def is_heard(self) -> bool:
        """Whether messages reach this process now."""
        return bool(self.consumer and self.consumer.listening) and time.monotonic() >= self._paused_until

    def fault(self) -> str | None:
        """Why the broker cannot be reached, if so."""
        from kombu.exceptions import OperationalError

        try:
            with self.celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except OperationalError as error:
            return mask(str(error)).rstrip(".")
        return None

    def wake(self, *tasks: Task) -> None:
        """Have the service look for work of these kinds now. Call it after the transaction that made the work."""
        self.send(Task.SWEEP, SERVICE_QUEUE, *tasks)

    def offer(self, offer: Offer, queue: str) -> None:
        self.send(Task[offer.stage.name], queue, offer.run)

    def send(self, task: Task, queue: str, *arguments: Any) -> None:
        """Never fails. While the broker is unreachable, a task for this very process starts without it."""
        if self.consumer and queue in self.consumer.queues:
            consumer = self.consumer
            if not (self.is_heard and self._publish(task, queue, arguments)):
                consumer.run(task, queue, arguments)
        elif not self.is_embedded and time.monotonic() >= self._paused_until:
            self._publish(task, queue, arguments)

    def _publish(self, task: Task, queue: str, arguments: tuple[Any, ...]) -> bool:
        try:
            with self.celery.producer_or_acquire() as producer:
                producer.connection.ensure_connection(max_retries=0)
                self.celery.send_task(task.value, arguments, queue=self.queue(queue), producer=producer)
        except Exception as error:  # kombu lets each transport's own errors through
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            log.warning("The broker is unreachable (%s). Workers ask for jobs until it is back.", error)
            return False
        return True


def _verifying(url: str) -> str:
    """Turn on certificate checks, which kombu leaves off by default, unless the URL sets them itself."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(parts.query))
    if options["ssl_cert_reqs"] in ("required", "CERT_REQUIRED"):
        options.setdefault("ssl_check_hostname", "true")
    return parts._replace(query=urlencode(options)).geturl()
