"""A worker runs its own config's commands, so those and their scripts must be the same as the service's."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping

from pydantic import BaseModel

from lastgood.config.schema import Config
from lastgood.fleet.jobs.script_files import scripts_of

# Raise it in a release whose jobs, outcomes or judging differ from the last one's. A worker with another gets no job.
JOB_FORMAT = "2"
JOB_FORMAT_HEADER = "Lastgood-Job-Format"
# Only the search reads these keys, so a worker's may differ.
_SERVICE_KEYS = {"minutes", "match", "ignore", "try_values", "hermetic", "mix", "overlay_minutes"}
_FOR_EVERY_JOB = ("version", "repos", "logs", "control")
_FOR_BUILDS = ("build", "prebuilt")
# A script is the part TABLE/PATH.
_LONGEST_PART = 300


def config_digests(config: Config) -> dict[str, str]:
    """A digest for each part of the config. URLs, `environment` and `pass_env` may differ, and are left out."""
    tables: dict[str, BaseModel | None] = {"logs": config.logs, "build": config.build, "control": config.control}
    tables |= {f"tests.{name}": rule for name, rule in config.tests.items()}
    parts: dict[str, object] = {
        "version": JOB_FORMAT,
        "prebuilt": [[it.fetch, it.timeout, it.github, it.repo] for it in config.prebuilt],
        "repos": {
            it.name: [it.build and it.build.command, it.submodules, it.test_submodules, it.sparse]
            for it in config.repos
        },
    }
    for name, table in tables.items():
        parts[name] = table and table.model_dump(mode="json", exclude=_SERVICE_KEYS, exclude_defaults=True)
    contents = {name: json.dumps(part, sort_keys=True).encode() for name, part in parts.items()}
    for owner, commands in _commands(config).items():
        scripts = scripts_of("\n".join(filter(None, commands)), config.folder)
        contents |= {f"{owner}/{path}"[:_LONGEST_PART]: content for path, content in scripts.items()}
    return {name: hashlib.sha256(content).hexdigest()[:16] for name, content in contents.items()}


def _commands(config: Config) -> dict[str, list[str | None]]:
    build = config.build
    commands = {f"tests.{name}": [it.command, it.layers, it.diagnose] for name, it in config.tests.items()}
    commands["build"] = [build.command, build.clean, build.overlay] if build else []
    commands["build"] += [repo.build.command for repo in config.repos if repo.build]
    return commands | {"prebuilt": [source.fetch for source in config.prebuilt]}


def differences(service: Mapping[str, str], worker: Mapping[str, str]) -> list[str]:
    """A script that a worker lacks is no difference: a command may only mention it, and fails openly if it needs it."""
    return [name for name, digest in service.items() if worker.get(name, digest if "/" in name else None) != digest]


def bearing_on(test: str | None, parts: Collection[str]) -> list[str]:
    """Those of `parts` that a job of this test depends on. With `test` None, those that a build does."""
    needed = (*_FOR_EVERY_JOB, *([f"tests.{test}"] if test else _FOR_BUILDS))
    return [name for name in parts if name.partition("/")[0] in needed]


def difference_words(parts: Collection[str]) -> str:
    if "version" in parts:
        return "its release of lastgood is not the service's"
    names = dict.fromkeys(name.partition("/")[2] or f"[{name}]" for name in parts)
    return f"its config is not the service's in {', '.join(names)}"
