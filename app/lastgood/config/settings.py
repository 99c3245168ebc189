"""What the service and its workers read from their environment."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from pydantic_settings import BaseSettings, SettingsConfigDict

from lastgood.errors import InputError

EMBEDDED_BROKER = "memory://localhost/"


class Variables(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LASTGOOD_", env_ignore_empty=True, str_strip_whitespace=True)

    home: Path | None = None
    database_url: str | None = None
    broker_url: str = EMBEDDED_BROKER
    broker_prefix: str = "lastgood"
    token: str | None = None
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Separate from `Variables`, so that settings made in code, such as the demo's, never read the environment."""

    home: Path
    database_url: str = field(repr=False)
    broker_url: str = field(default=EMBEDDED_BROKER, repr=False)
    # Keeps services that share one Redis apart.
    broker_prefix: str = "lastgood"
    token: str | None = field(default=None, repr=False)

    @property
    def embedded(self) -> bool:
        return self.broker_url == EMBEDDED_BROKER

    @classmethod
    def from_environment(cls, config_folder: Path) -> Settings:
        given = Variables()
        home = (given.home or config_folder / ".lastgood").expanduser().absolute()
        if not given.broker_url.startswith(("redis://", "rediss://", EMBEDDED_BROKER)):
            raise InputError("LASTGOOD_BROKER_URL must name a Redis server, as in redis://localhost:6379/0.")
        return cls(
            home=home,
            database_url=given.database_url or f"sqlite:///{home / 'lastgood.db'}",
            broker_url=given.broker_url,
            broker_prefix=given.broker_prefix,
            token=given.token or None,
        )

    def make_home(self) -> None:
        try:
            self.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make {self.home}: {error.strerror}. Set LASTGOOD_HOME to a folder of yours."
            ) from None
