"""Does my fix work?"""

import json

import pytest
from sqlalchemy import event

from lastgood.bisections.tryouts import start_tryout
from lastgood.bisections.verifying import cancel_tryout
from lastgood.history.later import moved_to
from lastgood.search.records import Goal, Purpose, Source
from lastgood.store.tables import Bisection, Run, RunState, State, Tryout
from lastgood.store.tokens import Scope, create_token
from tests.ledger.nights import METRIC
from tests.support.project import BROKEN, BUG
from tests.web.visitor import Visitor, text_of

FIX = dict.fromkeys(BUG)
TRUST = 'trust = ["*"]'
SPEEDUP = 'if [ -e "$LASTGOOD_BUILD/bug" ]; then echo 1.0x; else echo 2.0x; fi'


def branch(project, files, name="fix", parent=-1):
    return project.core.commit(files, ref=f"refs/heads/{name}", parents=[project.core.line[parent]])


def ask(project, number, **fix):
    return project.client().post(f"/api/v1/bisections/{number}/verify", json=fix)


def verified(project, number, **fix):
    started = ask(project, number, **fix)
    assert started.status_code == 202, started.text
    project.drive()
    return project.client().get(f"/api/v1/tryouts/{started.json()['id']}").json()


@pytest.fixture
def culprit(plain_project):
    return plain_project.history(core={2: BUG}, size=3).configure(core=TRUST).bisect().id


@pytest.mark.slow
def test_a_fix_is_tried_on_every_case_of_the_culprit_with_one_build(project):
    project.history(core={2: {"marks/bug-a": "", "marks/bug-b": ""}, 3: {"marks/bug-c": ""}}, size=3).configure(
        core=TRUST
    )
    first, second, _ = (project.bisect(model).id for model in "abc")
    half, builds = branch(project, {"marks/bug-a": None}), project.calls("build")
    tryout = verified(project, second, rev={"core": "fix"})
    assert [(case["bisection"], case["answer"]) for case in tryout["cases"]] == [
        (first, "fixed"),
        (second, "still_fails"),
    ]
    assert (tryout["fixed"], tryout["summary"]) == (False, f"core {half[:10]} fixes 1 of 2 cases.")
    assert project.calls("build") == builds + 1
    for case in tryout["cases"]:
        assert {run["pair"]["core"] for run in case["runs"]} == {half, project.head["core"]}

    branch(project, {"marks/bug-a": None, "marks/bug-b": None}, "whole")
    assert verified(project, first, rev={"core": "whole"})["fixed"]
    assert [it.fixed for it in project.view(second).recovery.verifications] == [True, False]
    assert len(project.client().get("/api/v1/bisections").json()["items"]) == 3


@pytest.mark.slow
def test_a_fix_that_needs_no_compiling_is_laid_over_the_bad_pairs_build(plain_project):
    overlay = """overlay = 'rm -f "$LASTGOOD_BUILD"/bug; cp -R "$LASTGOOD_SRC_CORE/marks/." "$LASTGOOD_BUILD"; true'"""
    project = plain_project.history(core={2: BUG}, size=3)
    allowing_scripts(project, core='no_rebuild = ["marks/**"]', build=overlay)
    number = project.bisect().id
    branch(project, FIX)
    builds = project.calls("build")
    for fix in ({"rev": {"core": "fix"}}, {"patch": patch_of(project, FIX)}):
        assert verified(project, number, **fix)["fixed"]
    assert project.calls("build") <= builds + 1


@pytest.mark.slow
def test_a_slowdown_is_measured_beside_the_bad_pair(plain_project):
    project = plain_project.history(core={2: BUG}, size=3).configure(core=TRUST, test=METRIC)
    (project.folder / "test.sh").write_text(SPEEDUP)
    for night, value in ((0, 2.0), (3, 1.0)):
        results = [{"model": "resnet", "status": "pass", "value": value}]
        commits = {"core": project.core.line[night], "ops": project.ops.line[0]}
        project.client().post("/api/v1/results", json={"commits": commits, "results": results})
    project.drive()
    branch(project, FIX)
    [case] = verified(project, 1, rev={"core": "fix"})["cases"]
    assert (case["answer"], [run["value"] for run in case["runs"]]) == ("fixed", [1.0, 2.0] * 3)


