"""Which cases a question is about. The API, `lkg` and the page all ask through this."""

from __future__ import annotations

from typing import Self

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.ledger.cases.succession import superseded
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.store.database import now
from lastgood.store.tables.ledger import ACCEPTANCE, Entry, LedgerCase, LedgerPair, Mark, Status
from lastgood.views.listing import Term, holds

CASE_FIELDS = ("test", *SUBJECT_FIELDS)
# For these fields, this word asks for the cases that have none.
OPTIONAL, NONE = ("hardware", "variant"), "none"
_DAY = 86_400

Conditions = list[ColumnElement[bool]]


class CaseFilter(BaseModel):
    """A field that is left out fits any case. Without `branch`, only the main branch's cases fit."""

    model: Term | None = None
    device: Term | None = None
    dtype: Term | None = None
    mode: Term | None = None
    suite: Term | None = None
    test: Term | None = None
    test_id: Term | None = None
    hardware: Term | None = None
    variant: Term | None = None
    branch: Term | None = Field(None, description="A further branch of the config, in place of the main one.")
    status: Status | None = None
    search: Term | None = Field(None, description="Part of a model's name or of a test's id, in any letter case.")
    days: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Only cases with an upload in this many days."
    )
    ignore_never_passed: bool = Field(False, description="Leave out the cases that have no known good pair.")
    holding_back: bool = Field(False, description="Only the cases that keep the newest pair from being all green.")
    retired: bool = Field(False, description="The cases that are retired or superseded, in place of the others.")

    def checked(self, config: Config) -> Self:
        """Refuses a branch that the config does not name, and turns the main branch's name into None."""
        if not self.branch or self.branch in config.further_branches:
            return self
        if self.branch not in (repo.branch for repo in config.repos):
            known = ", ".join([config.repos[0].branch, *config.further_branches])
            raise InputError(
                f"The config names no branch {self.branch[:100]!r}. Use one of: {known}, "
                "or add it to `branches` of its [[repos]]."
            )
        return self.model_copy(update={"branch": None})

    def conditions(self, session: Session) -> Conditions:
        fitting = self.fitting(session)
        return holding_back(session, pinned(session, fitting))[1] if self.holding_back else fitting

    def fitting(self, session: Session) -> Conditions:
        """The conditions of every field but `holding_back`."""
        given = {name: value for name in (*CASE_FIELDS, "status") if (value := getattr(self, name))}
        given |= {name: None for name in OPTIONAL if given.get(name) == NONE}
        conditions = [LedgerCase.status.is_not(None), *(getattr(LedgerCase, name) == given[name] for name in given)]
        conditions += LedgerCase.branch == self.branch, ~in_use() if self.retired else in_use()
        if self.search:
            conditions.append(holds((LedgerCase.model, LedgerCase.test_id), self.search))
        if self.days:
            conditions.append(LedgerCase.uploaded_at >= now(session) - self.days * _DAY)
        if self.ignore_never_passed:
            conditions.append(LedgerCase.good_id.is_not(None))
        return conditions


def in_use() -> ColumnElement[bool]:
    return LedgerCase.retired_at.is_(None) & ~superseded()


def pinned(session: Session, conditions: Conditions) -> Conditions:
    """The cases that an all-green pair must pass: those that CI uploads, if any fit, and not those of reports."""
    uploaded = [*conditions, LedgerCase.first_depth.is_not(None)]
    return uploaded if session.scalar(select(LedgerCase.id).where(*uploaded).limit(1)) else conditions


def holding_back(session: Session, conditions: Conditions) -> tuple[LedgerPair | None, Conditions]:
    """The newest pair with a result for any of the cases, and those that have no pass on it."""
    newest = _newest_pair(session, conditions)
    on_it = Entry.pair_id == (newest and newest.id), Entry.mark == Mark.GOOD
    return newest, [*conditions, LedgerCase.id.not_in(select(Entry.case_id).where(*on_it))]


def _newest_pair(session: Session, conditions: Conditions) -> LedgerPair | None:
    """An uploaded one if there is any: a verdict tries a later pair with one case, and all others would lack it."""
    if depth := session.scalar(select(func.max(LedgerCase.last_depth)).where(*conditions)):
        theirs = Entry.case_id.in_(select(LedgerCase.id).where(*conditions)), Entry.source < ACCEPTANCE
        is_theirs = exists().where(Entry.pair_id == LedgerPair.id, *theirs)
        pairs = select(LedgerPair).where(LedgerPair.depth == depth, LedgerPair.on_branch, is_theirs)
    else:
        pairs = select(LedgerPair).where(LedgerPair.id.in_(select(LedgerCase.newest_id).where(*conditions)))
    return max(session.scalars(pairs), key=lambda pair: pair.order, default=None)
