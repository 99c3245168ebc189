"""`lastgood doctor`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lastgood.cli import options
from lastgood.cli.terminal import Exit, say, say_json, tell
from lastgood.errors import InputError

if TYPE_CHECKING:
    from lastgood.bisections.intake.requests import ReportFields
    from lastgood.cli.doctor.checks import Check


def doctor(
    rehearse: Annotated[bool, typer.Option("--try", help="Also make one real build and test, here.")] = False,
    good: Annotated[
        list[str] | None, typer.Option(metavar="REPO=REV", help="The pair to try; by default the heads and their pins.")
    ] = None,
    model: options.Model = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
    mode: options.Mode = None,
    suite: options.Suite = None,
    test: options.Test = None,
    test_id: options.TestId = None,
    hardware: options.Hardware = None,
    variant: options.Variant = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Check the config, remotes, database, broker, workers and disk. Exits with 1 on a fault."""
    from lastgood.cli.processes import log_to_terminal, stop_on_sigterm

    case = {"model": model, "device": device, "dtype": dtype, "mode": mode, "suite": suite, "test": test}
    case |= {"hardware": hardware, "variant": variant, "test_id": test_id}
    fields = options.file_fields(good=good, **case).report_fields()
    if not rehearse and (good or any(case.values())):
        raise InputError("A pair or a case is only for a real build and test. Add --try.")
    log_to_terminal()
    stop_on_sigterm()
    checks = []
    for check in _examine(config, fields if rehearse else None):
        checks.append(check)
        if not as_json:
            say(f"{'WARN' if check.warns else 'ok' if check.ok else 'FAULT':5}  {check.name}: {check.detail}")
    sound = all(check.ok for check in checks)
    if as_json:
        say_json({"ok": sound, "checks": [asdict(check) for check in checks]})
    elif sound and not rehearse:
        tell("No build or test was run. `lastgood doctor --try --good REPO=REV` makes one of each, on a sound pair.")
    raise typer.Exit(Exit.OK if sound else Exit.FAILED)


def _examine(path: Path | None, to_try: ReportFields | None) -> Iterator[Check]:
    from lastgood.cli.doctor.checks import Check, check_config, check_service
    from lastgood.cli.doctor.rehearsal import rehearse
    from lastgood.config.load import config_path, load_config
    from lastgood.service import open_service

    # The check that is under way. Later checks depend on it, so an error in it ends them all.
    needed = "config"
    try:
        yield from check_config(load_config(path), config_path(path))
        needed = "service"
        service = open_service(path)
        yield from check_service(service)
        if to_try:
            needed = "try"
            tell("Building and testing once, which takes as long as your commands do.")
            yield from rehearse(service, to_try)
    except InputError as error:
        yield Check(needed, False, str(error))
