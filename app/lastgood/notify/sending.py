"""What a notifier is given to send, the HTTP requests that carry it, and the errors that come back.

A webhook's URL is its password, so no URL is ever logged or put in an error.
"""

from __future__ import annotations

import functools
import html
import json
import logging
import math
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from lastgood.config.notifiers import Notifier
from lastgood.config.schema import Config

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx import Response

    from lastgood.history.mirrors import Mirrors

TIMEOUT_SECONDS = 10

Receipt = dict[str, str]
# httpx logs the URL of each request.
logging.getLogger("httpx").setLevel(logging.WARNING)

_LONGEST_READ = 10_000
_NOT_WORDS = re.compile(r"<(script|style)\b.*?(?:</\1>|$)|<[^>]*>?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Pace:
    """How fast a receiver takes messages."""

    # The seconds to leave between two.
    pause: float = 0.0
    # After a quiet spell, `burst` messages go with only that pause. The rest are held to `per_hour`.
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
    # None on the first attempt. Otherwise an attempt since this time may have been delivered without an answer.
    tried_since: float | None = None
    # For the one message that is a commit too: a revert.
    mirrors: Mirrors | None = None

    @property
    def mark(self) -> str:
        """Hidden at the start of what is posted on GitHub, so that it can be found again."""
        return f"<!-- lastgood {self.stamp} -->"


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


def encoded(payload: object) -> bytes:
    return json.dumps(payload, separators=(",", ":")).encode()


def secret_url(variable: str | None) -> str:
    url = secret(variable)
    if not url.startswith(("https://", "http://")):
        raise DeliveryError(f"{variable} holds no URL. Set it to the webhook's whole address, from https:// on.")
    return url


@functools.cache
def _trusted_authorities() -> SSLContext:
    """Cached, since loading the certificates takes longer than most requests."""
    import httpx

    return httpx.create_ssl_context()


def request(
    method: str, url: str, content: bytes | None, headers: Mapping[str, str], timeout: float = TIMEOUT_SECONDS
) -> Response:
    """Redirects are not followed: a message goes where the config says, or nowhere."""
    import httpx

    usual = {"Content-Type": "application/json", "User-Agent": "lastgood"}
    try:
        return httpx.request(
            method, url, content=content, headers={**usual, **headers}, timeout=timeout, verify=_trusted_authorities()
        )
    except httpx.TimeoutException:
        raise DeliveryError(f"No answer came within {timeout:g} s. Check that the receiver is up.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error) if isinstance(error, httpx.NetworkError) else type(error).__name__
        raise DeliveryError(f"The receiver cannot be reached ({cause}). Check its URL, and any proxy.") from None


def refusal(response: Response, advice: str, wait_seconds: float = 0.0) -> DeliveryError:
    """`advice` is given unless the refusal is temporary, such as a rate limit or a server error."""
    wait_seconds = retry_after(response.headers) or wait_seconds
    passing = wait_seconds or response.is_server_error or response.status_code == 429
    status = response.status_code
    answer = f"HTTP {status} {_words_of(response.text).strip().removeprefix(f'{status} ')}".strip()
    return DeliveryError(
        f"{'The receiver is busy or down.' if passing else advice} It answered: {answer}", wait_seconds
    )


def _words_of(body: str) -> str:
    """The text of an answer. Of an HTML page, such as a proxy's error, only the title."""
    body = body[:_LONGEST_READ]
    if not body.lstrip().startswith("<"):
        return body
    title = re.search(r"<title[^>]*>([^<]+)", body, re.IGNORECASE)
    return html.unescape(title[1] if title else _NOT_WORDS.sub(" ", body))


def post_to_webhook(variable: str | None, content: bytes, headers: Mapping[str, str]) -> None:
    response = request("POST", secret_url(variable), content, headers)
    if not response.is_success:
        raise refusal(response, f"The webhook refused the message. Check that {variable} holds its present URL.")
