"""The commands, and what becomes of their errors."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from lastgood.cli import bisect, init, ledger, lkg, notify, parse, serve, status, submit, tokens, verify
from lastgood.cli.demo.command import demo
from lastgood.cli.doctor.command import doctor
from lastgood.cli.reproduce.command import reproduce
from lastgood.cli.run.command import run
from lastgood.cli.terminal import Exit, UnreachableError, say, tell
from lastgood.errors import InputError

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False, rich_markup_mode="markdown"
)

_YOUNG_OBJECTS = 50_000
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start": (demo, run, init.init, doctor),
    "Bisect here": (parse.parse, bisect.plan, bisect.bisect),
    "Run a service": (serve.serve, serve.worker),
    "Use a service": (submit.submit, status.status, reproduce, verify.verify, lkg.lkg),
    "Correct a bisection": (status.cancel, status.reopen, status.retract, status.skip, status.suspect, bisect.adopt),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(ledger.uploads, name="uploads", rich_help_panel="Correct the ledger")
app.add_typer(ledger.cases, name="cases", rich_help_panel="Correct the ledger")
app.add_typer(notify.app, name="notify", rich_help_panel="Run a service")
app.add_typer(tokens.app, name="token", rich_help_panel="Run a service")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"lastgood {version('lastgood')}")
        raise typer.Exit


@app.callback()
def lastgood(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the commit that broke a machine-learning framework, and prove it."""


def _with_bare_flags(command: Any) -> Any:
    """Clear each flag's metavar, or the help would show `--json <bool>`, as if it took a value."""
    for option in command.get_params(typer.Context(command)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _with_bare_flags(subcommand)
    return command


def collect_seldom() -> None:
    """Importing makes many lasting objects, and the collector would look them over again and again."""
    gc.set_threshold(_YOUNG_OBJECTS)


def main() -> None:
    collect_seldom()
    # As numpy is imported, it starts a thread for each core, and they spin. This leaves `os.environ` as it is, so
    # builds and tests keep the user's own setting.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    try:
        _with_bare_flags(typer.main.get_command(app))(prog_name="lastgood")
    except InputError as error:
        tell(str(error))
        sys.exit(Exit.BAD_INPUT)
    except (UnreachableError, OSError) as error:
        tell(str(error))
        sys.exit(Exit.FAILED)
    finally:
        # Saves the garbage collection that Python would run at exit.
        gc.freeze()
