"""Statements over thousands of rows. PostgreSQL's driver is slow for each parameter, so there they travel as one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import JSON, ColumnElement, Text, any_, bindparam, cast, column, func, insert, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import InstrumentedAttribute, Session, class_mapper

from lastgood.store.database import is_sqlite
from lastgood.store.tables import Table

Rows = Sequence[Mapping[str, Any]]
_Item = TypeVar("_Item")
# Cases to a transaction. A late upload may replay their whole histories, and other writers wait meanwhile.
_BATCH = 500


def batches(items: Sequence[_Item], size: int = _BATCH) -> Iterator[list[_Item]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))


def one_of(session: Session, key: InstrumentedAttribute[Any], values: Iterable[int | str]) -> ColumnElement[bool]:
    """`key.in_(values)`, for any number of values."""
    if is_sqlite(session):
        return key.in_(select(column("value")).select_from(func.json_each(json.dumps(list(values)))))
    return key == any_(literal(list(values), ARRAY(key.type)))


def insert_rows(session: Session, table: type[Table], rows: Rows) -> None:
    """All rows have the same keys."""
    if rows and is_sqlite(session):
        session.connection().execute(insert(table), rows)
    elif rows:
        given = _columns(table, rows)
        session.execute(insert(table).from_select(list(given), select(*given.values())))


def update_rows(session: Session, table: type[Table], rows: Rows, **for_all: object) -> None:
    """Each row holds its primary key, and all have the same keys. The session's own objects do not hear of it."""
    statement, keys = update(table).values(for_all), class_mapper(table).primary_key
    if rows and is_sqlite(session):
        named: dict[str, ColumnElement[Any]] = {name: bindparam(f"new_{name}") for name in rows[0]}
        same_row = [key == named.pop(key.name) for key in keys]
        given = [{f"new_{name}": value for name, value in row.items()} for row in rows]
        session.connection().execute(statement.where(*same_row).values(named), given)
    elif rows:
        columns = _columns(table, rows)
        same_row = [key == columns.pop(key.name) for key in keys]
        session.connection().execute(statement.where(*same_row).values(columns))


def _columns(table: type[Table], rows: Rows) -> dict[str, ColumnElement[Any]]:
    """The rows as columns to select from."""
    types = {name: table.__table__.c[name].type for name in rows[0]}
    # Nested JSON goes as text: PostgreSQL stores a \u0000 in it, but refuses to look into it.
    nested = [name for name, kind in types.items() if isinstance(kind, JSON)]
    if nested:
        rows = [{**row, **{name: json.dumps(row[name]) for name in nested if row[name] is not None}} for row in rows]
    sent = (column(name, Text if name in nested else kind) for name, kind in types.items())
    records = func.json_to_recordset(cast(literal(json.dumps(rows), Text), JSON))
    given = records.table_valued(*sent).render_derived(with_types=True).c
    return {name: cast(given[name], JSON) if name in nested else given[name] for name in types}
