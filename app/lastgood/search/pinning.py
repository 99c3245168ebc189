"""How a pair's commits stand to the pins between their repositories."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lastgood.search.records import Commit, Pair

AHEAD = 1


@dataclass
class _Pin:
    holder: int
    pinned: int
    # For each bump, oldest first: its place on the timeline, and that of the commit which it pins.
    bumps: list[int]
    targets: list[int]


class Pins:
    """The timeline puts a pinned commit beside the holder of its day, which may not work with it yet."""

    def __init__(self, start: Pair, timeline: Sequence[Commit]) -> None:
        self._start, self._timeline = start, timeline
        self._places = {commit.sha: place for place, commit in enumerate(timeline)}
        pins: dict[int, _Pin] = {}
        for place, commit in enumerate(timeline):
            for repo, sha in commit.pins:
                pin = pins.setdefault(repo, _Pin(commit.repo, repo, [], []))
                if (target := self._places.get(sha, -1)) > max(pin.targets, default=-1):
                    pin.bumps.append(place)
                    pin.targets.append(target)
        self._pins = [pin for pin in pins.values() if pin.bumps]

    def lead(self, pair: Pair) -> int:
        """`AHEAD` if a commit is newer than its holder pins, else -1 if one is older, else 0."""
        leads = [self._places.get(pair[pin.pinned], -1) - self._target(pin, pair) for pin in self._pins]
        return AHEAD if any(lead > 0 for lead in leads) else -any(leads)

    def step_if_pinned(self, pair: Pair) -> int | None:
        """For a pair that is just as its holder pins it, the first step of the timeline that holds all of it."""
        places = [
            self._places.get(sha, -1 if sha == first else None) for sha, first in zip(pair, self._start, strict=True)
        ]
        if not self._pins or self.lead(pair) or None in places:
            return None
        return max(place + 1 for place in places if place is not None)

    def settled(self, pair: Pair) -> Iterator[Pair]:
        """The pair with a pinned commit put back to its pin, and with the holder put forward to its bump."""
        for pin in self._pins:
            place, target = self._places.get(pair[pin.pinned], -1), self._target(pin, pair)
            if place > target:
                yield self._moved(pair, pin.pinned, target)
            if target <= place and (bump := bisect_left(pin.targets, max(place, target + 1))) < len(pin.bumps):
                yield self._moved(pair, pin.holder, pin.bumps[bump])

    def _target(self, pin: _Pin, pair: Pair) -> int:
        passed = bisect_right(pin.bumps, self._places.get(pair[pin.holder], -1))
        return pin.targets[passed - 1] if passed else -1

    def _moved(self, pair: Pair, repo: int, place: int) -> Pair:
        return (*pair[:repo], self._timeline[place].sha if place >= 0 else self._start[repo], *pair[repo + 1 :])
