"""Puts the demo together: the repositories, the config, and a CI that trains models and reports their failures."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lastgood.cli.demo.changes import FRAMEWORK, OPS
from lastgood.cli.demo.repositories import SOURCES, History, git, write_repositories
from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.search.records import Kind

SPOILED_MODELS = ("mixer_small", "mixer_wide", "mixer_long")
# Its kernel walks over a set, whose order differs from one Python process to the next.
FLAKY_MODEL = "expert_router"
# It reads a data set from outside the repositories, whose format changes before the last night.
DATA_MODEL = "speech_tagger"
DATA_FILE = "datasets/speech.json"
OLD_DATA = {"mean": 0.1, "std": 1.2}
NEW_DATA = {"mean": 0.1, "variance": 1.44}
NIGHTLY_MODELS = (*SPOILED_MODELS, DATA_MODEL)
# The flaky model fails every other run, so it is all but sure to fail in this many.
ATTEMPTS = 40
TRAIN_CHECK = Path(str(files("lastgood_workers") / "train_check.py"))
INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH", "TMPDIR")


@dataclass(frozen=True, kw_only=True)
class DemoReport:
    title: str
    log: str
    # The answer, to check the verdict against. The service never sees it.
    expected: Kind
    planted: tuple[str, str] | None = None


@dataclass(frozen=True, kw_only=True)
class World:
    config: Path
    history: History


@dataclass(frozen=True, kw_only=True)
class News:
    """What the world's CI has to tell."""

    reports: list[DemoReport]
    # Bodies for POST /api/v1/results, oldest first.
    nights: list[dict[str, Any]]


def create(folder: Path, seed: int) -> World:
    """Write the repositories and the config into `folder`."""
    if importlib.util.find_spec("torch") is None:
        raise InputError("The demo trains real models, and torch is not installed. Run: pip install torch")
    folder = folder.resolve()
    config, data = folder / "lastgood.toml", folder / DATA_FILE
    for taken in filter(Path.exists, (config, folder / "repos", data.parent)):
        raise InputError(f"{taken} exists already. Give the demo an empty folder.")
    history = write_repositories(folder / "repos", seed)
    shutil.copyfile(SOURCES / config.name, config)
    return World(config=config, history=history)


def run_ci(world: World, full: bool) -> News:
    """Train at the heads. With `full`, add more kinds of failure and some nights of results."""
    config, history, data = world.config, world.history, world.config.parent / DATA_FILE
    good, middle, head = history.pairs[0], history.pairs[len(history.pairs) // 2], history.pairs[-1]

    nights = []
    data.parent.mkdir()
    data.write_text(json.dumps(OLD_DATA))
    for pair in (good, middle) if full else ():
        with built(config, pair) as build:
            nights.append(_night(pair, [build.train(model) for model in NIGHTLY_MODELS]))
    data.write_text(json.dumps(NEW_DATA))
    with built(config, head) as build:
        failures = [build.train(model) for model in (NIGHTLY_MODELS if full else SPOILED_MODELS[:1])]
        if full:
            nights.append(_night(head, failures))
            failures.append(_until_it_fails(build, FLAKY_MODEL))

    def report(failure: Training) -> DemoReport:
        model = failure.model
        log = f"{failure.log}\nVersions\nlast known good:\n{FRAMEWORK}: {good[FRAMEWORK]}\n{OPS}: {good[OPS][:7]}\n"
        if model == FLAKY_MODEL:
            return DemoReport(title=f"{model} failed its accuracy check once", log=log, expected=Kind.FLAKY)
        if model == DATA_MODEL:
            return DemoReport(title=f"{model} no longer starts", log=log, expected=Kind.ENVIRONMENT)
        title = f"{model} fails its accuracy check in bfloat16 training"
        return DemoReport(title=title, log=log, expected=Kind.CULPRIT, planted=history.culprit)

    return News(reports=[report(failure) for failure in failures], nights=nights)


def _until_it_fails(build: Build, model: str) -> Training:
    trainings = (build.train(model) for _ in range(ATTEMPTS))
    return next(training for training in trainings if not training.passed)


def _night(pair: Mapping[str, str], trainings: list[Training]) -> dict[str, Any]:
    case = {"device": "cpu", "mode": "training", "dtype": "bfloat16"}
    results = [
        {"model": training.model, **case, "status": "pass" if training.passed else "fail", "log": training.log}
        for training in trainings
    ]
    return {"commits": dict(pair), "results": results}


@dataclass(frozen=True)
class Training:
    model: str
    passed: bool
    log: str


@dataclass(frozen=True)
class Build:
    folder: Path
    test_command: str
    variables: Mapping[str, str]

    def train(self, model: str) -> Training:
        done = _shell(self.test_command, self.folder, {**self.variables, "LASTGOOD_MODEL": model})
        return Training(model, done.returncode == 0, done.stdout)


@contextmanager
def built(config_file: Path, pair: Mapping[str, str]) -> Iterator[Build]:
    config = Config.model_validate(tomllib.loads(config_file.read_text(encoding="utf-8")))
    assert config.build
    folder = config_file.parent
    with TemporaryDirectory(prefix="ember-ci-") as scratch:
        variables = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "LASTGOOD_PYTHON": sys.executable,
            "LASTGOOD_TRAIN_CHECK": str(TRAIN_CHECK),
            "LASTGOOD_BUILD": str(Path(scratch, "build")),
        }
        for repo in config.repos:
            checkout = Path(scratch, repo.name)
            git(folder, "clone", "--no-checkout", "--shared", repo.url, str(checkout))
            git(checkout, "checkout", pair[repo.name])
            variables[f"LASTGOOD_SRC_{repo.variable}"] = str(checkout)
        _shell(config.build.command, folder, variables).check_returncode()
        yield Build(folder, config.tests["train"].command, variables)


def _shell(command: str, folder: Path, variables: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, shell=True, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
