"""Brings a database up to this release's schema."""

from __future__ import annotations

from importlib.resources import files

from sqlalchemy import inspect, text
from sqlalchemy.orm import Session

from lastgood.errors import InputError
from lastgood.store.database import Database


def known_revisions() -> list[str]:
    """Oldest first. Read from the files' names, so that an up-to-date database never waits for Alembic's import."""
    names = (file.name for file in (files("lastgood_migrations") / "versions").iterdir())
    return sorted(name.partition("_")[0] for name in names if name[0].isdigit())


def migrate(database: Database) -> None:
    """Safe when several processes start together: they take turns as the one writer."""
    with database.read() as session:
        if _is_current(session):
            return
    from alembic import command
    from alembic.config import Config

    with database.write() as session:
        if not _is_current(session):
            config = Config(attributes={"connection": session.connection()})
            config.set_main_option("script_location", "lastgood_migrations:")
            command.upgrade(config, "head")


def _is_current(session: Session) -> bool:
    if not inspect(session.connection()).has_table("alembic_version"):
        return False
    revision = session.scalar(text("SELECT version_num FROM alembic_version"))
    known = known_revisions()
    if revision and revision not in known:
        raise InputError(
            f"The database has schema {revision}, from a newer release of lastgood; this one knows up to {known[-1]}. "
            "Upgrade lastgood, or restore the backup from before the upgrade."
        )
    return bool(revision == known[-1])
