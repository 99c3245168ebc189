"""A report that brings a script in place of a test."""

import json
import sys

import pytest
from sqlalchemy import select

from lastgood.fleet.jobs import records
from lastgood.logs import Subject
from lastgood.search.records import Kind
from lastgood.store.tables.ledger import LedgerCase
from lastgood.store.tokens import Scope, create_token
from lastgood_workers.testing import rule_for
from tests.support.project import blamed

SCRIPT = "import beam\nprint('tilt', beam.TILT)\nassert beam.TILT == 0, 'the beam is tilted'\n"
REPORTS = "/api/v1/reports"


@pytest.fixture
def project(plain_project):
    return plain_project.history(core={0: {"beam.py": "TILT = 0"}, 2: {"beam.py": "TILT = 10"}}, size=3)


@pytest.mark.slow
def test_script_alone_is_bisected_on_ones_own_machine_with_no_key_in_the_config(project, plain_processes):
    (project.folder / "tilt.py").write_text(SCRIPT)
    done = plain_processes.run("bisect", "--script", "tilt.py", "--good", f"core={project.core.line[0]}", "--json")
    (view,) = json.loads(done.stdout)["bisections"]
    assert (view["title"], view["verdict"]["commits"][0]["sha"]) == ("script:tilt.py", project.core.line[2])
    assert view["finding"]["cause"] == "AssertionError: the beam is tilted"


@pytest.mark.slow
def test_script_from_an_admin_waits_for_a_worker_that_allows_it_and_runs_in_the_configured_python(project):
    log = 'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\nAssertionError: the beam is tilted\n'
    report = {"script": SCRIPT, "log": log, "good": project.good}
    number = project.client().post(REPORTS, json=report).json()["bisections"][0]["id"]
    project.drive()
    assert "scripts.allow" in project.view(number).waiting
    assert not any(run.outcome for run in project.view(number).steps)

    python = f'echo test >> calls; PYTHONPATH="$LASTGOOD_SRC_CORE" {sys.executable} -SB'
    project.configure(more=f"[scripts]\nallow = true\npython = '{python}'").drive()
    assert (blamed(project.view(number)), project.calls("test") > 1) == ((Kind.CULPRIT, [project.core.line[2]]), True)
    with project.service.database.read() as session:
        assert not session.scalars(select(LedgerCase)).all()


def test_only_an_admin_sends_a_script_and_another_script_is_another_search(project):
    with project.service.database.write() as session:
        sender = project.client(create_token(session, "ci", Scope.SUBMIT))
    report, api = {"script": SCRIPT, "good": project.good}, project.client()
    assert sender.post(REPORTS, json=report).status_code == 403
    assert sender.post(f"{REPORTS}/file", params={"script": SCRIPT}, content="x").status_code == 422
    assert "log: it is missing" in api.post(REPORTS, json={"good": project.good}).json()["detail"]
    answers = [api.post(REPORTS, json=report | {"script": script}) for script in (SCRIPT, SCRIPT, SCRIPT * 999)]
    assert [answer.json()["bisections"][0]["id"] for answer in answers] == [1, 1, 2]
    assert "import beam" not in api.get("/api/v1/bisections/1").text


def test_worker_refuses_a_script_that_it_is_handed_against_its_config(project, tmp_path):
    job = records.TestJob(run=1, bisection=1, lease="0" * 16, pair={}, test="train", case=Subject(), script=SCRIPT)
    with pytest.raises(PermissionError, match="runs no scripts"):
        rule_for(job, project.service.config, tmp_path)


@pytest.mark.slow
def test_script_with_a_first_line_that_names_its_shell_is_run_by_that(project, plain_processes):
    script = '#!/bin/sh\r\nif grep -q 10 "$LASTGOOD_SRC_CORE/beam.py"; then echo "beam: tilted"; exit 1; fi\r\n'
    (project.folder / "tilt.sh").write_bytes(script.encode())
    done = plain_processes.run("bisect", "--script", "tilt.sh", "--good", f"core={project.core.line[0]}")
    assert (done.returncode, project.core.line[2] in done.stdout) == (0, True)
