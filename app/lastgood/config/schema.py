"""The keys of lastgood.toml."""

from __future__ import annotations

import math
import os
import re
from collections import deque
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from lastgood.config.notifiers import Author, GitHub, Notifier
from lastgood.config.values import Bytes, Command, Globs, Lowercase, Minutes, Name, Pattern, Seconds, Table
from lastgood.logs.masking import secrets_in
from lastgood.logs.records import FailureKind, Rules

HOUR = 3600.0
_WORDS_BEFORE = re.compile(r"\^?([A-Za-z][\w /-]*\w) ?[:=]?(?: |\\s[*+]?)?\(")
_UNIT_AFTER = re.compile(r"\)(?: |\\s[*+]?)?([A-Za-z%][A-Za-z/]{0,15})\$?$")
CaseField = Literal["suite", "model", "device", "mode", "dtype", "test_id", "hardware", "variant"]


def _queue(written: str) -> str:
    if not (found := re.fullmatch(r"(?:test:)?([a-z][a-z0-9_]*)", written.strip())):
        raise ValueError('write "builds", or the kind of a device without its number, such as "xpu"')
    return "builds" if found[1] == "build" else found[1]


class LaunchRule(Table):
    queue: Annotated[str, AfterValidator(_queue), Lowercase]
    command: Command
    max: Annotated[int, Field(ge=1)] = 1
    # As its workers declare it. With none, they are started for the cases of any.
    hardware: Annotated[Name, Lowercase] | None = None
    # How long a worker may take to come. Until then it counts towards `max`.
    timeout: Seconds = 3600.0


class Project(Table):
    name: str = "lastgood"
    pass_env: list[str] = []
    # Where people reach the service, for links in messages.
    url: str | None = None


class Pin(Table):
    repo: str
    file: str
    # Its group is the revision, in a file that holds more than the pin.
    pattern: Pattern | None = None


class PackageBuild(Table):
    command: Command
    minutes: Minutes | None = None
    timeout: Seconds = 6 * HOUR


class Repo(Table):
    name: Name
    url: Annotated[str, Field(min_length=1, pattern=r"^[^-]")]
    branch: Annotated[str, Field(pattern=r"^[^-\s]\S*$")] = "main"
    # Further ones, such as a release's, each with a last known good of its own. Whole names, with no wildcard.
    branches: list[Annotated[str, Field(pattern=r"^[^-\s*?\[~^:][^\s*?\[~^:]*$")]] = []
    ignore: Globs = []
    no_rebuild: Globs = []
    pinned_by: Pin | None = None
    # A package: it follows its pin, and is searched only between the old and the new pin of a suspected bump.
    only_pinned: bool = False
    build: PackageBuild | None = None
    # Commands get the package only while the search varies it, so it is not cloned before.
    lazy: bool = False
    # Which to check out: all, none, or those at these paths.
    submodules: bool | Globs = True
    # Files that pin what is not searched, such as Triton.
    pin_files: Globs = ["**/ci_commit_pins/**", "*pin*.txt", "*version*.txt", "third_party/*.txt", "requirements*.txt"]
    nightly_branch: str = "nightly"
    web_url: Annotated[str, Field(pattern=r"^https?://")] | None = None

    @property
    def variable(self) -> str:
        """The repository's name as environment variables spell it."""
        return re.sub(r"[^A-Z0-9]", "_", self.name.upper())


class Build(Table):
    command: Command
    minutes: Minutes | None = None
    timeout: Seconds = 6 * HOUR
    fingerprint: Command | None = None
    clean: Command | None = None
    overlay: Command | None = None
    overlay_minutes: Minutes | None = None
    # The operator's word that a build depends on its pair alone, and that `overlay` works over any binary.
    hermetic: bool = False
    mix: bool = False


class Control(Table):
    # The folders of $LASTGOOD_CACHE that are keyed by content, and so carry over into a clean run.
    keep: list[Name] = ["ccache", "environments"]


class Prebuilt(Table):
    list: Command
    fetch: Command
    minutes: Minutes | None = None
    timeout: Seconds = HOUR


