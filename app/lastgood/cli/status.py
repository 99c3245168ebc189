"""`lastgood status`, and the commands that correct a bisection."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lastgood.cli import options
from lastgood.cli.terminal import say, say_json, say_table, shortened, tell

if TYPE_CHECKING:
    from lastgood.cli.client import Client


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
    from lastgood.views.markdown import as_markdown
    from lastgood.views.words import pair_words

    listing = number is None
    client = _connect(url, config)
    answer = client.call("GET", f"/bisections?limit={limit}" if listing else f"/bisections/{number}")
    if as_json:
        say_json(answer)
    elif not listing:
        view = BisectionView.model_validate(answer)
        say(as_markdown(view))
        runs = (
            (
                run.id,
                pair_words(run.pair),
                "retracted" if run.retracted else run.outcome or run.state,
                run.value,
                shortened(run.cause or ""),
            )
            for run in view.steps
        )
        say_table(("run", "pair", "outcome", "value", "cause"), runs)
    elif items := BisectionPage.model_validate(answer).items:
        rows = []
        for item in items:
            verdict = item.verdict and " ".join(
                [item.verdict.kind, *(commit.name for commit in item.verdict.commits[:2])]
            )
            left = item.progress and item.state.is_active and item.progress.words
            rows.append(
                (item.id, item.state, item.title, verdict or (item.error or "")[:100] or item.waiting or left or "")
            )
        say_table(("id", "state", "case", "verdict"), rows)
        if any(item.state.is_active for item in items):
            _tell_if_idle(client)
    else:
        say("There are no bisections yet. Start one with `lastgood submit LOG` or `lastgood bisect LOG`.")


def _correct(client: Client, number: int, action: str, as_json: bool, **body: object) -> None:
    answer = client.call("POST", f"/bisections/{number}/{action}", json=body or None)
    if as_json:
        say_json(answer)
    else:
        _say_state(client, answer)


def _say_state(client: Client, bisection: dict[str, Any]) -> None:
    is_active = bisection["state"] in ("queued", "running")
    verdict = "" if not is_active else ", and its verdict stands" if bisection["verdict"] else ", and has no verdict"
    say(f"Bisection {bisection['id']} is {bisection['state']}{verdict}.")
    if is_active:
        _tell_if_idle(client)


def _tell_if_idle(client: Client) -> None:
    if client.is_local and not any(worker["alive"] for worker in client.call("GET", "/workers")["workers"]):
        tell("No worker is alive. Searches go on in `lastgood serve`, or in the next `lastgood bisect` of their log.")


def cancel(
    number: options.Number, url: options.Url = None, config: options.ConfigPath = None, as_json: options.Json = False
) -> None:
    """Stop a bisection and its commands. Its runs are kept."""
    _correct(_connect(url, config), number, "cancel", as_json)


def reopen(
    number: options.Number,
    wrong: Annotated[
        bool, Option("--wrong", help="The verdict is wrong: the runs so far cannot prove it again.")
    ] = False,
    afresh: Annotated[bool, Option("--afresh", help="Retract all its runs, as after you have fixed the test.")] = False,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Have a bisection go on from its runs, with a new budget."""
    _correct(_connect(url, config), number, "reopen", as_json, wrong=wrong, afresh=afresh)


def suspect(
    number: options.Number,
    commits: Annotated[list[str], Argument(help="SHAs in its range.")],
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Have a bisection try these commits first."""
    _correct(_connect(url, config), number, "suspects", as_json, commits=commits)


def skip(
    number: options.Number,
    first: Annotated[str, Argument(help="The SHA of the first commit to skip.")],
    last: Annotated[str | None, Argument(help="The SHA of the last, in the same repository.")] = None,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Have a bisection try no pair at these commits."""
    _correct(_connect(url, config), number, "skip", as_json, first=first, last=last)


def retract(
    run: Annotated[int, Argument(help="The run's id, as `lastgood status ID` lists it.")],
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Strike a run from the evidence."""
    client = _connect(url, config)
    answer = client.call("POST", f"/runs/{run}/retract")
    if as_json:
        say_json(answer)
    else:
        say(f"Run {run} is retracted.")
        _say_state(client, client.call("GET", f"/bisections/{answer['bisection']}"))
