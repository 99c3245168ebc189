"""The chance of each answer, given the runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from lastgood.search.evidence import Evidence
from lastgood.search.graph import Bits, Floats, within
from lastgood.search.metrics import metric_scale
from lastgood.search.parts import Parts
from lastgood.search.priors import commit_prior
from lastgood.search.rates import rate_scale
from lastgood.search.records import Kind
from lastgood.search.scale import Scale


@dataclass(frozen=True, kw_only=True)
class Belief:
    """A table over (cell, step), and one over (kind, level) for no culprit. Together they sum to 1.

    A cell is a set of commits, or of their parts, that no run has told apart. They share one row, which keeps it small.
    """

    scale: Scale
    parts: Parts
    cells: list[Bits]
    # Over (cell, part): each part's share of its cell.
    shares: Floats
    # The prior of each cell.
    priors: Floats
    steps: Floats
    flats: Floats

    @staticmethod
    def of(evidence: Evidence, also_split_by: Iterable[Bits] = ()) -> Belief:
        graph, settings, parts = evidence.graph, evidence.settings, evidence.parts
        is_measured = settings.metric and evidence.conclusive
        scale = metric_scale(evidence) if is_measured else rate_scale(settings.goal, settings.rate, settings.is_steady)
        mixes = evidence.conclusive_mixes if evidence.conclusive else []
        tested_pairs = [evidence.parts_of(tested) for tested in (*evidence.conclusive, *mixes)]
        cells = [parts.of(graph.candidates)] if graph.candidates else []
        for held in (*tested_pairs, *also_split_by):
            cells = [part for cell in cells for part in (cell & held, cell & ~held) if part]
        shares = parts.unpack(cells) * parts.spread(commit_prior(graph, settings.suspects))
        priors = shares.sum(axis=1)
        shares /= priors[:, None]

        likelihoods = [scale.log_likelihood(tested.scores) for tested in evidence.conclusive]
        likelihoods += [_tempered(scale.log_likelihood(mix.scores), evidence.doubt_about(mix)) for mix in mixes]
        by_site = np.array(likelihoods).reshape(-1, len(scale.means))
        holds = np.array([[bool(cell & held) for held in tested_pairs] for cell in cells], dtype=float)
        everywhere, after = by_site.sum(axis=0), holds.reshape(len(cells), len(tested_pairs)) @ by_site
        steps = (everywhere - after)[:, scale.before] + after[:, scale.after]
        peak = steps.max(initial=everywhere.max())
        return Belief(
            scale=scale,
            parts=parts,
            cells=cells,
            shares=shares,
            priors=priors,
            steps=np.exp(steps - peak) * scale.step_prior * priors[:, None],
            flats=np.exp(everywhere - peak) * np.array(list(scale.flat_prior.values())),
        ).normalised()

    def normalised(self) -> Belief:
        total = self.steps.sum() + self.flats.sum()
        return replace(self, steps=self.steps / total, flats=self.flats / total)

    def impartial(self, most_trust: float) -> Belief:
        """The belief of one who has heard no hints, so every cell has the same prior, and no step more than given."""
        even = np.ones_like(self.priors) / max(len(self.cells), 1)
        trust = np.minimum(most_trust / self.scale.step_prior, 1)
        return replace(self, priors=even, steps=self.steps * np.outer(even / self.priors, trust)).normalised()

    def expecting_steady(self, odds: float) -> Belief:
        """The belief of one to whom a steady failure with a culprit is so many times as likely."""
        rises = self.scale.means[self.scale.after] - self.scale.means[self.scale.before]
        return replace(self, steps=self.steps * np.where(rises == rises.max(), odds, 1)).normalised()

    def leader(self) -> tuple[Bits | Kind, float]:
        """The likeliest cell's commits, or way to have no culprit, and its chance."""
        chances: dict[Bits | Kind, float] = {}
        answers: list[Bits | Kind] = [*map(self.parts.commits, self.cells), *self.scale.flat_prior]
        for answer, chance in zip(answers, (*self.steps.sum(axis=1), *self.flats.sum(axis=1)), strict=True):
            chances[answer] = chances.get(answer, 0) + float(chance)
        return max(chances.items(), key=lambda entry: entry[1])

    def chance_of(self, commits: Bits) -> float:
        return min(float(self.steps[[within(self.parts.commits(cell), commits) for cell in self.cells]].sum()), 1)

    def chances(self) -> Floats:
        """The chance of each commit."""
        return self.parts.gather(np.asarray(self.steps.sum(axis=1) @ self.shares))


def _tempered(log_likelihood: Floats, doubt: float) -> Floats:
    """With that chance, the runs would have ended so at any level."""
    return np.asarray(np.logaddexp(np.log1p(-doubt) + log_likelihood, np.log(doubt) + log_likelihood.max()))
