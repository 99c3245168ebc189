"""The runs on each pair, summed up in one mark and a few words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from lastgood.search.records import Outcome
from lastgood.store.tables import RunState
from lastgood.views.bisection import RunView
from lastgood.views.runs import how_label
from lastgood.views.verdict import ProofRun
from lastgood.views.words import count_words, value_words


@dataclass(frozen=True)
class Tally:
    pair: dict[str, str]
    runs: list[RunView | ProofRun]
    unit: str = ""
    # Mixes, and runs that are set aside, are never counted with the pair's other runs.
    binary: dict[str, str] | None = None
    is_set_aside: bool = False

    @property
    def key(self) -> object:
        return frozenset(self.pair.items()), frozenset((self.binary or {}).items()), self.is_set_aside

    @property
    def is_weak(self) -> bool:
        return self.is_set_aside or bool(self.binary)

    @property
    def tag(self) -> str | None:
        """What kind of runs they are, where that is one kind and not the usual."""
        if self.is_set_aside:
            return "set aside"
        views = [run for run in self.runs if isinstance(run, RunView)]
        if any(run.purpose == "control" for run in views):
            return "control"
        hows = {how_label(run.how, run.binary) for run in views if run.binary or run.how != "cached"}
        return hows.pop() if len(hows) == 1 else None

    @property
    def values(self) -> list[float]:
        return [run.value for run in self.runs if run.value is not None]

    @property
    def mark(self) -> str:
        """An outcome, or "measured", "mixed" or "running"."""
        outcomes = self._outcomes
        if self.values:
            return "measured"
        if outcomes[Outcome.PASS] and outcomes[Outcome.FAIL]:
            return "mixed"
        return next((outcome.value for outcome in Outcome if outcomes[outcome]), "running")

    @property
    def brief(self) -> str:
        """What fits beside a mark in a picture."""
        if self.values:
            return value_words(median(self.values), self.unit)
        if self.mark == "mixed":
            return f"{self._outcomes[Outcome.FAIL]}/{self._outcomes.total()} fail"
        times = self._outcomes[self.mark]
        return f"×{times}" if times > 1 else ""

    @property
    def words(self) -> str:
        outcomes = self._outcomes
        if self.values:
            return f"{self.brief}, the median of {count_words(len(self.values), 'run')}"
        if self.mark == "running":
            return "queued" if are_queued(self.runs) else "under way"
        shown = Outcome.FAIL if self.mark == "mixed" else self.mark
        name = "other failure" if shown == Outcome.OTHER else shown
        return f"{name} in {outcomes[shown]} of {count_words(outcomes.total(), 'run')}"

    @property
    def _outcomes(self) -> Counter[str]:
        return Counter(run.outcome for run in self.runs if run.outcome)


def are_queued(runs: Iterable[RunView | ProofRun]) -> bool:
    return all(isinstance(run, RunView) and run.state is RunState.QUEUED for run in runs)


def tallies_of(runs: Iterable[RunView | ProofRun], unit: str = "") -> list[Tally]:
    """In the order in which the pairs were first tried."""
    tallies: dict[object, Tally] = {}
    for run in runs:
        binary, is_set_aside = (run.binary, bool(run.set_aside)) if isinstance(run, RunView) else (None, False)
        tally = Tally(run.pair, [], unit, binary, is_set_aside)
        tallies.setdefault(tally.key, tally).runs.append(run)
    return list(tallies.values())
