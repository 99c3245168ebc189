"""The search: from the commits and the runs so far to the next runs, or a verdict. It is given data and returns data.

The model:

    One commit is the culprit, or none is.
    Every pair without it is at one level, and every pair with it at another.
    A level is a failure rate, or a metric's mean and noise. Given its level, each run is independent of the others.
    A factor that is no commit, such as a builder or a cache, may put a run at the wrong level.

Three operations work on it, and `engine.py` puts them together:

    locate   the run that tells most per minute about which commit it is, or the leading answer
    compare  the next run of two sides, by turns, or whether they are at the same level
    isolate  where runs of one pair disagree, flips one factor at a time until one is left: a mishap

Pins, second causes and the like are the same search on another axis (`axes.py`). Whatever goes beyond the model is
listed in `records.Heuristic`. docs/design.md follows one search from its first run to its verdict.
"""

from lastgood.search.engine import next_step
from lastgood.search.follow_ups import follow_up
from lastgood.search.isolate import review
from lastgood.search.outlook import outlook

__all__ = ["follow_up", "next_step", "outlook", "review"]
