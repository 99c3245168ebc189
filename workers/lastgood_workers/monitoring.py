"""The Celery app through which `celery inspect` and Flower see the workers."""

from __future__ import annotations

import sys
from functools import cache
from pathlib import Path

from celery import Celery, bootsteps

from lastgood.config.settings import Settings
from lastgood.errors import InputError
from lastgood.fleet.queues.broker import Broker


class _NoWorker(bootsteps.Step):  # type: ignore[misc]
    def create(self, _: object) -> None:
        sys.exit("A worker needs its slots and its heartbeat. Start it with `lastgood worker`.")


@cache
def monitoring_app() -> Celery:
    try:
        settings = Settings.from_environment(Path.cwd())
    except InputError as error:
        sys.exit(str(error))
    if settings.embedded:
        sys.exit("Set LASTGOOD_BROKER_URL as the workers have it. No other process can see an embedded broker.")
    celery = Broker(settings).celery
    celery.steps["worker"].add(_NoWorker)
    celery.set_default()
    return celery
