"""The commands are those of the documentation, read from it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.fleet.servers import program
from tests.support.project import BUG, blamed


def documented(pytestconfig, comment):
    page = (pytestconfig.rootpath / "docs/deploying.md").read_text()
    return re.search(rf"^(.*?) +# {comment}$", page, re.MULTILINE)[1]


@pytest.mark.slow
def test_restored_bisection_goes_on_from_its_runs(project, pytestconfig):
    is_sqlite = project.service.database.is_sqlite
    kind, tool = ("SQLite", "sqlite3") if is_sqlite else ("PostgreSQL", "pg_dump")
    variables = {
        "PATH": f"{Path(program(tool)).parent}{os.pathsep}{os.environ['PATH']}",
        "LASTGOOD_DATABASE_URL": project.database_url,
        "LASTGOOD_HOME": str(project.folder),
    }

    def follow(step):
        line = documented(pytestconfig, f"{step} {kind}")
        subprocess.run(line, shell=True, cwd=project.folder, env=variables, check=True)

    number = project.history(core={3: BUG}, size=4).submit()
    project.drive(until=lambda: project.calls("test") == 1)
    [saved] = project.view(number).steps
    follow("back up")
    later = project.submit("later")
    project.close()

    # The mirrors, the checkouts and the store are lost with the machine.
    shutil.rmtree(project.home)
    follow("restore")
    project.configure().drive()
    view = project.view(number)
    assert blamed(view) == ("culprit", [project.core.line[3]])
    assert view.steps[0] == saved
    assert project.submit("after") == later
