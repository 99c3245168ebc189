"""The wording of an alert, and of what is said of it afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lastgood.notify.claims import Claim
from lastgood.notify.text import Line, Text, span
from lastgood.views.words import count_words, revision_words

_MOST_CASES = 12
_MOST_FULLER = 3


def alert_words(claims: Sequence[Claim], still_searching: int) -> dict[str, Any]:
    """Headed by the claim that blames least, which they all share. Follow-ups may have added to the others."""
    current = [claim for claim in claims if not claim.superseded_by]
    first = min(current or claims, key=lambda claim: len(claim.blamed))
    fuller = {tuple(claim.blamed): claim for claim in reversed(claims) if claim.blamed != first.blamed}
    others = f" and {len(current or claims) - 1:,} more" if (current or claims)[1:] else ""
    heading = f"{'' if current else 'Superseded: '}{first.heading} {first.title}{others}"
    lines = [[span(heading, bold=True)], [span(first.summary)], *first.details, _revert(claims), *first.grounds]
    if still_searching:
        searching = count_words(still_searching, "more bisection is", "more bisections are")
        lines.append([span(f"{searching} still searching this range. Any that ends the same way adds no new alert.")])
    lines += [[span(claim.summary)] for claim in list(fuller.values())[:_MOST_FULLER]]
    lines += [claim.reference for claim in claims[:_MOST_CASES]]
    if len(claims) > _MOST_CASES:
        lines.append([span(f"… and {len(claims) - _MOST_CASES:,} more")])
    return Text.body(*lines)


def _revert(claims: Sequence[Claim]) -> Line:
    if not (fixed := [claim for claim in claims if claim.revert]):
        return []
    some = [span(f" (seen to fix {len(fixed):,} of the {len(claims):,} cases)")] * (len(fixed) < len(claims))
    return [*fixed[0].revert, *some]


def revert_words(claim: Claim) -> dict[str, Any]:
    return Text.body([span(f"Update: a revert fixes {claim.title}", bold=True)], claim.revert, claim.reference)


def superseded_words(claim: Claim) -> dict[str, Any]:
    return Text.body(
        [span(f"Superseded: the verdict on {claim.title}", bold=True)],
        [span(f"It said: {claim.summary}")],
        claim.reference,
    )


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
        claim.reference,
    )


def update_words(lead: str, claim: Claim, cleared: Sequence[str] = ()) -> dict[str, Any]:
    return Text.body(
        [span(f"{lead}: {claim.heading} {claim.title}", bold=True)],
        [span(f"No longer blamed: {', '.join(map(revision_words, cleared))}.")] if cleared else [],
        [span(claim.summary)],
        *claim.details,
        claim.revert,
        claim.reference,
    )
