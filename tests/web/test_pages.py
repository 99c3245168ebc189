"""What the pages say, and what their forms do."""

import csv
import gzip
import re

import pytest
from sqlalchemy import update
from sqlalchemy.exc import OperationalError

from lastgood.ledger.cases.places import place_of
from lastgood.ledger.cases.recording import CaseResult, record
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection, State
from lastgood.web.matrix import ROWS_PER_PAGE
from tests.support.project import BUG, failure_log
from tests.web.scenes import CULPRIT_SUBJECT
from tests.web.visitor import Visitor, text_of


def upload(project, pair, passed):
    """`passed` is by model."""
    service = project.service
    service.mirrors.refresh_for(pair)
    results = {Case(test="train", model=model, device="xpu"): CaseResult(ok, not ok) for model, ok in passed.items()}
    record(service.database, service.config, place_of(service.mirrors, pair), results)


def test_an_empty_page_says_what_to_do_next(plain_project):
    visitor = Visitor(plain_project.service)
    assert "Paste a log" in visitor.read("/")
    assert "Paste the log" in visitor.read("/bisections")
    assert "Clear the filters" in visitor.read("/bisections?q=x")
    assert "POST /api/v1/results" in visitor.read("/last-known-good")
    assert re.search(r"LASTGOOD_TOKEN.* lastgood worker --url https?://\w", visitor.read("/workers"))
    assert re.search("No notifier is configured .* lastgood notify test", visitor.read("/notifications"))


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("/bisections/99999999999999999999", 404, "no bisection"),
        ("/runs/5000", 404, "no run 5000"),
        ("/last-known-good/5000", 404, "no case 5000"),
        ("/bisections?state=asleep", 422, '"state"'),
        ("/last-known-good?page=0", 422, '"page"'),
        ("/?q=%00", 422, '"q"'),
    ],
)
def test_a_wrong_address_gets_a_page_that_names_the_fault(scene, address, status, words):
    answer = Visitor(scene.project.service).get(address)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert words in text_of(answer)


def test_an_unknown_address_gets_a_page_in_a_browser_and_json_elsewhere(scene):
    http, as_a_browser = Visitor(scene.project.service).http, {"Accept": "text/html"}
    answer = http.get("/nowhere", headers=as_a_browser)
    assert (answer.status_code, "No page has this address" in answer.text) == (404, True)
    assert "content-security-policy" in answer.headers
    assert http.get("/nowhere").json() == {"detail": "Not Found"}
    assert scene.project.client().get("/api/v1/nowhere", headers=as_a_browser).json() == {"detail": "Not Found"}


def test_a_page_says_when_the_database_is_unreachable(scene, monkeypatch):
    def away():
        raise OperationalError("SELECT 1", None, OSError("connection refused"))

    visitor = Visitor(scene.project.service)
    monkeypatch.setattr(scene.project.service.database, "read", away)
    answer = visitor.get("/")
    assert (answer.status_code, "The database is unreachable. Reload" in text_of(answer)) == (503, True)


def test_the_overview_groups_by_culprit_and_puts_the_worst_first(scene):
    said = Visitor(scene.project.service).read("/")
    assert said.count(CULPRIT_SUBJECT) == 1
    assert said.index(CULPRIT_SUBJECT) < said.index("Check bounds")
    assert re.search(
        r"broke 8 cases .* and 2 more In resnet xpu training: accuracy .* Before: pass .* After: fail", said
    )
    assert re.search(r"slowed 1 case \(-1\d\.\d%\)", said)
    assert re.search(r"Under way .* llama xpu training \d+ of 50 commits left, about [\d.]+ (h|min) to go", said)
    assert "1 notification did not get through" in said


@pytest.mark.slow
def test_filters_in_the_address_narrow_the_overview_and_old_verdicts_leave_it(project):
    project.history(core={1: BUG}, size=1).bisect()
    visitor = Visitor(project.service)
    assert "Change 1" in visitor.read(f"/?q={project.core.line[1][:7]}&device=xpu&mode=")
    assert "Change 1" not in visitor.read("/?device=cuda")
    with project.service.database.write() as session:
        session.execute(update(Bisection).values(updated_at=1))
    assert "Change 1" not in visitor.read("/")
    assert "Change 1" in visitor.read("/?days=0")


def test_a_culprits_page_has_the_proof_the_revert_and_the_layer(scene):
    visitor = Visitor(scene.project.service)
    said = visitor.read(scene.addresses["culprit"])
    assert re.search(r"Just before it pass in .* With it fail in .* With a revert pass in", said)
    assert re.search(r"Module blocks.7.conv .* Files that the commit changes .* src/conv/backward.cpp", said)
    assert 'href="https://example.com/core/pull/4182"' in visitor.get(scene.addresses["culprit"]).text


def test_an_environment_verdict_shows_what_changed(scene):
    page = Visitor(scene.project.service).get(scene.addresses["environment"]).text
    assert re.search(r"<del>level-zero 25.13</del>\s*<ins>level-zero 25.18</ins>", page)


@pytest.mark.slow
def test_a_full_stop_in_a_subject_does_not_cut_the_verdicts_sentence(plain_project):
    plain_project.history(size=0).core.commit(BUG, "Tune it. Again")
    page = Visitor(plain_project.service).get(f"/bisections/{plain_project.bisect().id}").text
    assert re.search(r'class="lead">core \w+ &#34;Tune it. Again&#34; broke resnet xpu training.</h2>', page)