class MetricRule(Table):
    pattern: Pattern
    better: Annotated[Literal["higher", "lower"], Lowercase]
    tolerance: Annotated[float, Field(gt=0, lt=1)] = 0.05
    # As verdicts and plots call it, such as "compiled latency" and "ms".
    name: str | None = None
    unit: str | None = None

    @model_validator(mode="after")
    def _captures_the_number(self) -> Self:
        if not re.compile(self.pattern).groups:
            raise ValueError("its pattern needs a group around the number, as in '^([0-9.]+)x$'")
        return self


class TestRule(Table):
    command: Command
    # A value or a list of them, with shell wildcards. `kind` is the finding's.
    match: dict[CaseField | Literal["kind"], str | list[str]] = {}
    minutes: Minutes | None = None
    timeout: Seconds = 2 * HOUR
    pass_pattern: Pattern | None = None
    metric: MetricRule | None = None
    # By repository; it replaces that repository's own list.
    ignore: dict[str, Globs] = {}
    # Values to try on the bad pair for what a report leaves open.
    try_values: dict[CaseField, list[str]] = {}
    # Writes $LASTGOOD_OUT/layers.json; needed only when `command` does not use the training check.
    layers: Command | None = None
    # Writes $LASTGOOD_OUT/diagnosis.json: the stage of the compiler, and the operator, at which the test fails.
    diagnose: Command | None = None


class Cases(Table):
    """What may be inferred from a command line, a file's name or a folder. A sender can always state either."""

    hardware: list[Annotated[Name, Lowercase]] = []
    # With shell wildcards, as in "batch-*".
    variants: list[Annotated[str, Lowercase]] = []


class Scripts(Table):
    """For reports that bring a Python script in place of a test."""

    # It gets the script's path as its last argument.
    python: Command | None = None
    timeout: Seconds = 2 * HOUR
    # Whether this machine's worker runs the scripts that a service's admins send.
    allow: bool = False


class Environment(Table):
    command: Command | None = None
    health: Command | None = None


class Search(Table):
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.99
    follow_up: bool = True
    parallel: Annotated[int, Field(ge=1, le=64)] = 1
    budget: Seconds = 48 * HOUR
    daily_budget: Seconds = 200 * HOUR
    step_back: Annotated[int, Field(ge=1)] = 2048


class FailurePattern(Table):
    pattern: Pattern
    kind: Annotated[FailureKind, Lowercase] = FailureKind.CRASH


class Logs(Table):
    noise: list[Pattern] = []
    failures: list[FailurePattern] = []


class Store(Table):
    url: str | None = None
    cache_size: Bytes = 200 * 10**9
    keep_logs: Seconds = 90 * 24 * HOUR


class Limits(Table):
    range: Annotated[int, Field(ge=1)] = 50_000
    queue: Annotated[int, Field(ge=1)] = 10_000
    requests_per_minute: Annotated[int, Field(ge=1)] = 6_000


class Access(Table):
    anonymous_read: bool = False


