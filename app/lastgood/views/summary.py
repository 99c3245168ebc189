"""A verdict in plain sentences."""

from __future__ import annotations

import math
from collections.abc import Iterator

from lastgood.search.records import STEADY_RATE, Check, Goal, Kind, Obstacle, Outcome, split_patches
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection
from lastgood.views.grounds import diagnosis_sentence, fixed_sentence, to_revert
from lastgood.views.verdict import CommitView, VerdictView
from lastgood.views.words import (
    MOST_NAMED,
    count_words,
    deed_words,
    edit_words,
    list_words,
    revision_words,
    value_words,
)

_STOPPED = {
    Obstacle.BUDGET: ("its budget ran out", "Reopen it to go on with a new budget."),
    Obstacle.NO_CLEAN_RUN: (
        "its pairs cannot be built or tested in fresh checkouts, so no control can be run",
        "Have the commands make all that they need, or set build.hermetic, and reopen it.",
    ),
    Obstacle.TOLERANCE: ("no single step is clearly over the tolerance", "Lower the tolerance, and reopen it."),
    Obstacle.UNTESTABLE: ("the pairs that would prove it cannot be built or tested", "See its runs for why."),
}


def summarize(verdict: VerdictView, row: Bisection, suspects_left: int = 0, has_leader: bool = False) -> None:
    """Gives the verdict its words. The last two are for one that is inconclusive."""
    title = title_of(row)
    if verdict.kind is Kind.INCONCLUSIVE:
        sentences = _inconclusive(verdict, row, title, suspects_left, has_leader)
    else:
        sentences = _blame(verdict, row, title) if verdict.commits else _no_blame(verdict, row, title)
    verdict.lead, verdict.rest = next(sentences), " ".join((*sentences, *_edits(verdict, row)))
    verdict.summary = f"{verdict.lead} {verdict.rest}".strip()


def _edits(verdict: VerdictView, row: Bisection) -> Iterator[str]:
    if row.edits:
        yield f"Every run had {list_words(list(map(edit_words, row.edits)), len(row.edits))}."
    moves = (edit for run in verdict.proof for edit in run.edits if edit.kind == "move")
    for new, old in {edit.paths[0]: edit.old_paths[0] for edit in moves}.items():
        yield f"The test {new} was followed to {old}."


def _named(commit: CommitView) -> str:
    return f'{commit.name} "{commit.subject}"'


def _blame(verdict: VerdictView, row: Bisection, title: str) -> Iterator[str]:
    commits, did = verdict.commits, deed_words(row.goal, row.measures)
    if verdict.kind is Kind.RANGE:
        yield f"One of {len(commits)} commits, from {commits[0].name} to {commits[-1].name}, {did} {title}."
        if verdict.has_skipped:
            yield "Some were skipped: undoing that would narrow the range."
        else:
            yield "They cannot be tested apart."
        if verdict.blocked_by:
            yield f'A run among them ended with "{verdict.blocked_by}".'
    elif verdict.kind is Kind.INTERACTION:
        yield f"{' and '.join(map(_named, commits))} {did} {title} together: it takes all of them."
    elif verdict.drift:
        yield f"{_named(commits[0])} is the first of {len(verdict.causes)} steps that together {did} {title}."
    else:
        yield f"{_named(commits[0])} {did} {title}."
    if verdict.fixed:
        yield fixed_sentence(verdict.fixed, row.measures)
    yield from _effect(verdict)
    yield from _how_it_was_shown(verdict, row)
    for commit in commits:
        yield from _about(commit, "It" if len(commits) == 1 else commit.name, verdict, row.goal)
    if verdict.dropped:
        yield f"It moves the pin back past {_named(verdict.dropped)}, without which the test fails."
    if verdict.changed_test:
        who = "It" if len(commits) == 1 else "One of them"
        yield f"{who} changed the test itself, so the code under test may be as it was."
    needs_no_revert = verdict.fixed and verdict.revert is not Check.STILL_FAILS
    if verdict.revert and not needs_no_revert and not (verdict.drift and verdict.revert is Check.STILL_FAILS):
        yield _revert(verdict, row)
    yield from _other_causes(verdict)
    if verdict.diagnosis:
        yield diagnosis_sentence(verdict.diagnosis)
    if verdict.layers:
        yield verdict.layers.sentence()


