import json
import re

import pytest
from typer.testing import CliRunner

from lastgood.api.server import serving
from lastgood.cli.main import app
from lastgood.errors import InputError
from lastgood.store.tokens import Scope, create_token
from tests.bisections.test_cheap_probes import OWN_BUILD, USES_KIT, bisected, package, repository
from tests.support.project import BROKEN, BUG
from tests.views.stored import store

EVERY_THIRD = """
echo >> "turns-$LASTGOOD_COMMIT_CORE"
[ $(($(wc -l < "turns-$LASTGOOD_COMMIT_CORE") % 3)) = 0 ] || exec echo pass
"""


def reproduce(project, *arguments):
    arguments = ["reproduce", *map(str, arguments), "--config", str(project.folder / "lastgood.toml")]
    return CliRunner().invoke(app, arguments, env={"LASTGOOD_HOME": str(project.home)}, catch_exceptions=False)


@pytest.fixture(autouse=True)
def keep_signals(monkeypatch):
    monkeypatch.setattr("lastgood.cli.processes.stop_on_sigterm", lambda: None)


@pytest.mark.slow
def test_flaky_report_is_run_until_it_fails_with_the_configs_own_commands(plain_project):
    project = plain_project.history(core={1: BUG}, size=1)
    (project.folder / "token").write_text("open-sesame")
    config = project.folder / "lastgood.toml"
    config.write_text(config.read_text().replace('"sh test.sh"', '"HF_TOKEN=$(cat token) sh test.sh"'))
    project.before(
        "test.sh", f'[ "$HF_TOKEN" = open-sesame ] && [ -f "$LASTGOOD_TRAIN_CHECK" ] || exit 1\n{EVERY_THIRD}'
    )
    done = reproduce(project, project.submit(rate=0.5), "--runs", 4)
    assert done.exit_code == 0, done.output
    assert re.search(
        r"The good side: core \w+, ops \w+\n  expected: a pass\n  saw: +a pass in 4 of 4 runs\n.*\n\n"
        r"The bad side: .*\n  expected: the failure in about 50% of runs\n  saw: +the failure in 1 of 3 runs: Accuracy",
        done.stdout,
    )
    assert project.calls("build") == 2


def test_side_that_is_not_as_expected_is_named_with_its_log(plain_project):
    done = reproduce(plain_project, plain_project.history(core={1: BROKEN}, size=1).submit(), "--json")
    good, bad = json.loads(done.stdout)["sides"]
    assert (done.exit_code, good["runs"], bad["expected"]) == (1, [], "the failure")
    assert re.match("a failed build: .*no member named", bad["saw"])
    assert "no member named" in (plain_project.folder / bad["runs"][0]["log"]).read_text()


def test_failure_of_the_build_itself_needs_no_test(plain_project):
    log = "src/conv.cpp:8:4: error: no member named 'stride'\n"
    done = reproduce(plain_project, plain_project.history(core={1: BROKEN}, size=1).submit(log=log))
    assert (done.exit_code, plain_project.calls("test")) == (0, 0), done.output


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"test": "speed"}, "tests.speed, which this config lacks"),
        ({"start": {"torch": "a" * 40}}, "no repository torch"),
        ({"start": None}, "no range"),
    ],
)
def test_bisection_that_this_config_cannot_run_is_refused(plain_project, columns, problem):
    with pytest.raises(InputError, match=problem):
        reproduce(plain_project, store(plain_project.service.database, **columns))


@pytest.mark.slow
def test_verdict_is_reproduced_from_an_empty_home_with_the_config_and_a_read_token(
    plain_project, plain_processes, tmp_path
):
    project = plain_project.history(core={2: BUG}, size=3)
    number, elsewhere = project.bisect().id, tmp_path / "elsewhere"
    elsewhere.mkdir()
    for name in ("lastgood.toml", "build.sh", "test.sh"):
        text = (project.folder / name).read_text()
        (elsewhere / name).write_text(re.sub(r'"(\w+\.git)"', rf'"file://{project.folder}/\1"', text))
    with project.service.database.write() as session:
        token = create_token(session, "ada", Scope.READ)
    bare = {"LASTGOOD_HOME": None, "LASTGOOD_DATABASE_URL": None, "LASTGOOD_TOKEN": token}
    with serving(project.service, "127.0.0.1", 0) as url:
        done = plain_processes.run(
            "reproduce", number, "--url", url, LASTGOOD_CONFIG=elsewhere / "lastgood.toml", **bare
        )
    assert done.returncode == 0, done.stderr + done.stdout
    good, bad = (f"core {sha[:10]}" for sha in project.core.line[1:3])
    assert re.search(
        f"(?s)good side: {good}.*saw: +a pass.*bad side: {bad}.*saw: +the failure.*Reproduced", done.stdout
    )
    assert (elsewhere / "calls").read_text().split() == ["build", "build", "test", "test"]
    assert not list(elsewhere.rglob("*.db"))


@pytest.mark.slow
def test_verdict_inside_a_pin_builds_the_package_twice_and_the_framework_once(plain_project):
    kit = repository(plain_project, size=2, special={2: BUG})
    project = plain_project.history(core={0: {"kit.txt": kit.line[0]}, 1: {"kit.txt": kit.line[2]}}, size=1)
    project.configure(more=package(more=OWN_BUILD)).before("test.sh", USES_KIT)
    view, built = bisected(project), project.calls("build")
    assert view.verdict.commits[0].sha == kit.line[2]
    done = reproduce(project, view.id)
    assert (done.exit_code, project.calls("build") - built, done.output.count("side, kit")) == (0, 1, 2), done.output


@pytest.mark.slow
def test_second_cause_is_run_with_the_first_reverted(plain_project):
    project = plain_project.history(core={1: BUG, 2: {"marks/bug-resnet": ""}}, size=2).configure(follow_up=True)
    number, first, second = project.bisect().id, *(f"core {sha[:10]}" for sha in project.core.line[1:])
    done = reproduce(project, number)
    told = f"(?s)For {first}:.*For {second}:.*bad side: {second} without .*saw: +the failure.*Reproduced: all"
    assert re.search(told, done.stdout), done.output
    project.before("test.sh", 'rm -f "$LASTGOOD_BUILD/bug-resnet"')
    done = reproduce(project, number, "--json")
    (cause,) = json.loads(done.stdout)["second_causes"]
    assert (done.exit_code, cause["sides"][1]["saw"]) == (1, "a pass in 1 of 1 run")
