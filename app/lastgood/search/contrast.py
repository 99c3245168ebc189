"""What a control's runs say by themselves, in case all other runs have been fooled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from lastgood.search.belief import Belief
from lastgood.search.control import Control
from lastgood.search.evidence import Evidence
from lastgood.search.graph import Bits, within
from lastgood.search.records import Probe

# The runs that a metric needs on each side.
MEASUREMENTS = 3
# A metric's step must clear the tolerance by this many standard errors, or by one after so many runs on each side.
CLEARLY, MOST_MEASUREMENTS = 3, 30
# The prior that a search's suspect comes of something that is no commit, and that this hid the failure's rate too.
FOOLED, OTHER_RATE = 0.1, 0.2


def chance_of_no_step(belief: Belief, commits: Bits, before: Sequence[float], after: Sequence[float]) -> float:
    """That the search was fooled and the two sides are at one level, given only these scores of its control."""
    scale = belief.scale
    low, high = scale.log_likelihood(before), scale.log_likelihood(after)
    steps = belief.steps[[within(belief.parts.commits(cell), commits) for cell in belief.cells]].sum(axis=0)
    if not steps.any():
        return 1.0
    # The belief has seen these runs already, so their likelihood is taken out of each step's weight.
    weights = np.log(np.maximum(steps / steps.sum(), np.finfo(float).tiny)) - low[scale.before] - high[scale.after]
    flat = low + high
    as_seen = np.logaddexp(flat[scale.before], flat[scale.after]) + np.log((1 - OTHER_RATE) / 2)
    anywhere = np.logaddexp.reduce(flat) + np.log(OTHER_RATE / len(flat))
    log_odds = np.log(FOOLED) + np.logaddexp.reduce(weights + np.logaddexp(as_seen, anywhere))
    return float(np.exp(-np.logaddexp(0, -log_odds)))


@dataclass(frozen=True)
class Rise:
    """In a metric's score, from one side to the other."""

    size: float
    error: float
    runs: int

    def is_settled(self, least: float) -> bool:
        return abs(self.size - least) >= CLEARLY * self.error or self.runs >= MOST_MEASUREMENTS

    def exceeds(self, least: float) -> bool:
        return self.size - self.error >= least


def rise_between(evidence: Evidence, control: Control, before: Probe, after: Probe) -> Rise | None:
    """None until both are measured. The fit has a slope in time, so a machine that warms up cancels out."""
    scores = {side: _tamed(control.scores_on(side), evidence.least_step) for side in (before, after)}
    if (runs := min(map(len, scores.values()))) < MEASUREMENTS:
        return None
    turns = [(turn, run.probe) for turn, run in enumerate(control.runs) if run.probe in scores]
    design = np.array([(1, turn, side == after) for turn, side in turns], dtype=float)
    values = np.array([scores[side].pop(0) for _, side in turns])
    inverse = np.linalg.pinv(design.T @ design)
    fitted = inverse @ design.T @ values
    variance = float(np.square(values - design @ fitted).sum()) / (len(values) - len(fitted))
    return Rise(float(fitted[-1]), float(np.sqrt(variance * inverse[-1, -1])), runs)


def _tamed(scores: Sequence[float], least_step: float) -> list[float]:
    """The scores, with wild ones pulled in to about three standard deviations."""
    middle = median(scores or [0])
    reach = max(4.5 * median([abs(score - middle) for score in scores] or [0]), 2 * least_step)
    return [min(max(score, middle - reach), middle + reach) for score in scores]
