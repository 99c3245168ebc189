"""`released.json` holds the rows that the first release wrote for a few nights, its pending file and its answers.

Its first test is for divergence, and took resnet's accuracy results. `lucky` is failing since one fast night, and
`drifting` passes though it lost 4% a night. Four cuda models had a red night. One upload is pending.
"""

import json
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, text

from lastgood.bisections.corrections import actions
from lastgood.store.cases import Case
from lastgood.store.database import Database, is_sqlite
from tests.ledger.nights import METRIC, Nights
from tests.store.test_released_data import without_new_fields
from tests.support.project import Project

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())
TESTS = f'[tests.accuracy]\ncommand = "sh test.sh"\n[tests.speed]\ncommand = "true"\n{METRIC}\n[limits]\nqueue = 6'


def write_as_released(url, then=()):
    """`then` are statements for what the second release went on to write."""
    database = Database(url)
    with database.write() as session:
        config = Config(attributes={"connection": session.connection()})
        config.set_main_option("script_location", "lastgood_migrations:")
        command.upgrade(config, "0001")
        tables = MetaData()
        tables.reflect(session.connection(), only=list(RELEASED["rows"]))
        for name, rows in RELEASED["rows"].items():
            for row in rows:
                session.execute(tables.tables[name].insert().values(row))
            if "id" in rows[0] and not is_sqlite(session):
                session.execute(text(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}"))
        if then:
            command.upgrade(config, "0007")
        for statement in then:
            session.execute(text(statement))
    database.engine.dispose()


@pytest.fixture
def upgraded(tmp_path, database_url):
    write_as_released(database_url)
    with closing(Project(tmp_path, database_url)) as project:
        project.configure(test='match = { kind = "divergence" }', more=TESTS).history()
        for name, content in RELEASED["files"].items():
            with project.service.files.writing(name) as file:
                file.write(content.encode())
        yield Nights(project)


@pytest.mark.slow
def test_a_released_ledger_opens_whole_and_goes_on(upgraded):
    nights = upgraded
    for path, released in RELEASED["answers"].items():
        assert without_new_fields(nights.http.get(f"/api/v1{path}").json(), released) == released, path
    assert [upload["state"] for upload in nights.uploads()] == ["entered"] * 4 + ["pending"]

    # Its values are read as a series, which sees through the one fast night.
    tonight = nights.upload(5, lucky=2.0)
    assert (nights.standing("lucky"), nights.case("lucky")["baseline"]) == (("passing", 5, None), 2.0)
    nights.retract(tonight["id"])

    for model in ("model0", "model1", "lucky"):
        actions.cancel(nights.project.service, nights.case(model)["bisection"])
    nights.catch_up()
    assert nights.case("model3")["bisection"]
    assert nights.retract(1)["state"] == "retracted"

    # Its nights are uploads like any others.
    [red] = [it for it in nights.uploads() if it["commits"] == nights.pair(4)]
    nights.retract(red["id"])
    assert nights.standing("model2") == ("passing", 1, None)


def test_results_that_were_refiled_under_their_right_test_stay_there(tmp_path, database_url):
    refiled = [
        "INSERT INTO ledger_cases (id, key, test, model, device, mode, higher_is_better, streak, owed, status, "
        "good_id, newest_id, uploaded_at, predecessor_id, first_depth, last_depth, inherited_from, inherited_to) "
        f"VALUES (8, '{Case(test='accuracy', model='resnet', device='xpu', mode='training').key}', 'accuracy', "
        "'resnet', 'xpu', 'training', true, 0, false, 'passing', 3, 3, 1, 1, 5, 5, 3, 4)",
        "INSERT INTO ledger_entries (case_id, pair_id, source, passed, failed, mark, inherited) "
        "SELECT 8, pair_id, source, passed, failed, mark, true FROM ledger_entries WHERE case_id = 1",
        "INSERT INTO ledger_entries (case_id, pair_id, source, passed, failed, mark) "
        "VALUES (8, 3, -1, true, false, 'good')",
    ]
    write_as_released(database_url, then=refiled)
    with closing(Project(tmp_path, database_url)) as project:
        nights = Nights(project.configure(test='match = { kind = "divergence" }', more=TESTS).history())
        nights.upload(0, resnet="pass")
        assert (nights.case()["test"], nights.marks()) == ("accuracy", ["good"] * 4)
        assert [(case["model"], case["test"]) for case in nights.get(retired=True)["items"]] == [("resnet", "train")]


def test_verdicts_of_the_second_release_that_blame_nobody_keep_their_baselines_and_hide_nothing(tmp_path, database_url):
    rebased = '["passing",4,null,4,1.77,null,0,4,3,6,null,[1.77,1,0.0003,4,[1.77],0.0,0,false,true]]'
    verdict = '{"kind": "not_reproduced", "commits": [], "confidence": 1, "summary": "", "second_causes": []}'
    written = [
        # The slow night of `drifting` was excused, and the next became its baseline.
        "INSERT INTO ledger_entries (case_id, pair_id, source, passed, failed, mark) "
        "VALUES (3, 3, 1, false, false, 'new_level')",
        "UPDATE ledger_entries SET value = 1.77 WHERE case_id = 3 AND pair_id = 3 AND source = 0",
        f"UPDATE ledger_entries SET checkpoint = '{rebased}' WHERE case_id = 3 AND pair_id = 4",
        # The red night of `model1` did not reproduce, which left no entry.
        f"UPDATE bisections SET state = 'done', verdict_kind = 'not_reproduced', verdict = '{verdict}' WHERE id = 3",
        "DELETE FROM red_night_followers",
        "UPDATE ledger_cases SET owed = false",
    ]
    write_as_released(database_url, then=[it.replace(":", r"\:") for it in written])
    with closing(Project(tmp_path, database_url)) as project:
        nights = Nights(project.configure(test='match = { kind = "divergence" }', more=TESTS).history())
        nights.upload(5, drifting=1.77, model1={"status": "fail", "device": "cuda"})
        nights.catch_up()
        assert nights.marks("drifting") == ["good", "good", "excused", "good", "accepted", "good", "good"]
        assert nights.searched("model1") == [(1, 4), (1, 5)]
        assert [(it["results"], it["passed"]) for it in nights.uploads() if it["commits"] == nights.pair(4)] == [(5, 1)]