class Config(Table):
    project: Project = Project()
    repos: Annotated[list[Repo], Field(min_length=1)]
    build: Build | None = None
    prebuilt: Prebuilt | None = None
    tests: Annotated[dict[Name, TestRule], Field(min_length=1)]
    cases: Cases = Cases()
    scripts: Scripts = Scripts()
    environment: Environment = Environment()
    search: Search = Search()
    control: Control = Control()
    logs: Logs = Logs()
    store: Store = Store()
    limits: Limits = Limits()
    access: Access = Access()
    launch: list[LaunchRule] = []
    github: GitHub | None = None
    notify: list[Notifier] = []
    # By the name or the e-mail address in their commits.
    authors: dict[str, Author] = {}

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """Where commands run and relative paths start."""
        return self._folder

    @property
    def repo_names(self) -> tuple[str, ...]:
        """Those of which a pair has a commit."""
        return tuple(repo.name for repo in self.repos if not repo.only_pinned)

    @property
    def packages(self) -> tuple[Repo, ...]:
        return tuple(repo for repo in self.repos if repo.only_pinned)

    def repo(self, name: str) -> Repo:
        return next(repo for repo in self.repos if repo.name == name)

    def built_with(self, name: str) -> str | None:
        """The package in whose own build a repository is, or None for the framework's."""
        repo = self.repo(name)
        if repo.build or not (repo.only_pinned and repo.pinned_by):
            return name if repo.build else None
        return self.built_with(repo.pinned_by.repo)

    def metric_of(self, test: str) -> tuple[str, str]:
        """The name and unit of a test's metric. Unless stated, they are the words around its pattern's number."""
        rule = self.tests[test].metric if test in self.tests else None
        before, after = _WORDS_BEFORE.match(rule.pattern if rule else ""), rule and _UNIT_AFTER.search(rule.pattern)
        name = (rule and rule.name) or (before[1] if before else f"{test} metric")
        return name, rule.unit if rule and rule.unit is not None else after[1] if after else ""

    @property
    def further_branches(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for repo in self.repos for name in repo.branches if name != repo.branch))

    @property
    def secrets(self) -> tuple[str, ...]:
        """The values on this machine that `pass_env` hands to commands and that are named like secrets."""
        passed = (name for pattern in self.project.pass_env for name in os.environ if fnmatchcase(name, pattern))
        return secrets_in({name: os.environ[name] for name in passed})

    @property
    def log_rules(self) -> Rules:
        failures = tuple((failure.pattern, failure.kind) for failure in self.logs.failures)
        return Rules(
            repos=self.repo_names,
            noise=tuple(self.logs.noise),
            failures=failures,
            secrets=self.secrets,
            hardware=tuple(self.cases.hardware),
            variants=tuple(self.cases.variants),
        )

    @property
    def output_rules(self) -> Rules:
        """For text that only programs have written."""
        return replace(self.log_rules, prose=False)

    @model_validator(mode="after")
    def _launches_differ(self) -> Self:
        if len({(rule.queue, rule.hardware) for rule in self.launch}) < len(self.launch):
            raise ValueError("launch: two tables have the same queue and hardware. Keep one, and raise its max")
        return self

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = [repo.name for repo in self.repos]
        if len({repo.variable for repo in self.repos}) < len(names):
            raise ValueError("repos: two names differ only in case or punctuation. Rename one")
        known = f"Use one of: {', '.join(names)}"
        pinned_by = {repo.name: repo.pinned_by.repo for repo in self.repos if repo.pinned_by}
        for name, holder in pinned_by.items():
            key = f"repos[{names.index(name)}].pinned_by.repo"
            if holder not in names:
                raise ValueError(f'{key}: there is no repository "{holder}". {known}')
            above: str | None = holder
            for _ in names:
                if above == name:
                    raise ValueError(f"{key}: {name} ends up pinned by itself. Remove one pinned_by")
                above = pinned_by.get(above or "")
        for test, rule in self.tests.items():
            for name in rule.ignore.keys() - set(names):
                raise ValueError(f'tests.{test}.ignore: there is no repository "{name}". {known}')
        return self

    @model_validator(mode="after")
    def _packages_are_pinned(self) -> Self:
        for place, repo in enumerate(self.repos):
            key, pin = f"repos[{place}]", repo.pinned_by
            if repo.only_pinned and not pin:
                raise ValueError(f"{key}.only_pinned: needs pinned_by. Say which repository and file pin it")
            if (repo.build or repo.lazy) and not repo.only_pinned:
                raise ValueError(f"{key}: build and lazy are for a pinned package. Add only_pinned = true")
            if pin and self.repo(pin.repo).only_pinned and not repo.only_pinned:
                raise ValueError(f"{key}: {pin.repo} only follows its pin, so this must too. Add only_pinned = true")
            if pin and pin.pattern and not re.compile(pin.pattern).groups:
                raise ValueError(f"{key}.pinned_by.pattern: needs a group around the revision, as in 'GIT_TAG (\\S+)'")
        if self.build and self.build.mix and not (self.build.overlay and any(repo.no_rebuild for repo in self.repos)):
            raise ValueError("build.mix: needs build.overlay, and no_rebuild in a repository. Add them, or remove it")
        return self


def last_value(rule: MetricRule, text: str) -> float | None:
    for found in deque(re.finditer(rule.pattern, text, re.MULTILINE), maxlen=1):
        try:
            value = float(found[1] or "")
        except ValueError:
            return None
        return value if math.isfinite(value) else None
    return None
