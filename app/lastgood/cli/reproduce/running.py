"""Runs the two sides of a bisection on this machine, as a worker would, with no database."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lastgood.bisections.snapshots.packages import pins_of
from lastgood.cli.reproduce.expectations import Reproduction, Seen, Side, plan_reproduction
from lastgood.cli.terminal import tell
from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.fleet.artifacts import NoArtifactError, ready_build
from lastgood.fleet.jobs.edits import holds_code
from lastgood.fleet.jobs.judging import judge_failed_build
from lastgood.fleet.jobs.outcomes import BuildFailed, Built, JobOutcome, Judged, Skipped, Troubled
from lastgood.fleet.jobs.records import (
    ARCHIVE,
    BUILD_LOG,
    TEST_LOG,
    BuildJob,
    Job,
    ReadyBuild,
    StoredBuild,
    TestJob,
    file_key,
)
from lastgood.fleet.jobs.slots import Device
from lastgood.history.mirrors import Mirrors
from lastgood.logs import FailureKind, Subject
from lastgood.notify.sending import DeliveryError
from lastgood.search.records import Outcome, Source
from lastgood.store.builds import part_of
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.store.tables.base import digest
from lastgood.views.bisection import BisectionView
from lastgood.views.words import pair_words
from lastgood_workers.execution import executor


def planned_for(config: Config, view: BisectionView) -> list[tuple[BisectionView, Reproduction]]:
    """For its verdict, and then for each second cause as if that were the verdict."""
    if not view.good:
        raise InputError(f"Bisection {view.id} has no range to run. See `lastgood status {view.id}`.")
    if view.test not in config.tests:
        raise InputError(f"Bisection {view.id} ran tests.{view.test}, which this config lacks. Use the service's.")
    if holds_code(view.edits):
        raise InputError(f"Bisection {view.id} ran with a patch file, which is not handed out. Bisect with your copy.")
    if unknown := {name for pair in view.sides for name in pair or ()} - {repo.name for repo in config.repos}:
        raise InputError(f"This config has no repository {', '.join(sorted(unknown))}. Use the service's.")
    seconds = view.verdict.causes[1:] if view.verdict else []
    views = [view, *(view.model_copy(update={"verdict": cause}) for cause in seconds)]
    metric, unit = config.tests[view.test].metric, config.metric_of(view.test)[1]
    return [(it, plan_reproduction(it, metric, unit)) for it in views]


@contextmanager
def fresh_folder(home: Path, number: int) -> Iterator[Path]:
    folder = home / "reproduce" / str(number)
    folder.parent.mkdir(exist_ok=True)
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Bisection {number} is being reproduced in {folder} already. Wait for that.") from None
    with lock:
        shutil.rmtree(folder, ignore_errors=True)
        yield folder


def reproduce(
    config: Config, home: Path, folder: Path, view: BisectionView, planned: Reproduction, device: Device | None
) -> None:
    """Adds the runs to `planned`. As in a control, every job is clean, and the sides are tested by turns."""
    attempts, made = [], dict[str, StoredBuild]()
    for side in (planned.good, planned.bad):
        (slot := folder / side.name).mkdir(parents=True)
        execute = executor(config, home, folder, slot, device)
        attempts.append(_Attempt(view, side, _with_pins(config, home, side.pair), folder, execute))
    for attempt in attempts:
        for package in _parts(config, attempt.pair):
            if planned.wants_run(attempt.side):
                part = part_of(config, attempt.pair, package)
                offers = _ready_builds(config, home, view, part) if package is None else ()
                attempt.make(part, package, offers, made)
        if _is_of_build(view) and planned.wants_run(attempt.side):
            attempt.side.runs.append(Seen(outcome=Outcome.PASS))
    while not _is_of_build(view) and (due := [attempt for attempt in attempts if planned.wants_run(attempt.side)]):
        for attempt in due:
            turn = f", run {len(attempt.side.runs) + 1} of at most {planned.most_runs}" if planned.most_runs > 1 else ""
            tell(f"Testing the {attempt.side.name} side{turn}.")
            attempt.test()


def _with_pins(config: Config, home: Path, pair: dict[str, str]) -> dict[str, str]:
    if not config.packages:
        return pair
    mirrors = Mirrors(config, home)
    mirrors.refresh_for(pair)
    return pins_of(mirrors, pair) | pair


def _parts(config: Config, pair: dict[str, str]) -> list[str | None]:
    """The builds that a side needs: the framework's, as None, and each package's own."""
    packages = (repo.name for repo in config.packages if repo.build and repo.name in pair)
    return [*([None] if config.build else []), *packages]


def _ready_builds(config: Config, home: Path, view: BisectionView, pair: dict[str, str]) -> Iterator[ReadyBuild]:
    """What each source offers, if the proof was made on ready builds."""
    if {run.source for run in (view.verdict.proof if view.verdict else ())} != {Source.FETCHED}:
        return
    mirrors = Mirrors(config, home)
    mirrors.refresh_for(pair)
    for source in (source for source in config.prebuilt if source.suits(view.hardware)):
        try:
            yield ready_build(config, mirrors, source, pair)
        except (NoArtifactError, DeliveryError) as error:
            tell(str(error))


def _is_of_build(view: BisectionView) -> bool:
    """The failure is the project's own build, so a pair that builds has passed."""
    return (view.finding or {}).get("kind") == FailureKind.BUILD and not (view.model or view.test_id)


