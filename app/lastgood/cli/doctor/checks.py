"""Quick checks of the config and of all that it names. Each fault names the next step."""

from __future__ import annotations

import secrets
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from git import GitCommandError

from lastgood.bisections.snapshots.ready import list_ready
from lastgood.config.schema import Config, Prebuilt
from lastgood.errors import InputError
from lastgood.fleet.commands.shell import CommandError, Shell
from lastgood.fleet.jobs.configs import difference_words
from lastgood.history.ends import far_back
from lastgood.history.mirror import Mirror, complaint_of, run_git
from lastgood.logs import mask
from lastgood.notify import check_notifiers
from lastgood.notify.sending import DeliveryError
from lastgood.service import Service
from lastgood.store.launches import BUILDS
from lastgood.store.runs import live_workers
from lastgood.store.tables.work import BUILD_QUEUE
from lastgood.views.words import count_words
from lastgood.views.workers import fleet_view

_GIGABYTE = 10**9
_LEAST_FREE_BYTES = _GIGABYTE
# Ready builds are sought among so many of the latest commits.
_RECENT = 100


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    # It is no fault in every setup, but in most.
    warns: bool = False


def check_config(config: Config, path: Path) -> Iterator[Check]:
    holds = f"{count_words(len(config.repos), 'repository', 'repositories')}, {count_words(len(config.tests), 'test')}"
    yield Check("config", True, f"{path}: {holds}")
    if faults := check_notifiers(config):
        yield from (Check("notifiers", False, fault) for fault in faults)
    elif config.notify or config.github:
        yield Check("notifiers", True, "Their secrets are set. `lastgood notify test` sends a message.")


def check_service(service: Service) -> Iterator[Check]:
    yield _database(service)
    yield _broker(service)
    yield from _workers(service)
    yield _disk(service)
    yield _store(service)
    remotes = []
    for mirror in service.mirrors:
        remotes.append(_remote(mirror, service.config.folder))
        yield remotes[-1]
    if all(remote.ok for remote in remotes):
        yield from (_ready_list(service, source) for source in service.config.prebuilt)
    yield from _pins(service)
    # With a broker, the builders are other machines.
    if service.settings.embedded and service.config.build and service.config.build.fingerprint:
        yield _toolchain(service.config, service.config.build.fingerprint)


def _pins(service: Service) -> Iterator[Check]:
    """Checked only where the repository that holds the pin is mirrored already, since a clone can take an hour."""
    for repo in service.config.repos:
        if (pin := repo.pinned_by) and (holder := service.mirrors[pin.repo]).path.exists():
            head = holder.commit(f"refs/heads/{holder.repo.branch}")
            if head and not service.mirrors.written_pin(service.mirrors[repo.name], head):
                lack = f"{pin.file} with a match of its pattern" if pin.pattern else pin.file
                yield Check(f"pin {repo.name}", False, f"{pin.repo} has no {lack}. Fix pinned_by, or remove it.")


def _toolchain(config: Config, fingerprint: str) -> Check:
    try:
        Shell(config, {"LASTGOOD_PYTHON": sys.executable}).ask("build.fingerprint", fingerprint)
    except CommandError as error:
        return Check("toolchain", False, str(error))
    return Check("toolchain", True, "build.fingerprint runs.")


def _database(service: Service) -> Check:
    url = service.database.engine.url
    return Check("database", True, f"SQLite at {url.database}" if service.database.is_sqlite else mask(str(url)))


def _broker(service: Service) -> Check:
    if service.settings.embedded:
        return Check("broker", True, "Embedded: `lastgood serve` and `lastgood bisect` build and test by themselves.")
    if fault := service.broker.fault():
        return Check("broker", False, f"Redis does not answer ({fault}). Start it, or fix LASTGOOD_BROKER_URL.")
    return Check("broker", True, "Redis answers.")


def _workers(service: Service) -> Iterator[Check]:
    with service.database.read() as session:
        alive, fleet = live_workers(session), fleet_view(session)
    launched = {rule.queue for rule in service.config.launch}
    if not alive and not launched:
        if not service.settings.embedded:
            yield Check("workers", False, "None is alive. Start one with `lastgood worker`.")
        return
    faults = [
        f"{worker.name} is paused: {trouble} Fix that, and it comes back by itself."
        for worker in alive
        if (trouble := worker.trouble or worker.test_trouble)
    ]
    faults += [
        f"{worker.name} leaves jobs alone, as {difference_words(worker.differs)}. Give it the same, and restart it."
        for worker in alive
        if worker.differs
    ]
    faults += [f"The launch of a worker for {it.queue} failed: {it.error}" for it in fleet.launches if it.error]
    if service.config.build and BUILDS not in launched and not any(BUILD_QUEUE in it.queues for it in alive):
        faults.append("None builds. Start one with `lastgood worker --builds`.")
    if launched <= {BUILDS} and all(worker.queues == [BUILD_QUEUE] for worker in alive):
        faults.append("None tests. Start one with `lastgood worker --device KIND:0`.")
    faults += [
        f"No worker takes the {count_words(queue.runs, 'run')} for {device}. "
        f"Start one with `lastgood worker --device {device}:0`."
        for queue in fleet.queues
        if not queue.workers and (device := queue.name.partition(":")[2]) and device not in launched
    ]
    yield from (Check("workers", False, fault) for fault in faults)
    if not faults:
        yield Check("workers", True, f"{count_words(len(alive), 'slot')} alive")


def _disk(service: Service) -> Check:
    home = service.settings.home
    free = shutil.disk_usage(home).free
    words = f"{free / _GIGABYTE:,.1f} GB free in {home}"
    if free < _LEAST_FREE_BYTES:
        return Check("disk", False, f"Only {words}. Make room, or move LASTGOOD_HOME.")
    return Check("disk", True, words)


def _store(service: Service) -> Check:
    key = f"doctor-{secrets.token_hex(8)}"
    try:
        service.files.write(key, key.encode())
        service.files.read(key)
        service.files.remove(key)
    except OSError as error:
        return Check("store", False, f"Cannot keep a file: {mask(str(error))}. Check store.url, and the access to it.")
    return Check("store", True, service.files.place)


def _remote(mirror: Mirror, folder: Path) -> Check:
    name, branch, url = f"remote {mirror.name}", mirror.repo.branch, mask(mirror.url)
    try:
        head = run_git(folder, "ls-remote", "--", mirror.url, f"refs/heads/{branch}")
    except GitCommandError as error:
        advice = "Check its url in the config, and this machine's access to it."
        return Check(name, False, f"Cannot reach {url}: {complaint_of(error)}. {advice}")
    if not head:
        return Check(name, False, f'{url} has no branch "{branch}". Set its branch in the config.')
    return Check(name, True, f"{branch} is at {head[:10]}")


def _ready_list(service: Service, source: Prebuilt) -> Check:
    name, mirrors = f"ready list {source.github or ''}".strip(), service.mirrors
    try:
        mirrors.refresh_for()
        heads = {mirror.name: mirror.head() for mirror in mirrors}
        pairs = list_ready(service, source, tuple(far_back(mirrors, heads, _RECENT).values()), tuple(heads.values()))
    except (CommandError, DeliveryError, InputError) as error:
        return Check(name, False, f"{error} Until then, its pairs will be built.")
    if pairs:
        return Check(name, True, count_words(len(pairs), "ready build"))
    if source.list:
        return Check(name, False, "prebuilt.list names no pair. Have it print one JSON object of commits a line.")
    # That is usual for a workflow whose builds serve only as the ends of a range.
    return Check(name, True, f"{source.workflow} answers, but offers no pair among the last {_RECENT} commits")
