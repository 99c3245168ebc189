"""Connections and transactions. SQLite and PostgreSQL behave alike: many readers, and one short writer at a time."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.orm import Session
from tenacity import retry, retry_if_exception, stop_after_delay, wait_fixed

from lastgood.errors import InputError

# The longest that a writer waits for its turn.
_BUSY_SECONDS = 60.0
# How long `write_aside` waits for its write before it leaves it to the background.
_ASIDE_SECONDS = 0.5
# Any number will do: advisory locks are scoped to the database.
_WRITER_LOCK = 0x1A57600D
# A writer whose machine vanished must not hold the lock for much longer than a lease lasts. Each transaction sets
# this anew, since a pooler such as PgBouncer lends it another connection and refuses settings at the start.
_LIMITS = text(
    "SELECT set_config('idle_in_transaction_session_timeout', '25s', true), set_config('lock_timeout', :busy, true)"
)
# Notice a server that vanished without closing its connections, which TCP alone would take hours to do.
_POSTGRES_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 25000}
# What each database says when its wait for a lock has timed out.
_BUSY_CODES = {"55P03", "SQLITE_BUSY"}
_CLOCK = "SELECT extract(epoch FROM clock_timestamp())"


class WriterBusyError(OperationalError):
    """Another writer has held the lock for too long. As when the database is unreachable, waiting can help."""

    def __init__(self) -> None:
        super().__init__(None, None, TimeoutError(f"another writer has held it for {_BUSY_SECONDS:g} s"))


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        # Threads queue on this lock, because SQLite itself waits by polling, which is slow.
        self._writer = threading.Lock()
        self._owing = threading.Lock()
        self._owed: dict[str, Callable[[Session], None]] = {}

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine, expire_on_commit=False, autoflush=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that no other writer overlaps. Never call git or a command inside it."""
        if not self._writer.acquire(timeout=_BUSY_SECONDS):
            raise WriterBusyError
        try:
            with self.engine.connect() as connection:
                connection.execution_options(writing=True)
                with connection.begin(), Session(connection, expire_on_commit=False) as session:
                    session.info["now"] = time.time() if self.is_sqlite else _await_turn(connection)
                    yield session
                    session.flush()
        except OperationalError as error:
            if _BUSY_CODES & {getattr(error.orig, name, None) for name in ("sqlstate", "sqlite_errorname")}:
                raise WriterBusyError from error
            raise
        finally:
            self._writer.release()

    def write_aside(self, key: str, change: Callable[[Session], None]) -> None:
        """Write without waiting for the writer's lock, as heartbeats must. The statements are not one transaction.

        SQLite allows no second writer, so there the change waits in a background thread. A later change with the same
        key replaces one that still waits.
        """
        if not self.is_sqlite:
            # With no transaction it holds one row at a time, and so cannot deadlock with the writer.
            alone = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            with alone as connection, Session(connection) as session:
                change(session)
                session.flush()
            return
        with self._owing:
            is_waiting, self._owed[key] = key in self._owed, change
        if not is_waiting:
            done: Future[None] = Future()
            threading.Thread(target=self._write_owed, args=(key, done), name="write", daemon=True).start()
            with suppress(TimeoutError):
                done.result(_ASIDE_SECONDS)

    def _write_owed(self, key: str, done: Future[None]) -> None:
        def take() -> Callable[[Session], None] | None:
            with self._owing:
                return self._owed.pop(key, None)

        try:
            with self.write() as session:
                if change := take():
                    change(session)
        except Exception as error:
            take()
            done.set_exception(error)
        else:
            done.set_result(None)


def _await_turn(connection: Connection) -> Any:
    """Take PostgreSQL's writer lock. Returns the time after that."""
    connection.execute(_LIMITS, {"busy": f"{_BUSY_SECONDS * 1000:.0f}ms"})
    return connection.scalar(text(f"{_CLOCK} FROM pg_advisory_xact_lock({_WRITER_LOCK})"))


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
            # A pooler's next connection would not know the statements that were prepared on the last.
            connect_args={**_POSTGRES_TIMEOUTS, "prepare_threshold": None},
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


@retry(
    retry=retry_if_exception(lambda error: getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY),
    wait=wait_fixed(0.05),
    stop=stop_after_delay(_BUSY_SECONDS),
    reraise=True,
)
def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """This pragma ignores SQLite's busy timeout, and processes that start together on a new file all run it."""
    connection.execute("PRAGMA journal_mode = WAL")
