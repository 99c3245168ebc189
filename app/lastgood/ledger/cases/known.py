"""Known failures: the cases that an open issue lists. `triage/known.py` keeps the list."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.logs.unit_tests import function_of, same_test
from lastgood.store.bulk import one_of
from lastgood.store.tables.triage import KnownFailure


def name_of(case: Any) -> str:
    """What all spellings of a case share."""
    return function_of(case.test_id).partition("[")[0] if case.test_id else (case.model or "").lower()


def known_issues(session: Session, cases: Iterable[Any]) -> dict[int, str]:
    """By the id of each of these rows of the ledger that is known, the address of its issue."""
    by_name = defaultdict(list)
    for case in cases:
        by_name[name_of(case)].append(case)
    listed = session.scalars(select(KnownFailure).where(one_of(session, KnownFailure.name, by_name))) if by_name else ()
    return {case.id: it.url for it in listed for case in by_name[it.name] if _is_listed(case, it.fields)}


def _is_listed(case: Any, fields: dict[str, str]) -> bool:
    """A field that either leaves open does not count against it."""
    return all(
        same_test(own, value) if name == "test_id" else own.lower() == value.lower()
        for name, value in fields.items()
        if (own := getattr(case, name))
    )
