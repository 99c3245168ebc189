"""From a suspect, through its control, to a verdict that names it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from lastgood.search.belief import Belief, belief_of
from lastgood.search.compare import Comparison, Side, compare, failure_rate, one_at_a_time
from lastgood.search.control import Control, ci_builds_will_do
from lastgood.search.evidence import Evidence, TestedPair
from lastgood.search.graph import Bits, moved, within
from lastgood.search.locate import Suspect, most_telling
from lastgood.search.options import Option
from lastgood.search.records import Heuristic, Kind, Pair, Probe, Probes, Purpose, Source, Verdict

# The prior that a suspect is guilty, as its control sees it: the search's own runs may all have been fooled.
GUILTY = 0.9
# The search checks its confidence after every run, which makes a chance streak likelier to end it. So past this many
# runs the doubt allowed shrinks fast, down to a share of what the confidence leaves: by then a run more costs little.
FREE_LOOKS, LEAST_DOUBT = 8, 0.1
# A search that has cleared its named suspects has had that chance to stop as well.
LEAST_DOUBT_AFTER_SUSPECTS = 0.03
# So many other cases that turn at a commit make it so many times as likely, even to one who has heard no hints.
SIBLINGS = 2
# After controls on so many pairs were inconclusive, where other runs were not, it is clean runs that do not work.
MOST_FAILED_CONTROLS = 2
# No side runs more often than this in a row, so that a change with time shows on both.
LONGEST_TURN = 4
# So many of the nearest pairs that hold a suspect are considered for its far side.
NEAREST = 12


class TooSmall:
    """The metric's step at the suspect is within the tolerance."""


@dataclass(frozen=True)
class _Bracket:
    """`after` holds `commits`, and `before` holds all the rest of it: one pair, or one for each parent of a merge."""

    commits: Bits
    before: list[TestedPair]
    after: TestedPair
    # What it would take to run the sides that have not shown their outcome.
    minutes: float


def blame(evidence: Evidence, suspect: Suspect) -> Probes | Verdict | TooSmall | None:
    """None if no control can be run."""
    graph, settings = evidence.graph, evidence.settings
    bracket = _tightest_bracket(evidence, suspect.commits, suspect.options)
    if bracket is None or controls_cannot_run(evidence):
        return None
    control = Control(evidence, _sides_of(evidence, bracket, suspect.options))
    if len({run.build.toolchain for run in control.runs if run.build} - {""}) > 1:
        return None
    answer: Probe | float | TooSmall | None = control.side_in_turn()
    if control.has_taken_turns:
        answer = (_weigh_step if settings.metric else _weigh_failures)(evidence, bracket.commits, control)
    if not isinstance(answer, Probe):
        return _verdict(evidence, bracket.commits, control, answer) if isinstance(answer, float) else answer
    likely = tuple(graph.commits[index] for index in graph.members(bracket.commits))
    if second := control.side_to_build_at_once():
        return Probes(probes=(control.probe(second),), likely=likely)
    searching = (probe for probe in settings.running if not probe.request.purpose.is_comparison)
    cancel = tuple(probe for probe in searching if probe not in settings.cached and probe not in control.sides)
    return replace(one_at_a_time(control.probe(answer), settings), cancel=cancel, likely=likely)


def controls_cannot_run(evidence: Evidence) -> bool:
    blocked = [tested.inconclusive[-1] for tested in evidence.conclusive if tested.blocked]
    has_worked = any(run.is_conclusive and run.request.purpose is Purpose.CONTROL for run in evidence.runs)
    return sum(run.request.purpose is Purpose.CONTROL for run in blocked) >= MOST_FAILED_CONTROLS and not has_worked


def _weigh_failures(evidence: Evidence, commits: Bits, control: Control) -> Probe | float | None:
    """The confidence, or the side to run next. Three must be convinced: the belief, a belief that has heard no hints,
    and `compare`, which sees only the control's own runs. Its doubt is added to the larger of theirs.
    """
    allowed, (hinted, unhinted) = _doubt_allowed(evidence, commits), _beliefs_doubts(evidence, commits)
    doubt, (fooled, weakest) = max(hinted, unhinted), _weakest_pair(evidence, control)
    # The control is run for its own sake only while it has most of the doubt.
    controls_share = max(allowed - doubt, min(doubt, fooled), allowed / 2)
    result = compare(evidence.scale, *weakest, prior=GUILTY, doubt=min(controls_share, 1 - GUILTY))
    if result is Comparison.DIFFERENT and doubt + fooled <= allowed:
        return 1 - doubt - fooled
    if result is Comparison.SAME or _is_long_turn(control):
        return control.side_in_turn()
    if isinstance(result, Probe):
        return result
    ways = [Option(side, tested, 0, 1) for side in control.sides if (tested := evidence.place(side))]
    best = most_telling(evidence, ways, doubt, Belief.impartial if unhinted > hinted else None)
    return best or (1 - doubt - fooled if 1 - doubt - fooled >= evidence.settings.confidence else None)


