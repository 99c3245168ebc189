"""A slot's hold on a run: what the job and the heartbeat share while it lasts."""

from __future__ import annotations

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from lastgood.fleet.commands.transcript import Transcript
from lastgood.fleet.jobs.slots import Holding
from lastgood.logs import mask

log = logging.getLogger(__name__)

_TAIL_BYTES = 16_000


@dataclass
class Lease:
    run: int
    worker: str | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    # None until the claim is granted.
    bisection: int | None = None
    # Set when the run is no longer ours, or the worker stops.
    stop: threading.Event = field(default_factory=threading.Event)
    # Whether the last heartbeat was answered.
    is_in_touch: Callable[[], bool] = lambda: True
    # What the running command has printed so far.
    transcript: Transcript | None = None

    @property
    def holding(self) -> Holding:
        tail = mask(self.transcript.end(_TAIL_BYTES).decode(errors="replace")) if self.transcript else None
        return Holding(run=self.run, lease=self.id, tail=tail)

    def tell(self, event: str, words: str, **fields: str) -> None:
        self._log(logging.INFO, event, words, fields)

    def warn(self, event: str, words: str) -> None:
        self._log(logging.WARNING, event, words, {})

    def _log(self, level: int, event: str, words: str, more: dict[str, str]) -> None:
        fields = {"event": event, "bisection": self.bisection, "run": self.run, "worker": self.worker, **more}
        log.log(level, "Run %s %s", self.run, words, extra=fields)
