"""Notices that the bad pair fails steadily but not as reported, before the search spends its budget on that."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from lastgood.bisections.settled import Attempt, Settled, setting
from lastgood.bisections.snapshots.snapshot import Corrections, Snapshot
from lastgood.errors import InputError
from lastgood.logs import Finding, finding_from_json, same_failure
from lastgood.logs.signatures import gist
from lastgood.search.graph import timeline_pairs
from lastgood.search.records import Goal, Outcome, Pair, Probe
from lastgood.store.tables import Bisection, Run
from lastgood.views.mismatch import Mismatch

# With this many runs and none that shows the failure, the next may go to the bad pair.
_RUNS_BEFORE_A_LOOK = 4
# So few candidates beyond the last pass seldom hold both a culprit and a whole stretch that fails otherwise.
_NEARLY_THERE = 24
# Two errors that share this much of their text are one error in other words.
_REWORDED = 0.7


@dataclass(frozen=True)
class _Runs:
    """A search's runs along the line of pairs from its good end to its bad end."""

    line: list[Pair]
    passed: list[int]
    # Those that told nothing, by their place on the line. `others` failed for another reason.
    blanks: list[int]
    others: list[tuple[int, Run]]

    @property
    def last(self) -> int:
        return len(self.line) - 1

    @property
    def furthest_pass(self) -> int:
        return max(self.passed, default=0)


def check_mismatch(snapshot: Snapshot, reported: Finding) -> Attempt | Settled | None:
    """Raises InputError where the reported failure is not worth searching for any longer."""
    row = snapshot.row
    outcomes = {run.outcome for run in snapshot.evidence}
    if Outcome.FAIL in outcomes or outcomes.isdisjoint({Outcome.OTHER, Outcome.UNBUILDABLE}):
        return _no_mismatch(row)
    runs = _along_the_line(snapshot)
    on_bad = [run for place, run in runs.others if place == runs.last]
    if not on_bad or runs.last in runs.passed:
        return _no_mismatch(row) or (Attempt(row.bad or {}) if _is_worth_a_look(snapshot, runs, reported) else None)
    seen = on_bad[-1]
    if not any(_fail_alike(seen, run) for _, run in runs.others if run is not seen):
        return Attempt(seen.pair) if len(on_bad) == 1 else None
    # A command that is not found, or only lacks the line of a pass, shows a failure only if it works elsewhere.
    if not seen.finding and not runs.passed:
        if 0 not in runs.blanks:
            return Attempt(row.good or {})
        if any(place == 0 and _fail_alike(seen, run) for place, run in runs.others):
            return _no_mismatch(row)
    mismatch = Mismatch(reported=_words(reported), seen=_words_of(seen), run=seen.id)
    if not row.mismatch:
        return setting(f"{mismatch.words}\n{_offer(row.id)}", mismatch=mismatch.model_dump())
    was_reopened = Corrections.model_validate(row.corrections).budget_from >= row.mismatch["run"]
    return None if was_reopened or row.measures else _close_in(snapshot, runs, mismatch, _is_reworded(reported, seen))


def _no_mismatch(row: Bisection) -> Settled | None:
    return setting(None, mismatch=None) if row.mismatch else None


def _is_worth_a_look(snapshot: Snapshot, runs: _Runs, reported: Finding) -> bool:
    """A stretch that fails for an unrelated reason is common, and must not cost a build of the bad pair."""
    beyond = [run for place, run in runs.others if place > runs.furthest_pass]
    bad = runs.line[-1]
    if not beyond or len(snapshot.evidence) < _RUNS_BEFORE_A_LOOK or runs.last in (*runs.blanks, *runs.passed):
        return False
    if snapshot.row.measures or not snapshot.settings.skipped.isdisjoint(bad):
        return False
    is_at_hand = (
        Probe(bad) in snapshot.settings.cached or bad in snapshot.settings.ready or not snapshot.settings.costs.build
    )
    is_near = runs.last - runs.furthest_pass <= _NEARLY_THERE
    return is_at_hand or is_near or any(_is_reworded(reported, run) for run in beyond)


