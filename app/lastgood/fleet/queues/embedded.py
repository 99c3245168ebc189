"""The embedded broker: kombu's in-memory transport, changed to wait for a message instead of polling."""

from __future__ import annotations

import threading
from queue import Empty
from time import monotonic
from typing import Any

from kombu.transport import memory

_arrival = threading.Condition()


class Channel(memory.Channel):
    def _put(self, queue: str, message: object, **options: Any) -> None:
        with _arrival:
            self._queue_for(queue).put(message)  # type: ignore[no-untyped-call]
            _arrival.notify_all()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: object, timeout: float | None = None, **_: Any) -> None:
        assert self.cycle
        deadline = monotonic() + (timeout or 0.0)
        with _arrival:
            while True:
                try:
                    self.cycle.get(self._deliver)  # type: ignore[no-untyped-call]
                except Empty:
                    if not _arrival.wait(timeout and deadline - monotonic()):
                        raise TimeoutError from None
                else:
                    return
