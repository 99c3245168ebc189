"""Acts on a mishap: says what it was, sets its runs and builds aside, and pauses a builder that is at fault."""

from __future__ import annotations

import logging

from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood.bisections.settled import Settled
from lastgood.bisections.snapshots.snapshot import Corrections
from lastgood.search.records import Cause, Mishap
from lastgood.store.builds import drop_builds
from lastgood.store.database import now
from lastgood.store.provenance import build_of
from lastgood.store.runs import cancel_runs, unfinished_runs
from lastgood.store.tables import Bisection, Run
from lastgood.store.tables.bisections import ACTIVE
from lastgood.store.tables.work import PausedBuilder
from lastgood.views.verdict import MishapView
from lastgood.views.words import count_words, list_words

log = logging.getLogger(__name__)

_MOST_LINES = 3
_SUMMARIES = {
    Cause.BUILDER: "Builds of worker {failing} fail where those of worker {passing} pass. "
    "It builds nothing more until it is started again, and its builds are dropped.",
    Cause.INCREMENTAL: "Incremental builds differ from clean ones here, so the search builds clean.",
    Cause.OVERLAY: "A build that is laid over another differs from a whole one, so the search compiles each pair. "
    "Check no_rebuild and build.overlay.",
    Cause.READY_BUILD: "A ready build differs from ours of the same pair, so the search does without ready builds.",
    Cause.REBUILD: "Two clean builds of one pair by one worker differ, so its tools have changed during the search. "
    "Have build.fingerprint print their versions.",
    Cause.CACHE: "A test with the lasting caches and checkouts differs from one with fresh ones, "
    "so the search tests with fresh ones.",
    Cause.TESTER: "Tests on worker {failing} fail where the same build passes on worker {passing}, so the search "
    "keeps to {passing}. If their cards differ, give the case its hardware.",
    Cause.ENVIRONMENT: "The environment changed from {old} to {new} during the search.",
    Cause.TIME: "Pairs that passed earlier in the search now fail, so something on the machine has changed. "
    "Have environment.command print its versions.",
    Cause.RECOVERY: "Pairs that failed earlier in the search now pass, so something on the machine has changed. "
    "Have environment.command print its versions.",
    Cause.SPEED: "The machine's speed changes from run to run, so each measurement is held against a reference.",
    Cause.IGNORED: "Pairs that differ only in ignored commits gave different outcomes, so the search heeds {commits} "
    "after all. Check `ignore`.",
    Cause.UNKNOWN: "Controls keep disagreeing with the search's own runs, so it now builds and tests everything clean.",
}
_SPOILS_BUILDS = (Cause.INCREMENTAL, Cause.OVERLAY, Cause.REBUILD)


def take_mishap(mishap: Mishap) -> Settled:
    old, new = (
        list_words([f'"{line}"' for line in lines], _MOST_LINES) if lines else "nothing"
        for lines in (mishap.old, mishap.new)
    )
    commits = count_words(len(mishap.commits), "ignored commit")
    summary = _SUMMARIES[mishap.cause].format(**vars(mishap) | {"old": old, "new": new, "commits": commits})

    def change(session: Session, row: Bisection) -> None:
        corrections = Corrections.model_validate(row.corrections)
        corrections.mishaps.append(mishap)
        row.corrections = corrections.model_dump(mode="json")
        view = MishapView(kind=mishap.cause, summary=summary, runs=list(mishap.runs))
        row.mishaps = [*(row.mishaps or []), view.model_dump(mode="json")]
        cancel_runs(session, unfinished_runs(session, row))
        runs = session.scalars(select(Run).where(Run.id.in_(mishap.runs))).all()
        for run in runs:
            run.set_aside = run.set_aside or summary.partition(", so ")[0].partition(". ")[0].rstrip(".") + "."
        if mishap.cause in _SPOILS_BUILDS:
            keys = {build.key for run in runs if (build := build_of(run))}
            drop_builds(session, lambda build: bool(build.keys & keys))
        if mishap.cause is Cause.BUILDER:
            _pause(session, mishap)
        log.warning("Bisection %s: %s", row.id, summary, extra={"event": "mishap", "bisection": row.id})

    return Settled(None, change)


def _pause(session: Session, mishap: Mishap) -> None:
    why = f"its clean build fails where that of worker {mishap.passing} passes. Fix it, and start it again."
    session.merge(PausedBuilder(slot=mishap.failing, why=why))
    drop_builds(session, lambda build: mishap.failing in build.builders)
    searching = Bisection.state.in_(ACTIVE), Bisection.found.is_(None), Run.set_aside.is_(None)
    for run, row in session.execute(select(Run, Bisection).join(Bisection).where(*searching)):
        if (build := build_of(run)) and mishap.failing in build.builders:
            run.set_aside = f"Builds of worker {mishap.failing} fail where those of worker {mishap.passing} pass."
            row.touch(now(session))
