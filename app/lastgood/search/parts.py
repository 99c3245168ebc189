"""Which part of the culprit is at fault? The answer is a few of its hunks, without which the commit passes.

Its files are put on its parent one after another and searched like commits, and then the guilty file's hunks. Half a
commit can fail for being half, so what that finds counts only once the commit is seen to pass without it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from lastgood.search import axes
from lastgood.search.evidence import Evidence
from lastgood.search.follow_ups import locate_cheaply, within_budget
from lastgood.search.graph import Bits, moved
from lastgood.search.isolate import Review
from lastgood.search.records import Commit, CommitRange, Patch, Probes, Purpose, Verdict


class Part(NamedTuple):
    """Some of the culprit's hunks, one bit for each, and how many lines they change."""

    hunks: Bits
    lines: int


def guilty_hunks(reviewed: Review, verdict: Verdict, files: Sequence[Sequence[Part]], compiled: Bits) -> Probes | Bits:
    """`files` has each file's hunks. Those that others need go first. The `compiled` hunks cannot be laid over."""
    whole = [_together(hunks) for hunks in files]
    narrowing = _Narrowing(within_budget(reviewed, verdict, Purpose.NARROW), verdict, _together(whole).hunks, compiled)
    found = narrowing.among(whole)
    if not isinstance(found, Probes) and len(found) == 1:
        found = narrowing.among(files[whole.index(found[0])])
    return reviewed.step(found) if isinstance(found, Probes) else _together(found).hunks


def _together(parts: Sequence[Part]) -> Part:
    return Part(sum(part.hunks for part in parts), sum(part.lines for part in parts))


@dataclass(frozen=True)
class _Narrowing:
    evidence: Evidence
    verdict: Verdict
    everything: Bits
    compiled: Bits

    def among(self, parts: Sequence[Part]) -> Probes | Sequence[Part]:
        """The commit passes without all these parts. Returns as few of them as that is seen of."""
        if len(parts) < 2:
            return parts
        if isinstance(suspects := self._turning(parts), Probes):
            return suspects
        if suspects and len(suspects) < len(parts):
            if isinstance(passes := self._passes_without(_together(suspects)), Probes):
                return passes
            parts = suspects if passes else parts
        for part in sorted(parts, key=lambda part: part.lines) if len(parts) > 1 else ():
            if passes := self._passes_without(part):
                return passes if isinstance(passes, Probes) else [part]
        return parts

    def _passes_without(self, part: Part) -> Probes | bool:
        found = self._turning([Part(self.everything & ~part.hunks, 0), part])
        return found if isinstance(found, Probes) else found == [part]

    def _turning(self, parts: Sequence[Part]) -> Probes | Sequence[Part]:
        """Those at which the outcome turns, as they are added in this order to the rest of the commit."""
        culprit, after = self.verdict.commits[0], self.verdict.after or ()
        held = accumulate((part.hunks for part in parts), initial=self.everything & ~_together(parts).hunks)
        revisions = list(map(self._revision, held))
        steps = {
            Commit(culprit.repo, new, (old,), rebuilds=bool(part.hunks & self.compiled)): part
            for part, (old, new) in zip(parts, pairwise(revisions), strict=True)
        }
        axis = axes.after_the_verdict(
            self.evidence, CommitRange(moved(after, culprit.repo, revisions[0]), after, tuple(steps))
        )
        found = locate_cheaply(axis.evidence(self.evidence))
        return found if isinstance(found, Probes) else [steps[step] for step in found]

    def _revision(self, hunks: Bits) -> str:
        culprit = self.verdict.commits[0]
        real = {0: culprit.parents[0], self.everything: culprit.sha}
        return real.get(hunks) or Patch(culprit.sha, reverts=False, hunks=hunks).on(culprit.parents[0])
