"""Requests to receivers. A webhook's URL is its password, so none is ever logged or put in an error."""

from __future__ import annotations

import functools
import html
import json
import logging
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lastgood.notify.sending import TIMEOUT_SECONDS, DeliveryError, retry_after, secret

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx import Response

# httpx logs the URL of each request.
logging.getLogger("httpx").setLevel(logging.WARNING)

_LONGEST_READ = 10_000
_NOT_WORDS = re.compile(r"<(script|style)\b.*?(?:</\1>|$)|<[^>]*>?", re.IGNORECASE | re.DOTALL)


def encoded(payload: object) -> bytes:
    return json.dumps(payload, separators=(",", ":")).encode()


def secret_url(variable: str | None) -> str:
    url = secret(variable)
    if not url.startswith(("https://", "http://")):
        raise DeliveryError(f"{variable} holds no URL. Set it to the webhook's whole address, from https:// on.")
    return url


@functools.cache
def _trusted_authorities() -> SSLContext:
    """Loading them takes longer than most requests."""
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
    """`advice` is for the refusals that do not pass by themselves."""
    wait_seconds = retry_after(response.headers) or wait_seconds
    passing = wait_seconds or response.is_server_error or response.status_code == 429
    status = response.status_code
    answer = f"HTTP {status} {_words_of(response.text).strip().removeprefix(f'{status} ')}".strip()
    return DeliveryError(
        f"{'The receiver is busy or down.' if passing else advice} It answered: {answer}", wait_seconds
    )


def _words_of(body: str) -> str:
    """A proxy answers with a whole page, whose title says it all."""
    body = body[:_LONGEST_READ]
    if not body.lstrip().startswith("<"):
        return body
    title = re.search(r"<title[^>]*>([^<]+)", body, re.IGNORECASE)
    return html.unescape(title[1] if title else _NOT_WORDS.sub(" ", body))


def post_to_webhook(variable: str | None, content: bytes, headers: Mapping[str, str]) -> None:
    response = request("POST", secret_url(variable), content, headers)
    if not response.is_success:
        raise refusal(response, f"The webhook refused the message. Check that {variable} holds its present URL.")
