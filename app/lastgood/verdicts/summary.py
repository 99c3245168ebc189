"""A verdict in plain sentences."""

from __future__ import annotations

from collections.abc import Iterator

from lastgood.search import outlook
from lastgood.search.records import STEADY_RATE, Check, Goal, Kind, Outcome
from lastgood.snapshots.snapshot import Snapshot
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection
from lastgood.views.verdict import CommitView, VerdictView
from lastgood.views.words import count_words

# A commit is named as the likeliest when it is this many times as likely as any other.
_STANDS_OUT = 2
_REVERT = {
    Check.FIXES: "Reverting it on the bad pair fixes the failure.",
    Check.STILL_FAILS: "The bad pair still fails with it reverted, so there is a second cause.",
    Check.NOT_CHECKED: "A revert was not checked: it conflicts, or could not be built and tested.",
}


def summarize(verdict: VerdictView, row: Bisection) -> str:
    title = title_of(row)
    return " ".join(_blame(verdict, row, title) if verdict.commits else _no_blame(verdict, row, title))


def _named(commit: CommitView) -> str:
    return f'{commit.name} "{commit.subject}"'


def _blame(verdict: VerdictView, row: Bisection, title: str) -> Iterator[str]:
    commits, did = verdict.commits, row.deed
    if verdict.kind is Kind.RANGE:
        yield (
            f"One of {len(commits)} commits, from {commits[0].name} to {commits[-1].name}, {did} {title}. "
            "They cannot be tested apart."
        )
    elif verdict.kind is Kind.INTERACTION:
        yield f"{' and '.join(map(_named, commits))} {did} {title} together: it takes all of them."
    else:
        yield f"{_named(commits[0])} {did} {title}."
    if verdict.step is not None:
        yield f"The metric went from {verdict.level_before:.4g} to {verdict.level_after:.4g} ({verdict.step:+.1%})."
    elif verdict.rate_before is not None and verdict.rate_after is not None:
        rates = verdict.rate_before, verdict.rate_after
        if any(STEADY_RATE < rate < 1 - STEADY_RATE for rate in rates):
            yield f"The failure is flaky: about {rates[0]:.0%} of runs fail before, and {rates[1]:.0%} after."
    for commit in commits:
        yield from _about(commit, "It" if len(commits) == 1 else commit.name)
    if verdict.revert:
        yield _REVERT[verdict.revert]
    for second in verdict.second_causes:
        if second.commits:
            yield f"Also at fault: {' or '.join(map(_named, second.commits[:3]))}."
    if verdict.layers:
        yield verdict.layers.sentence()


def _about(commit: CommitView, it: str) -> Iterator[str]:
    if commit.pins:
        only = "only " if set(commit.paths) <= {pin.file for pin in commit.pins} else ""
        moves = "; ".join(f"{pin.file} from {pin.old} to {pin.new}" for pin in commit.pins)
        yield f"{it} {only}moves the pin {moves}, so the fault {'lies' if only else 'may lie'} in that range."
    if commit.reverted_by:
        relanded = f", and landed again as {commit.relanded_by[:10]}" if commit.relanded_by else ""
        yield f"{it} has since been reverted upstream by {commit.reverted_by[:10]}{relanded}."


def _no_blame(verdict: VerdictView, row: Bisection, title: str) -> Iterator[str]:
    if verdict.kind is Kind.ENVIRONMENT:
        if row.goal is Goal.FIX:
            yield f"No commit fixed {title}: it fails on the good pair too."
            return
        does = "is as slow" if row.measures else "fails"
        yield f"No commit is at fault: {title} now {does} on the last known good pair too."
        if changed := verdict.environment_changes:
            yield f"Changed on the machine: {'; '.join(changed[:4])}."
        elif row.automatic:
            yield "Look at the driver, packages and data."
        else:
            yield "If that pair was a guess, give an older one."
            yield "Otherwise check that the test runs the pair's own code, and look at the driver, packages and data."
    elif verdict.kind is Kind.FLAKY:
        failed = sum(run.outcome is Outcome.FAIL for run in verdict.proof)
        yield f"No commit is at fault: {title} fails at random at both ends, in {failed} of {len(verdict.proof)} runs."
    elif row.measures:
        yield f"No commit is at fault: {title} measures the same at both ends, within the tolerance."
    else:
        yield f"The failure of {title} was not reproduced: the bad pair passes."
        if verdict.rate_ruled_out:
            yield f"The runs rule out a failure rate of {verdict.rate_ruled_out:.0%} or more."
            yield "If it is rarer, report it again with its rate."


def inconclusive_summary(verdict: VerdictView, snapshot: Snapshot, left: int) -> str:
    row, terms = snapshot.row, snapshot.terms
    title = title_of(row)
    if row.open_ended and any(run.pair == snapshot.candidates.space.start for run in snapshot.evidence):
        end = "good" if row.goal is Goal.BREAK else "bad"
        return f"{title} is no different as far back as the search steps. Give a {end} pair, or raise search.step_back."
    if terms.minutes_left < terms.costs.build + terms.costs.test:
        why, advice = "its budget ran out", "Reopen it to go on with a new budget."
    elif not snapshot.candidates.count:
        why, advice = "the ends differ, but every commit between them is ignored", "Shorten `ignore`, and reopen it."
    elif row.measures:
        why, advice = "no single step is clearly over the tolerance", "Lower the tolerance, and reopen it."
    else:
        why, advice = "the pairs that would prove it cannot be built or tested", "See its runs for why."
    return f"The search for {title} ended without a proof: {why}.{_suspicion(verdict, snapshot, left)} {advice}"


def _suspicion(verdict: VerdictView, snapshot: Snapshot, left: int) -> str:
    """To name one of many equals would point at a commit for no reason."""
    if not left:
        return ""
    chances = outlook(snapshot.candidates.space, snapshot.evidence, snapshot.terms).chances
    first, *others = (chances.get(commit.sha, 0) for commit in verdict.left)
    leader = f", above all {_named(verdict.left[0])}" if first > _STANDS_OUT * max(others, default=0) else ""
    return f" Still under suspicion: {count_words(left, 'commit')}{leader}."
