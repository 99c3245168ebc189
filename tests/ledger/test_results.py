import shutil
import threading

import pytest

from lastgood.ledger.uploads import accept
from lastgood.logs import MAX_RESULTS
from tests.ledger.nights import METRIC, result
from tests.support.project import BUG, blamed, failure_log

FAILURE = {"status": "fail", "log": failure_log()}


@pytest.mark.slow
def test_a_failure_is_bisected_once_and_recovers(nights):
    project = nights.project.history(core={3: BUG}, size=8)
    assert nights.started(1, resnet="pass", bert="pass") == []
    [number] = nights.started(4, resnet=FAILURE, bert="pass")
    assert nights.standing() == ("failing", 1, 4)
    assert nights.started(4, resnet=FAILURE) == nights.started(5, resnet="fail") == [number]

    project.drive()
    assert blamed(project.view(number)) == ("culprit", [project.core.line[3]])
    assert nights.standing() == ("failing", 2, 3)
    assert nights.started(6, resnet="fail") == [number]

    assert nights.upload(7, resnet="pass")["recovered"] == 1
    assert nights.standing() == ("recovered", 7, None)
    assert nights.started(8, resnet=FAILURE) not in ([], [number])


def test_a_first_failure_starts_nothing_until_an_older_pass_arrives(plain_nights):
    nights = plain_nights
    nights.project.history()
    answer = nights.upload(4, resnet=FAILURE)
    assert answer["bisections"] == []
    assert "No pass is known for 1 failing case" in answer["notes"][0]
    [number] = nights.started(2, resnet="pass")
    view = nights.project.view(number)
    assert (view.good, view.bad, view.finding["kind"]) == (nights.pair(2), nights.pair(4), "accuracy")


def test_late_uploads_never_move_the_good_pair_back(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(5, resnet="pass")
    assert nights.started(2, resnet="pass") == nights.started(3, resnet="fail") == []
    assert nights.standing() == ("recovered", 5, None)
    assert nights.started(5, resnet="fail") == []
    assert nights.standing() == ("flaky", 5, None)


def test_a_night_that_has_a_case_both_ways_has_not_passed_it(plain_nights):
    plain_nights.project.history()
    plain_nights.post(1, [result("resnet", "fail"), result("resnet", "pass")])
    assert plain_nights.standing() == ("failing", None, 1)


def test_statuses_that_prove_nothing_change_nothing(plain_nights):
    plain_nights.project.history()
    plain_nights.upload(1, resnet="PASS")
    answer = plain_nights.upload(2, resnet="pass_due_to_skip", bert="skip")
    assert answer["notes"][0] == "1 result left out. The status pass_due_to_skip proves nothing."
    assert plain_nights.get()["total"] == 1
    assert plain_nights.standing() == ("passing", 1, None)


def test_a_drop_beyond_the_tolerance_is_a_failure(plain_nights):
    nights = plain_nights
    nights.project.configure(test=METRIC).history()
    assert nights.started(1, resnet=2.0) == nights.started(2, resnet=1.9) == []
    answer = nights.upload(3, resnet=1.7)
    view = nights.project.view(answer["bisections"][0]["id"])
    assert (answer["slowed"], view.finding["kind"], view.finding["details"]) == (1, "performance", {"value": 1.7})
    assert nights.started(4, resnet=1.7) == [view.id]
    nights.upload(5, resnet=1.95)
    assert nights.marks() == ["good", "good", "slow", "slow", "good"]


def test_a_rise_is_the_failure_where_lower_is_better(plain_nights):
    plain_nights.project.configure(test=METRIC.replace("higher", "lower")).history()
    for night, value in enumerate([10.0, 9.0, 13.0]):
        plain_nights.upload(night, resnet=value)
    assert plain_nights.marks() == ["good", "good", "slow"]


def test_results_off_the_branch_are_only_history(plain_nights):
    nights = plain_nights
    core = nights.project.history(size=4).core
    nights.upload(1, resnet="pass", bert="pass")
    side = nights.pair(0) | {"core": core.commit({"a": ""}, ref="refs/heads/release")}
    answer = nights.upload(side, resnet="pass", bert="fail")
    assert (answer["bisections"], "off the branch" in answer["notes"][0]) == ([], True)
    assert nights.standing("resnet") == nights.standing("bert") == ("passing", 1, None)
    assert nights.marks() == ["good", "off_branch"]

    core.git("update-ref", "refs/heads/main", side["core"])
    assert len(nights.started(side, bert="fail")) == 1


def test_a_pin_that_is_off_its_branch_still_counts(plain_nights):
    project = plain_nights.project.history(size=4)
    pinned = project.ops.commit({"a": ""}, ref="refs/heads/hotfix")
    pair = {"core": project.core.commit({"ops.txt": pinned}), "ops": pinned}
    plain_nights.upload(pair, resnet="pass")
    assert plain_nights.case()["commits"] == pair


def test_a_bisection_starts_from_a_pass_that_is_older_in_every_repository(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(nights.pair(1, ops=1), resnet="pass")
    nights.upload(nights.pair(2, ops=3), resnet="pass", bert="pass")
    answer = nights.upload(nights.pair(9, ops=2), resnet="fail", bert="fail")
    assert [nights.project.view(it["id"]).good for it in answer["bisections"]] == [nights.pair(1, ops=1)]
    assert "ahead of the failing one" in nights.case("bert")["waiting"]


def test_an_upload_before_the_first_clone_is_kept(nights, monkeypatch):
    nights.project.history()
    monkeypatch.setattr("lastgood.api.ledger.GIT_TIMEOUT_SECONDS", 0)
    nights.git_timeout = 1
    cloned = threading.Event()
    monkeypatch.setattr(accept, "locate", lambda *_: cloned.wait())
    answers = [
        nights.post(night, [result("resnet", said)]) for night, said in ((3, FAILURE), (3, FAILURE), (1, "pass"))
    ]
    cloned.set()
    assert {answer.status_code for answer in answers} == {202}
    assert len(nights.http.get("/api/v1/results/pending").json()["items"]) == 2

    nights.catch_up()
    assert nights.standing() == ("failing", 1, 3)
    assert nights.project.view(nights.case()["bisection"]).finding["kind"] == "accuracy"
    assert nights.http.get("/api/v1/results/pending").json()["items"] == []


def test_an_upload_waits_visibly_for_a_remote_that_is_unreachable(plain_nights):
    shutil.rmtree(plain_nights.project.history().core.path)
    assert plain_nights.post(1, [result("resnet", "pass")]).status_code == 202
    plain_nights.catch_up()
    [pending] = plain_nights.http.get("/api/v1/results/pending").json()["items"]
    assert pending["error"].startswith("Cannot reach core")


def test_bad_uploads_are_refused_with_the_cause(plain_nights):
    nights = plain_nights
    nights.project.history()
    passed = [result("resnet", "pass")]
    for night, sent, status, words in [
        (1, [{}] * (MAX_RESULTS + 1), 413, "100,000 results"),
        (1, [result("resnet", "green")], 422, "results.0.status"),
        ({}, passed, 422, "which commits"),
        ({"kore": "main"}, passed, 422, "no repository 'kore'"),
        ({"core": "f" * 40}, passed, 422, "no commit ffff"),
    ]:
        answer = nights.post(night, sent)
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert nights.get()["items"] == []
