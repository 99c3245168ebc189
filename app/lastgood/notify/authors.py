"""Who is mentioned for a verdict."""

from __future__ import annotations

from lastgood.config.notifiers import Author
from lastgood.config.schema import Config
from lastgood.search.records import Goal, Kind
from lastgood.views.bisection import BisectionSummary


def authors_to_mention(config: Config, bisection: BisectionSummary) -> dict[str, Author]:
    """By SHA. Nobody is called for a fix, nor for a range, in which most commits are innocent."""
    if not bisection.verdict or bisection.goal is Goal.FIX:
        return {}
    known = {name.casefold(): author for name, author in config.authors.items()}
    proven = (commit for cause in bisection.verdict.causes if cause.kind is not Kind.RANGE for commit in cause.commits)
    return {
        commit.sha: author
        for culprit in proven
        for commit in (culprit, *culprit.brought_in_by)
        if (author := known.get((commit.author_email or "").casefold()) or known.get(commit.author.casefold()))
    }
