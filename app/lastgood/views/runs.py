"""What is said of a run, and of a probe that is planned."""

from __future__ import annotations

from collections.abc import Mapping

from lastgood.search.records import Outcome
from lastgood.store.tables import RunState
from lastgood.views.bisection import BisectionSummary, How, RunView
from lastgood.views.words import pair_words, value_words

# The ways that are worth a remark.
_HOWS: dict[How | None, str] = {
    "clean build": "clean build",
    "overlay": "overlay",
    "mix": "mix",
    "package": "package only",
    "ready": "ready build",
}
_PURPOSES = {
    "follow_up": "follow-up",
    "layers": "layer check",
    "diagnose": "diagnosis",
    "swap": "swapped test",
    "fix": "tries a fix",
    "narrow": "part of the culprit",
}


def result_of(run: RunView, bisection: BisectionSummary | None = None) -> tuple[str, str]:
    """A mark's name, and the words. The bisection supplies the unit, and tells a layer check's two sides apart."""
    if run.value is not None:
        return "measured", value_words(run.value, bisection.verdict.unit if bisection and bisection.verdict else "")
    # A recorder need not judge what it records, so on the failing side its success is no pass.
    if run.purpose == "layers" and run.outcome is Outcome.PASS and not (bisection and run.pair == bisection.sides[0]):
        return "measured", "recorded"
    if run.outcome:
        return run.outcome, "other failure" if run.outcome is Outcome.OTHER else run.outcome
    if run.state is RunState.RUNNING:
        return "running", f"{run.step}ing"
    return "skip" if run.state is RunState.CANCELLED else "running", run.state


def how_label(how: How | None, binary: Mapping[str, str] | None) -> str | None:
    return _HOWS.get("mix" if binary else how)


def how_words(how: How | None, binary: Mapping[str, str] | None) -> str | None:
    return f"mix: its Python over the binary of {pair_words(binary)}" if binary else how_label(how, binary)


def tags_of(run: RunView) -> list[str]:
    """What sets it apart from a usual run of the search."""
    struck = "retracted" if run.retracted else "set aside" if run.set_aside else None
    purpose = None if run.purpose == "search" else _PURPOSES.get(run.purpose, run.purpose)
    return list(filter(None, (struck, purpose, how_label(run.how, run.binary), *run.trying.values())))


def remark_on(run: RunView) -> str | None:
    """Why it does not count, or what its outcome alone does not say."""
    cause = run.cause if run.outcome not in (Outcome.PASS, Outcome.FAIL) else None
    over = f"Its Python over the binary of {pair_words(run.binary)}." if run.binary else None
    return " ".join(filter(None, (run.set_aside, over, cause))) or None
