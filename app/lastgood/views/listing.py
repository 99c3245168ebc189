"""Lists of bisections, a page at a time, and their verdicts grouped by culprit."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from lastgood.search.records import Kind
from lastgood.store.cases import SUBJECT_FIELDS, title_of
from lastgood.store.tables import Bisection, State
from lastgood.store.tables.bisections import IS_SEARCH
from lastgood.views.bisection import LARGEST_ID, BisectionSummary, summary_of, url_of
from lastgood.views.verdict import CommitView

MOST_PER_PAGE = 500
_MOST_WORDS = 40
# What `title_of` reads.
CASE_COLUMNS = (Bisection.test, *(getattr(Bisection, name) for name in SUBJECT_FIELDS))
_SEARCHED = (Bisection.blamed_text, *CASE_COLUMNS)
_ADDRESS = re.compile(r"https?://\S+?/(?:commit/([0-9a-f]{7,})|pull/(\d+))\S*")
_QUOTED_OR_PULL_REQUEST = re.compile(r"([\"“][^\"”]*[\"”])|\b(?:PR|pull request)\s*#?(?=\d+\b)", re.IGNORECASE)
_PHRASE_OR_WORD = re.compile(r'["“„«]([^"“”«»]*)["“”»]|(\S+)')
_NUMBER = re.compile(r"\(?(#\d+)\)?[.,]?")
_QUOTES = "\"'`“”„‘’«»"
Term = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


def _terms(query: str) -> list[str]:
    """Its words and quoted phrases. A commit's address stands for its SHA, and `PR 12` or its address for `#12`."""
    query = _ADDRESS.sub(lambda found: found[1] or f"#{found[2]}", query)
    # Inside quotes, `PR 12` is part of a subject.
    query = _QUOTED_OR_PULL_REQUEST.sub(lambda found: found[1] or "#", query)
    terms = (" ".join(phrase.split()) or word.strip(_QUOTES) for phrase, word in _PHRASE_OR_WORD.findall(query))
    return [term for term in terms if term]


def holds(columns: Iterable[InstrumentedAttribute[Any]], term: str) -> ColumnElement[bool]:
    """Whether any of the columns has the term in it, in any letter case. `#12` is not found in `#123`."""
    if number := _NUMBER.fullmatch(term):
        pattern = f"{number[1]}(?![0-9])"
    elif term.isascii():
        return or_(*(column.icontains(term, autoescape=True) for column in columns))
    else:
        # SQLite, and PostgreSQL in the C locale, know the cases of ASCII letters only.
        pattern = "".join(map(_spellings, normalize("NFC", term)))
    return or_(*(column.regexp_match(pattern) for column in columns))


def _spellings(letter: str) -> str:
    """A pattern for the letter in either case, with any accent composed or apart."""
    spelled = {normalize(form, it) for form in ("NFC", "NFD") for it in (letter, letter.lower(), letter.upper())}
    return f"(?:{'|'.join(map(re.escape, sorted(spelled)))})"


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=MOST_PER_PAGE)
    before: int | None = Field(None, ge=1, le=LARGEST_ID, description="The `next` of the previous page.")


class BisectionFilter(Paging):
    state: State | None = None
    kind: Kind | None = None
    test: Term | None = None
    suite: Term | None = None
    model: Term | None = None
    device: Term | None = None
    mode: Term | None = None
    dtype: Term | None = None
    hardware: Term | None = None
    variant: Term | None = None
    q: Term | None = Field(
        None, description="Words of its title, or of a blamed commit's SHA, subject, author or pull request number."
    )

    def conditions(self) -> list[ColumnElement[bool]]:
        equal = self.model_dump(exclude={"limit", "before", "kind", "q"}) | {"verdict_kind": self.kind}
        conditions = [getattr(Bisection, name) == value for name, value in equal.items() if value]
        conditions += (holds(_SEARCHED, term) for term in _terms(self.q or "")[:_MOST_WORDS])
        return [IS_SEARCH, Bisection.joined_id.is_(None), *conditions]


class BisectionPage(BaseModel):
    items: list[BisectionSummary]
    next: int | None


class Blamed(BaseModel):
    id: int
    url: str
    title: str


class CulpritGroup(BaseModel):
    kind: Kind
    commits: list[CommitView]
    bisections: list[Blamed]


class CulpritPage(BaseModel):
    items: list[CulpritGroup]
    next: int | None


def list_bisections(session: Session, wanted: BisectionFilter, base_url: str) -> BisectionPage:
    """Newest first."""
    query = select(Bisection).where(*wanted.conditions(), Bisection.id < (wanted.before or LARGEST_ID))
    rows = session.scalars(query.order_by(Bisection.id.desc()).limit(wanted.limit + 1)).all()
    items = [summary_of(row, base_url) for row in rows[: wanted.limit]]
    return BisectionPage(items=items, next=items[-1].id if len(rows) > wanted.limit else None)


def list_culprits(session: Session, wanted: BisectionFilter, base_url: str) -> CulpritPage:
    """Each set of commits blamed, with all the bisections that blame it. The most recent first."""
    newest = func.max(Bisection.id)
    query = select(newest).where(*wanted.conditions(), Bisection.culprit.is_not(None)).group_by(Bisection.culprit)
    query = query.having(newest < (wanted.before or LARGEST_ID))
    found = session.scalars(query.order_by(newest.desc()).limit(wanted.limit + 1)).all()
    page = found[: wanted.limit]
    # Verdicts are long, so only each group's newest is read.
    verdicts = select(Bisection.culprit, Bisection.verdict_kind, Bisection.verdict["commits"])
    groups = {
        culprit: CulpritGroup(kind=kind, commits=commits, bisections=[])
        for culprit, kind, commits in session.execute(
            verdicts.where(Bisection.id.in_(page)).order_by(Bisection.id.desc())
        )
    }
    members = select(Bisection.id, Bisection.culprit, *CASE_COLUMNS).order_by(Bisection.id.desc())
    for row in session.execute(members.where(*wanted.conditions(), Bisection.culprit.in_(groups))):
        blamed = Blamed(id=row.id, url=url_of(base_url, row.id), title=title_of(row))
        groups[row.culprit].bisections.append(blamed)
    return CulpritPage(items=list(groups.values()), next=page[-1] if len(found) > wanted.limit else None)