def _effect(verdict: VerdictView) -> Iterator[str]:
    before, after = verdict.level_before, verdict.level_after
    if before is not None and after is not None:
        levels = f"from {value_words(before, verdict.unit)} to {value_words(after, verdict.unit)}"
        yield f"The {verdict.metric or 'metric'} went {levels}{_step(verdict)}."
    elif verdict.rate_before is not None and verdict.rate_after is not None:
        rates = verdict.rate_before, verdict.rate_after
        if any(STEADY_RATE < rate < 1 - STEADY_RATE for rate in rates):
            yield f"The failure is flaky: about {rates[0]:.0%} of runs fail before, and {rates[1]:.0%} after."


def _how_it_was_shown(verdict: VerdictView, row: Bisection) -> Iterator[str]:
    if verdict.margins and verdict.crossed_by:
        before, after = verdict.margins
        yield f"It took the error from {before:.0%} to {after:.0%} of the tolerance."
        yield f"{_named(verdict.crossed_by)} later added a little, and crossed the line."
    if verdict.first_error:
        since = f"Since {_named(verdict.reworded_by)}" if verdict.reworded_by else "Later"
        yield f'Its error first read "{verdict.first_error}".'
        yield f'{since} it reads as reported: "{(row.finding or {}).get("cause")}".'
    for repo in verdict.before or ():
        sides = (split_patches((side or {}).get(repo, ""))[1] for side in (verdict.before, verdict.after))
        for patch in dict.fromkeys(patch for patches in sides for patch in patches):
            if patch.sha == verdict.commits[0].sha:
                yield "The proof is a later pair, with it and with it reverted."
            else:
                how = "reverted" if patch.reverts else "carried back"
                yield f"Its proof was run with {repo} {patch.sha[:10]} {how}."


def _step(verdict: VerdictView) -> str:
    return "" if verdict.step is None else f" ({verdict.step:+.1%})"


def _about(commit: CommitView, it: str, verdict: VerdictView, goal: Goal) -> Iterator[str]:
    if commit.brought_in_by:
        yield f"{it} came in with {', which came in with '.join(map(_named, commit.brought_in_by))}."
    yield from _pins(commit, it, verdict, "fix" if goal is Goal.FIX else "fault")
    is_told = verdict.fixed and verdict.fixed.by and verdict.fixed.by.sha == commit.reverted_by
    if commit.reverted_by and (commit.relanded_by or not is_told):
        relanded = f", and landed again as {commit.relanded_by[:10]}" if commit.relanded_by else ""
        yield f"{it} has since been reverted upstream by {commit.reverted_by[:10]}{relanded}."


def _pins(commit: CommitView, it: str, verdict: VerdictView, cause: str) -> Iterator[str]:
    """A repository that is searched is checked out at the pair's commit, wherever its pin points."""
    before, after = verdict.before or {}, verdict.after or {}
    held = [pin for pin in commit.pins if pin.repo in before and before[pin.repo] == after.get(pin.repo)]
    only = set(commit.paths) <= {pin.file for pin in commit.pins}
    if followed := [pin for pin in commit.pins if pin not in held]:
        moves = "; ".join(f"{pin.file} from {pin.old} to {pin.new}" for pin in followed)
        does, lies = ("only moves", "lies") if only and not held else ("moves", "may lie")
        yield f"{it} {does} the pin {moves}, so the {cause} {lies} in that range."
    for pin in held:
        same = f"both sides of the proof have {pin.repo} {revision_words(before[pin.repo or ''])}"
        yield f"{it} moves the pin {pin.file}, but {same}, so the proof does not point into {pin.repo}."
    if held and only and not followed:
        yield "It changes nothing else: see whether the build or the test reads the pin itself."


