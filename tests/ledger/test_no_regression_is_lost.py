"""A verdict, a mistake or an earlier failure never hides a regression that comes after it."""

import pytest

from tests.ledger.nights import METRIC, conclude
from tests.support.project import BUG, MASKED, READ, blamed, failure_log

INACCURATE = {"status": "fail", "log": failure_log()}
CRASHED = {"status": "fail", "log": "xpu  train resnet\nImportError: cannot import name 'layout'\n"}
SPEED = """speed=100
[ -e "$LASTGOOD_BUILD/bug" ] && speed=85
[ -e "$LASTGOOD_BUILD/masked" ] && speed=50
echo ${speed}x; exit"""


@pytest.fixture
def timed(plain_nights):
    """The test prints 100, or 85 with BUG, or 50 with MASKED."""
    plain_nights.project.configure(test=METRIC).before("test.sh", f"{READ}\n{SPEED}")
    return plain_nights


def verdicts(nights):
    line = nights.project.core.line
    return [(kind, *map(line.index, shas)) for kind, shas in map(blamed, nights.bisections())]


@pytest.mark.slow
def test_a_break_after_a_night_that_was_red_by_chance_is_bisected(nights):
    nights.project.history(core={4: BUG}, size=8)
    nights.upload(1, resnet="pass")
    nights.upload(2, resnet=INACCURATE)
    nights.settle()
    assert (nights.standing(), nights.marks()) == (("failing", 1, 2), ["good", "excused", "failed"])
    assert nights.started(5, resnet=INACCURATE) == nights.started(6, resnet=INACCURATE) == [2]
    nights.settle()
    assert (verdicts(nights), nights.standing()) == ([("not_reproduced",), ("culprit", 4)], ("failing", 3, 4))


@pytest.mark.parametrize("kind", ["not_reproduced", "environment"])
def test_red_nights_that_came_during_a_search_that_blames_nobody_are_bisected_when_it_ends(plain_nights, kind):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass")
    assert [nights.started(night, resnet="fail") for night in (2, 5, 8)] == [[1]] * 3
    conclude(nights.project, 1, kind)
    nights.catch_up()
    assert nights.searched() == [(1, 2), (1, 8)]
    conclude(nights.project, 2, kind)
    nights.catch_up()
    assert nights.started(8, resnet="fail") == [2]


def test_a_flaky_case_that_begins_to_fail_every_night_is_bisected_again(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass")
    conclude(nights.project, *nights.started(2, resnet="fail"), kind="flaky")
    nights.upload(3, resnet="pass")
    # At a rate of a half, seven failures in a row are no longer luck.
    assert [nights.started(night, resnet="fail") for night in range(4, 12)] == [[1]] * 6 + [[2]] * 2
    assert (nights.searched()[1], nights.case()["status"]) == ((3, 10), "failing")


@pytest.mark.slow
def test_a_slowdown_after_a_night_that_was_slow_by_chance_is_bisected(timed):
    timed.project.history(core={3: BUG}, size=4)
    timed.upload(0, resnet=100)
    timed.upload(1, resnet=85)
    timed.settle()
    assert timed.standing() == ("passing", 1, None)
    timed.upload(4, resnet=85)
    assert timed.get("/all-green")["commits"] == timed.pair(1)
    timed.settle()
    assert verdicts(timed) == [("not_reproduced",), ("culprit", 3)]


@pytest.mark.slow
def test_a_fast_first_night_is_no_baseline_once_it_has_been_rerun(timed):
    timed.project.history(size=4)
    timed.upload(0, resnet=130)
    timed.upload(1, resnet=100)
    timed.settle()
    assert verdicts(timed) == [("not_reproduced",)]
    assert (timed.started(2, resnet=100), timed.case()["baseline"]) == ([], 100)


@pytest.mark.slow
def test_a_slow_case_that_slows_again_is_bisected_again_and_stays_slow(timed):
    timed.project.history(core={2: BUG, 5: MASKED}, size=8)
    for night, value in [(0, 100), (1, 100), (3, 85), (6, 50), (7, 50)]:
        timed.upload(night, resnet=value)
    timed.settle()
    assert (verdicts(timed), timed.standing()) == ([("culprit", 2), ("culprit", 5)], ("failing", 1, 2))


@pytest.mark.slow
def test_a_failing_case_that_begins_to_fail_in_another_way_is_bisected_again(plain_nights):
    nights = plain_nights
    nights.project.history(core={2: BUG, 6: MASKED}, size=8)
    for night, said in [(0, "pass"), (4, INACCURATE), (7, CRASHED), (8, "fail")]:
        nights.upload(night, resnet=said)
        nights.settle()
    first, second = verdicts(nights)
    assert f"another way up to core {nights.pair(4)['core'][:10]}" in nights.bisections()[1].assumed[0]
    assert (first, second[-1], nights.standing()) == (("culprit", 2), 6, ("failing", 1, 2))


def test_a_case_that_fails_in_two_ways_by_turns_has_one_bisection_for_each(plain_nights):
    plain_nights.project.history()
    for night, said in enumerate(["pass", *[INACCURATE, CRASHED] * 3]):
        plain_nights.upload(night, resnet=said)
    assert [it.finding["kind"] for it in plain_nights.bisections()] == ["accuracy", "crash"]


def test_a_slow_case_that_begins_to_crash_is_bisected_from_its_last_slow_night(timed):
    timed.project.history()
    for night, said in enumerate([100, 85, 85, CRASHED]):
        timed.upload(night, resnet=said)
    assert timed.searched() == [(0, 1), (2, 3)]


@pytest.mark.parametrize(("kind", "wrong", "right"), [("not_reproduced", 3, 6), ("environment", 6, 6)])
def test_a_verdict_that_blames_nobody_does_not_come_back_after_its_upload_is_retracted(
    plain_nights, kind, wrong, right
):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass")
    mistake = nights.upload(wrong, resnet="fail")
    conclude(nights.project, 1, kind)
    nights.retract(mistake["id"])
    assert nights.started(right, resnet="fail") == [2]
    assert (nights.searched()[1], nights.marks()) == ((1, right), ["good", "failed"])


def test_an_accepted_slowdown_is_the_baseline_until_that_is_undone(nights):
    nights.project.configure(test=METRIC).history()
    nights.upload(1, resnet=100)
    path = f"/api/v1/last-known-good/{nights.case()['id']}/accept"
    assert "is not slow" in nights.http.post(path).json()["detail"]
    nights.upload(2, resnet=85)
    assert (nights.http.post(path).json()["baseline"], nights.standing()) == (85, ("passing", 2, None))
    assert (nights.started(3, resnet=85), nights.get("/all-green")["commits"]) == ([], nights.pair(3))
    nights.upload(4, resnet=70)
    assert nights.searched() == [(1, 2), (3, 4)]

    assert nights.http.post(path, params={"undo": True}).json()["baseline"] == 100
    assert nights.standing() == ("failing", 1, 2)
    assert nights.http.post(path, params={"undo": True}).status_code == 409


def test_an_acceptance_goes_with_the_upload_that_it_was_of(timed):
    timed.project.history()
    timed.upload(1, resnet=100)
    mistake = timed.upload(2, resnet=85)
    timed.http.post(f"/api/v1/last-known-good/{timed.case()['id']}/accept").raise_for_status()
    timed.retract(mistake["id"])
    assert timed.upload(2, resnet=50)["slowed"] == 1
