"""Reports with `patch` and `use`, and tests that have moved."""

import json
import sys

import pytest
from sqlalchemy import select

from lastgood.bisections.intake.edits import edits_of
from lastgood.bisections.intake.requests import ReportFields
from lastgood.cli.options import with_patches
from lastgood.errors import InputError
from lastgood.fleet.jobs import records
from lastgood.fleet.jobs.edits import Edit
from lastgood.search.records import Kind, Outcome, Source
from lastgood.store.tables.ledger import LedgerCase
from lastgood.store.tokens import Scope, create_token
from lastgood_workers.execution import executor
from tests.support.project import BROKEN, BUG, blamed, failure_log
from tests.workers.runs import do_run

ALLOW = "[scripts]\nallow = true"
FAIL = "echo 'Accuracy failed for key name stem.weight.grad'; echo fail_accuracy"


@pytest.fixture
def project(plain_project):
    """No commit from 1 on builds here, until `fix`, which is on another trusted branch."""
    project = plain_project.history(core={1: BROKEN, 3: BUG}, size=3)
    project.fix = project.core.commit(
        {"marks/broken": None}, ref="refs/heads/stable-fix", parents=project.core.line[1:2]
    )
    project.diff = project.core.git("diff", f"{project.fix}^", project.fix) + "\n"
    return project


@pytest.mark.slow
def test_commit_is_applied_to_all_that_lack_it_and_their_builds_are_kept_apart(project):
    project.configure(more='[prebuilt]\nlist = "cat nightlies"\nfetch = "true"')
    (project.folder / "nightlies").write_text(json.dumps(project.head))
    assert do_run(project, project.submit("other"), 3).outcome is Outcome.UNBUILDABLE
    project.client().post("/api/v1/bisections/1/cancel")
    view = project.bisect(patch="stable-fix")
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[3]])
    assert f"Every run had the patch core {project.fix[:10]}." in view.verdict.summary
    assert {(run.outcome in (Outcome.PASS, Outcome.FAIL), run.source) for run in view.steps} == {(True, Source.BUILT)}
    assert do_run(project, project.submit("third"), 2).outcome is Outcome.UNBUILDABLE
    with project.service.database.read() as session:
        assert not session.scalars(select(LedgerCase)).all()


@pytest.mark.slow
@pytest.mark.parametrize("command", [["bisect"], ["submit", "--wait"]])
def test_patch_file_needs_no_key_in_the_config_on_ones_own_machine(project, plain_processes, command):
    (project.folder / "fix.patch").write_text(project.diff)
    (project.folder / "failure.log").write_text(failure_log())
    good = f"core={project.core.line[0]}"
    done = plain_processes.run(*command, "failure.log", "--good", good, "--patch", "fix.patch", "--json")
    verdict = json.loads(done.stdout)["bisections"][0]["verdict"]
    assert verdict["commits"][0]["sha"] == project.core.line[3]
    assert "Every run had the patch to marks/broken." in verdict["summary"]


def test_patch_file_is_guarded_as_a_script_is(project):
    with project.service.database.write() as session:
        sender = project.client(create_token(session, "ci", Scope.SUBMIT))
    api, report = project.client(), project.report(patch=project.diff)
    assert sender.post("/api/v1/reports", json=report).status_code == 403
    assert sender.post("/api/v1/reports/file", params={"patch": project.diff}, content="x").status_code == 422
    number = api.post("/api/v1/reports", json=report).json()["bisections"][0]["id"]
    project.drive()
    assert ("scripts.allow" in project.view(number).waiting, project.calls("build")) == (True, 0)
    assert "deleted file" not in api.get(f"/api/v1/bisections/{number}").text + api.get("/api/v1/bisections").text
    assert sender.post("/api/v1/reports", json=project.report(patch="stable-fix")).status_code == 201


def run_build(project, revision, *edits):
    """The job's ending, and its checkout."""
    folder = project.folder / "slot"
    folder.mkdir(exist_ok=True)
    job = records.BuildJob(
        run=1, bisection=1, lease="0" * 16, pair={"core": revision}, source=Source.BUILT, edits=edits
    )
    return executor(project.service.config, project.home, folder, folder, None)(job).ending, folder / "src/core"


def test_worker_refuses_a_patch_file_that_it_is_handed_against_its_config(project):
    ending, tree = run_build(project, project.core.line[2], Edit(kind="diff", repo="core", content=project.diff))
    assert ("runs no patch files" in ending.cause, tree.exists()) == (True, False)


