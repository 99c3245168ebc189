"""The chance of each answer, given the runs: the model, in tables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import median

import numpy as np

from lastgood.search.evidence import Evidence
from lastgood.search.graph import Bits, Floats, within
from lastgood.search.levels import Levels, metric_levels, rate_levels
from lastgood.search.mixes import Parts
from lastgood.search.records import Heuristic, Kind

# This share of the prior is spread evenly whatever the hints say. Wrong hints then cost under two bits, or two builds.
EVEN = 0.3
# Of that, a commit that touches nothing which was read gets this much of the usual.
UNREAD = 0.01
# What was reverted is seldom the break still in force, and what was landed again often is.
REVERTED, RELANDED = 0.25, 4.0
# Most failures are steady, but a blame must not lean on that: the impartial belief caps the prior of any one step.
MOST_TRUST = 0.2


@dataclass(frozen=True, kw_only=True)
class Belief:
    """A table over (cell, step), and one over (kind, level) for no culprit. Together they sum to 1.

    A cell is a set of commits, or of their parts, that no run has told apart. They share one row, which keeps it small.
    """

    levels: Levels
    parts: Parts
    cells: list[Bits]
    # Over (cell, part): each part's share of its cell.
    shares: Floats
    # The prior of each cell.
    priors: Floats
    steps: Floats
    flats: Floats

    def normalised(self) -> Belief:
        total = self.steps.sum() + self.flats.sum()
        return replace(self, steps=self.steps / total, flats=self.flats / total)

    def impartial(self) -> Belief:
        """The belief of one who has heard no hints, so that every cell has the same prior."""
        even = np.ones_like(self.priors) / max(len(self.cells), 1)
        trust = np.minimum(MOST_TRUST / self.levels.step_prior, 1)
        return replace(self, priors=even, steps=self.steps * np.outer(even / self.priors, trust)).normalised()

    def leader(self) -> tuple[Bits | Kind, float]:
        """The likeliest cell's commits, or way to have no culprit, and its chance."""
        chances: dict[Bits | Kind, float] = {}
        answers: list[Bits | Kind] = [*map(self.parts.commits, self.cells), *self.levels.flat_prior]
        for answer, chance in zip(answers, (*self.steps.sum(axis=1), *self.flats.sum(axis=1)), strict=True):
            chances[answer] = chances.get(answer, 0) + float(chance)
        return max(chances.items(), key=lambda entry: entry[1])

    def leading_cell(self) -> Bits:
        return self.parts.commits(self.cells[int(self.steps.sum(axis=1).argmax())]) if self.cells else 0

    def chance_of(self, commits: Bits) -> float:
        return min(float(self.steps[[within(self.parts.commits(cell), commits) for cell in self.cells]].sum()), 1)

    def chances(self) -> Floats:
        """The chance of each commit."""
        return self.parts.gather(np.asarray(self.steps.sum(axis=1) @ self.shares))


@lru_cache(4)
def belief_of(evidence: Evidence, also_split_by: Iterable[Bits] = ()) -> Belief:
    graph, parts, levels = evidence.graph, evidence.parts, _levels(evidence)
    mixes = evidence.mixes if evidence.conclusive else []
    pairs = [evidence.parts_of(tested) for tested in (*evidence.conclusive, *mixes)]
    cells = [parts.of(graph.candidates)] if graph.candidates else []
    for held in (*pairs, *also_split_by):
        cells = [part for cell in cells for part in (cell & held, cell & ~held) if part]
    shares = parts.unpack(cells) * parts.spread(_commit_prior(evidence))
    priors = shares.sum(axis=1)
    shares /= priors[:, None]

    likelihoods = [levels.log_likelihood(tested.scores) for tested in evidence.conclusive]
    likelihoods += [_tempered(levels.log_likelihood(mix.scores), evidence.doubt_about(mix)) for mix in mixes]
    by_pair = np.array(likelihoods).reshape(-1, len(levels.means))
    holds = np.array([[bool(cell & held) for held in pairs] for cell in cells], dtype=float)
    beyond = levels.log_likelihood(evidence.beyond)
    everywhere, after = by_pair.sum(axis=0) + beyond, holds.reshape(len(cells), len(pairs)) @ by_pair + beyond
    steps = (everywhere - after)[:, levels.before] + after[:, levels.after]
    peak = steps.max(initial=everywhere.max())
    return Belief(
        levels=levels,
        parts=parts,
        cells=cells,
        shares=shares,
        priors=priors,
        steps=np.exp(steps - peak) * levels.step_prior * priors[:, None],
        flats=np.exp(everywhere - peak) * np.array(list(levels.flat_prior.values())),
    ).normalised()


def _levels(evidence: Evidence) -> Levels:
    settings, scale = evidence.settings, evidence.scale
    if not (settings.metric and evidence.conclusive):
        return rate_levels(settings.goal, settings.rate, settings.is_steady)
    seen = [median(tested.scores) for tested in (*evidence.conclusive, *evidence.mixes)]
    return metric_levels(settings.goal, seen, scale.least_step, scale.reported)


def _commit_prior(evidence: Evidence) -> Floats:
    """Named suspects get as much again as all commits have, so that clearing them leaves the rest as it was."""
    graph = evidence.graph
    if not (graph.commits and evidence.settings.uses(Heuristic.HINTS)):
        return (graph.weights > 0) / max(graph.candidates.bit_count(), 1)
    shares = np.where(graph.is_unread, UNREAD, 1.0) * (graph.weights > 0)
    even = shares / shares.sum()
    hinted = graph.weights.copy()
    hinted[list(graph.reverts)] *= REVERTED
    hinted[graph.relands] *= RELANDED
    hinted /= hinted.sum()
    prior = EVEN * even + (1 - EVEN) * hinted
    for index in evidence.suspects:
        # The more cases a commit has broken, the likelier it has broken this one.
        cases = evidence.settings.siblings.get(graph.commits[index].sha, 0) * evidence.settings.uses(Heuristic.SIBLINGS)
        prior[index] += (graph.weights[index] > 0) * (1 + cases) / len(evidence.suspects)
    return np.asarray(prior)


def _tempered(log_likelihood: Floats, doubt: float) -> Floats:
    """With that chance, the runs would have ended so at any level."""
    return np.asarray(np.logaddexp(np.log1p(-doubt) + log_likelihood, np.log(doubt) + log_likelihood.max()))
