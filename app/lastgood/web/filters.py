"""The search and the filters that live in a page's address."""

from __future__ import annotations

import time
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from lastgood.bisections.intake.requests import CaseFields
from lastgood.config.schema import Config
from lastgood.ledger.cases.filters import NONE, OPTIONAL, CaseFilter
from lastgood.store.tables import Bisection
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.ledger import LedgerCase
from lastgood.views.listing import BisectionFilter, Term

DAY = 86400
_MOST_DAYS = 36500
_MOST_PAGES = 10**6
CHOOSABLE = ("device", "hardware", "suite", "mode", "dtype", "variant")

Days = Annotated[int, Field(ge=0, le=_MOST_DAYS, exclude=True)]
PageNumber = Annotated[int, Field(ge=1, le=_MOST_PAGES)]


class _FromAForm(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _blank_is_any(cls, given: dict[str, object]) -> dict[str, object]:
        stripped = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
        return {name: value for name, value in stripped.items() if value != ""}


class Filters(_FromAForm, BisectionFilter):
    # 0 is all time. What is still under way is always shown.
    days: Days = 0

    @property
    def since(self) -> float:
        return time.time() - self.days * DAY if self.days else 0.0

    def conditions(self) -> list[ColumnElement[bool]]:
        return [*super().conditions(), or_(Bisection.state.in_(ACTIVE), Bisection.updated_at >= self.since)]


class LedgerFilters(_FromAForm, CaseFields, CaseFilter):
    """Those of the API and of `lkg`, in the same spelling. The search box sends `q`."""

    model_config = ConfigDict(extra="ignore")

    q: Term | None = None
    page: PageNumber = 1

    def cases(self, config: Config) -> CaseFilter:
        return self.model_copy(update={"search": self.q or self.search}).checked(config)


def filter_choices(session: Session, table: type[Bisection | LedgerCase]) -> dict[str, list[str]]:
    """The values that the table holds, for each field in which its rows differ."""
    cases = session.execute(select(*(getattr(table, name) for name in CHOOSABLE)).distinct()).all()
    blanks = dict.fromkeys(OPTIONAL if table is LedgerCase else (), NONE)
    held = {name: {getattr(case, name) or blanks.get(name, "") for case in cases} for name in CHOOSABLE}
    return {name: sorted(values - {""}) if len(values) > 1 else [] for name, values in held.items()}
