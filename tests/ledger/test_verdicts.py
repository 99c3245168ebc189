import pytest

from lastgood.bisections.corrections import actions
from tests.ledger.nights import conclude
from tests.support.project import BUG


@pytest.fixture
def red(plain_nights):
    """The id of the bisection of a case that passed on night 1 and failed on night 6."""
    plain_nights.project.history()
    plain_nights.upload(1, resnet="pass")
    return plain_nights.started(6, resnet="fail")[0]


@pytest.mark.slow
def test_a_proven_good_side_counts_until_it_is_retracted(nights):
    project = nights.project.history(core={3: BUG}, size=4)
    nights.upload(0, resnet="pass")
    view = project.bisect(bad=nights.pair(4))
    assert nights.standing() == ("failing", 2, 3)
    assert nights.marks() == ["good", "good", "failed"]
    assert nights.started(4, resnet="fail") == [view.id]
    actions.retract(project.service, view.verdict.proof[0].run)
    assert nights.standing() == ("failing", 0, 4)


def test_the_good_side_of_a_fix_is_the_later_one(plain_nights, red):
    number = plain_nights.project.submit(goal="fix", good=plain_nights.pair(12), bad=plain_nights.pair(6))
    conclude(plain_nights.project, number, before=plain_nights.pair(8), after=plain_nights.pair(9), rate_before=1)
    assert plain_nights.standing() == ("recovered", 9, None)


def test_a_flaky_case_recovers_only_after_more_passes_than_luck_gives(plain_nights, red):
    nights = plain_nights
    conclude(nights.project, red, before=nights.pair(3), after=nights.pair(4), rate_before=0, rate_after=0.8)
    for night, status in [(7, "pass"), (8, "fail"), (9, "pass"), (10, "pass")]:
        assert nights.started(night, resnet=status) == [red]
    assert (nights.standing(), nights.case()["passes_needed"]) == (("flaky", 3, 4), 1)
    nights.upload(11, resnet="pass")
    assert nights.standing() == ("recovered", 11, None)


def test_a_flaky_verdict_takes_back_the_lucky_passes_since(plain_nights, red):
    plain_nights.upload(7, resnet="pass")
    conclude(plain_nights.project, red, kind="flaky")
    assert plain_nights.standing() == ("flaky", 1, 6)
    assert plain_nights.marks()[-1] == "lucky"


def test_a_side_that_fails_now_and_then_is_not_good(plain_nights, red):
    conclude(plain_nights.project, red, before=plain_nights.pair(3), after=plain_nights.pair(4), rate_before=0.1)
    assert plain_nights.standing() == ("failing", 1, 4)


def test_a_verdict_off_the_branch_moves_nothing(plain_nights, red):
    side = plain_nights.project.core.commits([{"files": {name: ""}, "ref": "refs/heads/release"} for name in "ab"])
    plain_nights.project.service.mirrors.refresh_for()
    before, after = (plain_nights.pair(0) | {"core": sha} for sha in side)
    conclude(plain_nights.project, red, before=before, after=after)
    assert plain_nights.standing() == ("failing", 1, 6)
