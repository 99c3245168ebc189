import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastgood.ledger.cases.replay import checkpoint_of, standing_at
from lastgood.ledger.cases.series import Metric
from lastgood.ledger.cases.standing import Claim, Standing, median_of, step
from tests.ledger.nights import METRIC, conclude, result

LATENCY = Metric(higher_is_better=False, tolerance=0.05)
STEADY = [100.0] * 10


def fold(values, excused=(), metric=LATENCY, rerun=None):
    """The nights that were slow, and the standing at the end. A night's pair has its number, counted from 1."""
    standing, slow = Standing(), []
    for night, value in enumerate(values, 1):
        claim = Claim(night, night, -night, True, False, value, excused=night in excused, rerun=rerun)
        standing, mark = step(standing, claim, metric)
        slow += [night] * (mark == "slow")
    return slow, standing


def ranges(values, **how):
    return [(it.start_id, it.end_id) for it in fold(values, **how)[1].regressions]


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
    assert ranges([*STEADY, 103, 103, 103, 115]) == [(13, 14)]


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


def test_a_slow_night_that_passes_does_not_make_a_new_case_blind():
    assert fold([100, 120, 100, 115])[0] == [2, 4]


def test_an_excused_night_excuses_no_other():
    assert fold([*STEADY, 120, 120], excused=[11])[0] == [12]
    assert fold([*STEADY, 120, 120, 120], excused=[11, 12])[0] == [13]


def test_three_excused_nights_in_a_row_are_the_new_baseline():
    assert fold([*STEADY, 120, 120, 121, 120, 140], excused=[11, 12, 13])[0] == [15]


def test_a_rerun_replaces_a_baseline_of_one_night_only_if_that_was_a_lucky_one():
    assert fold([70, 100, 100], excused=[2], rerun=101)[0] == []
    assert fold([70, 100, 100], excused=[2], rerun=70)[0] == [3]


def test_a_slow_case_has_a_regression_for_each_further_slowdown():
    assert ranges([*STEADY, 120, 121, 119, 150, 151]) == [(10, 11), (13, 14)]
    assert ranges([*STEADY, 120, 123, 126, 129]) == [(10, 11), (11, 14)]
    assert ranges([*STEADY, 200, 120, 120, 120, 200]) == [(10, 11), (14, 15)]
    assert ranges([*STEADY, 120, 150, 120], excused=[12]) == [(10, 11)]


def test_a_slow_cases_noise_is_seldom_a_further_slowdown():
    counts = [len(ranges(noisy([100] * 40 + [130] * 60, 0.025, seed))) for seed in range(100)]
    assert min(counts) == 1
    assert sum(counts) <= 105


def test_equal_values_each_count_for_the_median():
    assert median_of([1.5, 1.5, 1.5, 1.2, 1.1], Metric(True, 0.05)) == 1.5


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
    assert turns == [*((night, "slower", number) for night in (8, 10, 12)), (14, "recovered", None)]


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


def test_equal_values_of_one_upload_are_all_kept(plain_nights):
    plain_nights.project.configure(test=METRIC).history()
    plain_nights.upload(1, resnet=1.5)
    assert plain_nights.post(2, [result("resnet", it) for it in (1.5, 1.2, 1.5, 1.1, 1.5)]).json()["slowed"] == 0
    assert plain_nights.case()["latest"] == 1.5


def test_new_cases_learn_their_noise_from_each_other_and_still_show_a_step(plain_nights):
    plain_nights.project.configure(test=METRIC).history()
    dice, slowed = random.Random(0), 0
    for night in range(6):
        values = {f"model{number}": dice.gauss(2, 0.08) for number in range(100)}
        slowed += plain_nights.upload(night, **values, resnet=2.0 if night < 5 else 1.3)["slowed"]
    assert (slowed, plain_nights.standing()) == (1, ("failing", 4, 5))


def test_a_new_case_that_is_uploaded_alone_learns_from_the_stored_ones(plain_nights):
    plain_nights.project.configure(test=METRIC).history()
    dice = random.Random(0)
    for night in range(2):
        plain_nights.upload(night, **{f"model{number}": dice.gauss(2, 0.08) for number in range(30)})
    assert plain_nights.started(2, resnet=2.1) == plain_nights.started(3, resnet=1.85) == []


def test_a_slowdown_that_all_new_cases_share_is_no_noise(plain_nights):
    plain_nights.project.configure(test=METRIC, more="[limits]\nqueue = 2").history()
    models = [f"model{number}" for number in range(10)]
    plain_nights.upload(1, **dict.fromkeys(models, 2.0))
    assert plain_nights.upload(2, **dict.fromkeys(models, 1.7))["slowed"] == 10
