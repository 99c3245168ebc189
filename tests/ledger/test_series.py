import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastgood.ledger.cases.replay import checkpoint_of, standing_at
from lastgood.ledger.cases.series import Metric
from lastgood.ledger.cases.standing import Claim, Standing, step
from tests.ledger.nights import METRIC
from tests.ledger.test_verdicts import conclude

LATENCY = Metric(higher_is_better=False, tolerance=0.05)
STEADY = [100.0] * 10


def fold(values, excused=(), metric=LATENCY):
    """The nights that were slow, and the standing at the end. A night's pair has its number, counted from 1."""
    standing, slow = Standing(), []
    for night, value in enumerate(values, 1):
        if night in excused:
            standing, _ = step(standing, Claim(night, night, 1, False, False), metric)
        standing, mark = step(standing, Claim(night, night, -night, True, False, value), metric)
        slow += [night] * (mark == "slow")
    return slow, standing


def noisy(levels, noise, seed):
    dice = random.Random(seed)
    return [level * dice.gauss(1, noise) for level in levels]


@pytest.mark.parametrize(("metric", "factor"), [(LATENCY, 1.02), (Metric(True, 0.05), 0.98)])
def test_a_drift_is_noticed_once_it_passes_the_tolerance_and_starts_at_the_old_level(metric, factor):
    slow, standing = fold([*STEADY, *(100 * factor**night for night in range(1, 5))], metric=metric)
    assert (slow, standing.start_id, standing.good_id, standing.bad_id) == ([13, 14], 10, 12, 13)


def test_a_drift_of_months_does_not_take_the_baseline_along():
    slow, _ = fold([*STEADY, *(100 + 0.1 * night for night in range(1, 100))])
    assert 60 < slow[0] < 75


def test_a_clear_step_is_slow_on_its_first_night_and_starts_the_night_before():
    slow, standing = fold([*STEADY, 103, 103, 103, 115])
    assert (slow, standing.start_id) == ([14], 13)


def test_a_large_step_is_slow_even_after_an_unsteady_start():
    assert fold([100, 90, 126])[0] == [3]


def test_a_lucky_night_is_no_baseline_and_hides_no_step():
    assert fold([*STEADY, 70, 100, 100])[0] == []
    assert fold([*STEADY, 70, 100, 112])[0] == [13]


def test_a_gain_that_lasts_is_the_new_baseline():
    assert fold([*STEADY, 70, 70, 70, 100])[0] == [14]


def test_one_slow_night_that_does_not_reproduce_leaves_the_baseline():
    slow, standing = fold([*STEADY, 120, 100, 112], excused=[11])
    assert (slow, standing.series.baseline) == ([13], 100)


def test_a_slowdown_that_no_commit_caused_and_that_lasts_is_the_new_baseline():
    assert fold([*STEADY, 120, 120, 121, 140], excused=[11])[0] == [14]


def test_a_level_at_the_limit_does_not_turn_red_and_green_by_turns():
    assert fold([*STEADY, 106, 106, 104.9, 106, 104.9, 100])[0] == [11, 12, 13, 14, 15]


def test_a_noisy_case_stops_raising_alarms_and_still_shows_a_step():
    runs = [fold(noisy([100] * 110 + [112] * 15, 0.04, seed))[0] for seed in range(200)]
    alarms = [night for slow in runs for night in slow if 10 < night <= 110 and night - 1 not in slow]
    assert len(alarms) <= 200 * 100 / 1000
    assert sum(max(slow, default=0) > 110 for slow in runs) >= 195


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=12)
)
def test_any_values_give_a_standing_that_survives_its_checkpoint(values):
    _, standing = fold(values)
    assert standing_at(checkpoint_of(standing)) == standing


@pytest.fixture
def steady(plain_nights):
    """Nights 1 to 6 measured 2.0."""
    plain_nights.project.configure(test=METRIC).history()
    for night in range(1, 7):
        plain_nights.upload(night, resnet=2.0)
    return plain_nights


@pytest.mark.slow
def test_a_drift_is_bisected_from_the_old_level_and_its_verdict_keeps_the_case_slow(steady):
    assert steady.started(8, resnet=1.96) == steady.started(10, resnet=1.92) == []
    [number] = steady.started(12, resnet=1.85)
    view = steady.project.view(number)
    assert (view.good, view.bad, "old level" in view.assumed[0]) == (steady.pair(6), steady.pair(12), True)

    first, *later = ({"before": steady.pair(night - 1), "after": steady.pair(night)} for night in (7, 9, 11))
    steps = [{"kind": "culprit", "commits": [], "confidence": 1, "summary": "", **sides} for sides in later]
    conclude(steady.project, number, **first, second_causes=steps)
    assert steady.standing() == ("failing", 6, 7)
    assert steady.started(13, resnet=1.85) == [number]
    assert steady.upload(14, resnet=2.0)["recovered"] == 1
    points = steady.get(f"/{steady.case()['id']}/history")["series"]["points"]
    turns = [(steady.night_of(it["commits"]), it["turn"], it["bisection"]) for it in points if it["turn"]]
    assert turns == [(8, "slower", number), (14, "recovered", None)]


def test_a_gain_is_shown_at_its_first_night(steady):
    for night in (7, 8, 9):
        steady.upload(night, resnet=2.5)
    points = steady.get(f"/{steady.case()['id']}/history")["series"]["points"]
    assert [(it["turn"], it["change"], it["baseline"]) for it in points[5:8]] == [
        (None, None, 2),
        ("faster", 0.25, 2.5),
        (None, None, 2.5),
    ]


def test_every_value_of_a_pair_is_kept_and_their_median_counts(steady):
    assert steady.started(6, resnet=1.5) == []
    assert (
        steady.post(
            6,
            [
                {"model": "resnet", "device": "xpu", "mode": "training", "status": "pass", "value": value}
                for value in (1.4, 1.6)
            ],
        ).json()["slowed"]
        == 1
    )
    history = steady.get(f"/{steady.case()['id']}/history")
    assert [(it["value"], round(it["change"], 2)) for it in history["items"][:4]] == [
        (2.0, 0),
        (1.6, -0.2),
        (1.5, -0.25),
        (1.4, -0.3),
    ]
    assert (history["case"]["latest"], history["case"]["unit"]) == (1.6, "x")
