"""A bisection written out in blocks, which a form turns into Markdown or into plain text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Protocol

from lastgood.logs.records import FailureKind
from lastgood.views.bisection import BisectionView
from lastgood.views.command_line import BARE, CommandLine
from lastgood.views.grounds import control_sentence, files_of, revert_command
from lastgood.views.offers import reproduce_command
from lastgood.views.proof import VerdictCard, cards_of
from lastgood.views.standing import Phase, phase_of, second_label, standing_of
from lastgood.views.statuses import MISMATCH, mismatch_lines, stop_words
from lastgood.views.verdict import CommitView, ControlView
from lastgood.views.words import chance_words, count_words, duration_words, pair_words

_MOST_PATHS = 10
_MOST_WITH_PATHS = 2
_MOST_STEERS = 10


class Form(Protocol):
    """Each method takes words as they are, and keeps them from becoming markup."""

    gives_bot_commands: bool

    def text(self, words: str) -> str: ...
    def heading(self, words: str, level: int) -> str: ...
    def commit(self, commit: CommitView) -> str: ...
    def link(self, words: str, url: str) -> str: ...
    def code(self, label: str, text: str, language: str = "") -> str: ...
    def table(self, label: str, rows: Sequence[Sequence[str]]) -> str: ...


def write_up(view: BisectionView, form: Form, line: CommandLine | None) -> list[str]:
    blocks = [form.heading(f"{view.title}: {standing_of(view).label}", 1), *_standing(view, form, line or BARE)]
    if view.recovery and (tried := view.recovery.verifications):
        blocks.append(_listed("Fixes that were tried:", (it.summary for it in tried), form))
    if mishaps := view.mishaps:
        lines = (mishap.words for mishap in mishaps)
        blocks.append(_listed(form.text("On the way, something that is no commit changed an outcome:"), lines, form))
    if view.mismatch and not view.stopped_at_mismatch:
        blocks.append(form.code(MISMATCH, "\n".join(mismatch_lines(view.mismatch))))
    if view.finding and view.finding.get("cause") and not view.is_measured:
        kind = view.finding["kind"]
        label = "The failure:" if kind == FailureKind.FAILURE else f"The failure ({kind.replace('_', ' ')}):"
        blocks.append(form.code(label, view.finding["cause"]))
    if view.verdict and (reproducing := reproduce_command(view, line)):
        blocks.append(form.code("To reproduce it:", reproducing, "sh"))
    spent = view.spent
    runs = f"{count_words(spent.runs, 'run')} on {count_words(spent.pairs, 'pair')}"
    cost = f"Spent: {runs}, {view.builds_words}, {duration_words(spent.seconds)} of machine time."
    return [*blocks, *filter(None, [_listed("", _facts(view), form)]), cost]


def _listed(label: str, lines: Iterator[str], form: Form) -> str:
    return "\n".join([label, *(f"- {form.text(line)}" for line in lines)]).strip()


def _standing(view: BisectionView, form: Form, line: CommandLine) -> Iterator[str]:
    standing, phase = standing_of(view), phase_of(view)
    if phase is Phase.SUPERSEDED:
        yield form.text(standing.sentence)
        if said := view.verdict.summary if view.verdict else view.error_headline:
            yield form.text(f"It had said: {said}")
    elif view.verdict:
        first, *others = cards_of(view)
        yield from _verdict(first, form)
        for card in others:
            yield form.heading(second_label(view.verdict).capitalize(), 2)
            yield from _verdict(card, form)
        if phase is Phase.FOLLOWING_UP:
            yield form.text(view.waiting or "Follow-ups are under way, and may add to this.")
        elif view.error:
            yield form.code("The follow-ups stopped:", view.error)
    elif view.error:
        error = stop_words(view.stop, view.id, view.mismatch, line) if view.stop else view.error
        yield form.code(standing.sentence, error)
    else:
        progress = f"{view.progress.words}." if view.progress and phase is Phase.SEARCHING else None
        yield form.text(
            " ".join(filter(None, (standing.sentence, progress, view.waiting if phase is Phase.CONFIRMING else None)))
        )


def _verdict(card: VerdictCard, form: Form) -> Iterator[str]:
    verdict = card.verdict
    yield form.text(f"{verdict.lead} {verdict.rest}")
    if commits := verdict.commits or verdict.left:
        lines = (line for commit in commits for line in _commit(commit, len(commits) <= _MOST_WITH_PATHS, form))
        yield "\n".join(lines if verdict.commits else ["The likeliest commits, none of them proven:", *lines])
    if verdict.part:
        yield form.code(verdict.part.sentence, verdict.part.diff, "diff")
    if reverting := revert_command(verdict, form.gives_bot_commands):
        yield form.code(*reverting, "sh")
    if verdict.proof:
        rows = ((words, pair_words(tally.pair), tally.words) for words, tally in card.sides)
        label = f"Proof, at {chance_words(verdict.confidence)} confidence:"
        yield form.table(label, [("side", "pair", verdict.metric or "runs"), *rows])
    if controlled := control_sentence(verdict):
        yield form.text(controlled)
    if verdict.control:
        yield from _environment(verdict.control, form)
    if verdict.environment_changes:
        yield form.code("What changed on the machine:", "\n".join(verdict.environment_changes), "diff")


def _environment(control: ControlView, form: Form) -> Iterator[str]:
    for label, lines in (
        ("Held equal:", control.environment),
        ("Varies, and so counts as no change:", control.unsteady),
    ):
        if lines:
            yield form.code(label, "\n".join(lines))


def _commit(commit: CommitView, with_paths: bool, form: Form) -> Iterator[str]:
    yield f"- {_credit(commit, form)}"
    yield from (f"  - brought in by {_credit(bump, form)}" for bump in commit.brought_in_by)
    paths, more = files_of(commit, _MOST_PATHS) if with_paths else ([], None)
    yield from (f"  - {form.text(line)}" for line in (*paths, more) if line)


def _credit(commit: CommitView, form: Form) -> str:
    line = (
        f"{form.commit(commit)}: {form.text(commit.subject)}, by {form.text(commit.author)} on {commit.time:%Y-%m-%d}"
    )
    if commit.pull_request_url:
        line += f" ({form.link(f'pull request {commit.pull_request}', commit.pull_request_url)})"
    return line


def _facts(view: BisectionView) -> Iterator[str]:
    ends = ("Good", view.given_good), ("Bad", view.given_bad)
    yield from (f"{label}: {pair_words(pair)}" for label, pair in ends if pair)
    yield from view.assumed
    yield from (f"{steer.label}: {steer.words}" for steer in view.steering[:_MOST_STEERS])
    if len(view.steering) > _MOST_STEERS:
        yield f"… and {len(view.steering) - _MOST_STEERS:,} more suspected or skipped"
