"""A lane for each repository with the belief over its commits, and each pair tried as a cut through the lanes."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass

from lastgood.views.tallies import Tally, tallies_of
from lastgood.web.replay import Frame

_LANE_HEIGHT, _BAR_HEIGHT, _COMMITS_HEIGHT, _ROW_HEIGHT = 74, 42, 4, 17
# More pairs than fit in this height move closer together.
_MOST_ROWS_HEIGHT = 340
_MOST_BARS = 125
_COMMIT_GAP = 0.12
# The commits on each side of the likeliest one in the close-up. A range a few times as long needs none.
_CLOSE_UP = 7
_SHORT_RANGE = 40


@dataclass(frozen=True)
class Lane:
    name: str
    commits: int
    baseline: int
    # SVG paths.
    band: str
    ticks: str
    belief: str


@dataclass(frozen=True)
class Cut:
    tally: Tally
    x: float
    y: float
    path: str
    is_newest: bool


@dataclass(frozen=True)
class Panel:
    lanes: list[Lane]
    cuts: list[Cut]
    height: float
    # The x and the width of the close-up, in the panel of the whole range.
    window: tuple[float, float] | None


@dataclass(frozen=True)
class _Stretch:
    """The commits of the timeline after `low`, up to and with `high`."""

    low: int
    high: int

    def holds(self, place: int) -> bool:
        return self.low <= place <= self.high

    def x(self, place: float) -> float:
        return round(100 * (min(max(place, self.low), self.high) - self.low) / (self.high - self.low), 2)


def panels_of(frame: Frame) -> list[Panel]:
    """The whole range and, where it is long and a commit stands out, a close-up."""
    whole = _Stretch(0, len(frame.commit_range.timeline))
    if not whole.high:
        return []
    if not frame.notable or whole.high <= _SHORT_RANGE:
        return [_panel(frame, whole, None)]
    width = 2 * _CLOSE_UP + 1
    places = [frame.places[sha] for sha in frame.notable]
    # Commits that cannot be told apart are shown together, if they fit.
    middle = (min(places) + max(places)) // 2 if max(places) - min(places) < width else places[0]
    low = min(max(middle - 1 - _CLOSE_UP, 0), whole.high - width)
    near = _Stretch(low, low + width)
    return [_panel(frame, whole, (whole.x(low), whole.x(width))), _panel(frame, near, None)]


def place_of(frame: Frame, pair: dict[str, str]) -> int:
    """A pair stands where its newest commit does."""
    return max(frame.places.get(sha, 0) for sha in pair.values())


def _panel(frame: Frame, stretch: _Stretch, window: tuple[float, float] | None) -> Panel:
    # Rows are kept for all runs, so that the picture holds still during a replay.
    rows = [tally.key for tally in tallies_of(frame.all_runs) if stretch.holds(place_of(frame, tally.pair))]
    row_height = min(_ROW_HEIGHT, _MOST_ROWS_HEIGHT / max(len(rows), 1))
    top = _LANE_HEIGHT * len(frame.names) + 1.5 * _ROW_HEIGHT
    cuts = [
        _cut(frame, stretch, tally, round(top + rows.index(tally.key) * row_height, 1))
        for tally in tallies_of([*frame.runs, *frame.under_way], frame.unit)
        if tally.key in rows
    ]
    return Panel(_lanes(frame, stretch), cuts, round(top + len(rows) * row_height), window)


def _lanes(frame: Frame, stretch: _Stretch) -> list[Lane]:
    per_bar = math.ceil((stretch.high - stretch.low) / _MOST_BARS)
    chances: dict[tuple[int, int], float] = defaultdict(float)
    commits: dict[int, list[int]] = defaultdict(list)
    for index in range(stretch.low, stretch.high):
        commits[frame.commit_range.timeline[index].repo].append((index - stretch.low) // per_bar)
    for commit in (*frame.commit_range.timeline, *frame.commit_range.merged):
        if chance := frame.outlook.chances.get(commit.sha):
            chances[commit.repo, (frame.places[commit.sha] - 1 - stretch.low) // per_bar] += chance
    # The tallest bar shrinks as "no commit is at fault" gains, so a cleared range looks cleared.
    tallest, likeliest = _BAR_HEIGHT * (1 - frame.outlook.no_culprit), max(chances.values(), default=0) or 1
    gap = _COMMIT_GAP if per_bar == 1 else 0

    def height_of(chance: float) -> float:
        """By the square root, or one suspect would flatten all other commits."""
        return tallest * math.sqrt(chance / likeliest)

    def bar(index: int, baseline: float, height: float) -> str:
        left, right = (stretch.x(stretch.low + (index + edge) * per_bar) for edge in (gap, 1 - gap))
        return f"M{left} {baseline}v{-height:.1f}H{right}V{baseline}z"

    lanes = []
    for number, (repo, name) in enumerate(frame.names.items(), start=1):
        baseline, filled = number * _LANE_HEIGHT, dict.fromkeys(commits[repo])
        ticks = "".join(bar(index, baseline + _COMMITS_HEIGHT, _COMMITS_HEIGHT - 1) for index in filled)
        belief = "".join(bar(index, baseline, height_of(chances[repo, index])) for index in filled)
        band = f"M0 {baseline}v-{_BAR_HEIGHT}H100V{baseline}z"
        lanes.append(Lane(name, len(commits[repo]), baseline, band, ticks, belief))
    return lanes


def _cut(frame: Frame, stretch: _Stretch, tally: Tally, y: float) -> Cut:
    """Straight for a pair of the timeline. In a lane where the pair holds an older commit, it stands further back."""
    place, line = place_of(frame, tally.pair), frame.commit_range.timeline
    x, path, top = stretch.x(place), "", _LANE_HEIGHT - _BAR_HEIGHT
    for number, (repo, name) in enumerate(frame.names.items(), start=1):
        lacked = (
            index for index in range(frame.places.get(tally.pair.get(name, ""), 0), place) if line[index].repo == repo
        )
        bottom = number * _LANE_HEIGHT + _COMMITS_HEIGHT
        path, top = f"{path}M{stretch.x(next(lacked, place))} {top}V{bottom}", bottom
    is_newest = bool(frame.runs) and frame.runs[-1] in tally.runs
    return Cut(tally, x, y, f"{path}M{x} {top}V{y}", is_newest)
