"""`released/` holds a database of each schema as its release wrote it, and that release's answers about it.

resnet turned red on the eighth night and was bisected. A report on vit is still being searched.
Left out of the answers: the words for a mishap, the purpose of its runs, and a wait, which the next step says again.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.ledger.nights import Nights
from tests.support.project import BUG, Project, blamed
from tests.web.visitor import Visitor

DUMPS = sorted(Path(__file__).with_name("released").glob("*.sql"))


@pytest.fixture(params=DUMPS, ids=lambda dump: dump.stem)
def dump(request):
    return request.param


@pytest.fixture
def upgraded(tmp_path, dump):
    with closing(Project(tmp_path)) as project:
        project.history(core={5: BUG}, size=8).home.mkdir()
        with closing(sqlite3.connect(project.home / "lastgood.db")) as database:
            database.executescript(dump.read_text())
        yield project


def without_new_fields(answer, released):
    if isinstance(released, dict) and isinstance(answer, dict):
        return {name: without_new_fields(answer[name], released[name]) for name in released if name in answer}
    if isinstance(released, list) and isinstance(answer, list) and len(answer) == len(released):
        return list(map(without_new_fields, answer, released))
    return answer


def test_answers_about_released_data_stay_the_same(upgraded, dump):
    with upgraded.client() as client:
        for path, released in json.loads(dump.with_suffix(".json").read_text()).items():
            assert without_new_fields(client.get(f"/api/v1{path}").json(), released) == released, path


@pytest.mark.slow
def test_ledger_and_searches_go_on_from_released_data(upgraded):
    nights = Nights(upgraded)
    assert nights.started(7, resnet="fail") == [1]
    assert (nights.get()["total"], upgraded.submit("resnet", device="xpu", mode="training")) == (2, 1)
    upgraded.drive()
    assert blamed(upgraded.view(2)) == ("culprit", [upgraded.core.line[5]])


@pytest.mark.parametrize("dump", DUMPS[:1])
def test_released_verdict_is_found_by_its_subject_and_marked_as_having_had_no_control(upgraded):
    visitor = Visitor(upgraded.service)
    assert "Change 5 (#105)" in visitor.read("/?days=0&q=change+%23105")
    assert "This verdict had no control" in visitor.read("/bisections/1")
