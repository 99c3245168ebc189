"""Gathers what the next step of a search depends on."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from lastgood import search
from lastgood.bisections.snapshots.candidates import Candidates, candidates_of, finding_in, rule_of
from lastgood.bisections.snapshots.costs import costs_of, minutes_of
from lastgood.bisections.snapshots.ready import ready_pairs
from lastgood.bisections.snapshots.slots import slots_for
from lastgood.bisections.snapshots.usage import usage_of
from lastgood.config.schema import Config
from lastgood.fleet.jobs.slots import BUILD_QUEUE
from lastgood.logs import Finding, finding_from_json, same_failure
from lastgood.logs.rewording import is_reworded
from lastgood.logs.symptoms import last_words_in
from lastgood.search import records
from lastgood.search.isolate import Review
from lastgood.search.records import (
    Goal,
    Metric,
    Outcome,
    Pair,
    Probe,
    Purpose,
    RunRequest,
    SearchSettings,
    Source,
    Verdict,
    split_patches,
)
from lastgood.search.suspects import is_inert
from lastgood.service import Service
from lastgood.store.builds import known_recipe, package_recipe, recipe_of, source_with
from lastgood.store.tables import Bisection, Build, BuildState, Run, RunState
from lastgood.store.tables.work import UNFINISHED, Provenance
from lastgood.views.bisection import runs_of

_RECENT_BUILDS = 2000
_RECENT_CULPRITS = 200
_NO_EVIDENCE = (Purpose.SWAP, Purpose.LAYERS, Purpose.DIAGNOSE)
_SHA = re.compile(r"^\S+ ([0-9a-f]{40,64}) ", re.MULTILINE)


@dataclass(frozen=True)
class Snapshot:
    row: Bisection
    candidates: Candidates
    runs: list[Run]
    evidence: list[records.Run]
    settings: SearchSettings
    # For each ready pair, the recipe of its source.
    ready: Mapping[Pair, str]

    @cached_property
    def review(self) -> Review:
        return search.review(self.candidates.commit_range, self.evidence, self.settings)

    @property
    def unfinished(self) -> list[Run]:
        return [run for run in self.runs if run.state in UNFINISHED]

    def runs_for(self, purpose: Purpose) -> list[Run]:
        """Those that count, or may yet."""
        return [
            it for it in self.runs if it.purpose is purpose and it.state is not RunState.CANCELLED and not it.retracted
        ]

    def again_on(self, verdict: Verdict, *sides: Pair | None) -> tuple[Probe, ...]:
        """Further runs on sides of a proof, with its builds where those are still there."""
        kept = {build.key for build in self.settings.builds}
        runs = {run.pair: run for run in self.evidence if run.id in verdict.proof and run.pair in sides}
        orders = {
            pair: RunRequest(build=run.build.key if run.build and run.build.key in kept else "", clean_test=True)
            for pair, run in runs.items()
        }
        return tuple(Probe(pair, runs[pair].source, request=orders[pair]) for pair in sides if pair and pair in runs)

    def fetch_recipe(self, commits: Mapping[str, str], request: RunRequest) -> str:
        """That of the pair's ready build: the one asked for, one at hand, or one on offer. Empty if there is none."""
        pair = self.candidates.pair(commits)
        fetched = [it for it in self.settings.builds if it.probe == Probe(pair, Source.FETCHED)]
        at_hand = max(fetched, key=lambda build: build.key == request.build, default=None)
        return at_hand.recipe if at_hand else self.ready.get(pair, "")

    def probe_of(self, run: Run) -> Probe:
        return _probe(self.candidates, run)


