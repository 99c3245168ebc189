"""The same words for pairs, times and chances everywhere."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lastgood.fleet.jobs.edits import DIGEST_LENGTH, Edit
from lastgood.logs.records import Finding
from lastgood.search.records import Goal, Patch, split_patches

MOST_NAMED = 3


def revision_words(revision: str) -> str:
    base, patches = split_patches(revision)
    return " ".join([base[:10], *map(_patch_words, patches)])


def _patch_words(patch: Patch) -> str:
    if len(patch.sha) == DIGEST_LENGTH:
        return "with the patch"
    part = f"{count_words(patch.hunks.bit_count(), 'hunk')} of " if patch.hunks else ""
    return f"{'without' if patch.reverts else 'with'} {part}{patch.sha[:10]}"


def pair_words(pair: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {revision_words(revision)}" for name, revision in pair.items())


def duration_words(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def chance_words(chance: float) -> str:
    """Rounded down, so that nothing is ever called certain."""
    return f"{min(int(chance * 1000), 999) / 10:g}%"


def count_words(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def list_words(items: Sequence[str], most: int | None = None, joint: str = "and") -> str:
    """Nothing is left out without saying so."""
    if most and len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def value_words(value: float, unit: str | None = None) -> str:
    number = f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return f"{number} {unit}" if unit and unit not in ("x", "%") else f"{number}{unit or ''}"


def change_words(change: float | None) -> str:
    # Adding zero turns -0.0 into 0.0.
    return "" if change is None else f"{round(100 * change, 1) + 0.0:+,.1f}%"


def measure_words(value: float, unit: str | None, change: float | None) -> str:
    return value_words(value, unit) + ("" if change is None else f" ({change_words(change)})")


def deed_words(goal: Goal, measures: bool) -> str:
    """What a culprit did."""
    return "fixed" if goal is Goal.FIX else "slowed" if measures else "broke"


def failure_words(finding: Finding) -> str:
    return finding.cause or " ".join(filter(None, (finding.kind.replace("_", " "), finding.test_id or finding.model)))


def edit_words(edit: Edit) -> str:
    paths, commit = list_words(edit.paths, MOST_NAMED), f"{edit.repo} {(edit.commit or '')[:10]}"
    if edit.kind == "use":
        return f"{paths} as in {commit}"
    return f"the patch {commit}" if edit.kind == "commit" else f"the patch to {paths}"