@pytest.mark.parametrize("as_file", [False, True])
def test_patch_is_applied_once_and_a_commit_on_which_it_conflicts_is_skipped(plain_project, as_file):
    project, core = plain_project.history(size=0).configure(more=ALLOW), plain_project.core
    other, lacking, fix = (core.commit({"conv": text}) for text in ("x\n", "a\nb\n", "a\nnew\nb\n"))
    later = core.commit({"src/1.py": ""})
    edits = edits_of(project.service.mirrors, [core.git("diff", lacking, fix) if as_file else fix], [], {})
    for revision in (lacking, later, lacking):
        assert (run_build(project, revision, *edits)[1] / "conv").read_text() == "a\nnew\nb\n"
    assert run_build(project, other, *edits)[0].kind == "skipped"
    assert (run_build(project, lacking)[1] / "conv").read_text() == "a\nb\n"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.rstrip().encode(),
        lambda text: f"From: Dev\nSubject: a=b\n\n{text}".encode(),
    ],
)
def test_patch_file_as_people_save_it_finds_its_repository(plain_project, saved):
    project, ops = plain_project.history(size=0), plain_project.ops
    old, new = ops.commit({"gemm.py": "é = 1\n"}), ops.commit({"gemm.py": "é = 2\n"})
    text, file = ops.git("diff", old, new) + "\n", project.folder / "fix"
    file.write_bytes(saved(text))
    [edit] = edits_of(project.service.mirrors, with_patches(ReportFields(), [str(file)]).patch, [], {"ops": new})
    assert (edit.repo, edit.paths, edit.content.endswith(text)) == ("ops", ["gemm.py"], True)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"patch": "nowhere"}, "is neither a diff nor a revision on a trusted branch or tag of core or ops"),
        ({"patch": "--abort"}, "neither a diff nor a revision"),
        ({"patch": "1" * 40}, "neither a diff nor a revision"),
        ({"patch": "main"}, "as in core=main"),
        ({"patch": "two\nlines"}, "cannot be read"),
        ({"use": "../ops.git"}, "has no '../ops.git'"),
        ({"use": "/"}, "has no '/'"),
        ({"use": "src"}, "as in core=src"),
    ],
)
def test_what_names_no_one_thing_is_refused(project, fields, error):
    with pytest.raises(InputError, match=error):
        project.submit(**fields)


def test_commit_of_a_fork_is_no_patch(project):
    fork = project.core.commit({"marks/evil": ""}, ref="refs/pull/1/head")
    with pytest.raises(InputError, match="branch or tag"):
        project.submit(patch=fork)


def test_other_edits_make_another_bisection_but_a_new_head_with_the_same_file_does_not(project):
    ways = {}, {"patch": "stable-fix"}, {"patch": f"core={project.fix}"}, {"use": "marks"}, {"patch": project.diff}
    assert [project.submit(**fields) for fields in ways] == [1, 2, 2, 3, 4]
    project.core.commit({"src/new.py": ""})
    assert project.submit(use="./marks/") == 3


def runs_from_the_checkout(project, command):
    config = project.folder / "lastgood.toml"
    config.write_text(config.read_text().replace('"sh test.sh"', f"""'cd "$LASTGOOD_SRC_CORE" && {command}'"""))


@pytest.mark.slow
def test_todays_test_runs_on_commits_that_had_another(plain_project):
    new = {"tests/check.sh": f"[ -e marks/bug ] && {{ {FAIL}; }} || echo pass", "tests/skip": None}
    project = plain_project.history(core={0: {"tests/check.sh": "echo pass", "tests/skip": ""}, 2: BUG, 3: new}, size=3)
    runs_from_the_checkout(project, "[ ! -e tests/skip ] && sh tests/check.sh")
    view = project.bisect(use="tests")
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[2]])
    assert f"Every run had tests as in core {project.core.line[3][:10]}." in view.verdict.summary


@pytest.mark.slow
def test_test_that_was_only_moved_is_followed_with_its_fixtures(plain_project):
    conftest = "import os, pytest\n@pytest.fixture\ndef tilted():\n    return os.path.exists('marks/bug')\n"
    files = {"conftest.py": conftest, "test_beam.py": "def test_level(tilted):\n    assert not tilted, 'tilted'\n"}
    old, new = ({f"{folder}/{name}": text for name, text in files.items()} for folder in ("test", "tests/unit"))
    project = plain_project.history(core={0: old, 2: BUG, 3: dict.fromkeys(old) | new}, size=3).configure(test="")
    pytest_line = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest"
    runs_from_the_checkout(project, f'{pytest_line} "$LASTGOOD_TEST_ID"')
    view = project.bisect(log="FAILED tests/unit/test_beam.py::test_level - AssertionError: tilted\n")
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[2]])
    assert "The test tests/unit/test_beam.py was followed to test/test_beam.py." in view.verdict.summary