def snapshot_of(service: Service, row: Bisection, with_ready: bool = True) -> Snapshot:
    """Listing ready builds runs the operator's command. The belief does not need them; only the next step does."""
    config = service.config
    with service.database.read() as session:
        runs = runs_of(session, row, with_environment=True) if row.id else []
        rows = list(session.scalars(select(Build).order_by(Build.used_at.desc()).limit(_RECENT_BUILDS)))
        costs = costs_of(session, config, row, rows)
        culprits, siblings = _other_culprits(session, row)
        builders, testers = slots_for(service, session, row)
    candidates = candidates_of(service, row, usage_of(service, runs))
    # Those from before a repository was added or removed are of no use.
    names, known = set(candidates.names), {repo.name for repo in config.repos}
    rows = [it for it in rows if known >= it.pair.keys() and (it.package or names <= it.pair.keys())]
    corrections = row.corrections
    recipe = _likely_recipe(config, row, [build for build in rows if not build.package])

    def builds(*states: BuildState) -> tuple[records.Build, ...]:
        fitting = (
            it for it in sorted(rows, key=lambda it: it.run_id) if it.state in states and _is_current(config, row, it)
        )
        return tuple(_build(candidates, it.provenance) for it in fitting)

    evidence = [
        _run(candidates, row, run, minutes_of(run, costs))
        for run in runs
        if run.outcome and not run.retracted and run.purpose not in _NO_EVIDENCE and _is_of_case(run, row)
        # The search works out by itself what its own mishaps set aside.
        if run.set_aside_by in (None, row.id)
    ]
    evidence = _heeding_last_words(row, runs, evidence)
    spent = sum(minutes_of(run, costs) for run in runs if run.id > corrections.budget_from)
    at_hand = builds(BuildState.READY, BuildState.MAKING, *[BuildState.FAILED] * row.fails_to_build)
    # Nobody else has built a pair with our edits.
    ready = ready_pairs(service, candidates, row.hardware, rows) if with_ready and not row.edits else {}
    # A fetch that failed does not count while another source has the pair.
    had = {*ready, *(it.pair for it in at_hand if it.source is Source.FETCHED)}
    failed = (
        it
        for it in builds(BuildState.FAILED)
        if it.recipe == recipe or (it.source is Source.FETCHED and it.pair not in had)
    )
    known_pairs = {*ready, *(build.pair for build in at_hand), *(run.pair for run in evidence)}
    is_measured = config.build and config.build.minutes is None
    settings = SearchSettings(
        costs=costs,
        confidence=config.search.confidence,
        goal=row.goal,
        metric=_metric(config, row),
        rate=row.rate,
        parallel=config.search.parallel,
        minutes_left=config.search.budget / 60 - spent,
        recipe=recipe,
        is_steady=row.fails_to_build,
        hermetic=bool(config.build and config.build.hermetic),
        mix=bool(config.build and config.build.mix) and not row.fails_to_build,
        builds=at_hand,
        build_minutes={it.key: it.seconds / 60 for it in rows if it.state is BuildState.READY and is_measured},
        # That a wheel exists says nothing about a failure of our own build.
        ready=frozenset(() if row.fails_to_build else ready),
        unbuildable=frozenset() if row.fails_to_build else frozenset(build.probe for build in failed),
        older=_older(service, candidates, known_pairs),
        running=tuple(_probe(candidates, run) for run in runs if run.state in UNFINISHED),
        suspects=candidates.with_their_bumps({*corrections.suspects, *culprits}) - set(corrections.doubted),
        siblings=siblings,
        skipped=frozenset(corrections.skipped),
        start_first=row.start_first,
        given_start=candidates.pair(row.given_start) if row.given_start and not row.open_ended else None,
        builders=builders,
        testers=testers,
    )
    return Snapshot(row, candidates, runs, evidence, settings, ready)


def _probe(candidates: Candidates, run: Run) -> Probe:
    build = run.provenance
    binary = (
        Probe(candidates.pair(run.binary), build.base.source if build and build.base else Source.BUILT)
        if run.binary
        else None
    )
    return Probe(candidates.pair(run.pair), run.source, binary, run.request)


def _build(candidates: Candidates, made: Provenance) -> records.Build:
    base = _build(candidates, made.base) if made.base else None
    return replace(cast(records.Build, made), pair=candidates.pair(made.pair), base=base)


def _run(candidates: Candidates, row: Bisection, run: Run, minutes: float) -> records.Run:
    build, reported = run.provenance, finding_in(row)
    outcome = _outcome(run, reported)
    if row.fails_to_build and outcome is Outcome.UNBUILDABLE:
        outcome = Outcome.OTHER
    return records.Run(
        run.id,
        candidates.pair(run.pair),
        outcome,
        run.source,
        run.recipe,
        run.value,
        minutes,
        request=replace(run.request, purpose=run.purpose),
        build=_build(candidates, build) if build else None,
        tester="" if run.queue == BUILD_QUEUE else run.worker or "",
        lasting_cache=bool(run.lasting_cache),
        environment=run.environment,
        read_nothing=bool(run.read_nothing),
        is_reworded=outcome is Outcome.OTHER
        and bool(reported and run.finding and is_reworded(reported.cause, run.finding["cause"])),
        margin=run.margin,
        is_partly_patched=not all(is_inert(path) for path in run.unreverted or ()),
    )


