import random

import pytest

from lastgood.cli.reproduce.expectations import Seen, plan_reproduction
from lastgood.config.schema import MetricRule
from lastgood.search.records import Goal, Kind, Outcome
from lastgood.views.bisection import BisectionSummary
from lastgood.views.verdict import VerdictView
from tests.views.stored import blaming, commit

LATENCY = MetricRule(pattern="(.*)", better="lower")


def planned(verdict, **fields):
    known = {"goal": Goal.BREAK, "good": {"core": "a"}, "bad": {"core": "b"}, "verdict": verdict}
    return plan_reproduction(BisectionSummary.model_construct(**known | fields), LATENCY, "ms")


def played(plan, **draw):
    while due := [side for side in (plan.good, plan.bad) if plan.wants_run(side)]:
        for side in due:
            side.runs.append(draw[side.name]())
    return plan


def failing(rate, dice=random.Random(1)):  # noqa: B008
    return lambda: Seen(outcome=Outcome.FAIL if dice.random() < rate else Outcome.PASS, cause="NaN")


def blameless(kind):
    return VerdictView(kind=kind, commits=[], confidence=0.99, summary="")


@pytest.mark.parametrize(("good", "bad"), [(0, 0.5), (0, 0.05), (0.1, 0.6), (0.3, 1)])
def test_flaky_failure_is_run_often_enough_to_show(good, bad):
    verdict = blaming(commit("1"), rate_before=good, rate_after=bad)
    shown = [played(planned(verdict), good=failing(good), bad=failing(bad)).holds for _ in range(200)]
    assert sum(shown) >= 198


def test_flaky_failure_is_run_no_longer_than_it_takes_to_see_it_but_its_good_side_is():
    plan = played(planned(None, rate=0.3), good=failing(0), bad=failing(1))
    assert (plan.expected(plan.bad), plan.saw(plan.bad)) == (
        "the failure in about 30% of runs",
        "the failure in 1 of 1 run: NaN",
    )
    assert plan.saw(plan.good) == "a pass in 19 of 19 runs"


@pytest.mark.parametrize(
    ("verdict", "goal", "rates"),
    [
        (blaming(commit("1"), rate_before=0, rate_after=1), Goal.BREAK, (0, 1)),
        (blaming(commit("1"), rate_before=1, rate_after=0), Goal.FIX, (0, 1)),
        (blameless(Kind.ENVIRONMENT), Goal.BREAK, (1, 1)),
        (blameless(Kind.NOT_REPRODUCED), Goal.BREAK, (0, 0)),
        (blameless(Kind.INCONCLUSIVE), Goal.BREAK, (0, 1)),
    ],
)
def test_steady_verdict_holds_for_one_pair_of_outcomes_alone(verdict, goal, rates):
    for good, bad in ((0, 0), (0, 1), (1, 0), (1, 1)):
        plan = played(planned(verdict, goal=goal), good=failing(good), bad=failing(bad))
        assert (plan.holds, plan.most_runs) == ((good, bad) == rates, 1)


@pytest.mark.parametrize(("level", "holds"), [(58, True), (52, False), (40, False)])
def test_slowdown_is_held_against_this_machines_own_level(level, holds):
    plan = planned(blaming(commit("1"), levels=(100, 120)), measures=True)
    played(plan, good=lambda: Seen(outcome=Outcome.PASS, value=50), bad=lambda: Seen(outcome=Outcome.PASS, value=level))
    assert plan.holds == holds
    assert plan.expected(plan.bad) == "at least 10.0% higher (120 ms on the service's machine)"
    assert plan.saw(plan.bad) == f"{level} ms ({level / 50 - 1:+.1%}), the median of 5 runs"
