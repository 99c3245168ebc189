"""`lastgood uploads` and `lastgood cases`: corrections of the ledger."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Annotated

import typer

from lastgood.cli import options
from lastgood.cli.terminal import say, say_json, say_table

if TYPE_CHECKING:
    from lastgood.ledger.uploads.listing import UploadView

_MOST_NAMED = 3
# Late uploads, verdicts and a metric's baseline all need the recent nights.
_FEWEST_DAYS = 30

uploads = typer.Typer(no_args_is_help=True, help="List uploads, take one back, or thin out old ones.")
cases = typer.Typer(no_args_is_help=True, help="Retire a case of the ledger, bring it back, or accept its slowdown.")

CaseIds = Annotated[list[int], typer.Argument(metavar="ID...", help="Cases' ids, as `lastgood lkg` lists them.")]


@uploads.command("list")
def list_uploads(
    state: Annotated[str | None, typer.Option(metavar="pending|entered|retracted|expired")] = None,
    limit: Annotated[int, typer.Option(help="How many to list, the newest first.")] = 30,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """List the uploads."""
    from lastgood.cli.client import connect
    from lastgood.ledger.uploads.listing import UploadPage

    answer = connect(url, config).call("GET", "/uploads", params={"limit": limit} | ({"state": state} if state else {}))
    page = UploadPage.model_validate(answer)
    if as_json:
        say_json(answer)
    elif page.items:
        columns = "id", "sent (UTC)", "state", "pair", "hardware", "passed", "failed", "slowed", "bisections", ""
        say_table(columns, map(_upload_row, page.items))
        if page.total > len(page.items):
            say(f"These are {len(page.items):,} of {page.total:,} uploads. Raise --limit for more.")
    else:
        say("There is no such upload. Send one with `lastgood submit FOLDER --commit REPO=REV`.")


def _upload_row(upload: UploadView) -> tuple[object, ...]:
    from lastgood.views.words import list_words, pair_words

    sent, pair = f"{upload.created_at:%Y-%m-%d %H:%M}", pair_words(upload.commits)
    started = list_words(list(map(str, upload.bisections)), _MOST_NAMED) if upload.bisections else None
    tally = upload.passed and upload.passed - upload.slowed, upload.failed, upload.slowed
    return upload.id, sent, upload.state, pair, ", ".join(upload.hardware), *tally, started, upload.remark


@uploads.command()
def retract(
    number: Annotated[int, typer.Argument(metavar="ID", help="The upload's id.")],
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Make the ledger what it would be without an upload, and stop its bisections. A pending one is dismissed."""
    from lastgood.cli.client import connect

    answer = connect(url, config).call("POST", f"/uploads/{number}/retract", retry=True)
    if as_json:
        say_json(answer)
    else:
        stopped = ", ".join(map(str, answer["cancelled"]))
        say(f"Upload {number} is retracted." + (f" Bisections cancelled: {stopped}." if stopped else ""))


@uploads.command()
def thin(
    days: Annotated[int, typer.Option(min=_FEWEST_DAYS, max=100_000, help="Keep every night of this many days.")],
    config: options.ConfigPath = None,
) -> None:
    """Of older green nights, keep one a week for each case. Run it where the service's database is."""
    from lastgood.ledger.cases.thinning import thin_out
    from lastgood.service import open_service
    from lastgood.views.words import count_words

    removed = thin_out(open_service(config).database, time.time() - days * 86_400)
    say(f"Removed {count_words(removed, 'pass', 'passes')} from before the last {days:,} days.")


@cases.command()
def retire(numbers: CaseIds, url: options.Url = None, config: options.ConfigPath = None) -> None:
    """A retired case keeps its history, but is not listed, holds back no pair and starts no bisection."""
    _change(numbers, "retire", url, config)


@cases.command()
def restore(numbers: CaseIds, url: options.Url = None, config: options.ConfigPath = None) -> None:
    """Bring retired cases back. Those that are red are bisected."""
    _change(numbers, "restore", url, config)


@cases.command()
def accept(
    numbers: CaseIds,
    undo: Annotated[bool, typer.Option("--undo", help="Take back each case's latest acceptance.")] = False,
    url: options.Url = None,
    config: options.ConfigPath = None,
) -> None:
    """Accept an intended slowdown: each case's newest value becomes its baseline."""
    from lastgood.cli.client import connect
    from lastgood.views.words import value_words

    client = connect(url, config)
    for number in numbers:
        case = client.call("POST", f"/last-known-good/{number}/accept", params={"undo": undo})
        say(f"Case {number}, {case['title']}, now has a baseline of {value_words(case['baseline'], case['unit'])}.")


def _change(numbers: list[int], verb: str, url: options.Url, config: options.ConfigPath) -> None:
    from lastgood.cli.client import connect

    client = connect(url, config)
    for number in numbers:
        case = client.call("POST", f"/last-known-good/{number}/{verb}")
        searching = f" It is red: see bisection {case['bisection']}." if case["first_bad"] and case["bisection"] else ""
        say(f"Case {number}, {case['title']}, is {verb}d.{searching if verb == 'restore' else ''}")
