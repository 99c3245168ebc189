"""What the service and its workers read from their environment."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from lastgood.errors import InputError

EMBEDDED_BROKER = "memory://localhost/"


class Variables(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LASTGOOD_", env_ignore_empty=True, str_strip_whitespace=True)

    home: Path | None = Field(
        None,
        description="This machine's mirrors and checkouts, on a local disk. By default `.lastgood` beside the config.",
    )
    database_url: str | None = Field(None, description="PostgreSQL or SQLite. By default `lastgood.db` in the home.")
    broker_url: str = Field(EMBEDDED_BROKER, description="A Redis server. By default messages stay inside the process.")
    broker_prefix: str = Field("lastgood", description="Keeps services on one Redis apart. By default `lastgood`.")
    token: str | None = Field(
        None, description="For `lastgood serve`, an admin token to accept. For other commands, the token to send."
    )
    url: str | None = Field(None, description="The service to call. A worker that has a database uses that instead.")
    log_format: str = Field("", description="`json` or `text`. By default `text` on a terminal, and `json` elsewhere.")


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
