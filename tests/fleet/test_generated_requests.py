"""schemathesis makes requests from the OpenAPI schema. On PostgreSQL, which refuses more than SQLite does."""

import os
import subprocess
import sys

import pytest

from lastgood.api.server import serving
from tests.support.project import BUG, TOKEN, Project

EXAMPLES = os.environ.get("TEST_API_EXAMPLES", "3")


@pytest.mark.slow
def test_no_generated_request_gets_a_5xx(tmp_path, postgres_url, request):
    pytest.importorskip("schemathesis")
    project = Project(tmp_path, postgres_url).history(core={2: BUG}, size=2)
    request.addfinalizer(project.close)
    project.configure(more="[limits]\nrequests_per_minute = 1000000").bisect()
    with serving(project.service, "127.0.0.1", 0) as url:
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"),
            *("--header", f"Authorization: Bearer {TOKEN}", "--checks", "not_a_server_error"),
            *("--phases", "fuzzing", "--max-examples", EXAMPLES, "--seed", "1", "--request-timeout", "120"),
            *("--suppress-health-check", "all", "--generation-database", "none", "--no-color"),
        ]
        variables = os.environ | {"no_proxy": "127.0.0.1"}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " generated, " in done.stdout
