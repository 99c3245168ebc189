"""`lastgood serve` and `lastgood worker`."""

from __future__ import annotations

import socket
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lastgood.cli import options
from lastgood.cli.terminal import say
from lastgood.errors import InputError

if TYPE_CHECKING:
    from lastgood.config.settings import Settings

Grace = Annotated[
    str,
    Option(
        envvar="LASTGOOD_GRACE",
        metavar="TIME",
        help="After SIGTERM, how long running jobs may go on, such as 3h. The rest are queued again.",
    ),
]


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    no_worker: Annotated[bool, Option("--no-worker", help="Leave all builds and tests to `lastgood worker`.")] = False,
    grace: Grace = "0s",
    config: options.ConfigPath = None,
) -> None:
    """Serve the API and the dashboard. With no broker set, also build and test in this process."""
    from lastgood.api.server import serving
    from lastgood.cli.processes import log_as_a_service, run_until_stopped, stop_on_sigterm
    from lastgood.fleet.jobs.slots import Roles, SlotRole
    from lastgood.service import open_service
    from lastgood.web import sign_in_link
    from lastgood_workers.on_database import working

    grace_seconds = _seconds("--grace", grace)
    log_as_a_service()
    stop_on_sigterm()
    service = open_service(config)
    works = service.settings.embedded and not no_worker
    slots = [SlotRole.everything()] * service.config.search.parallel if works else []
    with working(service, Roles(control=True, slots=slots)) as running, serving(service, host, port) as url:
        say(f"Sign in once, within an hour: {sign_in_link(service, service.config.project.url or url)}")
        say(f"lastgood listens on {url}; its API is described at {url}/docs")
        if not service.settings.token:
            say("For the API, set LASTGOOD_TOKEN or run `lastgood token create NAME`.")
        if not slots:
            say("Builds and tests are left to `lastgood worker`.")
        run_until_stopped(running, grace_seconds)


def worker(
    url: Annotated[
        str | None,
        Option(help="The service to work for, with a `work` token. Without it, the worker opens the database."),
    ] = None,
    builds: Annotated[bool, Option("--builds", help="Take builds.")] = False,
    device: Annotated[
        list[str] | None,
        Option(
            metavar="KIND:N",
            help="Take this device's tests, and those that name none. For the CPU, write cpu; "
            "for several cards in one slot, xpu:0,1.",
        ),
    ] = None,
    slots: Annotated[int, Option(min=1, help="Builds at once; without --builds or --device, runs at once.")] = 1,
    hardware: Annotated[
        str | None,
        Option(envvar="LASTGOOD_HARDWARE", help="Its card, such as pvc. It then takes no case of other hardware."),
    ] = None,
    machine: Annotated[
        str | None,
        Option(
            envvar="LASTGOOD_MACHINE",
            help="A name shared by machines that measure alike; by default the host's.",
        ),
    ] = None,
    until_idle: Annotated[
        str | None,
        Option(metavar="SECONDS", help="Exit after this long without a job: with 1 if the service is unreachable."),
    ] = None,
    grace: Grace = "0s",
    shared_store: Annotated[
        bool, Option("--shared-store", help="With --url, reach store.url directly, and not through the service.")
    ] = False,
    config: options.ConfigPath = None,
) -> None:
    """Build and test for a service. With no options, it takes every kind of work."""
    from lastgood.cli.processes import log_as_a_service, run_until_stopped, stop_on_sigterm
    from lastgood.config.load import config_path, load_config
    from lastgood.config.settings import Settings
    from lastgood.fleet.jobs.slots import Device, Roles, SlotRole

    devices = [Device.parse(written) for written in device or ()]
    cards = [card for it in devices for card in it.cards]
    if len(set(cards)) < len(cards):
        raise InputError("A device is named twice. It runs one test at a time, so name it once.")
    grace_seconds = _seconds("--grace", grace)
    idle_seconds = None if until_idle is None else _seconds("--until-idle", until_idle)
    builders = [SlotRole.builds()] * slots if builds else []
    named = builders + [SlotRole.tests(one) for one in devices]
    roles = Roles(
        slots=named or [SlotRole.everything()] * slots,
        machine=machine or socket.gethostname(),
        hardware=(hardware or "").strip().lower() or None,
    )
    log_as_a_service()
    stop_on_sigterm()
    if not (path := config_path(config)).exists():
        raise InputError(
            f"There is no config at {path}. A worker needs a copy of the service's: copy its folder, with the scripts, "
            "to this machine, and start the worker there or give --config."
        )
    loaded = load_config(config)
    settings = Settings.from_environment(loaded.folder)
    if url := url or _url_from_environment(settings):
        from lastgood_workers.over_http import working_for

        started = working_for(url, loaded, settings, roles, shared_store)
    else:
        from lastgood.service import open_service
        from lastgood_workers.on_database import working

        started = working(open_service(config, settings), roles)
    with started as running:
        work = (["builds"] if builds else []) + [f"tests on {one}" for one in devices]
        say(f"lastgood worker is ready for {', '.join(work) or 'builds and tests'}.")
        run_until_stopped(running, grace_seconds, idle_seconds)


def _url_from_environment(settings: Settings) -> str | None:
    """LASTGOOD_URL, unless this machine has a database: then it may be set only for `lastgood submit`."""
    from lastgood.config.settings import Variables

    given = Variables()
    return None if given.database_url or (settings.home / "lastgood.db").exists() else given.url


def _seconds(option: str, written: str) -> float:
    from pydantic import TypeAdapter, ValidationError

    from lastgood.config.values import Seconds

    bare = written.strip().removesuffix("s")
    try:
        return float(bare) if bare.replace(".", "", 1).isdecimal() else TypeAdapter(Seconds).validate_python(written)
    except ValidationError:
        raise InputError(f"{option}: {written!r} is no time. Write it like 90, 45m or 3h.") from None
