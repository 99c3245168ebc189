"""`lastgood verify`: does a fix work?"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from lastgood.cli import options
from lastgood.cli.terminal import Exit, say, say_json, shortened, tell

if TYPE_CHECKING:
    from lastgood.cli.client import Client
    from lastgood.service import Service
    from lastgood.views.tryouts import TryoutView

_LOOK_HERE_SECONDS, _LOOK_SECONDS = 0.2, 2.0


def verify(
    number: options.Number,
    rev: Annotated[
        list[str] | None,
        typer.Option(metavar="REPO=REV", help="The fix, as a branch, tag, SHA or pull request (pull/123)."),
    ] = None,
    patch: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE|REV", help="The fix, as a patch file or a commit to apply to the bad pair."),
    ] = None,
    priority: options.Priority = 0,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Try a fix on every case that a bisection's culprit broke, beside the bad pair.

    Without a service, it is tried here and now. Exits with 0 if it fixes every case, and with 3 if not.
    """
    from lastgood.bisections.intake.requests import versions_of
    from lastgood.cli.client import connect

    client = connect(url, config)
    service = client.service
    fix = {"rev": versions_of(rev or ()), "patch": list(map(options.patch_text, patch or ())), "priority": priority}
    started = client.call("POST", f"/bisections/{number}/verify", json=fix, retry=True)
    tell(started["summary"])
    try:
        with _trying_here(service, started["id"]) if service and service.settings.embedded else nullcontext():
            view = follow(client, started["id"])
    except KeyboardInterrupt:
        tell("Stopped. Run the same command to go on from here.")
        raise typer.Exit(Exit.INTERRUPTED) from None
    if as_json:
        say_json(view.model_dump(mode="json"))
    else:
        say("\n".join(answer_lines(view)))
    has_answer = any(case.answer for case in view.cases)
    raise typer.Exit(Exit.OK if view.fixed else Exit.NOT_FIXED if has_answer else Exit.FAILED)


def follow(client: Client, number: int) -> TryoutView:
    """Tell of each run as it ends, and of what a case waits for."""
    from lastgood.views.runs import result_of
    from lastgood.views.tryouts import TryoutView

    told: set[object] = set()
    while True:
        view = TryoutView.model_validate(client.call("GET", f"/tryouts/{number}", retry=True))
        for case in view.cases:
            news: dict[object, str] = {case.waiting: case.waiting} if case.waiting else {}
            for run in (run for run in case.runs if run.outcome):
                side = "with the fix" if run.pair == case.pair else "on the bad pair"
                news[run.id] = f"  {case.title}, {side}: {result_of(run)[1]}"
            for key in [key for key in news if key not in told]:
                told.add(key)
                tell(news[key])
        if view.finished_at:
            return view
        time.sleep(_LOOK_HERE_SECONDS if client.service else _LOOK_SECONDS)


def answer_lines(view: TryoutView) -> Iterator[str]:
    yield f"\n{view.summary}"
    for case in view.cases:
        yield f"- {case.title}: {case.standing[1]}"
        yield from (f"    {words}: {tally.words}" for words, tally in case.sides)
        if case.remark:
            yield f"    {shortened(case.remark)}"


def _trying_here(service: Service, number: int) -> AbstractContextManager[None]:
    from lastgood.cli.processes import working_here
    from lastgood.views.recovery import cases_of_tryout
    from lastgood.views.tryouts import find_tryout

    with service.database.read() as session:
        cases = [row.id for row in cases_of_tryout(session, find_tryout(session, number))]
    return working_here(service, cases)
