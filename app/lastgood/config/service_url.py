"""A client for the service at a URL that somebody has typed."""

from __future__ import annotations

import httpx

from lastgood.errors import InputError
from lastgood.logs import mask


def api_client(url: str, token: str | None, timeout: httpx.Timeout) -> httpx.Client:
    if token and not (token.isascii() and token.isprintable()):
        raise InputError("LASTGOOD_TOKEN holds characters that no token has. Copy it again.")
    try:
        if httpx.URL(url).scheme in ("http", "https"):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            return httpx.Client(base_url=f"{url.rstrip('/')}/api/v1", headers=headers, timeout=timeout)
    except httpx.InvalidURL:
        pass
    raise InputError(f"{mask(url)!r} is no address of a service. Write it like http://127.0.0.1:8000.")
