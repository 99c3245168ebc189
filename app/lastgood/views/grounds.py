"""What is said beside a verdict's summary: its control, its commits' files, and how to undo it."""

from __future__ import annotations

import re

from lastgood.config.schema import Config
from lastgood.search.records import Check
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection
from lastgood.views.verdict import CommitView, ControlView, Diagnosis, Fixed, VerdictView
from lastgood.views.words import count_words, deed_words, pair_words

_LONGEST_TITLE = 200
# Bots split a comment as a shell would, and put the reason into a commit's message.
_NOT_IN_QUOTES = re.compile(r"[^\w .,:/+=()\[\]-]")


def control_sentence(verdict: VerdictView) -> str | None:
    """None for the kinds of verdict that need no control."""
    if not (control := verdict.control):
        return None
    device = f" ({control.device})" if control.device and control.device not in control.tester else ""
    sides, how = ("both sides", " by turns") if verdict.commits else ("the good pair", "")
    steps = filter(None, (_building(control, sides), f"{control.tester}{device} tested {sides}{how}"))
    sentence = f"Confirmed by a control: {'; '.join(steps)}."
    if control.lasting_cache:
        sentence += " A command could not run with an empty home and cache, so it used the machine's own."
    return sentence


def _building(control: ControlView, sides: str) -> str | None:
    builder = control.builder or "one worker"
    return {
        "clean": f"{builder} built {sides} clean",
        "shared": f"{builder} built one clean binary for {sides}",
        "ci": f"{control.workflow or 'CI'} built {sides} with one toolchain ({control.toolchain})",
        "hermetic": "the config says that builds are hermetic",
        "ready": "ready builds stood in for ours, which fail",
        "none": None,
    }[control.build]


def diagnosis_sentence(diagnosis: Diagnosis) -> str:
    stage = f", in its {diagnosis.stage} stage" if diagnosis.stage else ""
    operator = f", at {diagnosis.operator}" if diagnosis.operator else ""
    return f"Under torch.compile the failure arises in the {diagnosis.backend} backend{stage}{operator}."


def fixed_sentence(fixed: Fixed, measures: bool) -> str:
    where = "the branch's head" if fixed.seen_by == "head" else "a later night's pair"
    does = "is back at its level" if measures else "passes"
    sentence = f"It is fixed: the test {does} on {where}, {pair_words(fixed.commits)}."
    if not fixed.by:
        return sentence
    named = f'{fixed.by.name} "{fixed.by.subject}"'
    return f"{sentence} The fix is {named if fixed.by_runs else f'probably {named}, whose message cites the culprit'}."


def to_revert(verdict: VerdictView) -> CommitView:
    """The commit that the revert check is of. One inside a pin is undone by undoing the outermost bump."""
    culprit = verdict.commits[0]
    return (culprit, *culprit.brought_in_by)[-1]


def revert_command(verdict: VerdictView, by_bot: bool = True) -> tuple[str, str] | None:
    """The words that lead up to it, and the command. Only for a revert that was seen to work, and is still to make."""
    if verdict.revert is not Check.FIXES or verdict.fixed:
        return None
    commit = to_revert(verdict)
    if commit.reverted_by and not commit.relanded_by:
        return None
    if by_bot and verdict.revert_comment:
        return f"To revert it, comment on pull request {commit.pull_request} of {commit.repo}:", verdict.revert_comment
    return f"To revert it, in {commit.repo}:", f"git revert {'-m 1 ' if commit.is_merge else ''}{commit.sha}"


def revert_comment(config: Config, verdict: VerdictView, row: Bisection) -> str | None:
    """For a project whose bot reverts. It takes back a whole pull request, so the commit must be all of one."""
    commit = to_revert(verdict) if verdict.revert is Check.FIXES else None
    if not (
        commit and commit.pull_request and not commit.merged_by and (form := config.repo(commit.repo).revert_comment)
    ):
        return None
    page = f": {config.project.url.rstrip('/')}/bisections/{row.id}" if config.project.url else ""
    deed = f"{deed_words(row.goal, row.measures)} {title_of(row)[:_LONGEST_TITLE]}"
    reason = f"It {deed}, as bisection {row.id} of lastgood shows{page}"
    return form.replace("{reason}", _NOT_IN_QUOTES.sub("_", reason))


def files_of(commit: CommitView, most: int | None = None) -> tuple[list[str], str | None]:
    """The files to list, and the words for those that are left out."""
    shown = commit.paths[:most]
    left_out = commit.path_count - len(shown)
    return shown, f"and {count_words(left_out, 'more file')}" if left_out else None
