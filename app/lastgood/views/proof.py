"""A verdict as its card tells it: a leading sentence, and the runs on each side of the blame."""

from __future__ import annotations

from dataclasses import dataclass

from lastgood.search.records import Check, Kind, Patch, is_patched
from lastgood.views.bisection import BisectionView
from lastgood.views.grounds import to_revert
from lastgood.views.tallies import Tally, tallies_of
from lastgood.views.verdict import ProofRun, VerdictView


@dataclass(frozen=True)
class VerdictCard:
    verdict: VerdictView
    # Each pair of the proof, after the words for its place.
    sides: list[tuple[str, Tally]]

    @property
    def remarks(self) -> list[str]:
        """Why its two sides differ in a repository that is not the culprit's."""
        verdict = self.verdict
        if not (verdict.kind is Kind.CULPRIT and verdict.before and verdict.after) or verdict.crossed_by:
            return []
        commits = verdict.commits[0], *verdict.commits[0].brought_in_by
        explained = {commit.repo for commit in commits} | {pin.repo for commit in commits for pin in commit.pins}
        differing = (repo for repo, sha in verdict.before.items() if sha != verdict.after.get(repo))
        return [
            f"In {repo}, the two sides differ only by commits that the config ignores."
            for repo in differing
            if repo not in explained
        ]


def cards_of(view: BisectionView) -> list[VerdictCard]:
    """The verdict's, and then one for each second cause."""
    verdicts = [view.verdict, *view.verdict.second_causes] if view.verdict else []
    return [VerdictCard(verdict, _sides(view, verdict)) for verdict in verdicts]


def _sides(view: BisectionView, verdict: VerdictView) -> list[tuple[str, Tally]]:
    left = tallies_of([*verdict.proof, *_revert_check(view, verdict)], verdict.unit)
    sides = []
    for words, pair in _places(view, verdict):
        sides += [(words, tally) for tally in left if tally.pair == pair]
        left = [tally for tally in left if tally.pair != pair]
    return sides + [
        ("With a revert" if any(map(is_patched, tally.pair.values())) else "Another pair", tally) for tally in left
    ]


def _places(view: BisectionView, verdict: VerdictView) -> list[tuple[str, dict[str, str] | None]]:
    """The pairs that have a name, in the order of showing."""
    ends = [("The good pair", view.good), ("The bad pair", view.bad)]
    if crossing := verdict.crossed_by:
        culprit, pairs = verdict.commits[0], [run.pair for run in verdict.proof]
        own = [pair for pair in pairs if pair not in (verdict.before, verdict.after)]
        places: list[tuple[str, dict[str, str] | None]] = [
            ("With it" if pair.get(culprit.repo) == culprit.sha else "Just before it", pair) for pair in own
        ]
        return [*places, (f"Just before {crossing.name}", verdict.before), (f"With {crossing.name}", verdict.after)]
    if verdict.kind is not Kind.INTERACTION:
        them = "it" if len(verdict.commits) == 1 else "them"
        return [(f"Just before {them}", verdict.before), (f"With {them}", verdict.after), *ends]
    first, *partners = verdict.commits
    places = [(f"Just before {first.name}", verdict.before), (f"With {first.name}", verdict.after)]
    # Each partner is proven with the commits found before it held in place.
    pairs = [run.pair for run in verdict.proof if run.pair[first.repo] == first.sha]
    for partner in partners:
        before = [pair for pair in pairs if pair[partner.repo] != partner.sha]
        pairs = [pair for pair in pairs if pair[partner.repo] == partner.sha]
        places += [(f"With it, just before {partner.name}", pair) for pair in before]
        places += [(f"With it and {partner.name}", pair) for pair in pairs[:1]]
    return places + ends


def _revert_check(view: BisectionView, verdict: VerdictView) -> list[ProofRun]:
    """The runs on the bad pair with the culprit reverted."""
    if verdict.revert in (None, Check.NOT_CHECKED) or not view.bad:
        return []
    culprit, shown = to_revert(verdict), {proof.run for proof in verdict.proof}
    reverted = Patch(culprit.sha).on(view.bad.get(culprit.repo, ""))
    return [
        ProofRun(run=run.id, pair=run.pair, outcome=run.outcome, source=run.source, value=run.value)
        for run in view.steps
        if run.pair.get(culprit.repo) == reverted
        and run.counts
        and not run.binary
        and run.outcome
        and run.id not in shown
    ]
