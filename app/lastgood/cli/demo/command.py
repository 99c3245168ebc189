"""`lastgood demo`."""

from __future__ import annotations

import secrets
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from lastgood.cli import options
from lastgood.cli.terminal import Exit, say, say_json, tell
from lastgood.cli.verify import answer_lines, follow

if TYPE_CHECKING:
    from lastgood.cli.client import Client
    from lastgood.cli.demo.world import DemoReport
    from lastgood.views.bisection import BisectionView
    from lastgood.views.tryouts import TryoutView

_SHOWN_LINES = 8


def demo(
    seed: Annotated[int, Option(help="Moves the culprit.")] = 0,
    full: Annotated[
        bool, Option("--full", help="Add a shared culprit, a flaky case, an environment fault and a ledger.")
    ] = False,
    port: Annotated[int, Option(min=0, max=65535, help="The dashboard's; by default a free one.")] = 0,
    folder: Annotated[
        Path | None, Option(help="An empty folder to keep the demo in; by default a temporary one.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Plant a fault in two generated repositories, find it from a real training run's log, and verify its fix."""
    from lastgood.api.server import serving
    from lastgood.cli.client import Client
    from lastgood.cli.demo.world import create, run_ci
    from lastgood.cli.processes import log_to_terminal, stop_on_sigterm, wait_until_stopped
    from lastgood.cli.watch import Verdicts, look_in, until_it_changes, watch
    from lastgood.config.settings import Settings
    from lastgood.fleet.jobs.slots import Roles, SlotRole
    from lastgood.service import open_service
    from lastgood.web import sign_in_link
    from lastgood_workers.on_database import working

    log_to_terminal()
    stop_on_sigterm()
    with ExitStack() as running:
        folder = (
            folder or Path(running.enter_context(tempfile.TemporaryDirectory(prefix="lastgood-demo-")))
        ).absolute()
        world = create(folder, seed)
        # Not from the environment: the demo must never touch a real service's data.
        home = folder / "home"
        settings = Settings(home=home, database_url=f"sqlite:///{home / 'lastgood.db'}", token=secrets.token_hex())
        service = open_service(world.config, settings)
        running.enter_context(working(service, Roles(control=True, slots=[SlotRole.everything()])))
        url = running.enter_context(serving(service, "127.0.0.1", port))
        (tell if as_json else say)(f"Dashboard: {sign_in_link(service, url)}")

        tell("Two repositories are written. Training at their heads, to get a failure's log.")
        news = run_ci(world, full)
        client = Client.local(service)
        numbers = []
        for report in news.reports:
            tell(f"\nCI reports that {report.title}:")
            tell("\n".join(f"  | {line[:150]}" for line in report.log.splitlines()[-_SHOWN_LINES:]))
            numbers.append(client.call("POST", "/reports", json={"log": report.log})["bisections"][0]["id"])
        for night in news.nights:
            client.call("POST", "/results", json=night)
        tell("")
        verdicts = Verdicts(as_json)
        views = watch(look_in(service, url), numbers, until_it_changes(service), verdicts)
        right = all(map(_is_right, news.reports, views))
        if not as_json:
            verdicts.finish(views)
        fix = _verify_the_fix(client, views[0]) if right else None
        right = bool(fix and fix.fixed)
        if as_json:
            planted = [report.planted and report.planted[1] for report in news.reports]
            answer = {"bisections": [view.model_dump(mode="json") for view in views], "planted": planted}
            say_json(answer | {"verification": fix and fix.model_dump(mode="json"), "right": right})
        else:
            # The planted commit is named last.
            for line in dict.fromkeys(map(_checked, news.reports[::-1], views[::-1])):
                say(line)
            for line in answer_lines(fix) if fix else ():
                say(line)
        if sys.stdin.isatty() and sys.stdout.isatty() and not as_json:
            tell(f"\nThe dashboard stays up until Ctrl-C: {sign_in_link(service, url)}")
            wait_until_stopped()
    raise typer.Exit(Exit.OK if right else Exit.FAILED)


def _verify_the_fix(client: Client, view: BisectionView) -> TryoutView:
    from lastgood.cli.demo.repositories import FIX_BRANCH

    assert view.verdict
    repo = view.verdict.commits[0].repo
    tell(f"Its author has pushed a fix. As with `lastgood verify {view.id} --rev {repo}={FIX_BRANCH}`:")
    return follow(client, client.call("POST", f"/bisections/{view.id}/verify", json={"rev": {repo: FIX_BRANCH}})["id"])


def _is_right(report: DemoReport, view: BisectionView) -> bool:
    planted = [report.planted] if report.planted else []
    blamed = [(it.repo, it.sha) for it in view.verdict.commits] if view.verdict else []
    return view.verdict is not None and view.verdict.kind == report.expected and blamed == planted


def _checked(report: DemoReport, view: BisectionView) -> str:
    truth = (
        f"The planted commit is {' '.join(report.planted)}"
        if report.planted
        else f'For {view.model} the truth is "{report.expected}"'
    )
    return f"{truth}, and lastgood {'found' if _is_right(report, view) else 'MISSED'} it."
