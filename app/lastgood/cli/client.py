"""Calls the API: of a service somewhere, or of this machine's own data."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import httpx

from lastgood.cli.terminal import UnreachableError, tell
from lastgood.config.service_url import api_client
from lastgood.errors import InputError

if TYPE_CHECKING:
    from lastgood.service import Service

# About two minutes in all: enough for a restart or an upgrade.
_RETRY_WAITS = (1, 2, 4, 8, 15, 30, 60)
_TIMEOUT = httpx.Timeout(300, connect=10)


class Client:
    def __init__(self, http: httpx.Client, is_local: bool) -> None:
        self._http = http
        self.is_local = is_local

    @classmethod
    def local(cls, service: Service) -> Client:
        from lastgood.api.application import LocalTransport, create_api

        transport = LocalTransport(create_api(service, local=True))
        return cls(httpx.Client(transport=transport, base_url="http://127.0.0.1:8000/api/v1"), is_local=True)

    def call(self, method: str, path: str, *, retry: bool = False, file: BinaryIO | None = None, **request: Any) -> Any:
        """The JSON answer. With `retry`, wait for an unreachable service; `file` is the body, and must be seekable."""
        waits = list(_RETRY_WAITS) if retry and not self.is_local else []
        while True:
            asked_wait = 0
            try:
                if file:
                    file.seek(0)
                response = self._http.request(method, path, content=file, **request)
            except httpx.TransportError as error:
                cause = f"Cannot reach {self._http.base_url.netloc.decode()}: {str(error) or 'timed out'}."
            else:
                if response.is_success:
                    return _json(response)
                cause = _detail(response)
                if (
                    response.status_code < httpx.codes.INTERNAL_SERVER_ERROR
                    and response.status_code != httpx.codes.TOO_MANY_REQUESTS
                ):
                    raise InputError(cause)
                asked_wait = int(after) if (after := response.headers.get("Retry-After", "")).isdecimal() else 0
            if not waits:
                raise UnreachableError(f"{cause} Check that `lastgood serve` runs there.")
            wait = max(waits.pop(0), min(asked_wait, _RETRY_WAITS[-1]))
            tell(f"{cause} Trying again in {wait} s.")
            time.sleep(wait)


def own_service(config: Path | None) -> Service:
    """For a command that was given no URL."""
    from lastgood.config.load import config_path
    from lastgood.service import open_service

    if not (path := config_path(config)).exists():
        raise InputError(
            f"There is no config at {path}. Set LASTGOOD_URL to call a service, or LASTGOOD_CONFIG to use its data."
        )
    return open_service(config)


def connect(url: str | None, config: Path | None) -> Client:
    if not url:
        return Client.local(own_service(config))
    return Client(api_client(url, os.environ.get("LASTGOOD_TOKEN", "").strip(), _TIMEOUT), is_local=False)


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise InputError(f"{response.url} does not answer like lastgood. Check --url.") from None


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{response.url} answered {response.status_code} {response.reason_phrase}."
