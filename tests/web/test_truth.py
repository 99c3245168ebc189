"""Off the main path, what a page says is so and its buttons do what they say. In a real Chromium."""

import re
import time
from contextlib import closing
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete, update

from lastgood.api.server import serving
from lastgood.bisections.corrections import actions
from lastgood.fleet.scheduling.scheduler import Scheduler
from lastgood.search.records import Check, Goal, Kind
from lastgood.store.statuses import Stop, StopKind
from lastgood.store.tables import Run, RunState, State, Table
from lastgood.store.tables.outbox import Message, MessageLink
from lastgood.store.tokens import Scope, create_token
from lastgood.views.verdict import PinView, VerdictView
from lastgood.web import sign_in_link
from tests.support.processes import PATIENCE_SECONDS
from tests.support.project import BUG, Project
from tests.views.stored import BAD_BUILDER, blaming, commit, inside_a_pin, store
from tests.web.states import changed
from tests.workers.runs import XPU, heartbeat, queue_run

NOTIFIERS = '[[notify]]\nkind = "slack"\nchannel = "#ci"\n[[notify]]\nkind = "console"'


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    """One server and one tab for all these tests."""
    with closing(Project(tmp_path_factory.mktemp("truth"))) as project:
        project.configure(more=NOTIFIERS, core='web_url = "https://git.test/core"').history(core={3: BUG}, size=6)
        with serving(project.service, "127.0.0.1", 0) as url, browser.new_context(base_url=url) as context:
            context.set_default_timeout(PATIENCE_SECONDS * 1000)
            context.grant_permissions(["clipboard-read"])
            yield project, url, context.new_page()


@pytest.fixture
def project(site):
    with site[0].service.database.write() as session:
        for table in reversed(Table.metadata.sorted_tables):
            session.execute(delete(table))
    return site[0]


@pytest.fixture
def database(project):
    return project.service.database


@pytest.fixture
def tab(site, project):
    _, url, tab = site
    tab.goto(sign_in_link(project.service, url))
    return tab


def words(tab, address, place="main"):
    tab.goto(address)
    return " ".join(" ".join(tab.locator(place).all_inner_texts()).split())


def press(tab, label, within="main"):
    """Returns the question that it asked."""
    asked = []

    def agree(dialog):
        asked.append(dialog.message)
        dialog.accept()

    tab.on("dialog", agree)
    with tab.expect_navigation():
        tab.locator(within).get_by_role("button", name=label).first.click()
    tab.remove_listener("dialog", agree)
    return "".join(asked)


def test_card_says_what_its_commit_did_to_each_case(database, tab):
    store(database, "mended", blaming(commit("1")), goal=Goal.FIX)
    store(database, "slow", blaming(commit("1"), levels=(100, 125)))
    for model in ("a", "b", "c", "d", "e"):
        store(database, model, blaming(commit("1")), finding={"kind": "crash", "cause": f"Segfault in {model}"})
    said = words(tab, "/", ".culprit")
    assert said.startswith("culprit broke 5 cases, slowed 1 case, fixed 1 case")
    assert "d xpu broke slow xpu +25.0% mended xpu fixed and 1 more In a xpu: crash Segfault in a" in said
    expect(tab.locator(".culprit .marked").first).to_have_class("marked fail")


def test_second_cause_has_a_card_and_everything_shown_can_be_searched_for(database, tab):
    second = blaming(commit("7", "Skip the bounds check", number=4533))
    store(database, "resnet", blaming(commit("1"), revert=Check.STILL_FAILS, second_causes=[second]), mode="training")
    store(database, "vit", inside_a_pin(), hardware="bmg", variant="dynamic")
    assert "a second cause broke 1 case" in words(tab, "/", ".culprit:has-text('Skip the bounds check')")
    for found, searches in {
        "resnet": ["77777777", "#4533", "bounds CHECK", "resnet xpu training", "https://git.test/core/pull/4533"],
        "vit": ["4410", "Bump ideep", "grace", f"https://git.test/core/commit/{'3' * 40}"],
    }.items():
        for search in searches:
            assert re.fullmatch(f"{found} xpu[a-z ]*", words(tab, f"/bisections?q={quote(search)}", ".rows a")), search
    tab.goto("/")
    tab.get_by_role("searchbox").fill("bounds")
    tab.keyboard.press("Enter")
    expect(tab.locator("#figures")).to_contain_text("Culprits2")
    expect(tab.get_by_label("Hardware").locator("option")).to_have_text(["Any hardware", "bmg"])
    expect(tab.get_by_label("Device")).to_have_count(0)
    for narrowed in ("hardware=bmg", "variant=dynamic"):
        assert words(tab, f"/?{narrowed}", ".chips") == "vit xpu bmg dynamic"


