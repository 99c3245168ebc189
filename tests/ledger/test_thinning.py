import pytest

from lastgood.ledger.cases.thinning import thin_out
from tests.ledger.nights import METRIC
from tests.support.repos import EPOCH, HOUR

DAY = 24 * HOUR


def nights_of(nights, model):
    entries = nights.get(f"/{nights.case(model)['id']}/history")["items"]
    return sorted(nights.night_of(entry["commits"]) for entry in entries)


@pytest.mark.slow
def test_thinning_keeps_a_pass_a_week_and_all_that_anything_rests_on(nights):
    project = nights.project.configure(test=METRIC)
    project.ops.grow(1)
    # A week begins on the nights 4, 11 and 18.
    project.core.grow(22, {0: {"ops.txt": project.ops.line[0]}}, every=DAY)
    for night in range(21):
        nights.upload(night, resnet=2.0, bert="fail" if night == 7 or night > 14 else "pass")
    before = nights.get(), nights.get("/all-green")

    assert thin_out(project.service.database, EPOCH + 19 * DAY) == 21
    assert nights_of(nights, "resnet") == [0, 4, 6, 11, 14, 18, 19, 20]
    assert nights_of(nights, "bert") == [0, 4, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20]
    assert (nights.get(), nights.get("/all-green")) == before
    assert thin_out(project.service.database, EPOCH + 19 * DAY) == 0
    assert nights.upload(21, resnet=1.5)["slowed"] == 1


def test_the_command_thins_only_what_is_over_a_month_old(plain_nights, lastgood):
    plain_nights.project.history()
    for night in range(4):
        plain_nights.upload(night, resnet="pass")
    assert lastgood("uploads", "thin", "--days", "7")[0] == 2
    assert "Removed 0 passes" in lastgood("uploads", "thin", "--days", "100000")[1]
    assert "Removed 2 passes" in lastgood("uploads", "thin", "--days", "30")[1]
