import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from lastgood.cli.main import app
from lastgood.fleet.jobs.slots import SlotRole
from tests.bisections.test_cheap_probes import OWN_BUILD, package, repository
from tests.support.processes import free_port
from tests.support.project import BROKEN, BUG
from tests.support.slots import slot_of

NOTIFIER = '[[notify]]\nkind = "webhook"\nurl_env = "UNSET_HOOK_URL"'


@pytest.fixture
def doctor(plain_project, monkeypatch):
    """Returns the details of the faults by check, and keeps all checks' in `doctor.details`."""
    # These would take over the logging and the signals of pytest's own process.
    for name in ("log_to_terminal", "stop_on_sigterm"):
        monkeypatch.setattr(f"lastgood.cli.processes.{name}", lambda: None)
    unset = dict.fromkeys(("LASTGOOD_DATABASE_URL", "LASTGOOD_BROKER_URL"))

    def examine(*arguments, **variables):
        config = str(plain_project.folder / "lastgood.toml")
        variables = unset | {"LASTGOOD_HOME": str(plain_project.home)} | variables
        done = CliRunner().invoke(app, ["doctor", "--json", "--config", config, *arguments], env=variables)
        checks = json.loads(done.stdout)["checks"]
        examine.details = {check["name"]: check["detail"] for check in checks}
        faults = {check["name"]: check["detail"] for check in checks if not check["ok"]}
        assert done.exit_code == bool(faults)
        return faults

    return examine


def test_sound_project_needs_no_worker_and_builds_nothing(plain_project, doctor):
    plain_project.history(size=2)
    assert doctor() == {}
    assert doctor.details.keys() == {"config", "database", "broker", "disk", "store", "remote core", "remote ops"}
    assert plain_project.calls("build") == 0


def test_faults_are_all_told_at_once(plain_project, doctor, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10**8))
    plain_project.configure(more=f'{NOTIFIER}\n[store]\nurl = "build.sh/store"')
    plain_project.ops.path.rename(plain_project.folder / "moved.git")
    faults = doctor(LASTGOOD_BROKER_URL=f"redis://:hunter2hunter2@127.0.0.1:{free_port()}/0")
    advice = {
        "notifiers": "UNSET_HOOK_URL",
        "broker": "LASTGOOD_BROKER_URL",
        "workers": "`lastgood worker`",
        "disk": "LASTGOOD_HOME",
        "store": "store.url",
        "remote core": 'no branch "main"',
        "remote ops": "Check its url",
    }
    assert faults.keys() == advice.keys()
    assert all(words in faults[name] for name, words in advice.items())
    assert "hunter2" not in str(faults)


def test_bad_config_and_absent_database_are_faults_and_not_crashes(plain_project, doctor):
    absent = f"postgresql://nobody@127.0.0.1:{free_port()}/none"
    assert "LASTGOOD_DATABASE_URL" in doctor(LASTGOOD_DATABASE_URL=absent)["service"]
    plain_project.configure(search="paralel = 2")
    assert 'Did you mean "parallel"' in doctor()["config"]


def test_fleet_without_a_tester_is_a_fault(plain_project, doctor, redis_broker):
    with slot_of(plain_project.history(size=2).service, SlotRole.builds()):
        assert doctor(**redis_broker) == {"workers": "None tests. Start one with `lastgood worker --device KIND:0`."}


def test_ready_list_is_run(plain_project, doctor):
    plain_project.history(size=2).configure(more='[prebuilt]\nlist = "cat ready"\nfetch = "true"')
    assert "prebuilt.list exited with 1" in doctor()["ready list"]
    (plain_project.folder / "ready").write_text(json.dumps(plain_project.head))
    assert (doctor(), doctor.details["ready list"]) == ({}, "1 ready build")


def test_missing_pin_and_toolchain_are_faults(plain_project, doctor):
    plain_project.history(core={2: {"ops.txt": None}}, size=2).configure(build='fingerprint = "no-such-icpx --version"')
    plain_project.service.mirrors.refresh_for()
    faults = doctor()
    assert faults.keys() == {"pin ops", "toolchain"}
    assert ("has no ops.txt" in faults["pin ops"], "no-such-icpx" in faults["toolchain"]) == (True, True)


def test_pin_whose_pattern_finds_nothing_is_a_fault(plain_project, doctor):
    kit = repository(plain_project, size=1)
    plain_project.history(core={0: {"kit.txt": f"GIT_TAG {kit.line[0]}"}}, size=1)
    for word, faults in (("GIT_TAG", set()), ("REVISION", {"pin kit"})):
        plain_project.configure(more=package().replace('"kit.txt"', f"'kit.txt', pattern = '{word} (.+)'"))
        plain_project.service.mirrors.refresh_for()
        assert doctor().keys() == faults


@pytest.mark.slow
def test_try_gives_the_test_its_packages(plain_project, doctor):
    kit = repository(plain_project, size=1, special={0: {"marks/kit": ""}})
    plain_project.history(core={0: {"kit.txt": kit.line[0]}}, size=1).configure(more=package(more=OWN_BUILD))
    plain_project.before("test.sh", 'ls "$LASTGOOD_BUILD_KIT/kit" || exit')
    assert doctor("--try") == {}


def test_try_builds_and_tests_once_and_leaves_no_bisection(plain_project, doctor):
    plain_project.history(size=2)
    assert doctor("--try", "--model", "bert") == {}
    assert (plain_project.calls("build"), plain_project.calls("test")) == (1, 1)
    assert "xpu  train bert" in (plain_project.home / "doctor-test.log").read_text()
    with plain_project.client() as client:
        assert client.get("/api/v1/bisections").json()["items"] == []


@pytest.mark.slow
def test_try_names_the_command_that_fails_and_its_cause(plain_project, doctor):
    core = plain_project.history(core={1: BUG, 2: BROKEN}, size=2).core
    assert "no member named 'stride'" in doctor("--try")["build"]
    assert "Fix tests.train.command" in doctor("--try", "--good", f"core={core.line[1]}")["test"]


def test_try_warns_of_a_build_and_a_test_that_go_round_the_pair(plain_project, doctor):
    plain_project.history(core={1: {"marks/a": ""}}, size=2)
    assert doctor("--try") == {}
    assert ("pair" in doctor.details, "empty" in doctor.details["build"]) == (False, False)
    (plain_project.folder / "build.sh").write_text("echo Successfully installed")
    (plain_project.folder / "test.sh").write_text("echo pass")
    assert doctor("--try") == {}
    assert "leaves $LASTGOOD_BUILD empty" in doctor.details["build"]
    assert "installed copy" in doctor.details["pair"]
