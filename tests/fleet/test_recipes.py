"""The files in deploy/."""

import re
import subprocess

import pytest
import typer.main
import yaml

from lastgood.cli.main import app
from tests.fleet.servers import program


@pytest.fixture
def recipes(pytestconfig):
    return pytestconfig.rootpath / "deploy"


def test_actions_job_passes_actionlint(recipes):
    done = subprocess.run([program("actionlint"), recipes / "actions-workflow.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_each_recipe_starts_a_worker_with_options_that_exist(recipes):
    workflow, job = (
        yaml.safe_load((recipes / it).read_text()) for it in ("actions-workflow.yml", "kubernetes-job.yaml")
    )
    commands = [
        re.search(r"^ExecStart=(.*)", (recipes / "lastgood-worker.service").read_text(), re.MULTILINE)[1].split(),
        workflow["jobs"]["work"]["steps"][-1]["run"].split(),
        job["spec"]["template"]["spec"]["containers"][0]["command"],
    ]
    for _, name, *options in commands:
        assert typer.main.get_command(app).commands[name].make_context(name, options).params["url"]