def test_only_what_still_needs_somebody_needs_attention(database, tab):
    error = {"state": State.ERROR, "stop": Stop(StopKind.BUILD_FAILS, 1, {}, "no compiler")}
    replaced = store(database, "replaced", identity="same", **error)
    later = store(database, "replaced", blaming(commit("1")), identity="same", range_key="next", state=State.RUNNING)
    store(database, "mistyped", **error, span=None, start=None, end=None)
    store(database, "stuck", **error)
    cleared = VerdictView(kind=Kind.ENVIRONMENT, commits=[], confidence=0.99, summary="")
    store(database, "cleared", cleared, superseded_by=later)
    assert words(tab, "/", "#stuck li > div").startswith("stuck xpu At both ends of the range the build fails")
    assert re.fullmatch("Under way culprit replaced xpu .* follow-ups under way .*", words(tab, "/", "#searching"))
    assert f"superseded cleared xpu Bisection {later} answers for this failure now." in words(tab, "/", "#blameless")
    tab.goto(f"/bisections/{replaced}")
    tab.get_by_role("link", name=f"Bisection {later}").click()
    expect(tab.locator("#verdict")).to_contain_text("follow-ups under way")


def test_nobody_is_said_to_wait_for_a_bisection_that_has_ended(project, tab):
    first, second, third = (project.submit(model) for model in "abc")
    project.advance()
    assert f"bisection {first}" in words(tab, f"/bisections/{third}", ".lead")
    actions.cancel(project.service, first)
    assert f"bisection {second}" in words(tab, f"/bisections/{third}", ".lead")
    assert f"builds of bisection {first}" not in words(tab, "/")


def test_notifications_page_tells_each_notifiers_fate_and_a_failures_bisection_and_next_try(database, tab):
    number, moment = store(database), time.time()
    usual = {"topic": "alert", "about": "an alert", "body": {}, "stamp": "0", "created_at": moment, "tried_at": moment}
    failing = {"error": "HTTP 502 Bad Gateway", "attempts": 3, "due_at": moment + 600}
    with database.write() as session:
        session.add(Message(notifier="console", receipt={}, **usual))
        session.add(Message(notifier="slack #old", **failing, **usual))
        session.add(message := Message(notifier="slack #ci", **failing, **usual))
        session.flush()
        session.add(MessageLink(message_id=message.id, bisection_id=number))
    said = words(tab, "/notifications")
    assert re.search("failing slack #ci 0 arrived.* all arrived console 1 arrived.* removed slack #old", said)
    assert re.search(rf"Bad Gateway bisection {number} 3 attempts next try in \d+ min .* given up slack #old", said)


def test_steering_is_shown_and_undone_keeps_a_mistake_and_restarts_no_cancelled_search(project, tab):
    number, line = project.submit(), project.core.line
    tab.goto(f"/bisections/{number}")
    press(tab, "Cancel")
    tab.get_by_text("Steer the search").click()
    tab.get_by_label("Commits to try sooner").fill(f"https://git.test/core/commit/{line[3]} nonsense")
    press(tab, "Name as suspects")
    expect(tab.get_by_role("alert")).to_contain_text("'nonsense' is no commit of")
    suspects = tab.get_by_label("Commits to try sooner")
    suspects.fill(suspects.input_value().removesuffix("nonsense"))
    press(tab, "Name as suspects")
    tab.get_by_text("Steer the search").click()
    tab.get_by_label("Never try from").fill(f"core {line[4][:8]}")
    tab.get_by_label("up to").fill(line[5])
    press(tab, "Skip these commits")
    expect(tab.locator("#steered li")).to_contain_text([f"Suspected core {line[3][:10]}", "Skipped 2 commits of core"])
    press(tab, "Undo", within="#steered li:last-child")
    expect(tab.locator("#steered li")).to_contain_text(["Suspected"])
    assert (project.view(number).state, len(project.view(number).steering)) == (State.CANCELLED, 1)


