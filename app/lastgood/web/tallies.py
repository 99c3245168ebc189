"""The runs on each pair, summed up in one mark and a few words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from lastgood.search.records import Outcome
from lastgood.store.tables import Run
from lastgood.views.verdict import ProofRun
from lastgood.views.words import count_words


@dataclass(frozen=True)
class Tally:
    pair: dict[str, str]
    runs: list[Run | ProofRun]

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
            return f"{median(self.values):.4g}"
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
            return "under way"
        shown = Outcome.FAIL if self.mark == "mixed" else self.mark
        return f"{shown} in {outcomes[shown]} of {count_words(outcomes.total(), 'run')}"

    @property
    def _outcomes(self) -> Counter[str]:
        return Counter(run.outcome for run in self.runs if run.outcome)


def tallies_of(runs: Iterable[Run | ProofRun]) -> list[Tally]:
    """In the order in which the pairs were first tried."""
    by_pair: dict[frozenset[tuple[str, str]], Tally] = {}
    for run in runs:
        by_pair.setdefault(frozenset(run.pair.items()), Tally(run.pair, [])).runs.append(run)
    return list(by_pair.values())