@pytest.mark.slow
def test_what_is_no_fix_is_rejected_for_its_own_reason(plain_project, culprit):
    project = plain_project
    branch(project, FIX | BROKEN, "broken")
    branch(project, FIX, "sound")
    answers = {rev: verified(project, culprit, rev={"core": rev}) for rev in ("main", "broken")}
    project.before("test.sh", "echo pass; exit")
    answers["sound"] = verified(project, culprit, rev={"core": "sound"})
    assert {rev: (it["fixed"], it["cases"][0]["answer"]) for rev, it in answers.items()} == {
        "main": (False, "still_fails"),
        "broken": (False, "untestable"),
        "sound": (False, "not_reproduced"),
    }


@pytest.mark.slow
def test_a_fix_that_cannot_be_tried_is_refused_at_once(plain_project, culprit):
    project = plain_project
    branch(project, {"src/x.py": ""}, "old", parent=1)
    for fix, words in (
        ({"rev": {"core": "old"}}, "does not hold the culprit"),
        ({"rev": {"core": "nothing"}}, "core has no revision"),
        ({"rev": {"cor": "main"}}, "There is no repository"),
        ({}, "Name the fix"),
    ):
        refusal = ask(project, culprit, **fix)
        assert (refusal.status_code, words in refusal.json()["detail"]) == (422, True)
    assert ask(project, project.submit("other"), rev={"core": "main"}).status_code == 409


def patch_of(project, files):
    return project.core.git("diff", "main", branch(project, files, "scratch")) + "\n"


def allowing_scripts(project, core="", **lines):
    return project.configure(more="[scripts]\nallow = true", core=f"{TRUST}\n{core}", **lines)


@pytest.mark.slow
def test_a_patch_is_applied_beside_the_bad_pair_as_it_is(plain_project, culprit):
    project = allowing_scripts(plain_project)
    tryout = verified(project, culprit, patch=patch_of(project, FIX))
    assert (tryout["fixed"], tryout["summary"]) == (True, "The patch to marks/bug fixes resnet xpu training.")
    assert not verified(project, culprit, patch=patch_of(project, {"src/1.py": "no fix"}))["fixed"]
    [case] = verified(project, culprit, patch="--- a/src/1.py\n+++ b/src/1.py\n@@ -1 +1 @@\n-old\n+new\n")["cases"]
    assert (case["answer"], "does not apply" in case["runs"][-1]["cause"]) == ("untestable", True)
    assert verified(project, culprit, patch=f"core={branch(project, FIX)}")["fixed"]


@pytest.mark.slow
def test_unpublished_code_needs_an_admin_and_a_worker_that_allows_scripts(plain_project, culprit):
    project = plain_project
    project.core.commit(FIX, ref="refs/pull/7/head", parents=[project.head["core"]])
    branch(project, FIX | {"src/2.py": ""}, "untrusted")
    project.configure()
    fixes = [
        {"rev": {"core": "#7"}},
        {"rev": {"core": "untrusted"}},
        {"patch": patch_of(project, FIX | {"src/1.py": ""})},
    ]
    with project.service.database.write() as session:
        submitter = project.client(create_token(session, "ci", Scope.SUBMIT))
    for fix in fixes:
        assert submitter.post(f"/api/v1/bisections/{culprit}/verify", json=fix).status_code == 403
        [case] = verified(project, culprit, **fix)["cases"]
        assert "scripts.allow" in case["waiting"]
        assert [(run["state"], run["step"]) for run in case["runs"] if run["pair"] == case["pair"]] == [
            ("queued", "build")
        ]
    allowing_scripts(project).drive()
    assert [it.fixed for it in project.view(culprit).recovery.verifications] == [True] * 3
    assert "has no pull request 8" in ask(project, culprit, rev={"core": "pull/8"}).json()["detail"]


