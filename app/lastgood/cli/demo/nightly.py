"""The demo's own CI, which builds a pair and trains its models with the commands in the config."""

from __future__ import annotations

import os
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from lastgood.cli.demo.repositories import git
from lastgood.config.schema import Config

TRAIN_CHECK = Path(str(files("lastgood_workers") / "train_check.py"))
INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH", "TMPDIR")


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
