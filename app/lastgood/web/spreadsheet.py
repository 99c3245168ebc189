"""The ledger as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from operator import attrgetter

from lastgood.ledger.cases.listing import CaseView

# What a report or an upload named. The other columns are our own.
_NAMES = ("model", "test_id", "device", "mode", "dtype", "suite", "test")
_MORE = ("hardware", "variant", "branch", "unit")
# A spreadsheet takes text that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def as_csv(cases: Iterable[CaseView], repos: Sequence[str]) -> bytes:
    text = io.StringIO()
    # With every text in quotes, a spreadsheet that splits at semicolons finds no formula after one.
    table = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    ends = [f"{end} {repo}" for end in ("good", "first bad") for repo in repos]
    table.writerow([*_NAMES, "status", "good_at", "value", "bisection", *ends, "bad_at", *_MORE, "latest", "change %"])
    names_of, more_of = attrgetter(*_NAMES), attrgetter(*_MORE)
    for case in cases:
        standing = case.status, _date(case.good_at), case.value, case.bisection
        shas = [pair and pair.get(repo) for pair in (case.commits, case.first_bad) for repo in repos]
        measures = case.latest, case.change and round(100 * case.change, 2)
        names, more = map(_inert, names_of(case)), map(_inert, more_of(case))
        table.writerow([*names, *standing, *shas, _date(case.bad_at), *more, *measures])
    # Without the byte order mark, Excel reads it in the machine's own code page.
    return text.getvalue().encode("utf-8-sig")


@lru_cache(maxsize=1024)
def _date(moment: datetime | None) -> str | None:
    """In UTC. A spreadsheet takes a time with a zone for text."""
    return moment.strftime("%Y-%m-%d %H:%M:%S") if moment else None


def _inert(name: str | None) -> str | None:
    return f"'{name}" if name and name.lstrip().startswith(_FORMULA_STARTS) else name