@pytest.mark.slow
def test_asking_twice_makes_one_verification_and_it_can_be_cancelled(plain_project, culprit):
    project = plain_project
    branch(project, FIX)
    assert [ask(project, culprit, rev={"core": "fix"}).json()["id"] for _ in range(2)] == [1, 1]
    project.advance()
    cancelled = project.client().post("/api/v1/tryouts/1/cancel").json()
    assert (cancelled["fixed"], cancelled["cases"][0]["state"]) == (False, State.CANCELLED)
    assert project.client().post(f"/api/v1/bisections/{culprit + 1}/reopen").status_code == 404
    assert verified(project, culprit, rev={"core": "fix"})["id"] == 2


def test_cancelling_many_cases_takes_no_more_statements_than_cancelling_two(project):
    database, statements = project.service.database, []
    event.listen(database.engine, "before_cursor_execute", lambda *sent: statements.append(sent))

    def statements_to_cancel(count):
        cases = [Bisection(test="train", goal=Goal.BREAK) for _ in range(count)]
        queued = {"state": RunState.QUEUED, "queue": "build", "pair": {}, "created_at": 0}
        with database.write() as session:
            start_tryout(session, tryout := Tryout(commits={"core": "a" * 40}), cases)
            session.flush()
            session.add_all(Run(bisection_id=it.id, purpose=Purpose.FIX, source=Source.BUILT, **queued) for it in cases)
        statements.clear()
        cancel_tryout(project.service, tryout.id)
        sent = len(statements)
        shown = project.client().get(f"/api/v1/tryouts/{tryout.id}").json()
        assert shown["finished_at"]
        assert {(it["state"], it["runs"][0]["state"]) for it in shown["cases"]} == {("cancelled", "cancelled")}
        return sent

    assert statements_to_cancel(40) == statements_to_cancel(2)


@pytest.mark.slow
def test_the_form_leads_to_a_page_that_gives_the_answer(plain_project, culprit):
    project, visitor = plain_project, Visitor(plain_project.service)
    fix = branch(project, FIX)
    refused = visitor.post(f"/bisections/{culprit}/verify", repo="core", rev="<b>nothing</b>")
    assert (refused.status_code, "<b>nothing" in refused.text) == (422, False)
    assert "core has no revision" in text_of(refused)
    assert f"Trying core {fix[:10]}" in text_of(visitor.post(f"/bisections/{culprit}/verify", repo="core", rev="fix"))
    project.drive()
    said = visitor.read("/tryouts/1")
    assert "With the fix: pass in" in said and "The bad pair: fail in" in said
    assert f"core {fix[:10]} fixes resnet" in visitor.read(f"/bisections/{culprit}")
    run = project.client().get("/api/v1/tryouts/1").json()["cases"][0]["runs"][0]
    assert "Retract" not in visitor.read(f"/runs/{run['id']}")
    assert visitor.get(f"/bisections/{run['bisection']}").url.path == "/tryouts/1"


@pytest.mark.slow
def test_the_command_exits_with_0_for_a_fix_and_with_3_for_none(plain_project, plain_processes, culprit):
    branch(plain_project, FIX)
    done = plain_processes.run("verify", culprit, "--rev", "core=fix")
    assert (done.returncode, "- resnet xpu training: fixed" in done.stdout) == (0, True)
    (plain_project.folder / "no-fix.patch").write_text(patch_of(plain_project, {"src/1.py": ""}))
    done = plain_processes.run("verify", culprit, "--patch", "no-fix.patch", "--json")
    assert (done.returncode, json.loads(done.stdout)["fixed"]) == (3, False)


@pytest.mark.parametrize(
    ("ops_of_bad_pair", "pinned", "expected"),
    [(1, 2, 2), (1, 0, 0), (2, 3, 3), (3, 2, 3), (2, None, 2)],
    ids=["bumped", "rolled back", "bumped past it", "bumped, but not that far", "left alone"],
)
def test_a_pinned_repository_follows_a_fix_that_moves_its_pin(plain_project, ops_of_bad_pair, pinned, expected):
    project = plain_project.history(size=12)
    ops = project.ops.line
    bad = {"core": project.core.commit({"ops.txt": ops[1]}), "ops": ops[ops_of_bad_pair]}
    fix = branch(project, {"src/x.py": ""} if pinned is None else {"ops.txt": ops[pinned]})
    project.service.mirrors.refresh_for()
    assert moved_to(project.service.mirrors, bad, {"core": fix}) == {"core": fix, "ops": ops[expected]}
