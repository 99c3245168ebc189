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
    def __init__(self, http: httpx.Client, service: Service | None = None) -> None:
        self._http = http
        # This machine's own data, if no service elsewhere is called.
        self.service = service

    @classmethod
    def local(cls, service: Service) -> Client:
        from lastgood.api.application import LocalTransport, create_api

        transport = LocalTransport(create_api(service, local=True))
        return cls(httpx.Client(transport=transport, base_url="http://127.0.0.1:8000/api/v1"), service)

    def call(self, method: str, path: str, *, retry: bool = False, file: BinaryIO | None = None, **request: Any) -> Any:
        """The JSON answer. With `retry`, wait for an unreachable service; `file` is the body, and must be seekable."""
        for usual_wait in _RETRY_WAITS if retry and not self.service else ():
            try:
                return self._call_once(method, path, file, request)
            except _UnavailableError as error:
                # The service's Retry-After can lengthen a wait, up to the longest of our own.
                wait = max(usual_wait, min(error.asked_wait, _RETRY_WAITS[-1]))
                tell(f"{error} Trying again in {wait} s.")
                time.sleep(wait)
        try:
            return self._call_once(method, path, file, request)
        except _UnavailableError as error:
            raise UnreachableError(f"{error} Check that `lastgood serve` runs there.") from None

    def _call_once(self, method: str, path: str, file: BinaryIO | None, request: dict[str, Any]) -> Any:
        if file:
            file.seek(0)
        try:
            response = self._http.request(method, path, content=file, **request)
        except httpx.TransportError as error:
            host = self._http.base_url.netloc.decode()
            raise _UnavailableError(f"Cannot reach {host}: {str(error) or 'timed out'}.") from None
        if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise _UnavailableError(_detail(response), response.headers.get("Retry-After", ""))
        if not response.is_success:
            raise InputError(_detail(response))
        return _json(response)


class _UnavailableError(Exception):
    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.asked_wait = int(retry_after) if retry_after.isdecimal() else 0


def connect(url: str | None, config: Path | None) -> Client:
    if url:
        return Client(api_client(url, os.environ.get("LASTGOOD_TOKEN", "").strip(), _TIMEOUT))
    from lastgood.config.load import config_path
    from lastgood.service import open_service

    if not (path := config_path(config)).exists():
        raise InputError(
            f"There is no config at {path}. Set LASTGOOD_URL to call a service, or LASTGOOD_CONFIG to use its data."
        )
    return Client.local(open_service(config))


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
