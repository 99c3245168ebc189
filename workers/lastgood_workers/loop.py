"""A thread that works while there is work, and then sleeps until it is woken or it is time to sweep."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

from sqlalchemy.exc import DBAPIError

from lastgood.commands.running import StoppedError

log = logging.getLogger(__name__)


class Loop(threading.Thread):
    def __init__(
        self, name: str, step: Callable[[], bool | None], sweep_seconds: float, stopping: threading.Event
    ) -> None:
        """`step` returns True when there may be more to do at once."""
        super().__init__(name=name, daemon=True)
        self._step = step
        self._sweep_seconds = sweep_seconds
        self._stopping = stopping
        self._woken = threading.Event()

    def wake(self) -> None:
        self._woken.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                if self._step():
                    continue
            except StoppedError:
                continue
            except DBAPIError as error:
                log.warning("%s waits for the database: %s", self.name, error.orig)
            except Exception:
                log.exception("%s failed, and will try again", self.name)
            self._woken.wait(self._sweep_seconds)
