"""What `pip install .` brings. The tests' own tools bring more."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# Hides the modules that it is given, and then loads all that a fleet's processes load.
PROGRAM = """
import importlib, json, pkgutil, sys
sys.modules.update(dict.fromkeys(json.loads(sys.argv[1])))
import alembic.command, jinja2, kombu.transport.redis, prometheus_client, psycopg, slack_sdk
import lastgood, lastgood_workers.on_database, lastgood_workers.over_http
for module in pkgutil.walk_packages(lastgood.__path__, "lastgood."):
    if module.name != "lastgood.__main__":
        importlib.import_module(module.name)
"""


def installed_with(requirements, extras=()):
    for requirement in map(Requirement, requirements):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield canonicalize_name(requirement.name)
            yield from installed_with(requires(requirement.name) or (), requirement.extras)


@pytest.mark.slow
def test_declared_dependencies_are_enough(pytestconfig):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    declared = {"lastgood", *installed_with(project["dependencies"])}
    owners = {module: set(map(canonicalize_name, names)) for module, names in packages_distributions().items()}
    hidden = [module for module, names in owners.items() if not names & declared]
    assert "pytest" in hidden
    command = [sys.executable, "-c", PROGRAM, json.dumps(hidden)]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_top_level_name_in_the_wheel_starts_with_lastgood(pytestconfig, tmp_path):
    [wheel] = WheelBuilder(str(pytestconfig.rootpath)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as files:
        names = {name.split("/")[0].split("-")[0] for name in files.namelist()}
    assert names == {"lastgood", "lastgood_workers", "lastgood_migrations"}