def _close_in(snapshot: Snapshot, runs: _Runs, mismatch: Mismatch, is_reworded: bool) -> Attempt | None:
    """Where nobody named the bad pair, the reported failure may lie just before a stretch that fails otherwise.

    Looking there takes the builds that a search for the other failure would need too.
    """
    row = snapshot.row
    is_certain = bool(row.asked_bad) or is_reworded
    if not runs.passed and (0 in runs.blanks or not is_certain or len(runs.blanks) <= _RUNS_BEFORE_A_LOOK):
        # If the good pair tells nothing either, the search says that the command is at fault.
        return None if 0 in runs.blanks else Attempt(row.good or {})
    edge = min(place for place in runs.blanks if place > runs.furthest_pass)
    between = [pair for pair in runs.line[runs.furthest_pass + 1 : edge] if snapshot.settings.skipped.isdisjoint(pair)]
    if between and not is_certain:
        return Attempt(snapshot.candidates.commits(between[len(between) // 2]))
    raise InputError(f"{mismatch.words}\n{_offer(row.id)} To go on with the reported one, `lastgood reopen {row.id}`.")


def _along_the_line(snapshot: Snapshot) -> _Runs:
    commit_range, row = snapshot.candidates.commit_range, snapshot.row
    # Pairs that differ only in ignored commits have one place, which the last of them stands for.
    counts = list(accumulate((commit.weight > 0 for commit in commit_range.timeline), initial=0))
    line = list(dict(zip(counts, timeline_pairs(commit_range), strict=True)).values())
    count_at = {commit.sha: count for commit, count in zip(commit_range.timeline, counts[1:], strict=True)}
    breaks = row.goal is Goal.BREAK

    def place(pair: Pair) -> int:
        held = max(count_at.get(sha, 0) for sha in pair)
        # A pair off the line, such as a nightly's, is not the end for having the end's newest commit.
        behind = held == counts[-1] and any(
            count_at.get(sha, 0) < count_at.get(last, 0) and _holds_candidates(snapshot, repo, sha)
            for repo, (sha, last) in enumerate(zip(pair, commit_range.end, strict=True))
        )
        return held - behind if breaks else counts[-1] - held + behind

    unrelated = Outcome.UNBUILDABLE if row.fails_to_build else Outcome.OTHER
    stored = {run.id: run for run in snapshot.runs}
    return _Runs(
        line=line if breaks else line[::-1],
        passed=[place(run.pair) for run in snapshot.evidence if run.outcome is Outcome.PASS],
        blanks=[place(run.pair) for run in snapshot.evidence if run.outcome is not Outcome.PASS],
        others=[(place(run.pair), stored[run.id]) for run in snapshot.evidence if run.outcome is unrelated],
    )


def _holds_candidates(snapshot: Snapshot, repo: int, after: str) -> bool:
    """Whether the repository has candidates after this commit."""
    for commit in reversed(snapshot.candidates.commit_range.timeline):
        if commit.repo == repo and (commit.sha == after or commit.weight):
            return commit.sha != after
    return False


def _fail_alike(one: Run, other: Run) -> bool:
    if one.finding and other.finding:
        return same_failure(finding_from_json(one.finding), finding_from_json(other.finding))
    return gist(one.cause or "") == gist(other.cause or "")


def _is_reworded(reported: Finding, run: Run) -> bool:
    causes = gist(reported.cause or ""), gist(run.cause or "")
    return all(causes) and SequenceMatcher(None, *causes).ratio() >= _REWORDED


def _words(finding: Finding) -> str:
    return finding.cause or " ".join(filter(None, (finding.kind.replace("_", " "), finding.test_id or finding.model)))


def _words_of(run: Run) -> str:
    seen = finding_from_json(run.finding) if run.finding else None
    return run.cause or (_words(seen) if seen else "a failure")


def _offer(number: int) -> str:
    return f"To search for the failure that was seen, run `lastgood adopt {number}`."
