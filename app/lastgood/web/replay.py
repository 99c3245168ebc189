"""A search as it stood after each of its runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from lastgood import search
from lastgood.search.graph import graph_of
from lastgood.search.records import Outlook
from lastgood.service import Service
from lastgood.snapshots.candidates import Candidates
from lastgood.snapshots.snapshot import Snapshot, snapshot_of
from lastgood.store.tables import Bisection, Purpose, RunState
from lastgood.verdicts.commits import commit_view
from lastgood.views.bisection import RunView, run_view
from lastgood.views.verdict import CommitView

_KEPT_SITUATIONS = 16
_MOST_LIKELIEST = 3
# Below this a commit does not stand out from the crowd.
_NOTABLE_CHANCE = 0.05


@dataclass(frozen=True, kw_only=True)
class Frame:
    candidates: Candidates
    # For each commit, how many commits of the timeline a pair must hold to hold it.
    places: dict[str, int]
    # Every run of the search, and the first of them, which are done by this step.
    all_runs: list[RunView]
    runs: list[RunView]
    under_way: list[RunView]
    unit: str
    outlook: Outlook
    likeliest: list[tuple[CommitView, float]]
    # The commits that stand out at the last step, likeliest first. The close-up stays on them throughout.
    notable: list[str]


def replayed(runs: Iterable[RunView]) -> list[RunView]:
    """The runs that the replay steps through. Follow-ups try pairs that have no place on the timeline."""
    searching = (run for run in runs if run.purpose in (Purpose.REPRODUCE, Purpose.SEARCH, Purpose.CONTROL))
    return [run for run in searching if run.state is not RunState.CANCELLED and not run.retracted]


def frame_at(service: Service, row: Bisection, step: int | None) -> Frame:
    """The search after `step` runs, or as it stands."""
    snapshot, all_runs, last = _latest(service, row.id, row.version)
    candidates = snapshot.candidates
    done = [run for run in all_runs if run.outcome]
    is_last = step is None or step >= len(done)
    runs = done[:step]
    outlook = last if is_last else _outlook(snapshot, runs)
    likeliest = _notable(outlook)[:_MOST_LIKELIEST]
    graph = graph_of(candidates.space)
    return Frame(
        candidates=candidates,
        places={commit.sha: place for commit, place in zip(graph.commits, graph.arrival, strict=True)},
        all_runs=all_runs,
        runs=runs,
        under_way=[run for run in all_runs if is_last and not run.outcome],
        unit=service.config.metric_of(row.test)[1],
        outlook=outlook,
        likeliest=[(commit_view(service, candidates.changes[sha]), outlook.chances[sha]) for sha in likeliest],
        notable=_notable(last),
    )


@lru_cache(_KEPT_SITUATIONS)
def _latest(service: Service, number: int, version: int) -> tuple[Snapshot, list[RunView], Outlook]:
    with service.database.read() as session:
        row = session.get_one(Bisection, number)
    snapshot = snapshot_of(service, row, with_ready=False)
    runs = replayed(map(run_view, snapshot.runs))
    return snapshot, runs, _outlook(snapshot, runs)


def _outlook(snapshot: Snapshot, runs: list[RunView]) -> Outlook:
    newest = runs[-1].id if runs else 0
    evidence = [run for run in snapshot.evidence if run.id <= newest]
    return search.outlook(snapshot.candidates.space, evidence, snapshot.terms)


def _notable(outlook: Outlook) -> list[str]:
    notable = (sha for sha, chance in outlook.chances.items() if chance >= _NOTABLE_CHANCE)
    return sorted(notable, key=lambda sha: -outlook.chances[sha])
