"""Wakes workers. A message holds nothing, so one that is lost, late or doubled changes nothing."""

from __future__ import annotations

import logging
import secrets
import time
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from lastgood.config.settings import Settings
from lastgood.logs import mask

if TYPE_CHECKING:
    from celery import Celery

log = logging.getLogger(__name__)

_EXCHANGE = "wake"
_SOCKET_SECONDS = 2
# While the broker is unreachable, workers find their work by sweeping, and nobody waits on it again for this long.
_PAUSE_SECONDS = 10
# The embedded broker is polled; its default of a second would be most of a short step.
_POLL_SECONDS = 0.01


class Task(StrEnum):
    ADVANCE = "lastgood.advance"
    WORK = "lastgood.work"
    NOTIFY = "lastgood.notify"


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Embedded brokers share one memory, where two services would take each other's messages.
        self._exchange = f"{_EXCHANGE}-{secrets.token_hex(4)}" if settings.embedded else _EXCHANGE
        self._paused_until = 0.0

    @cached_property
    def celery(self) -> Celery:
        """Made when first needed, so that a command that only reads does not wait for the import."""
        from celery import Celery

        settings, name = self._settings, self._exchange
        celery = Celery("lastgood", broker=settings.broker_url, set_as_current=False, fixups=[])
        redis_options = {
            "global_keyprefix": f"{settings.broker_prefix}:",
            "socket_connect_timeout": _SOCKET_SECONDS,
            "socket_timeout": _SOCKET_SECONDS,
            # Nothing is ever delivered again, so Redis need not keep a copy until it is acknowledged.
            "ack_emulation": False,
        }
        celery.conf.update(
            # Every process hears every message, so a busy one never swallows what an idle one could use.
            task_queues={name: {"exchange": name, "exchange_type": "fanout", "auto_delete": True}},
            task_default_queue=name,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_transport_options={"polling_interval": _POLL_SECONDS} if settings.embedded else redis_options,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=0,
        )
        return celery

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
        """Call it after the commit that made the work."""
        if time.monotonic() < self._paused_until:
            return
        try:
            with self.celery.producer_or_acquire() as producer:
                producer.connection.ensure_connection(max_retries=0)
                for task in tasks:
                    self.celery.send_task(task.value, producer=producer)
        except Exception as error:  # kombu lets each transport's own errors through
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            log.warning("The broker is unreachable (%s). Workers will find the work when they next sweep.", error)
