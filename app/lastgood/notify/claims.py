"""What an alert says of one bisection, and the wording of alerts and their corrections."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from lastgood.logs import mask
from lastgood.notify.text import Line, Span, Text, one_line, span
from lastgood.search.records import Kind
from lastgood.store.cases import title_of
from lastgood.store.tables import Bisection
from lastgood.views.verdict import CommitView, VerdictView
from lastgood.views.words import chance_words, count_words, revision_words

_LONGEST_TITLE = 120
_MOST_CASES = 12
_MOST_COMMITS = 3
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
    # The cases follow it.
    heading: str
    summary: str
    details: list[Line] = []
    # The SHAs at fault, second causes too.
    blamed: list[str] = []

    @property
    def case(self) -> Span:
        return span(self.title, self.url)


def short_title(row: Bisection) -> str:
    return one_line(title_of(row), _LONGEST_TITLE)


def claim_of(row: Bisection, url: str | None) -> Claim:
    """Of a bisection with a verdict or an error."""
    known: dict[str, Any] = {"number": row.id, "title": short_title(row), "url": url, "range_key": row.range_key}
    if not row.verdict:
        # What follows the first line is a command's output.
        summary = mask(row.error or "").partition("\n")[0]
        return Claim(**known, is_verdict=False, heading="The search stopped with an error:", summary=summary)
    verdict = VerdictView.model_validate(row.verdict)
    details = [_commit_line(commit) for commit in verdict.commits if len(verdict.commits) <= _MOST_COMMITS]
    if verdict.proof and verdict.kind is not Kind.INCONCLUSIVE:
        proof = f"Shown by {count_words(len(verdict.proof), 'run')}, at {chance_words(verdict.confidence)} confidence."
        details.append([span(proof)])
    return Claim(
        **known,
        is_verdict=True,
        heading=_heading(verdict, row),
        summary=verdict.summary,
        details=details,
        blamed=[commit.sha for one in (verdict, *verdict.second_causes) for commit in one.commits],
    )


def _heading(verdict: VerdictView, row: Bisection) -> str:
    if not verdict.commits:
        return f"{_NO_BLAME[verdict.kind]}:"
    if verdict.kind is Kind.RANGE:
        return f"One of {len(verdict.commits)} commits {row.deed}"
    return f"{' with '.join(commit.name for commit in verdict.commits)} {row.deed}"


def _commit_line(commit: CommitView) -> Line:
    line = [span(commit.name, commit.url), span(f" by {one_line(commit.author, _LONGEST_TITLE)}")]
    if commit.pull_request_url:
        line += [span(", "), span(f"pull request {commit.pull_request}", commit.pull_request_url)]
    return line


def alert_words(claims: Sequence[Claim], still_searching: int) -> dict[str, Any]:
    """Headed by the claim that blames least, which they all share. Follow-ups may have added to the others."""
    first = min(claims, key=lambda claim: len(claim.blamed))
    fuller = {tuple(claim.blamed): claim for claim in reversed(claims) if claim.blamed != first.blamed}
    others = f" and {len(claims) - 1:,} more" if len(claims) > 1 else ""
    lines = [[span(f"{first.heading} {first.title}{others}", bold=True)], [span(first.summary)], *first.details]
    if still_searching:
        searching = count_words(still_searching, "more bisection is", "more bisections are")
        lines.append([span(f"{searching} still searching this range. Any that ends the same way adds no new alert.")])
    lines += [[span(claim.summary)] for claim in list(fuller.values())[:_MOST_COMMITS]]
    lines += [[span(f"Bisection {claim.number}: "), claim.case] for claim in claims[:_MOST_CASES]]
    return Text.body(*lines)


def withdrawn_words(claim: Claim) -> dict[str, Any]:
    """Takes the place of an alert that no bisection stands behind any more."""
    return Text.body(
        [
            span("Withdrawn", bold=True),
            span(f": bisection {claim.number}, of "),
            claim.case,
            span(", no longer says this."),
        ]
    )


def correction_words(claim: Claim, still_standing: int) -> dict[str, Any]:
    stands = f"It still stands for {count_words(still_standing, 'other bisection')}."
    return Text.body(
        [span(f"Correction: the verdict on {claim.title} is withdrawn", bold=True)],
        [span(f"It said: {claim.summary}")],
        [span(stands if still_standing else "Do not act on it.")],
        [span(f"Bisection {claim.number}: "), claim.case],
    )


def update_words(lead: str, claim: Claim, cleared: Sequence[str] = ()) -> dict[str, Any]:
    return Text.body(
        [span(f"{lead}: {claim.heading} {claim.title}", bold=True)],
        [span(f"No longer blamed: {', '.join(map(revision_words, cleared))}.")] if cleared else [],
        [span(claim.summary)],
        *claim.details,
        [span(f"Bisection {claim.number}: "), claim.case],
    )