def _heeding_last_words(row: Bisection, runs: list[Run], evidence: list[records.Run]) -> list[records.Run]:
    """A failure that ends as the bad pair's does, but after other lines, may be another. A revert will tell."""
    sought = last_words_in(reported) if (reported := finding_in(row)) else None
    if sought is None or row.goal is Goal.FIX:
        return evidence
    said = {run.id: last_words_in(finding_from_json(run.finding)) for run in runs if run.finding}
    variants = {(run.pair, said.get(run.id)) for run in evidence if run.fails}
    # Lines that differ between two runs of one pair vary by chance.
    if len(variants) > len({pair for pair, _ in variants}):
        return evidence
    return [
        replace(run, outcome=Outcome.OTHER, is_reworded=True) if run.fails and said.get(run.id) != sought else run
        for run in evidence
    ]


def _is_current(config: Config, row: Bisection, build: Build) -> bool:
    """Whether the config's command made it with this bisection's edits, or a source that suits its card."""
    edits, package = row.edits, build.package
    if build.source is Source.FETCHED:
        return bool(not edits and (source := source_with(config, build.recipe)) and source.suits(row.hardware))
    now = package_recipe(config, package, edits, "") if package else recipe_of(config, edits)
    return build.recipe.partition("-")[0] == now.partition("-")[0]


def _outcome(run: Run, reported: Finding | None) -> Outcome:
    """A failure that counted while the report was vague may be another than the one settled on since."""
    if run.outcome is Outcome.FAIL and reported and run.finding:
        same = same_failure(replace(reported, model=None, test_id=None), finding_from_json(run.finding))
        return Outcome.FAIL if same else Outcome.OTHER
    return run.outcome or Outcome.SKIP


def _is_of_case(run: Run, row: Bisection) -> bool:
    return all(getattr(row, name) == value for name, value in run.trying.items())


def _likely_recipe(config: Config, row: Bisection, builds: list[Build]) -> str:
    seen = (row.recipe, *(build.recipe for build in builds if build.source is Source.BUILT))
    recipes = (known_recipe(config, row.edits, recipe) for recipe in seen)
    return next((recipe for recipe in recipes if recipe is not None), recipe_of(config, row.edits))


def _metric(config: Config, row: Bisection) -> Metric | None:
    rule, finding = rule_of(config, row.test).metric, finding_in(row)
    if not (row.measures and rule and finding):
        return None
    reported = finding.details.get("value")
    return Metric(rule.better == "higher", rule.tolerance, reported if isinstance(reported, float) else None)


def _other_culprits(session: Session, row: Bisection) -> tuple[set[str], Counter[str]]:
    """With the bumps that brought them in, and second causes; and for each, the other cases that it broke steadily."""
    blamed = select(
        func.coalesce(Bisection.blamed_text, ""), Bisection.identity, Bisection.verdict["rate_after"]
    ).where(Bisection.culprit.is_not(None), Bisection.goal == row.goal, Bisection.id != row.id)
    recent = session.execute(blamed.order_by(Bisection.id.desc()).limit(_RECENT_CULPRITS))
    culprits = {(sha, identity, rate) for text, identity, rate in recent for sha in _SHA.findall(text)}
    steady = Counter(sha for sha, identity, rate in culprits if rate == 1 and identity != row.identity)
    return {sha for sha, _, _ in culprits}, steady


def _older(service: Service, candidates: Candidates, pairs: set[Pair]) -> frozenset[str]:
    """The commits from before the range in pairs that reach into it, as a nightly's pin may be."""
    inside = {*candidates.changes, *candidates.commit_range.start} - {""}
    older = set()
    for pair in pairs:
        shas = [split_patches(revision)[0] for revision in pair]
        if inside.intersection(shas):
            for mirror, sha, start in zip(service.mirrors, shas, candidates.commit_range.start, strict=False):
                if sha and sha not in inside and mirror.is_ancestor(sha, start):
                    older.add(sha)
    return frozenset(older)
