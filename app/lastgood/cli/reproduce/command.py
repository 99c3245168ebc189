"""`lastgood reproduce`: see a verdict for yourself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from lastgood.cli import options
from lastgood.cli.terminal import Exit, say, say_json, tell

if TYPE_CHECKING:
    from lastgood.cli.reproduce.expectations import Reproduction, Side

_MOST_NAMED = 3


def reproduce(
    number: options.Number,
    runs: Annotated[
        int | None, typer.Option(min=1, help="The most runs on each side; by default as its failure rate needs.")
    ] = None,
    device: Annotated[str | None, typer.Option(metavar="KIND:N", help="Test on this device, such as xpu:1.")] = None,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Build and test both sides of a verdict on this machine, and say for each what was expected and what was seen.

    It needs the config, and for a service's bisection a token that can read. Exits with 0 when both sides are as
    expected, 1 when one is not, and 2 on bad input.
    """
    from lastgood.cli.client import connect
    from lastgood.cli.processes import stop_on_sigterm
    from lastgood.cli.reproduce import running
    from lastgood.config.load import load_config
    from lastgood.config.settings import Settings
    from lastgood.fleet.jobs.slots import Device
    from lastgood.views.bisection import BisectionView
    from lastgood.views.standing import standing_of
    from lastgood.views.words import list_words

    loaded, card = load_config(config), Device.parse(device) if device else None
    view = BisectionView.model_validate(connect(url, config).call("GET", f"/bisections/{number}"))
    plans = running.planned_for(loaded, view)
    settings = Settings.from_environment(loaded.folder)
    settings.make_home()
    stop_on_sigterm()
    tell(f"Bisection {view.id}, {view.title}: {standing_of(view).brief}")
    try:
        with running.fresh_folder(settings.home, view.id) as folder:
            for count, (cause, planned) in enumerate(plans, start=1):
                planned.most_runs = runs or planned.most_runs
                own = folder if cause is view else folder / f"cause-{count}"
                running.reproduce(loaded, settings.home, own, cause, planned, card)
    except KeyboardInterrupt:
        tell("Stopped.")
        raise typer.Exit(Exit.INTERRUPTED) from None
    holds = all(planned.holds for _, planned in plans)
    if as_json:
        first, *seconds = (_sides_json(planned) for _, planned in plans)
        others = [{"sides": sides} for sides in seconds]
        say_json({"bisection": view.id, "reproduced": holds, "sides": first, "second_causes": others})
    else:
        for cause, planned in plans:
            if len(plans) > 1 and cause.verdict:
                say(f"\nFor {list_words([commit.name for commit in cause.verdict.commits], _MOST_NAMED)}:")
            _say_side(planned, planned.good)
            _say_side(planned, planned.bad)
        sides = "both sides" if len(plans) == 1 else "all sides"
        say(f"\nReproduced: {sides} are as expected." if holds else "\nNot reproduced on this machine.")
    tell(f"The checkouts, builds and logs stay in {folder}.")
    raise typer.Exit(Exit.OK if holds else Exit.FAILED)


def _sides_json(planned: Reproduction) -> list[dict[str, Any]]:
    sides = planned.good, planned.bad
    return [side.model_dump() | {"expected": planned.expected(side), "saw": planned.saw(side)} for side in sides]


def _say_side(planned: Reproduction, side: Side) -> None:
    from lastgood.views.words import pair_words

    say(f"\nThe {side.name} side: {pair_words(side.pair)}")
    say(f"  expected: {planned.expected(side)}\n  saw:      {planned.saw(side)}")
    if side.runs and side.runs[-1].log:
        say(f"  last log: {side.runs[-1].log}")
