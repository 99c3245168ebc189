"""The keys of lastgood.toml. Their descriptions become docs/reference/config.md."""

from __future__ import annotations

import math
import os
import re
from collections import deque
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from lastgood.config.notifiers import Author, GitHub, Notifier, OneOrMany, RepoName
from lastgood.config.values import Bytes, Command, Globs, Lowercase, Minutes, Name, Pattern, Seconds, Table
from lastgood.logs.masking import secrets_in
from lastgood.logs.records import FailureKind, Rules

HOUR = 3600.0
_WORDS_BEFORE = re.compile(r"\^?([A-Za-z][\w /-]*\w) ?[:=]?(?: |\\s[*+]?)?\(")
_UNIT_AFTER = re.compile(r"\)(?: |\\s[*+]?)?([A-Za-z%][A-Za-z/]{0,15})\$?$")
_THOUSANDS = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?")
Line = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f\x7f]*$")]
CaseField = Literal["suite", "model", "device", "mode", "dtype", "test_id", "hardware", "variant"]
Words = Annotated[list[Annotated[str, Lowercase]], OneOrMany]


def _queue(written: str) -> str:
    if not (found := re.fullmatch(r"(?:test:)?([a-z][a-z0-9_]*)", written.strip())):
        raise ValueError('write "builds", or the kind of a device without its number, such as "xpu"')
    return "builds" if found[1] == "build" else found[1]


class LaunchRule(Table):
    queue: Annotated[str, AfterValidator(_queue), Lowercase] = Field(
        description='`"builds"`, or a kind of device. Tests that name no device go to the first device\'s table, or '
        'to one for `"any"`.'
    )
    command: Command = Field(
        description="Starts one worker, or is the worker. It gets the service's environment, less its settings and "
        "secrets."
    )
    max: Annotated[int, Field(ge=1)] = Field(1, description="Workers at once, counting those still starting.")
    hardware: Annotated[Name, Lowercase] | None = Field(
        None, description="Launch only for cases of this hardware, or of none."
    )
    timeout: Seconds = Field(
        3600.0, description="How long a worker may take to appear, your scheduler's queue included."
    )


class Project(Table):
    name: str = Field("lastgood", description="Shown on pages and in messages.")
    pass_env: list[str] = Field([], description='Further variables that commands inherit, with wildcards: `["HF_*"]`.')
    url: str | None = Field(None, description="The service's public address, for links.")


class Pin(Table):
    repo: str = Field(description="The repository that holds the pin.")
    file: str = Field(
        description="A submodule, or a text file whose first SHA, or else first line that is no comment, is the pin."
    )
    pattern: Pattern | None = Field(
        None, description="A regular expression whose group is the pin, where the file holds more."
    )


class PackageBuild(Table):
    command: Command = Field(
        description="Builds the package alone into `$LASTGOOD_BUILD`. Cached by commit, command and "
        "`build.fingerprint`."
    )
    minutes: Minutes | None = Field(None, description="The cost to plan with; by default as measured, at first 10.")
    timeout: Seconds = Field(6 * HOUR, description="Its time limit.")


