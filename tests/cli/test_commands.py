import json
import signal

import pytest

from lastgood.config.load import load_config
from tests.support.processes import free_port, wait_for
from tests.support.project import BUG, failure_log


@pytest.fixture
def cli(plain_project, plain_processes):
    (plain_project.folder / "failure.log").write_text(failure_log())
    return plain_processes


def good(project):
    return [f"--good={name}={sha[:8]}" for name, sha in project.good.items()]


@pytest.mark.slow
def test_bisect_resumes_after_ctrl_c_and_ends_with_a_verdict_to_paste(plain_project, cli):
    project = plain_project.history(core={11: BUG})
    project.before("test.sh", '[ "$(grep -c test calls)" = 2 ] && [ ! -e paused ] && touch paused && sleep 600')
    running = cli.start("bisect", "failure.log", *good(project))
    wait_for((project.folder / "paused").exists)
    assert cli.kill(running, signal.SIGINT) == 130
    assert "Run the same command" in running.log.read_text()
    assert "commits left, about" in running.log.read_text()

    assert "No worker is alive" in cli.run("status").stderr

    done = cli.run("bisect", "failure.log", *good(project))
    assert (done.returncode, project.core.line[11] in done.stdout, "Just before it" in done.stdout) == (0, True, True)
    assert "has answered this already" in cli.run("bisect", "failure.log", *good(project)).stderr
    view = json.loads(cli.run("status", 1, "--json").stdout)
    # Only the control builds a pair a second time.
    assert view["spent"]["builds"] == view["spent"]["pairs"] + 1 == project.calls("build")
    assert f"culprit core {project.core.line[11][:10]}" in cli.run("status").stdout


@pytest.mark.slow
def test_bisect_leaves_other_bisections_alone_and_tells_its_verdict_by_exit_code(plain_project, cli):
    abandoned = plain_project.history(size=4).submit("vgg")
    done = cli.run("bisect", "-", "--json", *good(plain_project), stdin=failure_log())
    assert (done.returncode, json.loads(done.stdout)["bisections"][0]["verdict"]["kind"]) == (3, "not_reproduced")
    assert plain_project.view(abandoned).steps == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["bisect", "failure.log", "--good", "abcdef1"], 2, "must be REPO=REV"),
        (["bisect", "failure.log", "--good", "core=abcdef1"], 2, "core has no commit abcdef1"),
        (["bisect", "build.sh", "--rate", "7"], 2, "--rate: write how often it fails"),
        (["parse", "absent.log"], 2, "Cannot read absent.log"),
        (["plan", "--config", "test.sh"], 2, "not valid TOML"),
        (["submit", "failure.log", "--config", "absent.toml"], 2, "Set LASTGOOD_URL"),
        (["init"], 2, "exists already"),
        (["status", "--url", f"http://127.0.0.1:{free_port()}"], 1, "Cannot reach 127.0.0.1"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_bad_input_is_named_without_a_traceback(plain_project, cli, arguments, status, message):
    plain_project.history(size=4)
    done = cli.run(*arguments)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr


def test_init_writes_a_config_that_loads(plain_project, cli):
    assert cli.run("init", "new").returncode == 0
    assert list(load_config(plain_project.folder / "new/lastgood.toml").tests) == ["train"]


def test_parse_needs_no_config(plain_project, cli):
    (plain_project.folder / "lastgood.toml").unlink()
    done = cli.run("parse", "-", "--json", stdin=f"{failure_log()}last known good:\npytorch: 3515090\n")
    assert json.loads(done.stdout)["good"] == {"pytorch": "3515090"}


@pytest.mark.slow
@pytest.mark.parametrize("command", [["bisect"], ["submit", "--wait"]], ids=" ".join)
def test_a_command_that_works_by_itself_gives_its_run_back_on_sigterm(plain_project, cli, command):
    project = plain_project.history(core={1: BUG}, size=2)
    project.before("test.sh", "touch paused && sleep 600")
    running = cli.start(*command, "failure.log", *good(project))
    wait_for((project.folder / "paused").exists)
    assert cli.kill(running, signal.SIGTERM) == 130
    assert [step.state for step in project.view(1).steps] == ["queued"]


@pytest.mark.slow
def test_killed_service_carries_on_where_it_was(plain_project, cli):
    project = plain_project.history(core={11: BUG})
    project.before("build.sh", '[ "$(grep -c build calls)" = 2 ] && [ ! -e paused ] && touch paused && sleep 600')
    server = cli.serve()
    number = cli.submit(project.report())
    wait_for((project.folder / "paused").exists)
    cli.kill(server)
    server = cli.serve()
    done = cli.ended(number)
    assert done["verdict"]["commits"][0]["sha"] == project.core.line[11]
    assert (done["spent"]["builds"], done["spent"]["runs"]) == (project.calls("build"), project.calls("test"))
    assert cli.kill(server, signal.SIGTERM) == 0
    assert "Traceback" not in server.log.read_text()
