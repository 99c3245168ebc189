"""The recipes are those of the documentation, read from it."""

import re
import subprocess

import pytest
import typer.main
import yaml

from lastgood.cli.main import app
from tests.fleet.servers import program


@pytest.fixture
def blocks(pytestconfig):
    page = (pytestconfig.rootpath / "docs/deploying.md").read_text()
    return lambda kind: re.findall(rf"^```{kind}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def test_actions_job_passes_actionlint(blocks):
    done = subprocess.run([program("actionlint"), "-"], input=blocks("yaml")[0], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_each_recipe_starts_a_worker_with_options_that_exist(blocks):
    workflow, job = map(yaml.safe_load, blocks("yaml"))
    commands = [
        re.search(r"^ExecStart=(.*)", blocks("ini")[0], re.MULTILINE)[1].split(),
        workflow["jobs"]["work"]["steps"][-1]["run"].split(),
        job["spec"]["template"]["spec"]["containers"][0]["command"],
    ]
    for _, name, *options in commands:
        assert typer.main.get_command(app).commands[name].make_context(name, options).params["url"]


def test_launch_tables_are_a_valid_config(blocks, plain_project):
    assert [rule.max for rule in plain_project.configure(more=blocks("toml")[0]).service.config.launch] == [4, 1]
