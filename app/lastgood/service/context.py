"""What every door and worker holds: the config, the stores, the mirrors and the broker."""

from __future__ import annotations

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
from lastgood.store.database import Database
from lastgood.store.files import FileStore
from lastgood.store.schema import migrate


@dataclass(frozen=True, eq=False)
class Service:
    config: Config
    settings: Settings
    database: Database
    files: FileStore
    mirrors: Mirrors
    broker: Broker


def open_service(config_path: Path | None = None, settings: Settings | None = None) -> Service:
    return service_of(load_config(config_path), settings)


def service_of(config: Config, settings: Settings | None = None) -> Service:
    settings = settings or Settings.from_environment(config.folder)
    settings.make_home()
    database = Database(settings.database_url)
    try:
        migrate(database)
    except DBAPIError as error:
        cause = mask(str(error.orig).strip().partition("\n")[0])
        raise InputError(f"Cannot open the database: {cause}. Check LASTGOOD_DATABASE_URL.") from None
    files = FileStore(config.store.url, config.folder, settings.home)
    return Service(config, settings, database, files, Mirrors(config, settings.home), Broker(settings))
