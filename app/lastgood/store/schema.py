"""Brings a database up to this release's schema, and refuses one that a newer release has migrated."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files

from sqlalchemy import inspect, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session
from tenacity import retry, retry_if_exception_type

from lastgood.errors import NewerSchemaError
from lastgood.store.database import Database, WriterBusyError
from lastgood.store.tables import Table

log = logging.getLogger(__name__)


@cache
def known_revisions() -> list[str]:
    """Oldest first. Read from the files' names, so that an up-to-date database never waits for Alembic's import."""
    names = (file.name for file in (files("lastgood_migrations") / "versions").iterdir())
    return sorted(name.partition("_")[0] for name in names if name[0].isdigit())


# Another process's migration can take longer than a writer waits for its turn.
@retry(
    retry=retry_if_exception_type(WriterBusyError),
    before_sleep=lambda _: log.warning("Waiting for another process, which may be migrating the database."),
)
def migrate(database: Database) -> None:
    """Safe when several processes start together: they take turns as the one writer."""
    with database.read() as session:
        if _is_current(session):
            return
    with database.write() as session:
        if not inspect(session.connection()).get_table_names():
            _create(session)
        elif not _is_current(session):
            upgrade(session)


def upgrade(session: Session) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": session.connection()})
    config.set_main_option("script_location", "lastgood_migrations:")
    command.upgrade(config, "head")


def _create(session: Session) -> None:
    """Far quicker than all migrations, which a test shows to give the same tables."""
    Table.metadata.create_all(session.connection())
    session.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
    session.execute(text("INSERT INTO alembic_version VALUES (:newest)"), {"newest": known_revisions()[-1]})


def refuse_newer_schema(database: Database) -> None:
    """For a process that runs for long, since a newer release can migrate the database while it does."""
    with database.read() as session:
        _known_revision(session)


@contextmanager
def blaming_newer_schema(database: Database) -> Iterator[None]:
    """A statement that fails may have met a migration that ended after the last check."""
    try:
        yield
    except DBAPIError:
        refuse_newer_schema(database)
        raise


def _is_current(session: Session) -> bool:
    has_revision = inspect(session.connection()).has_table("alembic_version")
    return has_revision and _known_revision(session) == known_revisions()[-1]


def _known_revision(session: Session) -> str | None:
    revision: str | None = session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision and revision not in known_revisions():
        raise NewerSchemaError(
            f"The database has schema {revision}, from a newer release of lastgood; this one knows up to "
            f"{known_revisions()[-1]}. Upgrade lastgood on this machine, or restore the backup from before the upgrade."
        )
    return revision
