"""Gathers what the next step of a search depends on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from lastgood import search
from lastgood.config.schema import Config
from lastgood.logs import Finding, finding_from_json, same_failure
from lastgood.search.records import Costs, Metric, Outcome, Pair, Probe, Source, Terms, split_reverts
from lastgood.service import Service
from lastgood.snapshots.candidates import Candidates, candidates_of, finding_in, rule_of
from lastgood.snapshots.ready import ready_pairs
from lastgood.store.builds import known_recipe, recipe_of
from lastgood.store.tables import Bisection, Build, BuildState, Purpose, Run, RunState
from lastgood.store.tables.work import UNFINISHED
from lastgood.views.bisection import runs_of

# Until something is measured: a framework's build, a model's test, a wheel's download.
GUESSED = Costs(build=45.0, test=5.0, fetch=2.0)
# A step is never free, however quick its command.
_LEAST_MINUTES = 0.001
_RECENT_BUILDS = 2000
_RECENT_CULPRITS = 200
_RECENT_TIMINGS = 20


class Corrections(BaseModel):
    """What people have told a search."""

    suspects: list[str] = []
    skipped: list[str] = []
    # Commits said to be blamed wrongly, with the newest run at that time.
    doubted: dict[str, int] = {}
    # Reopening grants a new budget, for the runs after this one.
    budget_from: int = 0


@dataclass(frozen=True)
class Snapshot:
    row: Bisection
    candidates: Candidates
    runs: list[Run]
    evidence: list[search.Run]
    terms: Terms

    @property
    def unfinished(self) -> list[Run]:
        return [run for run in self.runs if run.state in UNFINISHED]

    def probe_of(self, run: Run) -> Probe:
        return Probe(self.candidates.pair(run.pair), run.source)


def snapshot_of(service: Service, row: Bisection, with_ready: bool = True) -> Snapshot:
    """Listing ready builds runs the operator's command. The belief does not need them; only the next step does."""
    config = service.config
    candidates = candidates_of(service, row)
    with service.database.read() as session:
        runs = runs_of(session, row) if row.id else []
        builds = list(session.scalars(select(Build).order_by(Build.used_at.desc()).limit(_RECENT_BUILDS)))
        costs = _costs(session, config, row, builds)
        culprits = _other_culprits(session, row)
    # Those from before a repository was added or removed are of no use.
    builds = [build for build in builds if build.pair.keys() == set(candidates.names)]
    corrections = Corrections.model_validate(row.corrections)
    recipe = _likely_recipe(config, row, builds)
    current = {Source.BUILT: recipe, Source.FETCHED: recipe_of(config, Source.FETCHED)}

    def probes(*states: BuildState) -> frozenset[Probe]:
        usable = (build for build in builds if build.state in states and build.recipe == current[build.source])
        return frozenset(Probe(candidates.pair(build.pair), build.source) for build in usable)

    reported = finding_in(row)
    evidence = [
        search.Run(
            run.id,
            candidates.pair(run.pair),
            _outcome(run, reported),
            run.source,
            run.recipe,
            run.value,
            _minutes(run, costs),
        )
        for run in runs
        if run.outcome and not run.retracted and run.purpose is not Purpose.LAYERS and _is_of_case(run, row)
    ]
    spent = sum(_minutes(run, costs) for run in runs if run.id > corrections.budget_from)
    cached = probes(BuildState.READY, BuildState.MAKING)
    ready = ready_pairs(service, candidates.space.end) if with_ready else frozenset()
    known_pairs = {*ready, *(probe.pair for probe in cached), *(run.pair for run in evidence)}
    terms = Terms(
        costs=costs,
        confidence=config.search.confidence,
        goal=row.goal,
        metric=_metric(config, row),
        rate=row.rate,
        parallel=config.search.parallel,
        minutes_left=config.search.budget / 60 - spent,
        recipe=recipe,
        cached=cached,
        # That a wheel exists says nothing about a failure of our own build.
        ready=frozenset() if row.fails_to_build else ready,
        unbuildable=frozenset() if row.fails_to_build else probes(BuildState.FAILED),
        older=_older(service, candidates, known_pairs),
        running=tuple(Probe(candidates.pair(run.pair), run.source) for run in runs if run.state in UNFINISHED),
        suspects=frozenset({*corrections.suspects, *culprits} - corrections.doubted.keys()),
        skipped=frozenset(corrections.skipped),
        doubted=corrections.doubted,
        start_first=row.start_first,
    )
    return Snapshot(row, candidates, runs, evidence, terms)


