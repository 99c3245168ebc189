from dataclasses import replace
from statistics import fmean

import pytest

from lastgood.search.records import Build, Costs, Outcome, Probes, Run, Verdict
from tests.search.scenes import (
    LINE,
    bisect,
    blamed,
    broken_by,
    edited,
    outlook_after,
    runs,
    settings,
    step_after,
)


def test_a_siblings_culprit_is_confirmed_on_its_builds():
    builds = Build(("a17",), key="one", clean=True), Build(("a16",), key="other", clean=True, beside="one")
    verdict, machine = bisect(broken_by("a17", settings=settings(suspects=frozenset({"a17"}), builds=builds)))
    assert (blamed(verdict), machine.builds) == (["a17"], 0)
    assert len(machine.runs) <= 8


THREE_SUSPECTS = frozenset({"a10", "a30", "a50"})


def controlled(*numbers):
    """The builds that the controls of these commits have left."""
    for number in numbers:
        yield Build((f"a{number}",), key=f"after {number}", clean=True)
        yield Build((f"a{number - 1}",), key=f"before {number}", clean=True, beside=f"after {number}")


@pytest.mark.parametrize("culprit", sorted(THREE_SUSPECTS))
def test_a_night_with_three_culprits_is_sorted_out_on_their_builds(culprit):
    suspecting = settings(suspects=THREE_SUSPECTS, builds=tuple(controlled(10, 30, 50)))
    verdict, machine = bisect(broken_by(culprit, settings=suspecting))
    assert (blamed(verdict), machine.builds) == ([culprit], 0)
    assert len(machine.runs) <= 10


@pytest.mark.parametrize(("suspects", "share"), [({"a30"}, 1 / 2), (THREE_SUSPECTS, 1 / 3)])
def test_suspects_share_the_doubt_that_is_allowed(suspects, share):
    verdict, _ = bisect(broken_by("a30", settings=settings(suspects=frozenset(suspects), builds=tuple(controlled(30)))))
    assert 1 - verdict.confidence <= share * (1 - settings().confidence)


def test_the_commit_that_has_broken_most_cases_is_the_likeliest():
    known = settings(suspects=THREE_SUSPECTS, siblings={"a10": 1, "a30": 5})
    chances = outlook_after(LINE, [], known).chances
    assert chances["a30"] > chances["a10"] > chances["a50"] > chances["a20"]


def test_a_cleared_suspect_leaves_the_chance_of_no_culprit_as_it_was():
    cleared = runs("a30:PPPPPPPPPPPPPPPPPPPP")
    plain, named = (outlook_after(LINE, cleared, settings(suspects=frozenset(it))) for it in ((), ["a30"]))
    assert named.no_culprit == pytest.approx(plain.no_culprit, abs=0.01)


def test_clearing_a_suspect_leaves_less_doubt_for_the_next_commit():
    world = broken_by("a17", bad=0.6)
    unsuspecting, _ = bisect(world)
    verdict, _ = bisect(replace(world, settings=settings(suspects=frozenset({"a30"}), builds=tuple(controlled(30)))))
    assert blamed(verdict) == ["a17"]
    assert verdict.confidence > 0.9997 > unsuspecting.confidence


@pytest.mark.parametrize("rate", [0.3, 0.45, 0.6, 0.75])
def test_luck_blames_an_innocent_suspect_less_often_than_the_doubt_allowed(rate):
    """Both sides fail at that rate. Sums the chances of all the ways in which their runs end in a blame."""
    suspecting = settings(suspects=frozenset({"a30"}), costs=Costs(0, 1))

    def chance_of_blame(history, chance):
        step = step_after(LINE, history, suspecting)
        if isinstance(step, Verdict):
            return chance * (blamed(step) == ["a30"])
        probe = step.probes[0]
        if (probe.pair not in (("a29",), ("a30",)) and chance < 0.05) or chance < 1e-4:
            return 0
        outcomes = ((Outcome.FAIL, rate), (Outcome.PASS, 1 - rate))
        made = ((Run(len(history) + 1, probe.pair, outcome, request=probe.request), odds) for outcome, odds in outcomes)
        # One failure before the suspect clears it, short of a far longer streak.
        return sum(
            chance_of_blame([*history, run], chance * odds)
            for run, odds in made
            if (run.pair, run.outcome) != (("a29",), Outcome.FAIL)
        )

    assert 0 < chance_of_blame([], 1) < 1 - suspecting.confidence


def test_a_good_hint_saves_builds():
    assert bisect(broken_by("a17", commit_range=edited(LINE, {"a17"}, weight=500)))[1].builds <= 3


def test_misleading_hints_cost_at_most_two_builds_on_average():
    misled = edited(LINE, {"a7", "a33", "a52"}, weight=1e9)
    extra = []
    for culprit in ("a3", "a12", "a21", "a30", "a39", "a48", "a57"):
        verdict, machine = bisect(broken_by(culprit, commit_range=misled))
        assert blamed(verdict) == [culprit]
        extra.append(machine.builds - bisect(broken_by(culprit))[1].builds)
    assert fmean(extra) <= 2


def test_no_weight_turns_a_lucky_streak_into_a_blame():
    assert isinstance(step_after(edited(LINE, {"a30"}, weight=1e12), runs("a29:PP a30:FFF"), settings()), Probes)


@pytest.mark.parametrize(("siblings", "rate", "is_short"), [(1, None, False), (2, None, True), (2, 0.9, False)])
def test_cases_that_turn_steadily_at_one_commit_shorten_each_others_proof(siblings, rate, is_short):
    known = settings(suspects=frozenset({"a30"}), siblings={"a30": siblings}, rate=rate, builds=tuple(controlled(30)))
    verdict, machine = bisect(broken_by("a30", settings=known))
    assert (blamed(verdict), len(machine.runs) == 6, len(machine.runs) >= 6) == (["a30"], is_short, True)
