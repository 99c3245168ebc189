"""`lastgood serve` and `lastgood worker`."""

from __future__ import annotations

import socket
from typing import Annotated

from typer import Option

from lastgood.cli import options
from lastgood.cli.terminal import say
from lastgood.errors import InputError


def serve(
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    config: options.ConfigPath = None,
) -> None:
    """Serve the API and the dashboard. With no broker set, also build and test in this process."""
    from lastgood.api.server import serving
    from lastgood.cli.processes import log_as_a_service, stop_on_sigterm, wait_until_stopped
    from lastgood.scheduling.roles import Roles, SlotRole, working
    from lastgood.service import open_service
    from lastgood.web import sign_in_link

    log_as_a_service()
    stop_on_sigterm()
    service = open_service(config)
    slots = [SlotRole.everything()] * service.config.search.parallel if service.settings.embedded else []
    with working(service, Roles(control=True, slots=slots)), serving(service, host, port) as url:
        say(f"Sign in once, within an hour: {sign_in_link(service, service.config.project.url or url)}")
        say(f"lastgood listens on {url}; its API is described at {url}/docs")
        if not service.settings.token:
            say("For the API, set LASTGOOD_TOKEN or run `lastgood token create NAME`.")
        if not slots:
            say("Builds and tests are left to `lastgood worker`.")
        wait_until_stopped()


def worker(
    builds: Annotated[bool, Option("--builds", help="Take builds.")] = False,
    device: Annotated[
        list[str] | None, Option(metavar="KIND:N", help="Take tests on this device, one at a time.")
    ] = None,
    slots: Annotated[int, Option(min=1, help="How many builds at once; with neither option above, how many runs.")] = 1,
    machine: Annotated[
        str | None,
        Option(
            envvar="LASTGOOD_MACHINE",
            help="The kind of machine: all of a metric's runs stay on one. Else the host's name.",
        ),
    ] = None,
    config: options.ConfigPath = None,
) -> None:
    """Build and test for a service. With no options, it takes every kind of work."""
    from lastgood.cli.processes import log_as_a_service, stop_on_sigterm, wait_until_stopped
    from lastgood.scheduling.roles import Device, Roles, SlotRole, working
    from lastgood.service import open_service

    devices = [Device.parse(written) for written in device or ()]
    if len(set(devices)) < len(devices):
        raise InputError("A device is named twice. It runs one test at a time, so name it once.")
    roles = [SlotRole.builds()] * slots * builds + [SlotRole.tests(one) for one in devices]
    log_as_a_service()
    stop_on_sigterm()
    service = open_service(config)
    with working(
        service, Roles(slots=roles or [SlotRole.everything()] * slots, machine=machine or socket.gethostname())
    ):
        work = ["builds"] * builds + [f"tests on {one}" for one in devices]
        say(f"lastgood worker is ready for {', '.join(work) or 'builds and tests'}.")
        wait_until_stopped()
