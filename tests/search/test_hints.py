from statistics import fmean

from benchmarks.simulation.machine import Machine
from lastgood.search import Probe, Probes, next_step
from tests.search.scenes import LINE, bisect, blamed, broken_by, edited, runs, terms


def test_a_siblings_culprit_is_confirmed_on_its_builds():
    cached = frozenset({Probe(("a16",)), Probe(("a17",))})
    verdict, machine = bisect(broken_by("a17", terms=terms(suspects=frozenset({"a17"}), cached=cached)))
    assert (blamed(verdict), machine.builds) == (["a17"], 0)
    assert len(machine.runs) <= 5


def test_a_good_hint_saves_builds():
    assert bisect(broken_by("a17", space=edited(LINE, {"a17"}, weight=500)))[1].builds <= 3


def test_misleading_hints_cost_at_most_two_builds_on_average():
    misled = edited(LINE, {"a7", "a33", "a52"}, weight=1e9)
    extra = []
    for culprit in ("a3", "a12", "a21", "a30", "a39", "a48", "a57"):
        verdict, machine = bisect(broken_by(culprit, space=misled))
        assert blamed(verdict) == [culprit]
        extra.append(machine.builds - bisect(broken_by(culprit))[1].builds)
    assert fmean(extra) <= 2


def test_no_weight_turns_a_lucky_streak_into_a_blame():
    assert isinstance(next_step(edited(LINE, {"a30"}, weight=1e12), runs("a29:PP a30:FFF"), terms()), Probes)


def test_a_doubted_commit_needs_new_runs_to_be_blamed_again():
    machine = Machine(broken_by("a30", terms=terms(doubted={"a30": 12})))
    machine.runs += runs("a29:PPPPPP a30:FFFFFF")
    verdict = machine.bisect()
    assert blamed(verdict) == ["a30"]
    assert min(verdict.proof) > 12


def test_a_wrong_verdict_that_is_doubted_gives_way_to_the_true_one():
    machine = Machine(broken_by("a9", terms=terms(doubted={"a30": 12})))
    machine.runs += runs("a29:PPPPPP a30:FFFFFF")
    assert blamed(machine.bisect()) == ["a9"]
