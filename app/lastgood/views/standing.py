"""What is said of a bisection as a whole. Pages, the terminal, Markdown and messages all take their words from here."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from lastgood.search.records import Goal, Kind
from lastgood.store.tables import State
from lastgood.views.bisection import BisectionSummary
from lastgood.views.verdict import VerdictView
from lastgood.views.words import MOST_NAMED, deed_words, list_words

BEING_CONFIRMED = "likely, being confirmed"
_MISMATCH = "The bad pair fails, but not as reported."
_KIND_MARKS = {Kind.FLAKY: "mixed", Kind.NOT_REPRODUCED: "pass"}


class Phase(Enum):
    QUEUED = auto()
    WAITING = auto()
    SEARCHING = auto()
    CONFIRMING = auto()
    FOLLOWING_UP = auto()
    CONCLUDED = auto()
    CANCELLED = auto()
    # Its versions came to no range, which is for its sender to correct.
    REFUSED = auto()
    FAILED = auto()
    SUPERSEDED = auto()


@dataclass(frozen=True)
class Standing:
    # A word or two, and the name of the mark that goes with them.
    label: str
    mark: str
    sentence: str
    # For a line in a list, where the label alone says too little.
    brief: str
    # What is going on beside it, or what it waits for.
    aside: str | None = None


def phase_of(bisection: BisectionSummary) -> Phase:
    if not bisection.state.is_active:
        if bisection.superseded_by:
            return Phase.SUPERSEDED
        if bisection.state is State.ERROR:
            return Phase.FAILED if bisection.good else Phase.REFUSED
        return Phase.CONCLUDED if bisection.verdict else Phase.CANCELLED
    if bisection.verdict:
        return Phase.FOLLOWING_UP
    if bisection.progress and bisection.progress.likely:
        return Phase.CONFIRMING
    if bisection.waiting:
        return Phase.WAITING
    return Phase.QUEUED if bisection.state is State.QUEUED else Phase.SEARCHING


def standing_of(bisection: BisectionSummary) -> Standing:
    phase, verdict, progress, waiting = phase_of(bisection), bisection.verdict, bisection.progress, bisection.waiting
    if phase is Phase.SUPERSEDED:
        said = f"Bisection {bisection.superseded_by} answers for this failure now."
        return Standing("superseded", "skip", said, f"superseded by bisection {bisection.superseded_by}")
    if verdict:
        label, mark = verdict_label(verdict, bisection.goal)
        brief = f"{label} {_names(verdict)}".strip()
        if phase is Phase.FOLLOWING_UP:
            aside = waiting or "follow-ups under way"
            return Standing(label, mark, verdict.summary, f"{brief}, with follow-ups to come", aside)
        return Standing(label, mark, verdict.summary, brief)
    if phase is Phase.CONFIRMING and progress:
        likely = list_words([commit.name for commit in progress.likely], MOST_NAMED, "or")
        said = f"Likely, being confirmed: {likely}. Nothing is blamed until a control has passed."
        return Standing(BEING_CONFIRMED, "running", said, f"{BEING_CONFIRMED}: {likely}", waiting)
    if phase is Phase.WAITING and waiting:
        # A place in line changes with no word to those who were told of it.
        return Standing("waiting", "running", waiting, waiting if bisection.stalled else "queued")
    if phase is Phase.CANCELLED:
        return Standing("cancelled", "skip", "Cancelled before a verdict.", "cancelled")
    if phase is Phase.REFUSED:
        return Standing("not started", "other", "The search could not start.", "not started")
    if phase is Phase.FAILED:
        return Standing("error", "other", "The search could not go on.", "error")
    looking = f"Looking for the commit that {deed_words(bisection.goal, bisection.measures)} it."
    brief = progress.words if progress and phase is Phase.SEARCHING else bisection.state
    return Standing(bisection.state, "running", looking, brief, _MISMATCH if bisection.mismatch else None)


def verdict_label(verdict: VerdictView, goal: Goal) -> tuple[str, str]:
    """With its mark."""
    label = "drift" if verdict.drift else verdict.kind.replace("_", " ")
    if not verdict.commits:
        return label, _KIND_MARKS.get(verdict.kind, "other")
    if goal is Goal.FIX:
        return "fix" if verdict.kind is Kind.CULPRIT else label, "pass"
    return label, "fail"


def second_label(verdict: VerdictView) -> str:
    """What the verdict's `second_causes` are."""
    return "a further step" if verdict.drift else "a second cause"


def _names(verdict: VerdictView) -> str:
    if verdict.kind is Kind.RANGE:
        return f"of {len(verdict.commits)} commits"
    return list_words([commit.name for cause in verdict.causes for commit in cause.commits], MOST_NAMED)
