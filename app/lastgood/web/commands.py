"""The shell commands that show a failure come and go, as the workers ran them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from shlex import quote

from lastgood.logs import mask
from lastgood.search.records import Goal, Source, split_reverts
from lastgood.service import Service
from lastgood.store.cases import Case
from lastgood.views.bisection import BisectionView

_CREDENTIALS = re.compile(r"^(https?://)[^/]*@")
_FIND_TRAIN_CHECK = "import importlib.util as u; print(u.find_spec('lastgood_workers.train_check').origin)"


def reproducing_commands(service: Service, view: BisectionView) -> str | None:
    """None until the range is known, and when the config has changed too much since."""
    config, verdict = service.config, view.verdict
    good, bad = view.good, view.bad
    if verdict and verdict.before and verdict.after:
        good, bad = (verdict.before, verdict.after) if view.goal is Goal.BREAK else (verdict.after, verdict.before)
    if not (good and bad and view.test in config.tests and set(bad) == set(config.repo_names)):
        return None
    fetched = verdict and verdict.proof and all(run.source is Source.FETCHED for run in verdict.proof)
    build = config.prebuilt.fetch if fetched and config.prebuilt else config.build and config.build.command
    commands = [command for command in (build, config.tests[view.test].command) if command]
    blocks = [
        ["# Run this in the folder of lastgood.toml.", *_preparation(service, view)],
        ["# The good side", *_attempt(service, good, commands)],
        ["# The bad side", *_attempt(service, bad, commands)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _preparation(service: Service, view: BisectionView) -> Iterator[str]:
    variables = Case.of(view, view.test).variables | {"LASTGOOD_KIND": (view.finding or {}).get("kind", "")}
    yield from (f"export {name}={quote(value)}" for name, value in variables.items())
    yield 'export LASTGOOD_PYTHON="$(command -v python3)" LASTGOOD_CACHE="$(mktemp -d)"'
    yield f'export LASTGOOD_TRAIN_CHECK="$(python3 -c "{_FIND_TRAIN_CHECK}" 2>/dev/null)"'
    for mirror in service.mirrors:
        checkout, url = f"LASTGOOD_SRC_{mirror.repo.variable}", _CREDENTIALS.sub(r"\1", mirror.url)
        yield f'export {checkout}="$(mktemp -d)"'
        yield f'git clone --quiet {quote(url)} "${checkout}"'


def _attempt(service: Service, pair: dict[str, str], commands: list[str]) -> Iterator[str]:
    for repo in service.config.repos:
        sha, reverted = split_reverts(pair[repo.name])
        git = f'git -C "$LASTGOOD_SRC_{repo.variable}"'
        yield f"export LASTGOOD_COMMIT_{repo.variable}={quote(sha)}"
        yield f"{git} checkout --quiet --force {quote(sha)}"
        yield from (f"{git} revert --no-commit --mainline=1 {quote(undone)}" for undone in reverted)
        yield f"{git} submodule --quiet update --init --recursive"
    yield 'export LASTGOOD_BUILD="$(mktemp -d)" LASTGOOD_OUT="$(mktemp -d)"'
    yield " && ".join(f"sh -c {quote(mask(command))}" for command in commands)