def _weigh_step(evidence: Evidence, commits: Bits, control: Control) -> Probe | float | TooSmall:
    """For a metric `compare` alone decides: pairs measured at other times cannot outweigh a step measured by turns."""
    allowed, (_, weakest) = _doubt_allowed(evidence, commits), _weakest_pair(evidence, control)
    result = compare(evidence.scale, *weakest, prior=GUILTY, doubt=min(allowed, 1 - GUILTY))
    if isinstance(result, Probe):
        return control.side_in_turn() if _is_long_turn(control) else result
    return 1.0 - min(max(_beliefs_doubts(evidence, commits)), allowed) if result is Comparison.DIFFERENT else TooSmall()


def _beliefs_doubts(evidence: Evidence, commits: Bits) -> tuple[float, float]:
    """With the hints, and without."""
    belief = belief_of(evidence)
    unhinted = 1 - belief.impartial().chance_of(commits) if evidence.settings.uses(Heuristic.IMPARTIAL) else 0
    return 1 - belief.chance_of(commits), unhinted / (SIBLINGS if _has_siblings(evidence, commits) else 1)


def _weakest_pair(evidence: Evidence, control: Control) -> tuple[float, tuple[Side, Side]]:
    """Of a merge's parents, the one that least surely differs from it: that doubt, and the two sides, good first."""
    *befores, after = map(control.side, control.sides)
    pairs = [evidence.settings.goal.good_first(before, after) for before in befores]
    doubts = [1 - evidence.scale.chance_of_step(good.runs, bad.runs, GUILTY) for good, bad in pairs]
    return max(doubts), pairs[doubts.index(max(doubts))]


def _is_long_turn(control: Control) -> bool:
    return len({run.pair for run in control.runs[-LONGEST_TURN:]}) == 1


def _has_siblings(evidence: Evidence, commits: Bits) -> bool:
    settings, blamed = evidence.settings, evidence.graph.commits[commits.bit_length() - 1]
    is_steady = not settings.rate and all(len(set(tested.scores)) == 1 for tested in evidence.conclusive)
    return settings.uses(Heuristic.SIBLINGS) and is_steady and settings.siblings.get(blamed.sha, 0) >= SIBLINGS


def _doubt_allowed(evidence: Evidence, commits: Bits) -> float:
    settings, suspects = evidence.settings, evidence.suspects
    if not settings.uses(Heuristic.RISING_THRESHOLD):
        return 1 - settings.confidence
    looks = sum(len(tested.runs) for tested in evidence.conclusive) + len(evidence.beyond)
    # A lucky streak may favour any named suspect, or some other commit, so none gets more than its share.
    share = 1 if settings.metric or not suspects or _has_siblings(evidence, commits) else 1 / max(len(suspects), 2)
    is_second_try = suspects and not settings.metric and not any(commits >> index & 1 for index in suspects)
    least = LEAST_DOUBT_AFTER_SUSPECTS if is_second_try else LEAST_DOUBT
    return (1 - settings.confidence) * max(min((FREE_LOOKS / looks) ** 4, share), least)


def _verdict(evidence: Evidence, commits: Bits, control: Control, confidence: float) -> Verdict:
    graph, scale = evidence.graph, evidence.scale
    blamed = tuple(graph.commits[index] for index in graph.members(commits))
    *befores, after = control.sides
    # Of a merge's parents, the one on the timeline stands for "before".
    before = min(befores, key=lambda side: graph.position(graph.holds(side.pair) or 0) is None)
    verdict = Verdict(
        kind=Kind.CULPRIT if len(blamed) == 1 else Kind.RANGE,
        commits=blamed,
        confidence=confidence,
        proof=tuple(run.id for run in control.runs),
        before=before.pair,
        after=after.pair,
    )
    if scale.is_metric:
        low, high = (scale.value_of(median(control.scores_on(side))) for side in (before, after))
        return replace(verdict, level_before=low, level_after=high)
    earlier = [run for tested in evidence.conclusive if not tested.held & commits for run in tested.runs]
    later = [run for tested in evidence.conclusive if within(commits, tested.held) for run in tested.runs]
    return replace(verdict, rate_before=failure_rate(earlier), rate_after=failure_rate(later))