def _outcome(run: Run, reported: Finding | None) -> Outcome:
    """A failure that counted while the report was vague may be another than the one settled on since."""
    if run.outcome is Outcome.FAIL and reported and run.finding:
        same = same_failure(replace(reported, model=None, test_id=None), finding_from_json(run.finding))
        return Outcome.FAIL if same else Outcome.OTHER
    return run.outcome or Outcome.SKIP


def _is_of_case(run: Run, row: Bisection) -> bool:
    return all(getattr(row, name) == value for name, value in run.trying.items())


def _minutes(run: Run, costs: Costs) -> float:
    """What a run takes from the budget: as measured, but no less than planned."""
    planned = run.builds * costs.build + run.fetches * costs.fetch + bool(run.test_log) * costs.test
    return max(planned, (run.build_seconds + run.test_seconds) / 60)


def _likely_recipe(config: Config, row: Bisection, builds: list[Build]) -> str:
    seen = (row.recipe, *(build.recipe for build in builds if build.source is Source.BUILT))
    recipes = (known_recipe(config, Source.BUILT, recipe) for recipe in seen)
    return next((recipe for recipe in recipes if recipe is not None), recipe_of(config, Source.BUILT))


def _costs(session: Session, config: Config, row: Bisection, builds: list[Build]) -> Costs:
    def cost(stated: float | None, seconds: Iterable[float], guess: float) -> float:
        measured = list(seconds)[:_RECENT_TIMINGS] if stated is None else []
        return max(_LEAST_MINUTES, fmean(measured) / 60 if measured else guess if stated is None else stated)

    def made(source: Source, overlaid: bool = False) -> list[float]:
        ready = (build for build in builds if build.state is BuildState.READY and build.source is source)
        return [build.seconds for build in ready if bool(build.base) == overlaid]

    def tested() -> Iterable[float]:
        alike = (
            Bisection.test == row.test,
            Bisection.model == row.model,
            Run.state == RunState.DONE,
            Run.test_seconds > 0,
        )
        yield from session.scalars(
            select(Run.test_seconds).join(Bisection).where(*alike).order_by(Run.id.desc()).limit(_RECENT_TIMINGS)
        )

    return Costs(
        build=cost(config.build.minutes, made(Source.BUILT), GUESSED.build) if config.build else 0.0,
        test=cost(rule_of(config, row.test).minutes, tested(), GUESSED.test),
        fetch=cost(config.prebuilt.minutes if config.prebuilt else None, made(Source.FETCHED), GUESSED.fetch),
        overlay=cost(None, made(Source.BUILT, overlaid=True), GUESSED.overlay),
    )


def _metric(config: Config, row: Bisection) -> Metric | None:
    rule, finding = rule_of(config, row.test).metric, finding_in(row)
    if not (row.measures and rule and finding):
        return None
    reported = finding.details.get("value")
    return Metric(rule.better == "higher", rule.tolerance, reported if isinstance(reported, float) else None)


def _other_culprits(session: Session, row: Bisection) -> set[str]:
    blamed = select(Bisection.culprit).where(
        Bisection.culprit.is_not(None), Bisection.goal == row.goal, Bisection.id != row.id
    )
    recent = session.scalars(blamed.order_by(Bisection.id.desc()).limit(_RECENT_CULPRITS))
    return {sha for culprit in recent for sha in (culprit or "").split()}


def _older(service: Service, candidates: Candidates, pairs: set[Pair]) -> frozenset[str]:
    """The commits from before the range in pairs that reach into it, as a nightly's pin may be."""
    inside = {*candidates.changes, *candidates.space.start}
    older = set()
    for pair in pairs:
        shas = [split_reverts(revision)[0] for revision in pair]
        if inside.intersection(shas):
            for mirror, sha, start in zip(service.mirrors, shas, candidates.space.start, strict=True):
                if sha and sha not in inside and mirror.is_ancestor(sha, start):
                    older.add(sha)
    return frozenset(older)
