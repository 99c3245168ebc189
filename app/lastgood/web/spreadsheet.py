"""The ledger as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from operator import attrgetter

from lastgood.ledger import CaseView

# What a report or an upload named. The other columns are our own.
_NAMES = ("model", "test_id", "device", "mode", "dtype", "suite", "test")
_STANDING = ("status", "good_at", "value", "bisection")
# A spreadsheet takes text that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def as_csv(cases: Iterable[CaseView], repos: Sequence[str]) -> str:
    text = io.StringIO()
    # With every text in quotes, a spreadsheet that splits at semicolons finds no formula after one.
    table = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    table.writerow([*_NAMES, *_STANDING, *(f"{end} {repo}" for end in ("good", "first bad") for repo in repos)])
    names_of, standing_of = attrgetter(*_NAMES), attrgetter(*_STANDING)
    for case in cases:
        shas = [pair and pair.get(repo) for pair in (case.commits, case.first_bad) for repo in repos]
        table.writerow([*map(_inert, names_of(case)), *standing_of(case), *shas])
    return text.getvalue()


def _inert(name: str | None) -> str | None:
    return f"'{name}" if name and name.lstrip().startswith(_FORMULA_STARTS) else name
