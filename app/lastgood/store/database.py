"""Connections and transactions. SQLite and PostgreSQL behave alike: many readers, and one short writer at a time."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.orm import Session

from lastgood.errors import InputError

_BUSY_SECONDS = 60
# Any number will do: advisory locks are scoped to the database.
_WRITER_LOCK = 0x1A57600D
# A writer whose machine vanished must not hold the lock for longer than a lease lasts.
_POSTGRES_OPTIONS = "-c idle_in_transaction_session_timeout=25000"
# Notice a server that vanished without closing its connections, which TCP alone would take hours to do.
_POSTGRES_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 25000}
_CLOCK = "SELECT extract(epoch FROM clock_timestamp())"


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        # Threads queue here, because SQLite's own waiting is by sleeping and asking again.
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine, expire_on_commit=False, autoflush=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that no other writer overlaps. Never call git or a command inside it."""
        with self._writer, self.engine.connect() as connection:
            connection.execution_options(writing=True)
            with connection.begin(), Session(connection, expire_on_commit=False) as session:
                if self.is_sqlite:
                    session.info["now"] = time.time()
                else:
                    session.info["now"] = connection.scalar(
                        text(f"{_CLOCK} FROM pg_advisory_xact_lock({_WRITER_LOCK})")
                    )
                yield session
                session.flush()


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def now(session: Session) -> float:
    """Seconds since the epoch by the database's clock, so that machines need not agree on the time."""
    if "now" not in session.info:
        session.info["now"] = time.time() if is_sqlite(session) else session.scalar(text(_CLOCK))
    return float(session.info["now"])


def is_unreachable(error: DBAPIError) -> bool:
    """Whether the database failed, and not the statement, so that waiting can help."""
    return isinstance(error, OperationalError) or error.connection_invalidated


def _engine(written: str) -> Engine:
    try:
        url = make_url(written)
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            max_overflow=15,
            connect_args={**_POSTGRES_TIMEOUTS, "options": f"{url.query.get('options', '')} {_POSTGRES_OPTIONS}"},
        )
    if not url or url.get_backend_name() != "sqlite":
        raise InputError("LASTGOOD_DATABASE_URL must look like postgresql://USER@HOST/NAME or sqlite:///PATH.")
    engine = create_engine(url, max_overflow=-1, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")

    return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # The switch ignores the busy timeout, and processes that start together on a new file all make it.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return