class Repo(Table):
    name: Name = Field(description="As in `--good NAME=REV`.")
    url: Annotated[str, Field(min_length=1, pattern=r"^[^-]")] = Field(description="A git URL or a local path.")
    branch: Annotated[str, Field(pattern=r"^[^-\s]\S*$")] = Field(
        "main", description="Its head is the default bad commit."
    )
    branches: list[Annotated[str, Field(pattern=r"^[^-\s*?\[~^:][^\s*?\[~^:]*$")]] = Field(
        [], description="Further branches for the ledger to follow, without wildcards."
    )
    trust: list[Annotated[str, Field(pattern=r"^[^\s~^:]+$")]] = Field(
        ["release*", "rls-*", "stable*", "v[0-9]*", "[0-9]*.*"],
        description="Further branches and tags whose commits may be built, with wildcards. Bots put forks' commits on "
        "others.",
    )
    ignore: Globs = Field(
        [],
        description="Commits that touch only these paths are passed over, unless they change the test or a pin, or "
        "the control shows that they matter.",
    )
    no_rebuild: Globs = Field([], description="Pairs that differ only in these and `ignore` paths share a binary.")
    pinned_by: Pin | None = Field(None, description="How another repository pins this one.")
    only_pinned: bool = Field(
        False, description="Search it only when a move of its pin is the suspect. Whatever it pins needs this too."
    )
    build: PackageBuild | None = Field(None, description="With `only_pinned`: a build of its own.")
    lazy: bool = Field(
        False,
        description="With `only_pinned`: clone it only when the search varies it. Until then, commands must follow "
        "the pin themselves.",
    )
    submodules: bool | Globs = Field(
        True, description="Which to check out: all, none, or a list of paths. One that cannot be cloned is left out."
    )
    sparse: Globs = Field([], description="Check out only these paths. By default, all.")
    test_submodules: bool | Globs = Field(
        True, description="Which of those a command needs when it compiles nothing: a test, an overlay or a fetch."
    )
    pin_files: Globs = Field(
        ["**/ci_commit_pins/**", "*pin*.txt", "*version*.txt", "third_party/*.txt", "requirements*.txt"],
        description="A verdict names what a culprit changes in these files, and in submodules.",
    )
    nightly_branch: str = Field(
        "nightly", description="Its subjects, `DATE nightly release (SHA)`, map nightly versions to commits."
    )
    revert_comment: Annotated[str, Field(pattern=r"^[^`\n]+$")] | None = Field(
        None,
        description='The comment that has a bot revert a pull request, such as `@bot revert -m "{reason}"`.',
    )
    web_url: Annotated[str, Field(pattern=r"^https?://")] | None = Field(
        None, description="The start of links to commits; by default derived from `url`."
    )

    @property
    def variable(self) -> str:
        """The repository's name as environment variables spell it."""
        return re.sub(r"[^A-Z0-9]", "_", self.name.upper())


class Build(Table):
    command: Command = Field(description="Fills `$LASTGOOD_BUILD` with files that work from another path.")
    minutes: Minutes | None = Field(None, description="The cost to plan with; by default as measured, at first 45.")
    timeout: Seconds = Field(6 * HOUR, description="Its time limit.")
    fingerprint: Command | None = Field(
        None,
        description="A command that prints the toolchain and your scripts. When its output changes, cached builds "
        "are not reused. It sees no checkouts.",
    )
    clean: Command | None = Field(None, description="A command to run after a failed build, which is then tried again.")
    overlay: Command | None = Field(
        None,
        description="A command that updates a copy of a nearby build to the pair. If it fails, the pair is "
        "compiled. Without it, that build is used unchanged.",
    )
    overlay_minutes: Minutes | None = Field(
        None, description="The cost to plan with; by default as measured, at first 0.5."
    )
    in_place: bool = Field(
        False, description="`command` leaves its products in the checkouts, and tests find them there again."
    )
    hermetic: bool = Field(
        False, description="You promise that a build depends only on its pair, so the control needs no clean builds."
    )
    mix: bool = Field(False, description="`overlay` works over any commit's binary. Needs `overlay` and `no_rebuild`.")


class Control(Table):
    keep: list[Name] = Field(
        ["ccache", "environments"],
        description="The folders that clean runs keep, by their names in `$LASTGOOD_CACHE`, `~/.cache` or `~`, without "
        "a leading dot. List only downloads, tools and caches keyed by content.",
    )