@dataclass
class _Attempt:
    view: BisectionView
    side: Side
    # The side's, with the packages that it pins.
    pair: dict[str, str]
    store: Path
    execute: Callable[[Job], JobOutcome]
    builds: dict[str | None, StoredBuild] = field(default_factory=dict)

    def make(
        self, part: dict[str, str], package: str | None, offers: Iterable[ReadyBuild], made: dict[str, StoredBuild]
    ) -> None:
        """What both sides have in common, such as the framework under two commits of a package, is made once."""
        if (key := digest(part, package)) not in made:
            for ready in chain(offers, [None]):
                tell(f"{'Fetching' if ready else 'Building'} the {self.side.name} side, {pair_words(part)}.")
                job, source = self._job(self.pair if package else part), Source.FETCHED if ready else Source.BUILT
                done = self.execute(BuildJob(**job, source=source, ready=ready, package=package))
                if isinstance(done.ending, Built):
                    break
            else:
                self._note(done, BUILD_LOG)
                return
            file = file_key(done.run, done.lease, ARCHIVE)
            made[key] = StoredBuild(key=key, file=file, sha256=done.ending.archive.sha256)
        self.builds[package] = made[key]

    def test(self) -> None:
        view = self.view
        case = Subject(**{name: getattr(view, name) for name in SUBJECT_FIELDS})
        packages = {name: build for name, build in self.builds.items() if name}
        proof = (run for run in (view.verdict.proof if view.verdict else ()) if run.pair == self.side.pair)
        edits = [*view.edits, *next((run.edits for run in proof), ())]
        built = {"build": self.builds.get(None), "packages": packages, "edits": edits}
        job = TestJob(**self._job(self.pair) | built, test=view.test, case=case, reported=view.finding)
        self._note(self.execute(job), TEST_LOG)

    def _job(self, pair: dict[str, str]) -> dict[str, Any]:
        ids = {"run": len(self.side.runs) + 1, "bisection": self.view.id, "lease": secrets.token_hex(8)}
        return ids | {"pair": pair, "clean": True, "edits": self.view.edits}

    def _note(self, done: JobOutcome, log: str) -> None:
        match done.ending:
            case Judged() as judged:
                seen = Seen(outcome=judged.outcome, cause=judged.cause, value=judged.value)
            case BuildFailed(findings=findings):
                outcome, finding = judge_failed_build(findings, self.view.finding)
                seen = Seen(outcome=outcome, cause=finding.cause)
            case Skipped(cause=cause) | Troubled(cause=cause):
                seen = Seen(outcome=Outcome.SKIP, cause=cause)
            case _:
                seen = Seen(outcome=Outcome.SKIP, cause="Its build was changed or removed meanwhile.")
        seen.log = str(self.store / file_key(done.run, done.lease, log)) if done.spent.has_log else None
        self.side.runs.append(seen)
