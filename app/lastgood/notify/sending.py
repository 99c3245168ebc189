"""What a notifier is handed to send, and how it says that it could not."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config

TIMEOUT_SECONDS = 10

Receipt = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Pace:
    """How fast a receiver takes messages."""

    # The seconds to leave between two.
    pause: float = 0.0
    # After a rest so many go at that pace, and then no more than `per_hour`.
    burst: int = 1
    per_hour: float = math.inf

    def after_sending(self, moment: float, rested_at: float | None) -> tuple[float, float]:
        """When the next message may go, and when a whole burst may again."""
        interval = 3600 / self.per_hour
        rested_at = max(rested_at or moment, moment) + interval
        return max(moment + self.pause, rested_at - (self.burst - 1) * interval), rested_at


@dataclass(frozen=True, kw_only=True)
class Parcel:
    config: Config
    notifier: Notifier
    body: dict[str, Any]
    stamp: str
    # Its own receipt if it has arrived before, and that of the message which it follows.
    receipt: Receipt | None = None
    after: Receipt | None = None
    # None on the first attempt. One made since then may have arrived without our knowing.
    tried_since: float | None = None


class DeliveryError(Exception):
    """The text names the cause and the next step."""

    def __init__(self, text: str, wait_seconds: float = 0.0) -> None:
        super().__init__(text)
        self.wait_seconds = wait_seconds


class GoneError(DeliveryError):
    """The message to edit or to reply to is out of reach, so this one must be posted afresh."""


def secret(variable: str | None) -> str:
    value = os.environ.get(variable or "", "").strip()
    if not value:
        raise DeliveryError(f"{variable} is not set. Set it in the service's environment, and restart the service.")
    if not value.isprintable():
        raise DeliveryError(f"{variable} holds a line break or control character. Set it to the value alone.")
    return value


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date; 0 without one."""
    written = next((value.strip() for name, value in headers.items() if name.lower() == "retry-after"), "")
    try:
        return (
            float(written) if written.isdigit() else max(0.0, parsedate_to_datetime(written).timestamp() - time.time())
        )
    except ValueError:
        return 0.0
