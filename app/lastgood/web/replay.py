"""A search as it stood after each of its runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache, partial

from lastgood.bisections.snapshots.candidates import Candidates
from lastgood.bisections.snapshots.snapshot import snapshot_of
from lastgood.bisections.verdicts.commits import candidate_view
from lastgood.search.graph import graph_of
from lastgood.search.records import CommitRange, Outlook, Purpose, is_patched
from lastgood.service import Service
from lastgood.store.tables import Bisection, RunState
from lastgood.views.bisection import RunView, run_view
from lastgood.views.verdict import CommitView
from lastgood.web.levels import Level, levels_of

_KEPT_SEARCHES = 16
_MOST_LIKELIEST = 3
# Below this a commit does not stand out from the crowd.
_NOTABLE_CHANCE = 0.05


@dataclass(frozen=True, kw_only=True)
class Frame:
    """The range, or the inside of a pin."""

    commit_range: CommitRange
    # The repositories that it varies, by their place in a pair.
    names: dict[int, str]
    # The commit that moves the pin.
    bump: CommitView | None
    # The words for its two ends.
    ends: tuple[str, str]
    # For each commit, how many commits of the timeline a pair must hold to hold it.
    places: dict[str, int]
    # All its runs, and the first of them, which are done by this step.
    all_runs: list[RunView]
    runs: list[RunView]
    under_way: list[RunView]
    unit: str
    outlook: Outlook
    likeliest: list[tuple[CommitView, float]]
    # The commits that stand out at the last step, likeliest first. The close-up stays on them throughout.
    notable: list[str]


@dataclass(frozen=True)
class Moment:
    runs: list[RunView]
    frames: list[Frame]

    @property
    def current(self) -> Frame:
        """Where the newest run was made. What runs inside a pin have shown is not in the range's own outlook."""
        return max(self.frames[::-1] if self.runs else self.frames, key=lambda it: it.runs[-1].id if it.runs else 0)


def replayed(runs: Iterable[RunView]) -> list[RunView]:
    """The runs that the replay steps through. Follow-ups and patches make pairs that have no place on the timeline."""
    searching = (
        run for run in runs if run.purpose in (Purpose.REPRODUCE, Purpose.SEARCH, Purpose.CONTROL, Purpose.ISOLATE)
    )
    return [
        run
        for run in searching
        if run.state is not RunState.CANCELLED and not (run.retracted or any(map(is_patched, run.pair.values())))
    ]


def moment_at(service: Service, row: Bisection, step: int | None) -> Moment:
    """The search after `step` runs, or as it stands."""
    candidates, all_runs, levels = _latest(service, row.id, row.version)
    done = [run for run in all_runs if run.outcome]
    runs = done[:step]
    is_last, newest = len(runs) == len(done), runs[-1].id if runs else 0
    names = (*candidates.names, *candidates.packages)
    view_of = partial(candidate_view, service, candidates)

    def frame_of(level: Level, last: Outlook) -> Frame:
        outlook, graph = last if is_last else level.outlook(newest), graph_of(level.commit_range)
        commits = {commit.sha: commit for commit in graph.commits}
        return Frame(
            commit_range=level.commit_range,
            names={repo: names[repo] for repo, sha in enumerate(level.commit_range.start) if sha},
            bump=view_of(level.bump) if level.bump else None,
            ends=("the old pin", "the new pin") if level.bump else _dates(candidates),
            places=dict(zip(commits, graph.arrival, strict=True)),
            all_runs=level.runs,
            runs=[run for run in level.runs if run.outcome and run.id <= newest],
            under_way=[run for run in level.runs if is_last and not run.outcome],
            unit=service.config.metric_of(row.test)[1],
            outlook=outlook,
            likeliest=[(view_of(commits[sha]), outlook.chances[sha]) for sha in _notable(outlook)[:_MOST_LIKELIEST]],
            notable=_notable(last),
        )

    return Moment(runs, [frame_of(level, last) for level, last in levels])


@lru_cache(_KEPT_SEARCHES)
def _latest(
    service: Service, number: int, version: int
) -> tuple[Candidates, list[RunView], list[tuple[Level, Outlook]]]:
    with service.database.read() as session:
        row = session.get_one(Bisection, number)
    snapshot = snapshot_of(service, row, with_ready=False)
    runs = replayed(map(run_view, snapshot.runs))
    newest = runs[-1].id if runs else 0
    return snapshot.candidates, runs, [(level, level.outlook(newest)) for level in levels_of(snapshot, runs)]


def _dates(candidates: Candidates) -> tuple[str, str]:
    if not (line := candidates.timeline.line):
        return "", ""
    first, last = (f"{datetime.fromtimestamp(change.time, UTC):%Y-%m-%d}" for change in (line[0], line[-1]))
    return first, last


def _notable(outlook: Outlook) -> list[str]:
    notable = (sha for sha, chance in outlook.chances.items() if chance >= _NOTABLE_CHANCE)
    return sorted(notable, key=lambda sha: -outlook.chances[sha])
