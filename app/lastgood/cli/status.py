"""`lastgood status`, and the commands that correct a bisection."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lastgood.cli import options
from lastgood.cli.terminal import say, say_json, say_table, shortened, tell

if TYPE_CHECKING:
    from lastgood.cli.client import Client
    from lastgood.views.bisection import BisectionSummary, BisectionView
    from lastgood.views.command_line import CommandLine

Undo = Annotated[bool, Option("--undo", help="Take it back.")]


def _connect(url: str | None, config: Path | None) -> Client:
    from lastgood.cli.client import connect

    return connect(url, config)


def status(
    number: Annotated[int | None, Argument(help="A bisection's id; without one, the newest are listed.")] = None,
    limit: Annotated[int, Option(help="How many to list.")] = 20,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """List bisections, or show one with its verdict and runs."""
    from lastgood.views.bisection import BisectionView
    from lastgood.views.listing import BisectionPage

    client = _connect(url, config)
    answer = client.call("GET", f"/bisections?limit={limit}" if number is None else f"/bisections/{number}")
    if as_json:
        say_json(answer)
    elif number is not None:
        _say_bisection(BisectionView.model_validate(answer), command_line(url, config))
    elif items := BisectionPage.model_validate(answer).items:
        say_table(("id", "state", "case", "verdict"), ((it.id, it.state, it.title, _brief(it)) for it in items))
        if any(item.state.is_active for item in items):
            _tell_if_idle(client)
    else:
        say("There are no bisections yet. Start one with `lastgood submit LOG` or `lastgood bisect LOG`.")


def command_line(url: str | None, config: Path | None) -> CommandLine:
    """A variable may have been set for this command alone. The database's URL is left out, as it holds a password."""
    from lastgood.views.command_line import CommandLine

    names = () if url else ("LASTGOOD_HOME",) if config else ("LASTGOOD_HOME", "LASTGOOD_CONFIG")
    paths = {name: Path(value) for name in names if (value := os.environ.get(name, "").strip())}
    return CommandLine(
        options=[*(("--url", url) if url else ()), *(("--config", str(config)) if config else ())],
        variables={name: str(path.expanduser().absolute()) for name, path in paths.items()},
    )


def _brief(item: BisectionSummary) -> str:
    from lastgood.views.standing import standing_of

    if item.error and not (item.verdict or item.superseded_by):
        return shortened(item.error_headline)
    brief = standing_of(item).brief
    return (item.waiting or "") if brief in (item.state, "queued") else brief


def _say_bisection(view: BisectionView, line: CommandLine) -> None:
    from lastgood.views.plain import as_paragraphs
    from lastgood.views.runs import remark_on, result_of, tags_of
    from lastgood.views.words import pair_words

    say("\n\n".join(as_paragraphs(view, line)))
    runs = [
        (run.id, pair_words(run.pair), result_of(run, view)[1], ", ".join(tags_of(run)), remark_on(run) or run.cause)
        for run in view.steps
    ]
    if runs:
        say()
        say_table(("run", "pair", "outcome", "kind", "cause"), ((*run[:-1], shortened(run[-1] or "")) for run in runs))


def _correct(client: Client, number: int, action: str, as_json: bool, **body: object) -> None:
    answer = client.call("POST", f"/bisections/{number}/{action}", json=body or None)
    if as_json:
        say_json(answer)
    else:
        _say_state(client, answer)


def _say_state(client: Client, answer: dict[str, Any]) -> None:
    from lastgood.views.bisection import BisectionView

    view = BisectionView.model_validate(answer)
    verdict = ", and its verdict stands" if view.verdict else ", and has no verdict" if view.state.is_active else ""
    say(f"Bisection {view.id} is {view.state}{verdict}.")
    for steer in view.steering:
        say(f"{steer.label}: {steer.words}")
    if view.state.is_active:
        _tell_if_idle(client)


def _tell_if_idle(client: Client) -> None:
    if client.service and not any(worker["alive"] for worker in client.call("GET", "/workers")["workers"]):
        tell("No worker is alive. Searches go on in `lastgood serve`, or in the next `lastgood bisect` of their log.")


def cancel(
    number: options.Number, url: options.Url = None, config: options.ConfigPath = None, as_json: options.Json = False
) -> None:
    """Stop a bisection and its commands. Its runs are kept."""
    _correct(_connect(url, config), number, "cancel", as_json)


def reopen(
    number: options.Number,
    wrong: Annotated[
        bool, Option("--wrong", help="Withdraw the verdict, so that only new runs can prove it again.")
    ] = False,
    afresh: Annotated[bool, Option("--afresh", help="Retract all its runs, as after you have fixed the test.")] = False,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Have a bisection go on, with a new budget. After an error, it retries what could not be built or tested."""
    _correct(_connect(url, config), number, "reopen", as_json, wrong=wrong, afresh=afresh)


def suspect(
    number: options.Number,
    commits: Annotated[list[str], Argument(help="SHAs or addresses of commits in its range.")],
    undo: Undo = False,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Have a bisection try these commits first."""
    _correct(_connect(url, config), number, "suspects", as_json, commits=commits, undo=undo)


def skip(
    number: options.Number,
    first: Annotated[str, Argument(help="The SHA or address of the first commit to skip.")],
    last: Annotated[str | None, Argument(help="That of the last, in the same repository.")] = None,
    undo: Undo = False,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Have a bisection try no pair at these commits."""
    _correct(_connect(url, config), number, "skip", as_json, first=first, last=last, undo=undo)


def retract(
    run: Annotated[int, Argument(help="The run's id, as `lastgood status ID` lists it.")],
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Strike a run from the evidence. A verdict that rests on it is withdrawn."""
    client = _connect(url, config)
    answer = client.call("POST", f"/runs/{run}/retract")
    if as_json:
        say_json(answer)
    else:
        say(f"Run {run} is retracted.")
        _say_state(client, client.call("GET", f"/bisections/{answer['bisection']}"))