@pytest.mark.slow
def test_a_second_cause_gets_a_card_of_its_own(plain_project):
    plain_project.before("test.sh", '[ ! -e "$LASTGOOD_BUILD/also" ] || LASTGOOD_BUILD=spoiled')
    (plain_project.folder / "spoiled").mkdir()
    (plain_project.folder / "spoiled" / "bug").touch()
    view = plain_project.configure(follow_up=True).history(core={1: BUG, 2: {"marks/also": ""}}, size=2).bisect()
    assert re.search(
        r'a second cause [\d.]+% confidence core \w+ "Change 2', Visitor(plain_project.service).read(view.url)
    )


def test_a_long_log_is_shown_around_its_cause_and_can_be_paged(scene):
    visitor, address = Visitor(scene.project.service), scene.addresses["run"]
    assert "204 earlier lines" in visitor.read(address)
    assert '<li id="cause"><mark>Accuracy failed' in visitor.get(address).text
    assert "compiled graph 1 compiled graph 2 " in visitor.read(f"{address}?line=1")
    assert visitor.get(f"{address}/log").text.count("\n") == 1204


def test_a_kept_file_is_downloaded_and_never_shown(scene):
    run = next(run for run in scene.project.view(scene.culprit).steps if run.files)
    answer = Visitor(scene.project.service).get(f"/runs/{run.id}/files/layers.json")
    assert answer.json()["layers"]
    assert answer.headers["content-disposition"].startswith("attachment")


@pytest.mark.slow
def test_the_buttons_steer_cancel_reopen_and_retract(plain_project):
    project = plain_project.history(core={3: BUG}, size=4)
    number, visitor = project.submit(), Visitor(project.service)
    path, line = f"/bisections/{number}", project.core.line
    assert "Cancelled before a verdict" in text_of(visitor.post(f"{path}/cancel"))
    visitor.post(f"{path}/reopen")
    assert project.view(number).state is State.RUNNING
    assert "is no commit of" in text_of(visitor.post(f"{path}/suspects", shas="0000000"))
    visitor.post(f"{path}/suspects", shas=f"{line[3][:8]}, {line[4]}")
    visitor.post(f"{path}/skip", first=line[1], last="")
    with project.service.database.read() as session:
        corrections = session.get(Bisection, number).corrections
    assert (set(corrections.suspects), set(corrections.skipped)) == ({*line[3:5]}, {line[1]})
    project.drive()
    assert "retracted" in text_of(visitor.post(f"/runs/{project.view(number).verdict.proof[0].run}/retract"))
    assert project.view(number).verdict is None


def test_reading_a_report_starts_nothing_and_a_fault_keeps_the_log(plain_project):
    visitor = Visitor(plain_project.history().service)
    good = {"good.core": plain_project.good["core"]}
    assert "of machine time for 20 commits" in text_of(visitor.post("/submit", log=failure_log(), do="read", **good))
    refused = visitor.post("/submit", log=failure_log(), do="start", rate="7", **good)
    assert refused.status_code == 422
    assert "Failure rate: write how often it fails" in text_of(refused)
    assert failure_log() in refused.text
    assert "There is no log yet" in text_of(visitor.post("/submit", log=" ", do="start"))
    assert "No bisection yet" in visitor.read("/bisections")


def test_a_packed_file_with_two_failures_lists_both_bisections(plain_project):
    log = gzip.compress((failure_log("resnet") + failure_log("bert")).encode())
    answer = Visitor(plain_project.history().service).post("/submit", files={"file": ("job.log.gz", log)}, do="start")
    assert re.search("Started .* resnet xpu training .* bert xpu training", text_of(answer))


def test_the_matrix_puts_failures_first_and_names_the_all_green_pair(project):
    models = [f"model_{number:03}" for number in range(ROWS_PER_PAGE + 1)]
    upload(project.history(), project.good, dict.fromkeys(models, True))
    upload(project, project.head, dict.fromkeys(models, True) | {models[-1]: False, "new": False})
    visitor = Visitor(project.service)
    assert "Failing cases 2" in visitor.read("/")
    said = visitor.read("/last-known-good")
    assert re.search(r"model_050 failing good \d+ days ago new failing never good model_000 passing", said)
    assert f"core: {project.good['core']}" in said
    assert "is from before 1 other began" in said
    assert "model_049" not in said
    assert "model_049" in visitor.read("/last-known-good?page=2")
    assert f"core: {project.head['core']}" in visitor.read("/last-known-good?status=passing")
    assert re.search(f"fail .* {project.head['core'][:10]} .* pass ", visitor.read(f"/last-known-good/{len(models)}"))


def test_a_formula_in_the_export_stays_text(plain_project):
    upload(plain_project.history(), plain_project.good, {"=1+1": True, "@sum": True, "a;=1": True, "other": False})
    exported = Visitor(plain_project.service).get("/last-known-good.csv?status=passing").content.decode("utf-8-sig")
    rows = list(csv.DictReader(exported.splitlines()))
    assert [row["model"] for row in rows] == ["'=1+1", "'@sum", "a;=1"]
    assert '"a;=1"' in exported
    assert rows[0]["good core"] == plain_project.good["core"]
