"""`lastgood notify`. It sends from this machine, so it is run where the service is."""

from __future__ import annotations

import typer

from lastgood.cli import options
from lastgood.cli.terminal import Exit, say, say_json
from lastgood.errors import InputError

app = typer.Typer(help="Check the messages to Slack, GitHub and others.", no_args_is_help=True)


@app.command()
def test(config: options.ConfigPath = None, as_json: options.Json = False) -> None:
    """Send each notifier a test message. For GitHub, only check that the token reaches each repository."""
    from lastgood.config.load import load_config
    from lastgood.notify import check_notifiers, send_tests

    loaded = load_config(config)
    if not (loaded.notify or loaded.github):
        raise InputError('The config has no notifier. Add a [[notify]] table, such as one with kind = "console".')
    tested = send_tests(loaded)
    told = {f"{one.notifier}: {one.error}" for one in tested}
    faults = [fault for fault in check_notifiers(loaded) if fault not in told]
    if as_json:
        say_json({"items": [one.model_dump() for one in tested], "faults": faults})
    else:
        say("\n".join([*(f"{one.notifier}: {one.error or 'ok'}" for one in tested), *faults]))
    if faults or any(one.error for one in tested):
        raise typer.Exit(Exit.FAILED)
