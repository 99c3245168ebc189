import pytest
from sqlalchemy import select, update

from lastgood.bisections.corrections import actions
from lastgood.store.tables import Bisection, Run
from tests.ledger.nights import METRIC
from tests.support.project import BUG, READ, blamed

MODELS = [f"model{number}" for number in range(6)]


def all_say(said, models=MODELS):
    return dict.fromkeys(models, said)


def break_the_driver(project):
    project.before("test.sh", f'{READ}; [ -e driver ] && echo "RuntimeError: Native API failed" && exit 1')
    (project.folder / "driver").touch()


@pytest.mark.slow
def test_a_broken_driver_gives_one_verdict_and_overflows_no_queue(nights):
    project = nights.project.configure(more="[limits]\nqueue = 6").history(size=4)
    break_the_driver(project)
    nights.upload(1, **all_say("pass"))
    canary, *others = nights.started(3, **all_say("fail"))
    project.advance()
    assert len(others) == 2
    assert f"bisection {canary}" in project.view(others[0]).waiting
    assert f"bisection {canary}" in nights.case(MODELS[-1])["waiting"]

    nights.settle()
    assert blamed(project.view(canary)) == ("environment", [])
    assert {project.view(number).id for number in others} == {canary}
    assert {case["bisection"] for case in nights.get()["items"]} == {canary}
    with project.service.database.read() as session:
        assert set(session.scalars(select(Run.bisection_id))) == {canary}

    # The next night may hide a real regression, so it has a canary of its own.
    second, *_ = nights.started(4, **all_say("fail"))
    nights.settle()
    assert {case["bisection"] for case in nights.get()["items"]} == {second}
    with project.service.database.read() as session:
        assert set(session.scalars(select(Run.bisection_id))) == {canary, second}


@pytest.mark.slow
def test_a_red_night_with_a_culprit_bisects_every_case_in_turn(plain_nights):
    nights = plain_nights
    project = nights.project.configure(more="[limits]\nqueue = 4").history(core={2: BUG}, size=4)
    nights.upload(1, **all_say("pass", MODELS[:3]))
    assert len(nights.started(2, **all_say("fail_accuracy", MODELS[:3]))) == 2
    nights.settle()
    views = [project.view(case["bisection"]) for case in nights.get()["items"]]
    assert [(view.model, *blamed(view)) for view in views] == [
        (model, "culprit", [project.core.line[2]]) for model in MODELS[:3]
    ]
    assert views[0].steps[0].pair == nights.pair(1)


def test_a_night_sent_in_parts_has_one_canary_and_another_device_has_none(plain_nights):
    nights = plain_nights
    project = nights.project.history(size=4)
    nights.upload(1, **all_say("pass"), bert={"device": "cuda", "status": "pass"})
    canary, *_ = nights.started(3, **all_say("fail", MODELS[:3]))
    nights.upload(3, **all_say("fail", MODELS[3:]), bert={"device": "cuda", "status": "fail"})
    project.advance()
    waiting = {case["model"]: project.view(case["bisection"]).waiting or "" for case in nights.get()["items"]}
    assert [model for model, why in waiting.items() if f"red. Waiting for bisection {canary} " in why] == MODELS[1:]


@pytest.mark.slow
def test_an_environment_verdict_that_is_taken_back_answers_for_nobody_else(plain_nights):
    nights = plain_nights
    project = nights.project.history(size=4)
    break_the_driver(project)
    nights.upload(1, **all_say("pass", MODELS[:3]))
    canary, follower, _ = nights.started(3, **all_say("fail", MODELS[:3]))
    nights.settle()
    actions.reopen(project.service, canary, wrong=True)
    assert project.view(follower).id == canary
    actions.cancel(project.service, canary)
    nights.catch_up()
    assert project.view(follower).id == follower
    assert project.view(nights.case(MODELS[1])["bisection"]).state == "queued"


@pytest.mark.slow
def test_a_case_that_stays_red_after_the_driver_is_fixed_gets_its_own_bisection(plain_nights):
    nights = plain_nights
    break_the_driver(nights.project.history(size=4))
    nights.upload(1, **all_say("pass", MODELS[:3]))
    nights.upload(3, **all_say("fail", MODELS[:3]))
    nights.settle()
    [number] = nights.started(4, model0="pass", model1="pass", model2="fail")
    assert nights.project.view(number).model == "model2"


@pytest.mark.slow
def test_a_slower_machine_gives_one_verdict_a_night_and_a_new_baseline_on_the_third(plain_nights):
    nights = plain_nights
    project = nights.project.configure(test=METRIC).history(size=8)
    project.before("test.sh", f"{READ}; echo 1.0x; exit")
    for night, value in enumerate([2.0, 2.0, 1.0, 1.0, 1.0]):
        nights.upload(night, **all_say(value, MODELS[:3]))
    nights.settle()
    ended = nights.http.get("/api/v1/bisections").json()["items"]
    assert [blamed(project.view(it["id"])) for it in ended] == [("environment", [])] * 3
    assert nights.started(5, **all_say(1.0, MODELS[:3])) == []
    assert {case["baseline"] for case in nights.get()["items"]} == {1.0}


@pytest.mark.slow
def test_bisections_that_start_by_themselves_wait_for_the_daily_budget(plain_nights):
    nights = plain_nights
    project = nights.project.configure(search='daily_budget = "2h"').history(core={2: BUG}, size=4)
    nights.upload(1, resnet="pass", bert="pass", vgg="pass")
    nights.upload(2, resnet="fail_accuracy")
    project.drive()

    def change_runs(**values):
        with project.service.database.write() as session:
            session.execute(update(Run).values(**values))

    change_runs(test_seconds=7200)
    [held] = nights.started(2, bert="fail_accuracy")
    asked = project.bisect("vgg", good=nights.pair(1), bad=nights.pair(2))
    assert asked.state == "done"
    assert project.view(held).waiting.startswith("Waiting for the daily budget")
    assert project.view(held).steps == []

    change_runs(finished_at=Run.finished_at - 86_400)
    with project.service.database.write() as session:
        session.execute(update(Bisection).where(Bisection.id == held).values(due_at=0))
    project.drive()
    assert project.view(held).state == "done"