def _tightest_bracket(evidence: Evidence, cell: Bits, options: Sequence[Option]) -> _Bracket | None:
    """The nearest pairs around a cell that can be run, and of those the cheapest to complete."""
    graph = evidence.graph
    ways = {option.tested: option for option in options}
    runnable = (tested for tested in dict.fromkeys([*evidence.conclusive, *ways]) if not tested.blocked)
    pairs = sorted(runnable, key=lambda tested: tested.held.bit_count())
    # The other repositories must be equal on both sides, or the change might be theirs.
    movable = sum(bits & graph.candidates for bits in graph.repo_bits if bits & cell)
    if cell.bit_count() > 1:
        movable = graph.candidates

    def shows(tested: TestedPair, score: int) -> bool:
        return bool(tested.scores) if evidence.settings.metric else score in tested.scores

    brackets = []
    for source in dict.fromkeys(tested.source for tested in pairs):
        alike = [tested for tested in pairs if tested.source is source]
        highs = [tested for tested in alike if within(cell, tested.held) and (tested in ways or shows(tested, 1))]
        lows = [tested for tested in alike[::-1] if not cell & tested.held and (tested in ways or shows(tested, 0))]
        for after in highs[:NEAREST]:
            below = [tested for tested in lows if within(tested.held, after.held)]
            beside = [tested for tested in below if within(after.held & ~tested.held, movable | graph.base)]
            before = _cover(after, beside) or below[:1]
            commits = after.held
            for tested in before:
                commits &= ~tested.held
            if before and within(commits, graph.candidates):
                sides = [(after, 1), *((tested, 0) for tested in before)]
                missing = [ways[tested] for tested, score in sides if not shows(tested, score)]
                minutes = sum(way.setup + evidence.prices.test for way in missing)
                brackets.append(_Bracket(commits, before, after, minutes))
    return min(brackets, key=lambda bracket: (bracket.commits.bit_count(), bracket.minutes), default=None)


def _cover(after: TestedPair, largest_first: list[TestedPair]) -> list[TestedPair]:
    left = after.held
    chosen: list[TestedPair] = []
    for tested in largest_first:
        if tested.held & left or not chosen:
            chosen.append(tested)
            left &= ~tested.held
    return chosen


def _sides_of(evidence: Evidence, bracket: _Bracket, options: Sequence[Option]) -> list[Probe]:
    """The very pairs around the commits, whatever is ignored: first those before, and last the one after."""
    graph, around = evidence.graph, (*bracket.before, bracket.after)
    known = {option.tested: option.probe.pair for option in options}
    known |= {tested: tested.runs[-1].pair for tested in evidence.conclusive}
    # Where we cannot build, any ready builds will have to do.
    if bracket.after.source is Source.FETCHED and any(evidence.at(tested.held).blocked for tested in around):
        return [Probe(known[tested], Source.FETCHED) for tested in around]
    members = graph.members(bracket.commits)
    first, last = graph.commits[members[0]], graph.commits[members[-1]]

    def exact(tested: TestedPair, *pairs: Pair) -> Pair:
        fitting = (pair for pair in pairs if graph.holds(pair) == tested.held and not evidence.settings.skips(pair))
        return next(fitting, known[tested])

    after = exact(bracket.after, moved(known[bracket.after], last.repo, last.sha))
    parents = [*(moved(after, first.repo, it) for it in first.parents), graph.pairs[graph.arrival[members[0]] - 1]]
    pairs = [*(exact(tested, *parents) for tested in bracket.before), after]
    ready = [Probe(pair, Source.FETCHED) for pair in pairs]
    is_exact = after[first.repo] == first.sha and set(pairs[:-1]) == set(parents[:-1]) and first is last
    if bracket.after.source is Source.FETCHED and is_exact and ci_builds_will_do(evidence, ready):
        return ready
    return list(map(Probe, pairs))
