"""A control: runs of two sides between which the commit is all that differs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from lastgood.search.belief import belief_of
from lastgood.search.compare import Side
from lastgood.search.evidence import Evidence, TestedPair
from lastgood.search.graph import Bits, within
from lastgood.search.records import Build, Goal, Heuristic, Probe, Purpose, Run, RunRequest, Source

# A pair with this chance of being a side of the control is tested clean at once; and built clean, which costs more.
WORTH_A_CLEAN_TEST, WORTH_A_CLEAN_BUILD = 0.1, 0.3
# The sides take at least so many turns each, so that nothing which changes once with time can pass for the commit.
TURNS = 2


class Control:
    def __init__(
        self, evidence: Evidence, sides: Sequence[Probe], builder: str = "", tester: str = "", back_to_back: bool = True
    ) -> None:
        """With a `builder` or a `tester`, only that slot will do. Ends need not be built `back_to_back`."""
        self._evidence, self._settings, self._builder = evidence, evidence.settings, builder
        self.sides, self._tester = list(sides), tester
        self._bad = sides[0 if self._settings.goal is Goal.FIX else -1]
        self._runs = [run for run in evidence.all_runs if run.probe in sides]
        self._requests: dict[Probe, RunRequest] = (
            self._build_requests() if back_to_back else {it: Control(evidence, [it])._requests[it] for it in sides}
        )
        self.runs = self._held_equal()

    def runs_on(self, side: Probe) -> list[Run]:
        return [run for run in self.runs if run.probe == side]

    def scores_on(self, side: Probe) -> list[float]:
        return [self._evidence.scale.score(run) or 0.0 for run in self.runs_on(side)]

    def side(self, side: Probe) -> Side:
        return Side(self.runs_on(side), side)

    def side_in_turn(self) -> Probe:
        """The bad one if its builder has yet to build it, else that with the fewest runs, and an untried one first."""
        last = self.runs[-1].probe if self.runs else None
        tried = {run.probe for run in self._runs}
        request = self._requests[self._bad]
        builders = {request.builder} if request.builder else set(self._settings.builders or [""])
        have_built = {build.builder for build in self._settings.builds if build.probe == self._bad}
        if request.clean_build and not request.beside and not builders <= have_built:
            return self._bad
        return min(self.sides, key=lambda side: (side == last, len(self.runs_on(side)), side in tried))

    @property
    def has_taken_turns(self) -> bool:
        turns = sum(one.pair != other.pair for one, other in pairwise(self.runs))
        is_even = all(len(self.runs_on(side)) >= TURNS for side in self.sides)
        return is_even and (len(self.sides) == 1 or turns >= 2 * TURNS - 1)

    def probe(self, side: Probe) -> Probe:
        tester = self.runs[-1].tester if self.runs else self._tester
        lasting = any(run.lasting_cache for run in self.runs)
        request = replace(self._requests[side], clean_test=True, tester=tester, lasting_cache=lasting)
        return replace(side, request=replace(request, purpose=Purpose.CONTROL))

    def side_to_build_at_once(self) -> Probe | None:
        """A builder that is started on demand leaves when idle. Once one has, both builds are queued together."""
        controls = (run.build for run in self._runs if run.build and run.request.purpose is Purpose.CONTROL)
        if all(self._settings.can_build(build.builder) for build in controls) or len(self._settings.running) != 1:
            return None
        return next(
            (side for side in self.sides if self._requests[side].beside and side not in self._settings.running), None
        )

    def _held_equal(self) -> list[Run]:
        """The clean tests of the control's builds on one tester: of those still there, the one that made most."""

        def is_ours(run: Run) -> bool:
            key = self._requests[run.probe].build
            is_right_build = run.build.key == key if run.build else self._requests[run.probe] == RunRequest()
            return is_right_build and run.request.clean_test and self._evidence.scale.score(run) is not None

        runs = [run for run in self._runs if is_ours(run) and self._settings.can_test(run.tester)]
        tester = self._tester or next(iter(Counter(run.tester for run in runs).most_common(1)), [""])[0]
        runs = [run for run in runs if run.tester == tester]
        return [run for run in runs if run.lasting_cache] or runs

    def _build_requests(self) -> dict[Probe, RunRequest]:
        """For each side, the build to use or the way to make it."""
        settings = self._settings
        if self._evidence.prices.build == 0 or self.sides[0].source is Source.FETCHED:
            return {side: self._evidence.prices.supplied(side).request for side in self.sides}
        own = [build for build in settings.builds if build.probe in self.sides]
        if settings.hermetic and not self._builder:
            return self._any_builds([build for build in own if build.recipe == settings.recipe])
        # A compiler that breaks between two builds looks just like a commit. So it builds a good side after a bad one.
        late = own if self._share_a_binary() else [it for it in own if self._follows_a_bad_build(it, own)]
        firsts = [build for build in late if build.clean and not build.base and self._builder in ("", build.builder)]
        choices = [requests for first in firsts if (requests := self._beside(first, own))]
        builder = self._builder or other_builder(self._evidence, self._evidence.graph.holds(self._bad.pair) or 0)
        anew = dict.fromkeys(self.sides, RunRequest(clean_build=True, builder=builder))
        return max([anew, *choices], key=self._progress)

    def _follows_a_bad_build(self, build: Build, builds: Sequence[Build]) -> bool:
        so_far = builds[: builds.index(build) + 1]
        return any(it.probe == self._bad and it.builder == build.builder for it in so_far)

    def _progress(self, requests: dict[Probe, RunRequest]) -> tuple[int, int]:
        keys = {request.build for request in requests.values() if request.build}
        return len(keys), sum(run.build.key in keys for run in self._runs if run.build and run.request.clean_test)

    def _beside(self, first: Build, builds: Sequence[Build]) -> dict[Probe, RunRequest] | None:
        """The control that starts from this clean build. None if its builder has since moved on, or gone."""
        following = (it for it in builds if it.beside == first.key)
        alike = [it for it in following if it.clean and (it.builder, it.recipe) == (first.builder, first.recipe)]
        made = {build.probe: RunRequest(build=build.key) for build in (*alike, first)}
        if len(made) == len(self.sides):
            return made
        base = first.key if self._share_a_binary() else ""
        compiled = _compiled_so_far(self._evidence)
        # Nothing may have been built since, or the builder could have changed in between.
        is_latest = first.probe in self._settings.running and first not in compiled
        is_latest |= any(last in (first, *alike) for last in compiled[-1:])
        if not (
            self._settings.can_build(first.builder) and first.recipe == self._settings.recipe and (base or is_latest)
        ):
            return None
        missing = RunRequest(clean_build=True, base=base, beside=first.key, builder=first.builder)
        return {side: made.get(side, missing) for side in self.sides}

    def _any_builds(self, builds: Sequence[Build]) -> dict[Probe, RunRequest]:
        """Hermetic builds may come from anywhere, but each side needs its own binary, whatever `ignore` says."""
        graph, prices = self._evidence.graph, self._evidence.prices
        shares = len(self.sides) > 1 and self._share_a_binary()
        ours = [build for build in prices.binaries.values() if build.source is Source.BUILT]
        used = [run.build.binary.key for run in self._runs if run.build and run.request.clean_test]

        def request(side: Probe) -> RunRequest:
            binary = graph.compiled(side.pair, trusting_ignore=shares)
            may_lay_over = binary is not None and graph.overlays and self._settings.overlay
            fitting = [it for it in ours if may_lay_over and graph.compiled(it.pair, shares) == binary]
            fitting = [it for it in ours if it.probe == side and not shares] or fitting
            if not (base := max(fitting, key=lambda it: (it.probe in self.sides, used.count(it.key)), default=None)):
                return RunRequest(whole=True)
            made = (build for build in builds if build.probe == side and (not build.base or build.base.key == base.key))
            return RunRequest(build=build.key) if (build := next(made, None)) else RunRequest(base=base.key)

        return {side: request(side) for side in self.sides}

    def _share_a_binary(self) -> bool:
        graph = self._evidence.graph
        binaries = {graph.compiled(side.pair) for side in self.sides}
        return self._settings.overlay and graph.overlays and len(binaries) == 1 and None not in binaries