class Prebuilt(Table):
    list: Command | None = Field(
        None,
        description='Prints one `{"REPO": "SHA"}` object a line for each ready build; pinned repositories are '
        "optional. Runs on the service's machine, and is cached for ten minutes.",
    )
    github: RepoName | None = Field(None, description="In place of `list`: the `OWNER/NAME` whose Actions make them.")
    workflow: Name | None = Field(None, description="With `github`: the workflow's file, such as `build.yml`.")
    repo: str | None = Field(None, description="The repository of that workflow; by default `NAME`, or else the first.")
    artifact: str | None = Field(None, description="The name of a run's artifact, with wildcards.")
    url: Annotated[str, Field(pattern=r"^https?://")] | None = Field(
        None, description="In place of `artifact`: where a run's zip file is, with `{run}` or `{sha}` in it."
    )
    keep: Seconds = Field(90 * 24 * HOUR, description="How long the workflow keeps them. Older runs are not listed.")
    fetch: Command | None = Field(
        None, description="Fills `$LASTGOOD_BUILD`. Without it, the artifact is unpacked there."
    )
    hardware: Words = Field([], description="The cards that its builds are for, with wildcards; by default all.")
    minutes: Minutes | None = Field(None, description="The cost to plan with; by default as measured.")
    timeout: Seconds = Field(HOUR, description="The time limit of the download, and of `fetch`.")

    def suits(self, hardware: str | None) -> bool:
        return not (hardware and self.hardware) or any(fnmatchcase(hardware, card) for card in self.hardware)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        is_script = self.list and self.fetch and not (self.github or self.workflow or self.artifact or self.url)
        is_workflow = self.github and self.workflow and bool(self.artifact) != bool(self.url) and not self.list
        if not (is_script or is_workflow):
            raise ValueError("give either list and fetch, or github, workflow and one of artifact and url")
        return self


def _with_a_group(pattern: str) -> str:
    if not re.compile(pattern).groups:
        raise ValueError("it needs a group around the number, as in '^([0-9.]+)x$'")
    return pattern


class MetricRule(Table):
    pattern: Annotated[Pattern, AfterValidator(_with_a_group)] = Field(
        description="A regular expression. The first group of its last match is the value, such as 1.5e3 or 1,500."
    )
    better: Annotated[Literal["higher", "lower"], Lowercase] = Field(description='`"higher"` or `"lower"`.')
    tolerance: Annotated[float, Field(gt=0, lt=1)] = Field(
        0.05, description="The smallest relative change worth blaming."
    )
    name: str | None = Field(None, description="For verdicts and plots; by default the words before the group.")
    unit: str | None = Field(None, description="By default the word after the group.")


class TestRule(Table):
    command: Command = Field(description="Runs one case.")
    match: dict[CaseField | Literal["kind"], str | list[str]] = Field(
        {},
        description="Values or lists, with wildcards, for the case's fields and the failure's `kind`. A field that "
        "the report leaves open matches, except `model` and `test_id`.",
    )
    minutes: Minutes | None = Field(None, description="The cost to plan with; by default as measured.")
    timeout: Seconds = Field(2 * HOUR, description="Its time limit.")
    pass_pattern: Pattern | None = Field(None, description="A multiline regular expression that every pass must print.")
    by_status: bool = Field(
        False,
        description="Exit status 0 is a pass unless the output shows the failure of the report's log. 126 and 127 are "
        "failures like any other.",
    )
    metric: MetricRule | None = Field(None, description="A number to bisect slowdowns by.")
    ignore: dict[str, Globs] = Field({}, description="By repository; replaces its `ignore` for this test.")
    try_values: dict[CaseField, list[str]] = Field(
        {}, description='Values to try on the bad pair for fields that a report leaves open: `{ dtype = ["float32"] }`.'
    )
    layers: Command | None = Field(
        None, description="A command that writes `layers.json`, if `command` does not use the training check."
    )
    diagnose: Command | None = Field(
        None, description="A command that writes `diagnosis.json`. Runs once on the culprit."
    )


class Cases(Table):
    hardware: list[Annotated[Name, Lowercase]] = Field(
        [], description="The cards that may be inferred from files and command lines. A sender can state any."
    )
    variants: list[Annotated[str, Lowercase]] = Field([], description="The same for variants, with wildcards.")


