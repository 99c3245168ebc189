"""No Docker engine is needed: the file is validated, and its commands are run as plain processes."""

import json
import os
import re
import subprocess

import pytest

from tests.fleet.servers import program
from tests.support.processes import Processes, wait_for
from tests.support.project import BUG, Project

SETTINGS = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two", "LASTGOOD_PROJECT": "/srv/project"}


@pytest.fixture
def compose(pytestconfig, tmp_path):
    # A copy, so that a developer's own .env stays out of it.
    copy = tmp_path / "docker-compose.yml"
    copy.write_text((pytestconfig.rootpath / "docker-compose.yml").read_text())
    command = [program("docker-compose"), "--file", copy, "config", "--format", "json"]
    return lambda settings: subprocess.run(command, env=settings, capture_output=True, text=True, check=False)


@pytest.fixture
def services(compose):
    done = compose(SETTINGS | {"LASTGOOD_TOKEN": "three", "LASTGOOD_WORKER_TOKEN": "four"})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("secret", ["POSTGRES_PASSWORD", "REDIS_PASSWORD"])
def test_no_secret_has_a_default(compose, secret):
    assert f"{secret} is missing" in compose(SETTINGS | {secret: ""}).stderr


def test_worker_has_a_token_of_its_own_and_no_way_to_the_database_or_the_store(services):
    worker = services["worker"]
    settings = set(worker["environment"].values()) - {""}
    assert settings == {"four", "compose", services["api"]["environment"]["LASTGOOD_BROKER_URL"]}
    assert not worker["networks"].keys() & services["postgres"]["networks"].keys()
    assert {volume["source"] for volume in worker["volumes"]} == {"/srv/project", "worker"}


def test_only_the_api_has_a_port_and_that_is_on_loopback(services):
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", ())] == ["127.0.0.1"]


def test_worker_gets_its_image_devices_and_grace_from_the_env_file(compose, tmp_path):
    lines = "WORKER_BASE=oneapi:2026", "WORKER_OPTIONS=--builds --device xpu:0", "DEVICES=/dev/dri", "DEVICE_GROUP=109"
    (tmp_path / ".env").write_text("".join(f"LASTGOOD_{line}\n" for line in (*lines, "GRACE=3h")))
    worker = json.loads(compose(SETTINGS).stdout)["services"]["worker"]
    assert worker["command"] == ["lastgood", "worker", "--url", "http://api:8000", "--builds", "--device", "xpu:0"]
    assert (worker["build"]["args"], worker["group_add"]) == ({"BASE": "oneapi:2026"}, ["109"])
    assert [device["source"] for device in worker["devices"]] == ["/dev/dri"]
    assert (worker["environment"]["LASTGOOD_GRACE"], worker["stop_grace_period"]) == ("3h", "3h0m30s")
    assert int(worker["shm_size"]) > 2**30


def test_images_are_stages_of_the_dockerfile_that_do_not_run_as_root(services, pytestconfig):
    for build in (services[name]["build"] for name in ("api", "worker")):
        stage = (pytestconfig.rootpath / build["dockerfile"]).read_text().split(f" AS {build['target']}\n")[1]
        users = [line for line in stage.split("\nFROM")[0].splitlines() if line.startswith("USER")]
        assert users[-1] == "USER lastgood"


def test_every_stage_on_the_base_begins_as_root_whatever_the_base_s_user(pytestconfig):
    stages = (pytestconfig.rootpath / "docker/Dockerfile").read_text().split("\nFROM ${BASE} ")[1:]
    assert {stage.splitlines()[1] for stage in stages} == {"USER root"}


@pytest.mark.slow
def test_its_commands_become_healthy_and_bisect(services, tmp_path, postgres_url, redis_broker, request):
    project = Project(tmp_path, postgres_url).history(core={2: BUG}, size=2).configure(search="confidence = 0.9")
    processes = Processes(project)
    request.addfinalizer(processes.close)
    processes.variables |= redis_broker | {"LASTGOOD_GRACE": "", "LASTGOOD_HARDWARE": ""}

    def here(words):
        on_loopback = (re.sub(r"0\.0\.0\.0|\bapi\b", "127.0.0.1", word) for word in words)
        return [word.replace("8000", str(processes.port)).replace("$$", "$") for word in on_loopback]

    def is_healthy(name):
        kind, *check = here(services[name]["healthcheck"]["test"])
        variables = os.environ | processes.variables
        return subprocess.run(check, shell=kind == "CMD-SHELL", env=variables, capture_output=True).returncode == 0

    for name in ("api", "worker"):
        assert not is_healthy(name)
        command, *arguments = here(services[name]["command"])
        assert command == "lastgood"
        if name == "worker":
            token = processes.run("token", "create", "worker", "--scope", "work").stdout.strip()
            processes.variables |= {"LASTGOOD_TOKEN": token, "LASTGOOD_HOME": str(tmp_path / "worker")}
            del processes.variables["LASTGOOD_DATABASE_URL"]
        started = processes.start(*arguments)
        wait_for(lambda log=started.log: "lastgood " in log.read_text(), f"{name} to start")
        wait_for(lambda name=name: is_healthy(name), f"{name} to be healthy")
    verdict = processes.ended(processes.submit(project.report()))["verdict"]
    assert [commit["sha"] for commit in verdict["commits"]] == [project.core.line[2]]
