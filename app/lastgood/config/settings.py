"""What the service reads from its environment."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from lastgood.errors import InputError

EMBEDDED_BROKER = "memory://localhost/"


@dataclass(frozen=True, kw_only=True)
class Settings:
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
        home = Path(os.environ.get("LASTGOOD_HOME") or config_folder / ".lastgood").expanduser().absolute()
        broker_url = os.environ.get("LASTGOOD_BROKER_URL") or EMBEDDED_BROKER
        if not broker_url.startswith(("redis://", "rediss://", EMBEDDED_BROKER)):
            raise InputError("LASTGOOD_BROKER_URL must name a Redis server, as in redis://localhost:6379/0.")
        return cls(
            home=home,
            database_url=os.environ.get("LASTGOOD_DATABASE_URL") or f"sqlite:///{home / 'lastgood.db'}",
            broker_url=broker_url,
            broker_prefix=os.environ.get("LASTGOOD_BROKER_PREFIX") or "lastgood",
            token=os.environ.get("LASTGOOD_TOKEN", "").strip() or None,
        )
