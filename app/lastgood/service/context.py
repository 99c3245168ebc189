"""What every door and worker holds: the config, the stores, the mirrors and the broker."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from lastgood.config.load import load_config
from lastgood.config.schema import Config
from lastgood.config.settings import Settings
from lastgood.errors import InputError
from lastgood.fleet.queues.broker import Broker
from lastgood.history.mirrors import Mirrors
from lastgood.logs import mask
from lastgood.store.database import Database, WriterBusyError
from lastgood.store.files import FileStore
from lastgood.store.schema import migrate

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Service:
    config: Config
    settings: Settings
    database: Database
    files: FileStore
    mirrors: Mirrors
    broker: Broker


def open_service(config_path: Path | None = None, settings: Settings | None = None) -> Service:
    config = load_config(config_path)
    settings = settings or Settings.from_environment(config.folder)
    settings.make_home()
    database = Database(settings.database_url)
    try:
        _migrate_in_turn(database)
    except DBAPIError as error:
        cause = mask(str(error.orig).strip().partition("\n")[0])
        raise InputError(f"Cannot open the database: {cause}. Check LASTGOOD_DATABASE_URL.") from None
    files = FileStore(config.store.url, config.folder, settings.home)
    return Service(config, settings, database, files, Mirrors(config, settings.home), Broker(settings))


def _migrate_in_turn(database: Database) -> None:
    """Another process's migration may take longer than a writer usually waits."""
    while True:
        try:
            return migrate(database)
        except WriterBusyError:
            log.warning("Waiting for another process, which may be migrating the database.")