def test_dialogs_promise_what_happens_and_a_submit_token_can_stop_a_search(project, database, tab):
    number = project.submit()
    project.drive(until=lambda: project.view(number).spent.runs)
    actions.cancel(project.service, number)
    tab.goto(f"/bisections/{number}")
    assert press(tab, "Retract").endswith("The search stays cancelled until it is reopened.")
    expect(tab.locator("#standing")).to_contain_text("Cancelled")
    flaky = VerdictView(kind=Kind.FLAKY, commits=[], confidence=0.99, summary="")
    tab.goto(f"/bisections/{store(database, 'flaky', flaky)}")
    assert press(tab, "This is wrong").endswith("All its runs are retracted, and the search starts over.")

    with database.write() as session:
        token = create_token(session, "ci", Scope.SUBMIT)
    tab.goto(f"/sign-in?next=/bisections/{store(database, 'vit', inside_a_pin(), state=State.RUNNING)}")
    tab.get_by_label("Token").fill(token)
    press(tab, "Sign in")
    assert press(tab, "Stop follow-ups").endswith("The verdict stands as it is, without the checks still to come.")
    expect(tab.locator("#verdict")).not_to_contain_text("under way")
    expect(tab.locator("#heading button")).to_have_text(["Copy as Markdown", "Copy command"])


def test_copied_commands_are_one_line_each(site, database, tab):
    number = store(database, verdict=inside_a_pin())
    tab.goto(f"/bisections/{number}")
    for label, command in (
        ("Copy command", f"lastgood reproduce {number} --url {site[1]}"),
        ("Copy", f"git revert {'3' * 40}"),
    ):
        tab.get_by_role("button", name=label, exact=True).click()
        assert tab.evaluate("navigator.clipboard.readText()") == command


def test_cheap_probes_are_shown_as_what_they_are(project, tab):
    view = project.bisect()
    mix, aside, *_, last = (run.id for run in view.steps)
    stored = {
        mix: {"how": "mix", "binary": project.good},
        aside: {"set_aside": BAD_BUILDER},
        last: {"how": "clean build", "purpose": "control"},
    }
    with project.service.database.write() as session:
        for number, columns in stored.items():
            session.execute(update(Run).filter_by(id=number).values(columns))
    changed(project, view.id, version=1000)
    assert f"mix Its Python over the binary of core {project.good['core'][:10]}" in words(tab, view.url, f"#run-{mix}")
    expect(tab.locator(f"#run-{aside}.retracted")).to_contain_text("Builds of worker b fail")
    expect(tab.locator(f"#run-{last}")).to_contain_text("control clean build")
    expect(tab.locator("#panels g.weak text")).to_have_text(["mix", "set aside"])
    expect(tab.locator("#panels")).to_contain_text("control")
    expect(tab.locator("#legend")).to_contain_text("proves nothing")


def test_verdict_names_its_metric_owns_up_to_a_cut_list_and_does_not_contradict_its_proof(database, tab):
    pin = PinView(file="ops.txt", old="a", new="b", repo="ops")
    bump = commit("1", paths=["ops.txt", "setup.py"], path_count=70, pins=[pin])
    verdict = blaming(bump, levels=(100, 125), before={"core": "0", "ops": "a"}, after={"core": bump.sha, "ops": "a"})
    finding = {"kind": "performance", "cause": "measured 125"}
    tab.goto(f"/bisections/{store(database, None, verdict, suite=None, mode='training', finding=finding)}")
    expect(tab.get_by_role("heading", level=1)).to_have_text("train xpu")
    tab.get_by_text("The files that it changes").click()
    said = tab.locator("#verdict").inner_text()
    for phrase in ("compiled latency went from 100 ms to 125 ms", "does not point into ops", "and 68 more files"):
        assert phrase in said
    assert "measured 125" not in said


def test_cancelled_run_shows_its_log_and_its_time(project, tab):
    number = project.submit()
    run, files = queue_run(project, number), project.service.files
    files.write("cancelled/build.log", b"compiling conv.cpp\n")
    with project.service.database.write() as session:
        left = {"state": RunState.CANCELLED, "build_log": "cancelled/build.log", "build_seconds": 600}
        session.execute(update(Run).filter_by(id=run).values(left))
    assert re.search("cancelled .* 10 min", words(tab, f"/bisections/{number}", f"#run-{run}"))
    assert "compiling conv.cpp" in words(tab, f"/runs/{run}", "#log")


def test_paused_slot_says_why_and_does_not_serve_its_queue(project, tab):
    queue_run(project, project.submit(), queue="test:xpu")
    beat = heartbeat(project, XPU, hardware="pvc")
    paused = beat.slots[0].model_copy(update={"trouble": "its health check fails (no card)."})
    Scheduler(project.service).renew(beat.model_copy(update={"slots": [paused]}))
    said = words(tab, "/workers")
    assert "bench/0 paused: its health check fails (no card). bench (pvc)" in said
    assert "tests on xpu 1 run no worker" in said


def test_signing_out_works_from_a_tab_that_is_older_than_the_sign_in(site, project, tab):
    with tab.context.new_page() as newer:
        newer.goto(sign_in_link(project.service, site[1]))
    press(tab, "Sign out", within="header")
    assert "Sign in" in words(tab, "/bisections", "h1")
