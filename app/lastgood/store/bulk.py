"""Statements over thousands of rows. PostgreSQL's driver is slow for each parameter, so there they travel as one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import (
    JSON,
    ColumnDefault,
    ColumnElement,
    Text,
    any_,
    cast,
    column,
    func,
    insert,
    literal,
    select,
    update,
)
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
        columns = table.__table__.c
        defaults = {it.name: it.default.arg for it in columns if isinstance(it.default, ColumnDefault)}
        rows = [defaults | dict(row) for row in rows] if defaults else rows
        names = ", ".join(f'"{name}"' for name in rows[0])
        statement = f"INSERT INTO {table.__tablename__} ({names}) VALUES ({', '.join('?' * len(rows[0]))})"
        _execute_many(session, table, statement, list(rows[0]), rows)
    elif rows:
        given = _columns(table, rows)
        session.execute(insert(table).from_select(list(given), select(*given.values())))


def update_rows(session: Session, table: type[Table], rows: Rows, **for_all: object) -> None:
    """Each row holds its primary key, and all have the same keys. Objects loaded in the session are not refreshed."""
    keys = class_mapper(table).primary_key
    if rows and is_sqlite(session):
        found_by = [key.name for key in keys]
        changed = [name for name in (*rows[0], *for_all) if name not in found_by]
        values, where = (
            glue.join(f'"{it}" = ?' for it in some) for glue, some in ((", ", changed), (" AND ", found_by))
        )
        statement = f"UPDATE {table.__tablename__} SET {values} WHERE {where}"
        _execute_many(session, table, statement, changed + found_by, [{**row, **for_all} for row in rows])
    elif rows:
        columns = _columns(table, rows)
        same_row = [key == columns.pop(key.name) for key in keys]
        session.connection().execute(update(table).values(for_all).where(*same_row).values(columns))


def _execute_many(session: Session, table: type[Table], statement: str, names: list[str], rows: Rows) -> None:
    """Straight to SQLite's driver: SQLAlchemy takes longer over each parameter than SQLite does."""
    if nested := [name for name in names if isinstance(table.__table__.c[name].type, JSON)]:
        rows = _as_text(rows, nested)
    session.connection().exec_driver_sql(statement, list(map(itemgetter(*names), rows)))


def _as_text(rows: Rows, nested: list[str]) -> Rows:
    return [{**row, **{name: json.dumps(row[name]) for name in nested if row[name] is not None}} for row in rows]


def _columns(table: type[Table], rows: Rows) -> dict[str, ColumnElement[Any]]:
    """The rows as columns to select from."""
    types = {name: table.__table__.c[name].type for name in rows[0]}
    # Nested JSON goes as text: PostgreSQL stores a \u0000 in it, but refuses to look into it.
    nested = [name for name, kind in types.items() if isinstance(kind, JSON)]
    if nested:
        rows = _as_text(rows, nested)
    sent = (column(name, Text if name in nested else kind) for name, kind in types.items())
    records = func.json_to_recordset(cast(literal(json.dumps(rows), Text), JSON))
    given = records.table_valued(*sent).render_derived(with_types=True).c
    return {name: cast(given[name], JSON) if name in nested else given[name] for name in types}