def ci_builds_will_do(evidence: Evidence, sides: Sequence[Probe]) -> bool:
    """Whether ready builds may be these sides: one workflow made them, with one toolchain. Each shows that only once it
    has been fetched, so until then the answer is yes.
    """
    graph, settings = evidence.graph, evidence.settings
    if any(evidence.is_blocked(side) or not (side.pair in settings.ready or side in settings.cached) for side in sides):
        return False
    builds = [run.build or Build(run.pair) for run in evidence.all_runs if run.probe in sides]
    if len({(build.recipe, build.toolchain) for build in builds}) > 1 or not all(build.toolchain for build in builds):
        return False
    if not any(build.base for build in builds):
        return True
    # CI has laid a side over an older binary. As with our own overlays, the sides must then share that binary.
    binaries = {build.binary.pair for build in builds}
    compiled = {graph.compiled(pair) for pair in (*binaries, *(side.pair for side in sides))}
    return len(binaries) == len(compiled) == 1 and None not in compiled


def ready_to_be_a_side(evidence: Evidence, probe: Probe) -> Probe:
    """A probe of the search, with its build named. One that a control may well need is made as a control would."""
    graph, settings, prices, request = evidence.graph, evidence.settings, evidence.prices, probe.request
    held = graph.holds(probe.pair)
    if request.purpose.is_comparison or request.build or request.makes or (held is None and not probe.binary):
        return probe
    probe = prices.supplied(probe)
    if probe.binary or held is None:
        return probe
    any_build_will_do = settings.hermetic or prices.build == 0 or probe.source is Source.FETCHED
    worth = WORTH_A_CLEAN_TEST if any_build_will_do else WORTH_A_CLEAN_BUILD
    is_last = settings.uses(Heuristic.CLEAN_WHEN_LAST) and (
        held in graph.ends or _chance_of_side(evidence, held) >= worth
    )
    builds_clean = is_last and not (any_build_will_do or probe.request.build or probe.request.base)
    is_clean = builds_clean or bool((build := prices.build_of(probe)) and build.clean)
    request = replace(probe.request, clean_build=builds_clean, clean_test=is_clean or (is_last and any_build_will_do))
    if builds_clean:
        beside = next((last.key for last in _compiled_so_far(evidence)[-1:] if last.clean), "")
        request = replace(request, builder=other_builder(evidence, held), beside=beside)
    return replace(probe, request=request)