def _revert(verdict: VerdictView, row: Bisection) -> str:
    reverted = to_revert(verdict)
    it = "it" if verdict.commits == [reverted] else reverted.name
    if verdict.revert is Check.FIXES:
        conflicts = list_words(verdict.unreverted, MOST_NAMED)
        but = f", except in {conflicts} where it conflicts," if conflicts else ""
        return f"Reverting {it} on the bad pair{but} {'undoes the slowdown' if row.measures else 'fixes the failure'}."
    if verdict.revert is Check.STILL_FAILS:
        still = "is still slow" if row.measures else "still fails"
        return f"The bad pair {still} with {it} reverted, so there is a second cause."
    return "A revert was not checked: it conflicts, or could not be built and tested."


def _other_causes(verdict: VerdictView) -> Iterator[str]:
    others = [
        list_words(list(map(_named, cause.commits)), MOST_NAMED, "or" if cause.kind is Kind.RANGE else "with")
        + _step(cause)
        for cause in verdict.causes[1:]
    ]
    if not verdict.drift:
        yield from (f"Also at fault: {other}." for other in others)
    elif others:
        together = math.prod(1 + (cause.step or 0) for cause in verdict.causes) - 1
        yield f"Then came {list_words(others, MOST_NAMED)}, for {together:+.1%} in all."


def _no_blame(verdict: VerdictView, row: Bisection, title: str) -> Iterator[str]:
    if verdict.kind is Kind.ENVIRONMENT:
        if row.goal is Goal.FIX:
            yield f"No commit fixed {title}: it fails on the good pair too."
            return
        does = "is as slow" if row.measures else "fails"
        yield f"No commit is at fault: {title} now {does} on the last known good pair too."
        if changed := verdict.environment_changes:
            yield _machine_change(changed)
        elif row.automatic:
            yield "Look at the driver, packages and data."
        else:
            yield "If that pair was a guess, give an older one."
            yield "Otherwise check that the command is right, and that it runs the pair's own code."
            yield "Then look at the driver, packages and data."
    elif verdict.kind is Kind.FLAKY:
        failed = sum(run.outcome is Outcome.FAIL for run in verdict.proof)
        yield f"No commit is at fault: {title} fails at random at both ends, in {failed} of {len(verdict.proof)} runs."
    elif row.measures:
        yield f"No commit is at fault: {title} measures no worse on the bad pair, within the tolerance."
        yield from _effect(verdict)
        yield "If that is the change you meant, check the metric's `better` and `tolerance`."
    else:
        yield f"The failure of {title} was not reproduced: the bad pair passes."
        if verdict.rate_ruled_out:
            yield f"The runs rule out a failure rate of {verdict.rate_ruled_out:.0%} or more."
            yield "If it is rarer, report it again with its rate."


def _machine_change(changes: list[str]) -> str:
    old, new = (list_words([f'"{it[2:]}"' for it in changes if it[0] == sign], MOST_NAMED) for sign in "-+")
    if old and new:
        return f"The machine has changed from {old} to {new}."
    return f"The machine now has {new}." if new else f"The machine no longer has {old}."


def _inconclusive(verdict: VerdictView, row: Bisection, title: str, left: int, has_leader: bool) -> Iterator[str]:
    assert verdict.stopped_by
    if verdict.stopped_by is Obstacle.TEST_CHANGED:
        yield (
            f"{_named(verdict.left[0])} changed the test itself: on its other side {title} shows neither a pass nor "
            "this failure, so the two cannot be compared."
        )
        yield "To run one version of the test on all commits, bisect again with --use and its path."
    elif verdict.stopped_by is Obstacle.STEP_BACK:
        yield f"{title} is no different as far back as the search steps."
        yield f"Give a {'good' if row.goal is Goal.BREAK else 'bad'} pair, or raise search.step_back."
    else:
        why, advice = _STOPPED[verdict.stopped_by]
        yield f"The search for {title} ended without a proof: {why}."
        if left:
            leader = f", above all {_named(verdict.left[0])}" if has_leader else ""
            yield f"Still under suspicion: {count_words(left, 'commit')}{leader}."
        yield advice
