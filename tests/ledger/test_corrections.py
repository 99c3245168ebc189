import shutil

import pytest

from lastgood.bisections.corrections import actions
from lastgood.ledger.uploads import retract
from lastgood.store.tokens import Scope, create_token
from tests.ledger.nights import METRIC, result
from tests.ledger.test_red_nights import MODELS, all_say
from tests.support.project import BUG


def test_an_upload_with_the_wrong_commit_is_retracted_with_its_bisection(nights):
    nights.project.history()
    nights.upload(1, resnet="pass", bert="pass")
    before = nights.get(), nights.get("/all-green")
    wrong = nights.upload(9, resnet="pass", bert="fail", vgg="pass")
    assert nights.upload(9, vgg="pass", bert="fail", resnet="pass")["id"] == wrong["id"]

    [started] = wrong["bisections"]
    assert nights.retract(wrong["id"])["cancelled"] == [started["id"]]
    assert (nights.get(), nights.get("/all-green")) == before
    assert nights.project.view(started["id"]).state == "cancelled"
    assert nights.retract(wrong["id"])["cancelled"] == []
    assert [(it["id"], it["state"], it["results"]) for it in nights.uploads()] == [
        (2, "retracted", 3),
        (1, "entered", 2),
    ]
    assert nights.started(9, resnet="pass", bert="fail", vgg="pass") not in ([], [started["id"]])


def test_a_failure_that_a_wrong_pass_hid_is_bisected_once_that_is_retracted(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass", bert="pass")
    wrong = nights.upload(6, resnet="pass", bert="pass")["id"]
    assert nights.started(4, resnet="fail") == []
    [too_narrow] = nights.started(8, bert="fail")
    assert nights.retract(wrong)["cancelled"] == [too_narrow]
    views = [nights.project.view(nights.case(model)["bisection"]) for model in ("resnet", "bert")]
    assert [(view.good, view.bad) for view in views] == [
        (nights.pair(1), nights.pair(4)),
        (nights.pair(1), nights.pair(8)),
    ]


def test_a_bisection_goes_on_that_a_report_or_another_upload_calls_for(plain_nights):
    nights = plain_nights
    project = nights.project.history()
    nights.upload(1, resnet="pass", bert="pass")
    both = nights.upload(4, resnet="fail_accuracy", bert="fail")
    nights.upload(4, bert="fail")
    project.submit(log="xpu  train resnet\nfail_accuracy\n", good=nights.pair(1), bad=nights.pair(4))
    assert nights.retract(both["id"])["cancelled"] == []
    assert [project.view(it["id"]).state for it in both["bisections"]] == ["queued", "queued"]
    assert (nights.standing(), nights.standing("bert")) == (("passing", 1, None), ("failing", 1, 4))


@pytest.mark.slow
def test_a_verdict_leaves_the_ledger_with_its_upload_and_returns_with_it(plain_nights):
    nights = plain_nights
    nights.project.history(core={3: BUG}, size=4)
    nights.upload(1, resnet="pass")
    before = nights.get()
    red = nights.upload(4, resnet="fail_accuracy")
    nights.settle()
    nights.retract(red["id"])
    assert nights.get() == before
    assert nights.started(4, resnet="fail_accuracy") == [red["bisections"][0]["id"]]
    assert nights.standing() == ("failing", 2, 3)


@pytest.mark.slow
def test_a_retracted_red_night_leaves_nothing_queued_or_owed(plain_nights):
    nights = plain_nights
    nights.project.configure(more="[limits]\nqueue = 6").history(size=4)
    nights.upload(1, **all_say("pass"))
    before = nights.get()
    assert len(nights.retract(nights.upload(3, **all_say("fail"))["id"])["cancelled"]) == 3 < len(MODELS)
    nights.catch_up()
    assert nights.get() == before
    assert {it["state"] for it in nights.http.get("/api/v1/bisections").json()["items"]} == {"cancelled"}


def test_a_slowdown_against_a_retracted_baseline_is_called_off(plain_nights):
    nights = plain_nights
    nights.project.configure(test=METRIC).history()
    wrong = nights.upload(1, resnet=3.0)["id"]
    [number] = nights.started(2, resnet=2.0)
    assert (nights.retract(wrong)["cancelled"], nights.standing()) == ([number], ("passing", 2, None))


def test_a_retraction_that_was_cut_short_is_completed(plain_nights, monkeypatch):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass")
    red = nights.upload(2, resnet="fail")
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(retract, "withdraw_bisections", lambda *_: 1 / 0)
        patched.setattr(retract, "_TAKE_OVER_SECONDS", 0)
        retract.retract_upload(nights.project.service, red["id"])
    nights.catch_up()
    assert (nights.uploads()[0]["state"], nights.case()["bisection"]) == ("retracted", None)
    assert nights.project.view(red["bisections"][0]["id"]).state == "cancelled"


def test_a_pending_upload_is_dismissed_or_keeps_its_id(plain_nights):
    nights = plain_nights
    core = nights.project.history().core.path
    shutil.move(core, core.with_name("away"))
    dismissed, kept = (nights.post(night, [result("resnet", "pass")]).json()["id"] for night in (2, 1))
    assert nights.retract(dismissed)["state"] == "retracted"
    shutil.move(core.with_name("away"), core)
    assert nights.upload(1, resnet="pass")["id"] == kept
    nights.catch_up()
    assert nights.standing() == ("passing", 1, None)
    assert [it["state"] for it in nights.uploads()] == ["entered", "retracted"]
    assert not list(nights.project.home.rglob("uploads/*.json"))


def test_only_an_admin_corrects_the_ledger(plain_nights):
    project = plain_nights.project.history()
    plain_nights.upload(1, resnet="pass")
    with project.service.database.write() as session:
        token = create_token(session, "ci", Scope.SUBMIT)
    with project.client(token) as client:
        assert {
            client.post(f"/api/v1/{path}").status_code for path in ("uploads/1/retract", "last-known-good/1/retire")
        } == {403}
    assert plain_nights.http.post("/api/v1/uploads/2/retract").status_code == 404


@pytest.mark.slow
def test_a_cancelled_bisection_stays_so_until_a_newer_night_fails(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass")
    [first] = nights.started(2, resnet="fail")
    actions.cancel(nights.project.service, first)
    assert nights.started(2, resnet="fail") == nights.started(2, resnet="fail", bert="pass") == [first]
    assert nights.project.view(first).state == "cancelled"
    [second] = nights.started(3, resnet="fail")
    listed = nights.get(f"/{nights.case()['id']}/history")["bisections"]
    assert [(it["id"], it["state"]) for it in listed] == [(second, "queued"), (first, "cancelled")]


def test_a_retired_case_holds_nothing_back_and_starts_nothing_until_it_is_restored(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass", bert="pass")
    path = f"/api/v1/last-known-good/{nights.case()['id']}"
    assert nights.http.post(f"{path}/retire").json()["retired"]
    answer = nights.upload(2, resnet="fail", bert="pass")
    assert (answer["bisections"], answer["notes"]) == ([], ["Retired, and so not bisected: 1 failing case."])
    assert (nights.get("/all-green")["commits"], nights.get()["total"]) == (nights.pair(2), 1)
    assert [case["model"] for case in nights.get(retired=True)["items"]] == ["resnet"]
    assert nights.http.post(f"{path}/restore").json()["bisection"] == 1
    assert nights.get("/all-green")["commits"] == nights.pair(1)
    assert nights.searched() == [(1, 2)]
