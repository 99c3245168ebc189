"""Runs the two sides of a bisection on this machine, as a worker would, with no database."""

from __future__ import annotations

import pkgutil
import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.jobs.outcomes import BuildFailed, Built, JobOutcome, Judged, Skipped, Troubled
from lastgood.jobs.records import ARCHIVE, BUILD_LOG, TEST_LOG, BuildJob, Job, StoredBuild, TestJob, file_key
from lastgood.jobs.slots import Device
from lastgood.logs import FailureKind, Subject, finding_from_json, same_failure
from lastgood.search.records import Outcome, Source
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.verdicts.expectations import Reproduction, Seen, Side, plan_reproduction
from lastgood.views.bisection import BisectionView
from lastgood.views.words import pair_words


def planned_for(config: Config, view: BisectionView) -> Reproduction:
    if not view.good:
        raise InputError(f"Bisection {view.id} has no range to run. See `lastgood status {view.id}`.")
    if view.test not in config.tests:
        raise InputError(f"Bisection {view.id} ran tests.{view.test}, which this config lacks. Use the service's.")
    if unknown := view.good.keys() - set(config.repo_names):
        raise InputError(f"This config has no repository {', '.join(sorted(unknown))}. Use the service's.")
    return plan_reproduction(view, config.tests[view.test].metric, config.metric_of(view.test)[1])


def reproduce(
    config: Config,
    home: Path,
    view: BisectionView,
    planned: Reproduction,
    device: Device | None,
    tell: Callable[[str], None],
) -> None:
    """Adds the runs to `planned`. Each side has fresh checkouts of its own, and they are tested by turns."""
    folder = folder_of(home, view.id)
    folder.parent.mkdir(exist_ok=True)
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Bisection {view.id} is being reproduced in {folder} already. Wait for that.") from None
    with lock:
        shutil.rmtree(folder, ignore_errors=True)
        attempts = []
        for side in (planned.good, planned.bad):
            (place := folder / side.name).mkdir(parents=True)
            # Found by name, as tasks are: the service's code imports no worker.
            execute = pkgutil.resolve_name("lastgood_workers.by_hand:executor")(config, home, place, device)
            attempts.append(_Attempt(view, side, place, execute))
        for attempt in attempts:
            if (source := _source(config, view)) and planned.wants_run(attempt.side):
                making = "Fetching" if source is Source.FETCHED else "Building"
                tell(f"{making} the {attempt.side.name} side, {pair_words(attempt.side.pair)}.")
                attempt.make(source)
        while not _is_of_build(view) and (due := [attempt for attempt in attempts if planned.wants_run(attempt.side)]):
            for attempt in due:
                turn = f", run {len(attempt.side.runs) + 1} of at most {planned.most_runs}" * (planned.most_runs > 1)
                tell(f"Testing the {attempt.side.name} side{turn}.")
                attempt.test()


def folder_of(home: Path, number: int) -> Path:
    return home / "reproduce" / str(number)


def _source(config: Config, view: BisectionView) -> Source | None:
    proof = view.verdict.proof if view.verdict else []
    if config.prebuilt and proof and all(run.source is Source.FETCHED for run in proof):
        return Source.FETCHED
    return Source.BUILT if config.build else None


def _is_of_build(view: BisectionView) -> bool:
    """The failure is the project's own build, so a pair that builds has passed."""
    return (view.finding or {}).get("kind") == FailureKind.BUILD and not (view.model or view.test_id)


@dataclass
class _Attempt:
    view: BisectionView
    side: Side
    folder: Path
    execute: Callable[[Job], JobOutcome]
    build: StoredBuild | None = None

    def make(self, source: Source) -> None:
        done = self.execute(BuildJob(**self._job(), source=source))
        if isinstance(done.ending, Built):
            file = file_key(done.run, done.lease, ARCHIVE)
            self.build = StoredBuild(key="", file=file, sha256=done.ending.archive.sha256)
        if not self.build or _is_of_build(self.view):
            self._note(done, BUILD_LOG)

    def test(self) -> None:
        view = self.view
        case = Subject(**{name: getattr(view, name) for name in SUBJECT_FIELDS})
        job = TestJob(**self._job(), test=view.test, case=case, reported=view.finding, build=self.build)
        self._note(self.execute(job), TEST_LOG)

    def _job(self) -> dict[str, Any]:
        run = len(self.side.runs) + 1
        return {"run": run, "bisection": self.view.id, "lease": secrets.token_hex(8), "pair": self.side.pair}

    def _note(self, done: JobOutcome, log: str) -> None:
        match done.ending:
            case Judged() as judged:
                seen = Seen(outcome=judged.outcome, cause=judged.cause, value=judged.value)
            case Built():
                seen = Seen(outcome=Outcome.PASS)
            case BuildFailed(findings=findings):
                seen = self._failed_build(findings)
            case Skipped(cause=cause) | Troubled(cause=cause):
                seen = Seen(outcome=Outcome.SKIP, cause=cause)
            case _:
                seen = Seen(outcome=Outcome.SKIP, cause="Its build was changed or removed meanwhile.")
        seen.log = str(self.folder / file_key(done.run, done.lease, log)) if done.spent.has_log else None
        self.side.runs.append(seen)

    def _failed_build(self, findings: list[dict[str, Any]]) -> Seen:
        reported = finding_from_json(self.view.finding) if self.view.finding else None
        for finding in map(finding_from_json, findings):
            if reported and reported.kind is FailureKind.BUILD and same_failure(reported, finding):
                return Seen(outcome=Outcome.FAIL, cause=finding.cause)
        return Seen(outcome=Outcome.UNBUILDABLE, cause=findings[0]["cause"])
