"""Small histories for the search's tests. Commits are a1, a2, … and, in a second repository, b1, b2, …"""

from dataclasses import replace

from benchmarks.simulation.machine import Machine
from benchmarks.simulation.shop import Shop
from benchmarks.simulation.world import USUAL, Fault, World, history
from lastgood.search import next_step, outlook, review
from lastgood.search.records import Build, Outcome, Run

LINE = history([0] * 60)
# a1 a2 a3 b1 a4 a5 a6 b2 … a45 b15
TWO_REPOS = history([0, 0, 0, 1] * 15)


def settings(**changes):
    return replace(USUAL, **changes)


def broken_by(*shas, commit_range=LINE, **details):
    """A world that fails once it holds all these commits."""
    return World(commit_range, [Fault(shas)], **details)


def bisect(world, seed=0):
    machine = Machine(world, seed)
    return machine.bisect(), machine


def step_after(commit_range, runs, settings):
    return next_step(review(commit_range, runs, settings))


def outlook_after(commit_range, runs, settings):
    return outlook(review(commit_range, runs, settings).evidence)


def mishaps_in(runs, **changes):
    return review(LINE, runs, settings(**changes)).mishaps


def unpatchable(culprit, **details):
    """A world in which no revert or cherry-pick applies."""
    return broken_by(culprit, reverts_conflict=True, picks_conflict=True, **details)


def edited(commit_range, shas, **changes):
    timeline, merged = (
        tuple(replace(commit, **changes) if commit.sha in shas else commit for commit in commits)
        for commits in (commit_range.timeline, commit_range.merged)
    )
    return replace(commit_range, timeline=timeline, merged=merged)


def runs(text, first_id=1, **details):
    """Runs from text such as "a3:PP a4/b1:F", by the first letters of their outcomes."""
    outcomes = {outcome.name[0]: outcome for outcome in Outcome}
    entries = (entry.split(":") for entry in text.split())
    each = [(tuple(pair.split("/")), outcomes[letter]) for pair, letters in entries for letter in letters]
    return [Run(number, pair, outcome, **details) for number, (pair, outcome) in enumerate(each, first_id)]


def blamed(verdict):
    return [commit.sha for commit in verdict.commits]


def tried(machine):
    return list(dict.fromkeys(run.pair for run in machine.runs))


def builds_of(*probes):
    return tuple(Build(probe.pair, probe.source, key=str(number)) for number, probe in enumerate(probes))


def suffering(*accidents, **details):
    return Shop(frozenset(accidents), **details)


def causes(machine):
    return [mishap.cause for mishap in machine.mishaps]


def proof_of(verdict, machine):
    return [run for run in machine.runs if run.id in verdict.proof]
