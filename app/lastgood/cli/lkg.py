"""`lastgood lkg`."""

from __future__ import annotations

import re
import shlex
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from lastgood.cli import options
from lastgood.cli.terminal import Exit, say, say_json, say_table, tell

if TYPE_CHECKING:
    from lastgood.ledger.cases.green import AllGreen
    from lastgood.ledger.cases.listing import CaseView

_WHICH = "Which cases"
_MOST_NAMED = 5
Filter = Annotated[str | None, Option(rich_help_panel=_WHICH, show_default=False)]


class Format(StrEnum):
    TABLE = "table"
    ENV = "env"


def lkg(
    model: Filter = None,
    device: Filter = None,
    dtype: Filter = None,
    mode: Filter = None,
    suite: Filter = None,
    test: Filter = None,
    test_id: Filter = None,
    hardware: Filter = None,
    variant: Filter = None,
    branch: Annotated[str | None, Option(rich_help_panel=_WHICH, help="A further branch of the config.")] = None,
    search: Annotated[str | None, Option(rich_help_panel=_WHICH, help="Part of a model's name or test id.")] = None,
    status: Annotated[str | None, Option(rich_help_panel=_WHICH, metavar="passing|recovered|failing|flaky")] = None,
    days: Annotated[float | None, Option(rich_help_panel=_WHICH, help="Only those uploaded in this many days.")] = None,
    ignore_never_passed: Annotated[
        bool, Option("--ignore-never-passed", help="Cases with no known good pair hold nothing back.")
    ] = False,
    holding_back: Annotated[
        bool, Option("--holding-back", help="List only the cases that keep the newest pair from being all green.")
    ] = False,
    retired: Annotated[bool, Option("--retired", help="List the retired and superseded cases instead.")] = False,
    limit: Annotated[int, Option(help="How many cases to list.")] = 100,
    form: Annotated[Format, Option("--format", help="env prints the all-green pair for `eval`.")] = Format.TABLE,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Show each case's last known good pair, and the newest pair on which they all passed.

    With --format env, it exits with 1 and prints no variable if there is no such pair.
    """
    from lastgood.cli.client import connect
    from lastgood.ledger.cases.green import AllGreen
    from lastgood.ledger.cases.listing import CasePage

    case = {"model": model, "device": device, "dtype": dtype, "mode": mode, "suite": suite, "test": test}
    case |= {"test_id": test_id, "hardware": hardware, "variant": variant, "branch": branch, "search": search}
    switches = {"ignore_never_passed": ignore_never_passed, "holding_back": holding_back, "retired": retired}
    given = case | {"status": status, "days": days} | {name: True for name, on in switches.items() if on}
    which: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    client = connect(url, config)
    green = AllGreen.model_validate(client.call("GET", "/last-known-good/all-green", params=which))
    if form is Format.ENV and not as_json:
        _say_variables(green)
        return
    page = CasePage.model_validate(client.call("GET", "/last-known-good", params=which | {"limit": limit}))
    if as_json:
        say_json(page.model_dump(mode="json") | {"all_green": green.model_dump(mode="json")})
        return
    if page.items:
        columns = "case", "status", "last known good", "age", "first known bad", "bisection", "id", "test", "value"
        shown = len(columns) - all(case.latest is None for case in page.items)
        say_table(columns[:shown], (_row(case)[:shown] for case in page.items))
        if page.total > len(page.items):
            say(f"These are {len(page.items):,} of {page.total:,} cases. Narrow the filter, or raise --limit.")
        say()
    say(_about(green))


def _say_variables(green: AllGreen) -> None:
    if not green.commits:
        tell(_about(green))
        raise typer.Exit(Exit.FAILED)
    for repo, sha in green.commits.items():
        say(f"LASTGOOD_COMMIT_{re.sub('[^A-Z0-9]', '_', repo.upper())}={shlex.quote(sha)}")


def _row(case: CaseView) -> tuple[object, ...]:
    from lastgood.views.words import measure_words, pair_words

    age = case.good_at and f"{max(0, (datetime.now(UTC) - case.good_at).days)} d"
    good, bad = pair_words(case.commits or {}) or "none", pair_words(case.first_bad or {})
    bisection = case.bisection if bad and not case.waiting else case.waiting
    bisection = bisection or (case.known and f"known: {case.known}")
    value = None if case.latest is None else measure_words(case.latest, case.unit, case.change)
    return case.title, case.status, good, age, bad, bisection, case.id, case.test, value


def _about(green: AllGreen) -> str:
    from lastgood.views.words import count_words, pair_words

    if not green.cases:
        return "The ledger has no case that fits. Upload results with `lastgood submit FOLDER --commit REPO=REV`."
    cases = count_words(green.cases - green.newer_cases, "case")
    found = f"All green, for {cases}: {pair_words(green.commits)}." if green.commits else f"No pair has {cases} green."
    if green.newer_cases:
        found += f" It is from before {count_words(green.newer_cases, 'other case')} began."
    if not green.held_back_by:
        return found
    named = ", ".join(case.title for case in green.held_back_by[:_MOST_NAMED])
    more = f" and {green.held_back_total - _MOST_NAMED:,} more" if green.held_back_total > _MOST_NAMED else ""
    never = not green.commits and any(not case.commits for case in green.held_back_by)
    advice = " --ignore-never-passed leaves out those that never passed." if never else ""
    advice += " --holding-back lists them." if more else ""
    return f"{found} {'A newer pair is held' if green.commits else 'Held'} back by {named}{more}.{advice}"
