"""Compares a worker's config with the service's. The worker runs its own commands, so those must be the same."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping

from pydantic import BaseModel

from lastgood.config.schema import Config

# Raise it in a release whose jobs, outcomes or judging differ from the last one's. A worker with another gets no job.
JOB_FORMAT = "2"
JOB_FORMAT_HEADER = "Lastgood-Job-Format"
# Only the search reads these keys, so a worker's may differ.
_SERVICE_KEYS = {"minutes", "match", "ignore", "try_values", "list", "hermetic", "mix", "overlay_minutes"}
_FOR_EVERY_JOB = ("version", "repos", "logs", "control")
_FOR_BUILDS = ("build", "prebuilt")


def config_digests(config: Config) -> dict[str, str]:
    """A digest for each part of the config. URLs, `environment` and `pass_env` may differ, and are left out."""
    tables: dict[str, BaseModel | None] = {"logs": config.logs, "build": config.build, "prebuilt": config.prebuilt}
    tables["control"] = config.control
    tables |= {f"tests.{name}": rule for name, rule in config.tests.items()}
    parts: dict[str, object] = {
        "version": JOB_FORMAT,
        "repos": {it.name: [it.build and it.build.command, it.submodules, it.sparse] for it in config.repos},
    }
    for name, table in tables.items():
        parts[name] = table and table.model_dump(mode="json", exclude=_SERVICE_KEYS, exclude_defaults=True)
    return {
        name: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:16] for name, part in parts.items()
    }


def differences(service: Mapping[str, str], worker: Mapping[str, str]) -> list[str]:
    return [name for name, digest in service.items() if worker.get(name) != digest]


def bearing_on(test: str | None, parts: Collection[str]) -> list[str]:
    """Those of `parts` that a job of this test depends on. With `test` None, those that a build does."""
    needed = (*_FOR_EVERY_JOB, *([f"tests.{test}"] if test else _FOR_BUILDS))
    return [name for name in needed if name in parts]


def difference_words(parts: Collection[str]) -> str:
    if "version" in parts:
        return "its release of lastgood is not the service's"
    return f"its config is not the service's in {', '.join(f'[{name}]' for name in parts)}"
