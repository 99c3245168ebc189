"""What an alert says of one bisection, and whom it mentions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from lastgood.config.notifiers import Author
from lastgood.config.schema import Config
from lastgood.logs import mask
from lastgood.notify.outbox import Outbox
from lastgood.notify.text import Line, Span, and_more, command, one_line, person, span
from lastgood.search.records import Answer, Goal, Kind
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection
from lastgood.views.bisection import BisectionSummary
from lastgood.views.grounds import control_sentence, fixed_sentence, revert_command
from lastgood.views.recovery import TryoutSummary
from lastgood.views.statuses import mismatch_lines
from lastgood.views.verdict import CommitView, GuiltyPart, VerdictView
from lastgood.views.words import chance_words, count_words, deed_words

_LONGEST_TITLE = 120
_MOST_COMMITS = 3
_MOST_TRIED = 12
_MOST_CHANGED = 8
_MOST_MENTIONS = 5
_NO_BLAME = {
    Kind.ENVIRONMENT: "No commit is at fault",
    Kind.NOT_REPRODUCED: "Not reproduced",
    Kind.FLAKY: "Flaky at both ends",
    Kind.INCONCLUSIVE: "Inconclusive",
}


class Claim(BaseModel):
    number: int
    title: str
    url: str | None
    range_key: str
    is_verdict: bool
    # The start of the first line, such as "core b86001272a broke". The cases' titles are appended.
    heading: str
    summary: str
    # Who is to act, how to undo the commit, and why to believe it.
    details: list[Line] = []
    revert: Line = []
    grounds: list[Line] = []
    # The lines of the commit that are at fault.
    part: list[Line] = []
    # Set once the case passes again.
    fixed: Line = []
    # The latest answer on a fix for its culprit.
    verified: list[Line] = []
    # The SHAs at fault, second causes too.
    blamed: list[str] = []
    awaits_follow_ups: bool = False
    superseded_by: Span | None = None

    @property
    def case(self) -> Span:
        return span(self.title, self.url)

    @property
    def reference(self) -> Line:
        successor = [span(", superseded by "), self.superseded_by] if self.superseded_by else []
        return [span(f"Bisection {self.number}: "), self.case, *successor, *([span(", fixed")] if self.fixed else [])]


def short_title(row: Bisection) -> str:
    return one_line(title_of(row), _LONGEST_TITLE)


def claim_of(outbox: Outbox, row: Bisection) -> Claim:
    """The bisection must have a verdict or an error."""
    bisection = outbox.summary(row)
    known: dict[str, Any] = {
        "number": row.id,
        "title": short_title(row),
        "url": outbox.url(row.id),
        "range_key": row.range_key,
    }
    if successor := bisection.superseded_by:
        known["superseded_by"] = span(f"bisection {successor}", outbox.url(successor))
    if not (verdict := bisection.verdict):
        summary = mask(bisection.error_headline)
        if mismatch := bisection.mismatch:
            known["details"] = [[span(mask(line))] for line in mismatch_lines(mismatch)]
        return Claim(**known, is_verdict=False, heading="The search stopped with an error:", summary=summary)
    reverting = revert_command(verdict)
    return Claim(
        **known,
        is_verdict=True,
        heading=_heading(verdict, bisection),
        summary=verdict.summary,
        details=list(_commits(verdict, authors_to_mention(outbox.config, bisection))),
        revert=[span(f"{reverting[0]} "), command(reverting[1])] if reverting else [],
        fixed=[span(fixed_sentence(verdict.fixed, row.measures))] if verdict.fixed else [],
        verified=[line for tryout in outbox.answered(row)[-1:] for line in verification_lines(tryout)],
        part=_part(verdict.part) if verdict.part else [],
        grounds=[[span(sentence)] for sentence in _grounds(verdict, bisection)],
        blamed=[commit.sha for cause in verdict.causes for commit in cause.commits],
        awaits_follow_ups=row.state.is_active and outbox.config.search.follow_up and row.goal is Goal.BREAK,
    )


def _part(part: GuiltyPart) -> list[Line]:
    changed = [
        line for line in part.lines if line.startswith(("-", "+")) and line[1:].strip(" +") and line[:4] != "+++ "
    ]
    lines = [one_line(f"{line[0]} {line[1:]}", _LONGEST_TITLE) for line in changed[:_MOST_CHANGED]]
    if len(changed) > _MOST_CHANGED:
        lines.append("…")
    return [[span(line)] for line in (part.sentence, *lines)]


def verification_lines(tryout: TryoutSummary) -> list[Line]:
    cases = sorted(tryout.cases, key=lambda case: case.answer is Answer.FIXED) if tryout.cases[1:] else []
    lines = [[span(f"{one_line(case.title, _LONGEST_TITLE)}: {case.standing[1]}")] for case in cases[:_MOST_TRIED]]
    more = and_more(len(cases) - _MOST_TRIED)
    return [[span(f"Verification {tryout.id}", tryout.url, bold=True), span(f": {tryout.summary}")], *lines, more]


def _heading(verdict: VerdictView, bisection: BisectionSummary) -> str:
    deed = deed_words(bisection.goal, bisection.measures)
    if not verdict.commits:
        return f"{_NO_BLAME[verdict.kind]}:"
    if verdict.kind is Kind.RANGE:
        return f"One of {len(verdict.commits)} commits {deed}"
    if verdict.drift:
        return f"{len(verdict.causes)} steps together {deed}"
    return f"{' with '.join(commit.name for commit in verdict.commits)} {deed}"


def _commits(verdict: VerdictView, authors: Mapping[str, Author]) -> Iterator[Line]:
    for cause in verdict.causes:
        for commit in cause.commits if len(cause.commits) <= _MOST_COMMITS else ():
            yield _credit(commit, authors)
            yield from ([span("brought in by "), *_credit(bump, authors)] for bump in commit.brought_in_by)


def _credit(commit: CommitView, authors: Mapping[str, Author]) -> Line:
    author = person(f" by {one_line(commit.author, _LONGEST_TITLE)}", authors.get(commit.sha))
    line = [span(commit.name, commit.url), author]
    if commit.pull_request_url:
        line += [span(", "), span(f"pull request {commit.pull_request}", commit.pull_request_url)]
    return line


def _grounds(verdict: VerdictView, bisection: BisectionSummary) -> Iterator[str]:
    if verdict.proof and verdict.kind is not Kind.INCONCLUSIVE:
        yield f"Shown by {count_words(len(verdict.proof), 'run')}, at {chance_words(verdict.confidence)} confidence."
    if controlled := control_sentence(verdict):
        yield controlled
    yield from (f"On the way: {mishap.summary}" for mishap in bisection.mishaps)


def cc_line(config: Config, bisection: BisectionSummary) -> str:
    """Mentions the authors on GitHub. Empty if the config knows none of them."""
    logins = {author.github for author in authors_to_mention(config, bisection).values() if author.github}
    return f"cc {' '.join(f'@{login}' for login in sorted(logins)[:_MOST_MENTIONS])}" if logins else ""


def authors_to_mention(config: Config, bisection: BisectionSummary) -> dict[str, Author]:
    """By SHA. Nobody is mentioned for a fix, nor for a range, in which most commits are innocent."""
    if not bisection.verdict or bisection.goal is Goal.FIX:
        return {}
    known = {name.casefold(): author for name, author in config.authors.items()}
    proven = (commit for cause in bisection.verdict.causes if cause.kind is not Kind.RANGE for commit in cause.commits)
    return {
        commit.sha: author
        for culprit in proven
        for commit in (culprit, *culprit.brought_in_by)
        if (author := known.get((commit.author_email or "").casefold()) or known.get(commit.author.casefold()))
    }
