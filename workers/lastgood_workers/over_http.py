"""A worker that is given only the service's URL and a `work` token."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

import httpx
from pydantic import Field, TypeAdapter, ValidationError

from lastgood.config.schema import Config
from lastgood.config.service_url import api_client
from lastgood.config.settings import Settings
from lastgood.errors import InputError
from lastgood.fleet.commands.running import StoppedError
from lastgood.fleet.jobs.configs import JOB_FORMAT, JOB_FORMAT_HEADER
from lastgood.fleet.jobs.outcomes import JobOutcome, Receipt
from lastgood.fleet.jobs.records import Job, StoredBuild
from lastgood.fleet.jobs.slots import Claim, Heartbeat, HeartbeatAnswer, Roles
from lastgood.fleet.jobs.values import LEASE_HEADER, Checksum, Record, Summing
from lastgood.fleet.queues.broker import Broker
from lastgood.history.mirrors import Mirrors
from lastgood.logs import mask
from lastgood.store.files import BLOCK_BYTES, FileStore
from lastgood_workers.calls import SharedStore, UnreachableError
from lastgood_workers.slot_context import Machine
from lastgood_workers.worker import Process, opened_worker

# A call may wait a minute for the database's writer, and an upload's answer for the store.
_TIMEOUT = httpx.Timeout(300, connect=10)
# A heartbeat that hangs must leave time for the next.
_HEARTBEAT_TIMEOUT = httpx.Timeout(6)
_CLAIMED: TypeAdapter[Job | Receipt] = TypeAdapter(Annotated[Job | Receipt, Field(discriminator="kind")])


class HttpService:
    """Implements both `Calls` and `Files`."""

    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def claim(self, claim: Claim) -> Job | Receipt:
        with self._calling("claim", claim) as answer:
            return _CLAIMED.validate_json(answer.read())

    def renew(self, heartbeat: Heartbeat) -> HeartbeatAnswer:
        with self._calling("renew", heartbeat, _HEARTBEAT_TIMEOUT) as answer:
            return HeartbeatAnswer.model_validate_json(answer.read())

    def complete(self, outcome: JobOutcome) -> Receipt:
        with self._calling("complete", outcome) as answer:
            return Receipt.model_validate_json(answer.read())

    def put(self, job: Job, name: str, blocks: Iterable[bytes]) -> Checksum:
        sent, path = Summing(blocks), f"runs/{job.run}/files/{name}"
        with self._answer("PUT", path, {LEASE_HEADER: job.lease}, sent) as answer:
            arrived = Checksum.model_validate_json(answer.read())
        if arrived != sent.checksum:
            raise UnreachableError(f"{name} was changed on its way to the service.")
        return arrived

    def get(self, job: Job, build: StoredBuild) -> Iterator[bytes]:
        with self._answer("GET", f"runs/{job.run}/builds/{build.key}", {LEASE_HEADER: job.lease}) as answer:
            yield from answer.iter_bytes(BLOCK_BYTES)

    @contextmanager
    def _calling(self, call: str, record: Record, timeout: httpx.Timeout = _TIMEOUT) -> Iterator[httpx.Response]:
        headers = {"Content-Type": "application/json"}
        with self._answer("POST", call, headers, record.model_dump_json().encode(), timeout) as answer:
            yield answer

    @contextmanager
    def _answer(
        self,
        method: str,
        path: str,
        headers: dict[str, str],
        body: bytes | Iterable[bytes] | None = None,
        timeout: httpx.Timeout = _TIMEOUT,
    ) -> Iterator[httpx.Response]:
        place = mask(str(self._http.base_url))
        try:
            with self._http.stream(method, f"work/{path}", headers=headers, content=body, timeout=timeout) as answer:
                if not answer.is_success:
                    raise _refusal(answer, place)
                yield answer
        except httpx.RequestError as error:
            raise UnreachableError(f"Cannot reach {place}: {str(error) or 'timed out'}.") from error
        except ValidationError as error:
            raise UnreachableError(f"{place} does not answer like this release of lastgood. Check --url.") from error


def _refusal(answer: httpx.Response, place: str) -> Exception:
    status = answer.status_code
    try:
        answer.read()
        detail = str(answer.json()["detail"])
    except (ValueError, KeyError, TypeError):
        # The answer is a proxy's, whose status can be anything while the service behind it restarts.
        return UnreachableError(f"{place} answered {status} {answer.reason_phrase}.")
    if answer.is_server_error or status == httpx.codes.TOO_MANY_REQUESTS:
        return UnreachableError(detail)
    if status == httpx.codes.CONFLICT:
        return StoppedError(detail)
    if status == httpx.codes.GONE:
        return FileNotFoundError(detail)
    if status == httpx.codes.NOT_FOUND:
        return InputError(f"{place} takes no workers. Check --url, and that the service has this release.")
    return InputError(f"The service refuses this worker: {detail}")


@contextmanager
def working_for(url: str, config: Config, settings: Settings, roles: Roles, shared_store: bool) -> Iterator[Process]:
    """Run a Celery worker in this process, for a service elsewhere, for the length of the block."""
    if not settings.token:
        raise InputError("Set LASTGOOD_TOKEN. On the service, `lastgood token create NAME --scope work` makes one.")
    settings.make_home()
    with api_client(url, settings.token, _TIMEOUT) as http:
        http.headers[JOB_FORMAT_HEADER] = JOB_FORMAT
        service, home = HttpService(http), settings.home
        files = SharedStore(FileStore(config.store.url, config.folder, home)) if shared_store else service
        with opened_worker(Machine(config, home, Mirrors(config, home), files), service, roles) as worker:
            process = Process(worker, Broker(settings), {})
            with process.running():
                yield process
