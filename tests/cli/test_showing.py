"""What the terminal shows, and when."""

import json
import re

import pytest
from typer.testing import CliRunner

from lastgood.bisections.intake import plan
from lastgood.cli.main import app
from lastgood.cli.watch import Verdicts, watch
from lastgood.search.records import Check
from lastgood.store.tables import State
from tests.support.processes import wait_for
from tests.support.project import BUG, failure_log
from tests.views.stored import BAD_BUILDER, MISHAP, blaming, commit, confirming, store


@pytest.mark.slow
@pytest.mark.parametrize("command", [["bisect"], ["submit", "--wait"]], ids=" ".join)
def test_verdict_and_its_command_are_printed_while_the_follow_ups_run(plain_project, plain_processes, command):
    project = plain_project.configure(follow_up=True).history(core={1: BUG}, size=2)
    (project.folder / "failure.log").write_text(failure_log())
    # Only a revert has the newest commit's file without the bug.
    reverted = '[ -e "$LASTGOOD_SRC_CORE/src/2.py" ] && [ ! -e "$LASTGOOD_BUILD/bug" ]'
    project.before("test.sh", f"if {reverted}; then until [ -e go ]; do sleep 0.05; done; fi")
    running = plain_processes.start(*command, "failure.log", f"--good=core={project.good['core']}")
    wait_for(lambda: "lastgood reproduce 1" in running.log.read_text())
    assert project.view(1).state is State.RUNNING
    (project.folder / "go").touch()
    assert running.wait() == 0
    proven, _, added = running.log.read_text().partition("After the follow-ups of bisection 1:")
    assert f"core {project.core.line[1]}" in proven
    assert f"git revert {project.core.line[1]}" in added
    assert "lastgood reproduce" not in added


@pytest.mark.parametrize("as_json", [False, True])
def test_no_follow_up_holds_up_the_next_verdict_and_json_stays_one_document(plain_project, capsys, as_json):
    def view(number, verdict=None, **columns):
        stored = plain_project.view(store(plain_project.service.database, f"model{number}", verdict, **columns))
        return stored.model_copy(update={"id": number})

    likely = view(1, **confirming(commit("1")), mishaps=[BAD_BUILDER])
    proven, checked = (
        view(1, blaming(commit("1")), state=State.RUNNING),
        view(1, blaming(commit("1"), revert=Check.FIXES)),
    )
    looks = {
        1: [likely, proven, checked],
        2: [view(2, blaming(commit("2")), state=State.RUNNING), view(2, blaming(commit("2")))],
    }
    verdicts = Verdicts(as_json)
    assert verdicts.finish(watch(lambda number: looks[number].pop(0), [1, 2], lambda: None, verdicts)) == 0
    printed = capsys.readouterr()
    assert f"{MISHAP.consequence}\nLikely, being confirmed: core 1111111111." in printed.err
    if as_json:
        assert [it["state"] for it in json.loads(printed.out)["bisections"]] == ["done", "done"]
        assert "broke model1" in printed.err
    else:
        assert printed.out.index("broke model1") < printed.out.index("broke model2") < printed.out.index("git revert")


def test_status_shows_text_as_it_was_written(plain_project):
    subject = "Fix __init__ for <T> & [a|b] *twice*, says @ada"
    store(plain_project.service.database, verdict=blaming(commit("1", subject, number=5)))
    config = plain_project.folder / "lastgood.toml"
    printed = CliRunner().invoke(
        app, ["status", "1", "--config", str(config)], env={"LASTGOOD_HOME": str(plain_project.home)}
    )
    assert f'"{subject} (#5)" broke resnet' in printed.stdout
    assert f"lastgood reproduce 1 --config {config}\n" in printed.stdout
    assert not {"\\", "\u200b", "`"} & set(printed.stdout)


@pytest.mark.parametrize("command", [["status"], ["notify", "test"]])
def test_help_gives_flags_no_value(plain_processes, command):
    printed = plain_processes.run(*command, "--help").stdout
    assert ("--json" in printed, "bool" in printed.lower()) == (True, False)


def test_plan_says_what_kind_of_probe_comes_first(plain_project, monkeypatch):
    project = plain_project.history(size=2)
    mixed, first_pair = {"how": "mix", "binary": {"core": "a" * 40}}, plan.FirstPair
    monkeypatch.setattr(plan, "FirstPair", lambda **fields: first_pair(**fields | mixed))
    monkeypatch.setattr("gc.disable", lambda: None)
    arguments = ["plan", f"--good=core={project.good['core']}", "--config", str(project.folder / "lastgood.toml")]
    printed = CliRunner().invoke(app, arguments, env={"LASTGOOD_HOME": str(project.home)})
    assert re.search(r"first: core .* \(mix: its Python over the binary of core a{10}\)", printed.stdout), (
        printed.output
    )
