"""[[watch]]"""

import pytest
from sqlalchemy import select, update

from lastgood.errors import InputError
from lastgood.history.mirrors import Mirrors
from lastgood.ledger.watching import Watcher
from lastgood.search.records import Kind
from lastgood.store.tables import Tryout
from tests.ledger.nights import METRIC, Nights
from tests.support.project import BROKEN, blamed
from tests.web.visitor import Visitor

WATCH = """
[[watch]]
every = "24h"
cases = [{ test = "train", model = "resnet", device = "xpu" }, { test = "train", model = "vit", mode = "Train" }]
"""


def watched(project, **lines):
    project.history(size=2).configure(more=WATCH, **lines)
    return Nights(project)


def rounds(project):
    with project.service.database.read() as session:
        return session.scalars(select(Tryout).order_by(Tryout.id)).all()


def pass_a_day(project):
    with project.service.database.write() as session:
        session.execute(update(Tryout).values(created_at=Tryout.created_at - 86_401))


def a_round(nights):
    """Each step is that of a new process."""
    pass_a_day(nights.project)
    for _ in range(2):
        Watcher(nights.project.service).step()
        nights.settle()


@pytest.mark.slow
def test_new_heads_are_tested_and_what_turns_red_is_bisected(project):
    nights = watched(project)
    a_round(nights)
    assert (nights.standing("resnet"), nights.case("vit")["mode"]) == (("passing", 2, None), "training")
    assert (project.calls("build"), project.calls("test")) == (1, 2)

    project.core.grow(3, {4: {"marks/bug-vit": ""}})
    a_round(nights)
    [view] = nights.bisections("vit")
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[4]])
    assert (nights.standing("resnet"), nights.bisections("resnet")) == (("passing", 5, None), [])

    project.core.commit({"marks/bug-vit": None})
    a_round(nights)
    assert project.view(view.id).verdict.fixed.commits == project.head
    assert "were tried on 2 cases" in Visitor(project.service).read("/tryouts/3")


@pytest.mark.slow
def test_a_round_waits_for_its_time_and_for_the_heads_to_move(plain_project):
    nights = watched(plain_project)
    a_round(nights)
    plain_project.core.grow(1)
    Watcher(plain_project.service).step()
    assert len(rounds(plain_project)) == 1
    a_round(nights)
    a_round(nights)
    assert [it.commits for it in rounds(plain_project)] == [nights.pair(2), nights.pair(3)]
    assert len(nights.uploads()) == 2


def test_two_servers_make_one_round(project, monkeypatch):
    watched(project)
    fetch, others = Mirrors.refresh_for, [Watcher(project.open())]

    def fetch_while_the_other_starts(mirrors):
        fetch(mirrors)
        while others:
            others.pop().step()

    monkeypatch.setattr(Mirrors, "refresh_for", fetch_while_the_other_starts)
    Watcher(project.service).step()
    assert (others, len(rounds(project))) == ([], 1)


@pytest.mark.slow
def test_a_server_that_dies_while_it_enters_a_round_makes_one_upload(plain_project):
    nights = watched(plain_project)
    a_round(nights)
    with plain_project.service.database.write() as session:
        session.execute(update(Tryout).values(upload_id=None))
    Watcher(plain_project.service).step()
    assert [upload["id"] for upload in nights.uploads()] == [rounds(plain_project)[0].upload_id]


@pytest.mark.slow
def test_a_head_that_does_not_build_is_bisected_once(plain_project):
    project, nights = plain_project, watched(plain_project)
    a_round(nights)
    project.core.grow(3, {4: BROKEN})
    a_round(nights)
    project.core.grow(1)
    a_round(nights)
    [listed] = nights.http.get("/api/v1/bisections").json()["items"]
    assert (listed["title"], blamed(project.view(listed["id"]))) == (
        "train build",
        (Kind.CULPRIT, [project.core.line[4]]),
    )
    assert nights.standing("resnet") == ("passing", 2, None)


@pytest.mark.slow
def test_a_metric_is_entered_and_a_crash_of_its_test_is_a_failure(plain_project):
    project, nights = plain_project, watched(plain_project, test=METRIC)
    crash = 'if [ "$LASTGOOD_MODEL" = vit ]; then echo "RuntimeError: no kernel"; exit 1; fi'
    (project.folder / "test.sh").write_text(f"{crash}; echo 1.5x")
    a_round(nights)
    assert (nights.case("resnet")["value"], nights.case("vit")["status"]) == (1.5, "failing")


def test_a_case_that_no_worker_takes_holds_up_a_round_for_a_day(plain_project):
    nights = watched(plain_project)
    Watcher(plain_project.service).step()
    plain_project.advance()
    Watcher(plain_project.service).step()
    assert rounds(plain_project)[0].finished_at is None
    pass_a_day(plain_project)
    for _ in range(2):
        Watcher(plain_project.service).step()
    assert nights.uploads()[0]["left_out"] == 2


def test_a_watch_of_an_unknown_test_is_refused(plain_project):
    with pytest.raises(InputError, match='there is no test "trian"'):
        plain_project.configure(more=WATCH.replace('"train"', '"trian"')).open()