class Scripts(Table):
    python: Command | None = Field(
        None,
        description="The command to which the script's path is appended. By default `python3`, with the build, each"
        " checkout and its `src/` on `PYTHONPATH`.",
    )
    timeout: Seconds = Field(2 * HOUR, description="Its time limit.")
    allow: bool = Field(
        False, description="Whether this machine's worker runs the scripts and patch files that admins send."
    )


class Environment(Table):
    command: Command | None = Field(
        None,
        description="Prints drivers and packages before each test. An `environment` verdict shows what has changed "
        "in its output.",
    )
    health: Command | None = Field(
        None,
        description="Runs before and after each test. If it fails, the test does not count, and the slot pauses "
        "until it passes.",
    )


class Search(Table):
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = Field(0.99, description="How sure a verdict must be.")
    follow_up: bool = Field(
        True, description="After a verdict, try the revert, and look for a partner commit and the faulty layer."
    )
    parallel: Annotated[int, Field(ge=1, le=64)] = Field(1, description="Pairs that one bisection tries at once.")
    budget: Seconds = Field(
        48 * HOUR, description="Machine time for one bisection. A command counts as at least its `minutes`."
    )
    daily_budget: Seconds = Field(
        200 * HOUR, description="Machine time in 24 hours for `[[watch]]`, and for the bisections that results start."
    )
    step_back: Annotated[int, Field(ge=1)] = Field(
        2048, description="How many commits to go back when no good pair is known."
    )


class FailurePattern(Table):
    pattern: Pattern = Field(description="A regular expression.")
    kind: Annotated[FailureKind, Lowercase] = Field(FailureKind.CRASH, description="The kind of failure.")


class Logs(Table):
    noise: list[Pattern] = Field([], description="Regular expressions for lines that are never a failure.")
    failures: list[FailurePattern] = Field([], description="Lines that are always a failure.")


class Store(Table):
    url: str | None = Field(
        None, description="A folder or an fsspec URL; by default `store` in the home. Give each database its own."
    )
    cache_size: Bytes = Field(
        200 * 10**9, description="Past this, or when the disk runs low, the least recently used builds are removed."
    )
    keep_logs: Seconds = Field(90 * 24 * HOUR, description="Verdicts, and the logs that prove them, stay longer.")


class Limits(Table):
    range: Annotated[int, Field(ge=1)] = Field(50_000, description="Commits in a range.")
    queue: Annotated[int, Field(ge=1)] = Field(10_000, description="Bisections queued or running.")
    requests_per_minute: Annotated[int, Field(ge=1)] = Field(
        6_000, description="For each token, in each service process. Workers are exempt."
    )


class Access(Table):
    anonymous_read: bool = Field(False, description="Let anybody read, without a token.")


class WatchedCase(Table):
    test: Name = Field(description="The name of a test in the config.")
    suite: Line | None = Field(None, description="As in a result. So are the rest.")
    model: Line | None = Field(None, description="The model.")
    test_id: Line | None = Field(None, description="A unit test's id.")
    device: Line | None = Field(None, description="The kind of device.")
    hardware: Line | None = Field(None, description="The card. Name it for a metric, if your workers differ.")
    mode: Line | None = Field(None, description="Training or inference.")
    dtype: Line | None = Field(None, description="The data type.")
    variant: Line | None = Field(None, description="How the test is run.")


class Watch(Table):
    every: Seconds = Field(24 * HOUR, description="The least time from the start of one round to the next.")
    cases: Annotated[list[WatchedCase], Field(min_length=1)] = Field(description="Each is run once in a round.")
    priority: Annotated[int, Field(ge=-100, le=100)] = Field(0, description="Higher goes first.")


