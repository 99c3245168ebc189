from statistics import fmean

import pytest

from benchmarks.simulation.machine import Machine
from lastgood.search import Build, Costs, Outcome, Probes, Run, Verdict, next_step
from tests.search.scenes import LINE, bisect, blamed, broken_by, edited, runs, terms


def test_a_siblings_culprit_is_confirmed_on_its_builds():
    builds = Build(("a16",), key="one", clean=True), Build(("a17",), key="other", clean=True, beside="one")
    verdict, machine = bisect(broken_by("a17", terms=terms(suspects=frozenset({"a17"}), builds=builds)))
    assert (blamed(verdict), machine.builds) == (["a17"], 0)
    assert len(machine.runs) <= 8


@pytest.mark.parametrize("rate", [0.3, 0.45, 0.6, 0.75])
def test_luck_blames_an_innocent_suspect_less_often_than_the_doubt_allowed(rate):
    """Both sides fail at that rate. Sums the chances of all the ways in which their runs end in a blame."""
    suspecting = terms(suspects=frozenset({"a30"}), costs=Costs(0, 1))

    def chance_of_blame(history, chance):
        step = next_step(LINE, history, suspecting)
        if isinstance(step, Verdict):
            return chance * (blamed(step) == ["a30"])
        probe = step.probes[0]
        if (probe.pair not in (("a29",), ("a30",)) and chance < 0.05) or chance < 1e-4:
            return 0
        outcomes = ((Outcome.FAIL, rate), (Outcome.PASS, 1 - rate))
        made = ((Run(len(history) + 1, probe.pair, outcome, order=probe.order), odds) for outcome, odds in outcomes)
        # One failure before the suspect clears it, short of a far longer streak.
        return sum(
            chance_of_blame([*history, run], chance * odds)
            for run, odds in made
            if (run.pair, run.outcome) != (("a29",), Outcome.FAIL)
        )

    assert 0 < chance_of_blame([], 1) < 1 - suspecting.confidence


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
