"""A run that crashes may not write the file that tells its variant. The ledger knows it from the nights before."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.ledger.cases.succession import superseded
from lastgood.ledger.uploads.requests import Upload
from lastgood.store.bulk import one_of
from lastgood.store.cases import Case
from lastgood.store.tables.ledger import LedgerCase
from lastgood.views.words import count_words


def restore_variants(session: Session, upload: Upload) -> None:
    """Gives a failure of an unknown case to the one known case that differs only by further words in its variant."""
    failed = [case for case, said in upload.results.items() if not said.passed and case.model]
    uploaded = select(LedgerCase).where(LedgerCase.first_depth.is_not(None), ~superseded())
    theirs = one_of(session, LedgerCase.key, (it.key for it in failed))
    known = set(session.scalars(uploaded.with_only_columns(LedgerCase.key).where(theirs)))
    unknown = [case for case in failed if case.key not in known]
    alike = defaultdict(set)
    for row in session.scalars(uploaded.where(one_of(session, LedgerCase.model, {it.model or "" for it in unknown}))):
        case = Case.of(row, row.test)
        alike[replace(case, variant=None)].add(case)
    restored = ambiguous = 0
    for case in unknown:
        kin = alike[replace(case, variant=None)]
        fuller = [other for other in kin if _words(case) < _words(other) and other not in upload.results]
        if len(fuller) == 1 and case not in kin:
            upload.results[fuller[0]] = upload.results.pop(case)
            restored += 1
        ambiguous += len(fuller) > 1
    if restored:
        upload.remarks.append(f"Taken for the variant that the ledger knows: {count_words(restored, 'failure')}.")
    if ambiguous:
        upload.remarks.append(
            f"The files do not tell the variant of {count_words(ambiguous, 'failure')}, and the ledger knows several. "
            "Retract this upload, and send it again with `variant`."
        )


def _words(case: Case) -> set[str]:
    return set(case.variant.split("+") if case.variant else ())