def _compiled_so_far(evidence: Evidence) -> list[Build]:
    """By this search, oldest first. Another search's build may be of any age."""
    return [run.build for run in evidence.runs if run.build and not (run.request.build or run.build.base)]


def _chance_of_side(evidence: Evidence, held: Bits) -> float:
    """That the culprit is the pair's newest commit in some repository, or the next."""
    graph, chances = evidence.graph, belief_of(evidence).chances()
    edges = (
        [*graph.members(repo & graph.candidates & held)[-1:], *graph.members(repo & graph.candidates & ~held)[:1]]
        for repo in graph.repo_bits
    )
    return float(sum(chances[edge].sum() for edge in edges))


def other_builder(evidence: Evidence, held: Bits) -> str:
    """A slot of another worker than the one whose build fails first, so that no blame rests on one builder alone."""
    settings, scale = evidence.settings, evidence.scale
    if len(settings.builders) < 2 or not (evidence.conclusive and settings.uses(Heuristic.OTHER_BUILDER)):
        return ""

    def rank(tested: TestedPair) -> tuple[bool, int]:
        # A failure on the good side of this pair is a stray one, and says nothing of the suspect.
        if settings.goal is Goal.FIX:
            return not within(tested.held, held), -tested.held.bit_count()
        return not within(held, tested.held), tested.held.bit_count()

    best = min(evidence.conclusive, key=lambda tested: max(scale.badness(tested.runs)))
    failing = [
        it for it in evidence.conclusive if it.fails or (scale.is_metric and scale.looks_worse(best.runs, it.runs))
    ]
    first = next((run.build.binary for it in sorted(failing, key=rank) for run in it.runs if run.build), None)
    own = settings.builders.get(first.builder) if first and first.source is Source.BUILT else None
    return min((slot for slot, worker in settings.builders.items() if own and worker not in ("", own)), default="")