class Config(Table):
    project: Project = Field(Project(), description="What the project is called, and where.")
    repos: Annotated[list[Repo], Field(min_length=1)] = Field(
        description="One table for each repository whose commits may be at fault."
    )
    build: Build | None = Field(None, description="How a pair is built. Pure Python needs none.")
    prebuilt: Annotated[list[Prebuilt], BeforeValidator(lambda it: [it] if isinstance(it, dict) else it)] = Field(
        [], description="One table for each source of ready builds. A pair is taken from the first that has it."
    )
    tests: Annotated[dict[Name, TestRule], Field(min_length=1)] = Field(
        description="A report uses the test that it names, or else the first whose `match` fits. A slowdown prefers"
        " one with a `metric`, and other failures one without."
    )
    cases: Cases = Field(Cases(), description="What tells cases apart.")
    scripts: Scripts = Field(Scripts(), description="For reports that bring a Python script.")
    environment: Environment = Field(Environment(), description="Checks of the machine.")
    search: Search = Field(Search(), description="How far a search goes.")
    control: Control = Field(Control(), description="The clean runs that prove a verdict.")
    logs: Logs = Field(Logs(), description="Your own words for failures.")
    store: Store = Field(Store(), description="Where builds and logs are kept.")
    limits: Limits = Field(Limits(), description="Requests past these are refused.")
    access: Access = Field(Access(), description="Who may read.")
    launch: list[LaunchRule] = Field([], description="Starts workers on demand.")
    watch: list[Watch] = Field(
        [], description="Tests the heads when they have moved, and enters the results in the ledger."
    )
    github: GitHub | None = Field(None, description="Bisecting from GitHub issues.")
    notify: list[Notifier] = Field(
        [], description="One table for each receiver of alerts. Keys that end in `_env` name an environment variable."
    )
    authors: dict[str, Author] = Field(
        {}, description="Whom to mention, by the name or e-mail address in their commits."
    )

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

    def repo_of(self, source: Prebuilt) -> Repo:
        name = source.repo or (source.github or "").partition("/")[2]
        return self.repo(name if name in self.repo_names else self.repo_names[0])

    def built_with(self, name: str) -> str | None:
        """The package in whose own build a repository is, or None for the framework's."""
        repo = self.repo(name)
        if repo.build:
            return name
        return self.built_with(repo.pinned_by.repo) if repo.only_pinned and repo.pinned_by else None

    def metric_of(self, test: str) -> tuple[str, str]:
        """The name and unit of a test's metric. Unless stated, they are the words around its pattern's number."""
        rule = self.tests[test].metric if test in self.tests else None
        if not rule:
            return f"{test} metric", ""
        before, after = _WORDS_BEFORE.match(rule.pattern), _UNIT_AFTER.search(rule.pattern)
        name, unit = before[1] if before else f"{test} metric", after[1] if after else ""
        return rule.name or name, unit if rule.unit is None else rule.unit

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

    @model_validator(mode="after")
    def _launches_differ(self) -> Self:
        if len({(rule.queue, rule.hardware) for rule in self.launch}) < len(self.launch):
            raise ValueError("launch: two tables have the same queue and hardware. Keep one, and raise its max")
        return self

    @model_validator(mode="after")
    def _watched_tests_exist(self) -> Self:
        for place, watch in enumerate(self.watch):
            for name in {case.test for case in watch.cases} - self.tests.keys():
                raise ValueError(f'watch[{place}]: there is no test "{name}". Use one of: {", ".join(self.tests)}')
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
        for place, source in enumerate(self.prebuilt):
            if source.repo and source.repo not in self.repo_names:
                raise ValueError(f"prebuilt[{place}].repo: use one of: {', '.join(self.repo_names)}")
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
    last = deque(re.finditer(rule.pattern, text, re.MULTILINE), maxlen=1)
    try:
        number = (last[0][1] or "").strip()
        value = float(number.replace(",", "") if _THOUSANDS.fullmatch(number) else number)
    except (IndexError, ValueError):
        return None
    return value if math.isfinite(value) else None
