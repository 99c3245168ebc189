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
from lastgood.store.database import Database, is_sqlite
from tests.ledger.nights import METRIC, Nights
from tests.ledger.test_files import send
from tests.store.test_released_data import without_new_fields
from tests.support.project import Project

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())
TESTS = f'[tests.accuracy]\ncommand = "sh test.sh"\n[tests.speed]\ncommand = "true"\n{METRIC}\n[limits]\nqueue = 6'


def write_as_released(url):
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


def standings(nights):
    fields = "title", "status", "commits", "first_bad", "newest", "value", "uploaded_at", "bisection", "waiting"
    return [[case[name] for name in fields] for case in nights.get()["items"]]


@pytest.mark.slow
def test_a_released_ledger_opens_whole_and_goes_on(upgraded):
    nights = upgraded
    for path, released in RELEASED["answers"].items():
        assert without_new_fields(nights.http.get(f"/api/v1{path}").json(), released) == released, path
    assert [upload["state"] for upload in nights.uploads()] == ["pending"]

    # Reading its values as a series changes nothing that was made of them.
    before = standings(nights)
    tonight = nights.upload(5, lucky=2.0, drifting=1.77)
    assert (tonight["recovered"], tonight["bisections"]) == (1, [])
    nights.retract(tonight["id"])
    assert standings(nights) == before

    for model in ("model0", "model1", "lucky"):
        actions.cancel(nights.project.service, nights.case(model)["bisection"])
    nights.catch_up()
    assert nights.case("model3")["bisection"]
    assert nights.retract(1)["state"] == "retracted"

    # Accuracy results now go to their own test, and take the history along.
    table = b"dev,name,batch_size,accuracy\nxpu,resnet,8,fail_accuracy\n"
    [started] = send(nights, table, night=6, mode="training", hardware="pvc").json()["bisections"]
    view = nights.project.view(started["id"])
    assert (view.test, view.hardware, view.good) == ("accuracy", "pvc", nights.pair(2))
    assert (nights.case()["test"], nights.marks()) == ("accuracy", ["good", "good", "failed"])
    assert [(case["model"], case["test"]) for case in nights.get(retired=True)["items"]] == [("resnet", "train")]
