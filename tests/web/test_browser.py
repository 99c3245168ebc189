"""The dashboard in a real Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from lastgood.api.server import serving
from lastgood.bisections.verifying import Fix, verify_fix
from lastgood.web import sign_in_link
from tests.support.processes import wait_for
from tests.support.project import BUG, TOKEN
from tests.support.slots import slot_of
from tests.web.scenes import CULPRIT_SUBJECT, MARKUP

ISSUE = """\
xpu  train mixnet_l
E0729 12:01:44.310000 81 torch/_dynamo/utils.py:2979] RMSE (res-fp64): 0.03391, (ref-fp64): 0.00103
E0729 12:01:44.310000 81 torch/_dynamo/utils.py:2814] Accuracy failed for key name stem.weight.grad
fail_accuracy

Versions
last known good:
core: {core}
ops: {ops:.7}
"""
PHONE, DESKTOP = {"width": 375, "height": 700}, {"width": 1280, "height": 800}
# A row with the same elements and classes as an earlier one would only cost axe time.
DROP_REPEATS = """() => {
  const seen = new Set();
  for (const row of document.querySelectorAll("main :is(tbody > tr, li, article, svg g)")) {
    const parts = [row.parentNode, row, ...row.querySelectorAll("*")];
    const shape = parts.map((part) => part.tagName + part.getAttribute("class")).join();
    if (seen.has(shape)) row.remove();
    seen.add(shape);
  }
}"""
# The rules of axe whose answer depends on the colours or on the screen.
BY_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable", "link-name", "button-name"]


@pytest.fixture
def project(plain_project):
    return plain_project.history(core={3: BUG}, size=4)


@pytest.fixture
def site(project, page):
    with serving(project.service, "127.0.0.1", 0) as url:
        page.goto(sign_in_link(project.service, url))
        yield url
        page.close()


@pytest.fixture(scope="module")
def staged_server(scene):
    with serving(scene.project.service, "127.0.0.1", 0) as url:
        yield url


@pytest.fixture
def staged_site(scene, staged_server, page):
    page.goto(sign_in_link(scene.project.service, staged_server))
    return staged_server


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def open_whole(page, address):
    page.goto(address)
    expect(page.locator("[data-fragment] > :not(.fragment)")).to_have_count(0)


def serious_findings(page, rules=None):
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    found = page.evaluate(
        "runOnly => axe.run({resultTypes: ['violations'], preload: false, ...runOnly}).then(all => all.violations)",
        {"runOnly": rules} if rules else {},
    )
    return [
        (page.url, rule["id"], rule["nodes"][0]["html"]) for rule in found if rule["impact"] in ("serious", "critical")
    ]


def test_a_pasted_log_ends_in_a_copied_verdict_without_a_reload(project, plain_processes, page):
    plain_processes.serve()
    page.goto(f"{plain_processes.url}/submit")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")

    project.before("test.sh", "until [ -e go ]; do sleep 0.05; done")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_label("Log, or the text of an issue").click()
    page.evaluate("text => navigator.clipboard.writeText(text)", ISSUE.format(**project.good))
    page.keyboard.press("ControlOrMeta+V")
    expect(page.locator("#answer")).to_contain_text(re.compile(r"mixnet_l xpu training\s+About [\d.]+ (h|min)"))
    page.get_by_label("Dtype").fill("bf16")
    page.get_by_role("button", name="Start with these").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("mixnet_l xpu training bfloat16")
    expect(page.locator("#standing")).to_be_visible()
    page.evaluate("window.isSamePage = true")
    (project.folder / "go").touch()
    expect(page.locator("#verdict .lead")).to_contain_text(f"core {project.core.line[3][:10]}")
    expect(page.locator("#likeliest")).to_contain_text("Change 3")
    assert page.evaluate("window.isSamePage")

    page.get_by_role("button", name="Copy as Markdown").click()
    expect(page.locator("#toast")).to_have_text("Copied")
    assert project.core.line[3] in clipboard(page)


def test_an_update_keeps_the_focus_the_selection_and_the_replays_place(project, site, page):
    number = project.submit()
    project.drive(until=lambda: project.view(number).spent.runs == 2)
    open_whole(page, f"{site}/bisections/{number}")
    page.get_by_role("button", name="One run back").click()
    expect(page.locator("#moment")).to_contain_text("After 1 run")
    page.get_by_text("Steer the search").click()
    page.get_by_label("Commits to try sooner").fill("abc")
    page.get_by_role("button", name="Copy command").focus()
    page.locator("#run-1 .pair").select_text()
    selected = page.evaluate("getSelection().toString()")

    project.drive()
    expect(page.locator("#verdict")).to_be_visible()

    expect(page.get_by_role("button", name="Copy command")).to_be_focused()
    assert "core" in selected
    assert page.evaluate("getSelection().toString()") == selected
    assert page.get_by_label("Commits to try sooner").is_visible()
    assert page.get_by_label("Commits to try sooner").input_value() == "abc"
    assert page.get_by_role("slider").input_value() == "1"
    page.get_by_role("slider").press("Home")
    expect(page.locator("#moment")).to_contain_text("Before any run")
    page.get_by_role("button", name="Replay").click()
    expect(page.locator("#moment")).to_contain_text("After")


def test_a_page_goes_on_refreshing_after_a_refused_steering_entry(project, site, page):
    number = project.submit()
    # A tab of its own, since the console calls the refusal's status an error.
    tab = page.context.new_page()
    tab.goto(f"{site}/bisections/{number}")
    tab.get_by_text("Steer the search").click()
    tab.get_by_label("Commits to try sooner").fill("nonsense")
    tab.get_by_role("button", name="Name as suspects").click()
    expect(tab.locator("#steering-problem")).to_contain_text("nonsense")

    project.drive()
    expect(tab.locator("#verdict")).to_be_visible()
    expect(tab.locator("#steering-problem")).to_contain_text("nonsense")
    assert tab.get_by_label("Commits to try sooner").input_value() == "nonsense"
    tab.reload()
    expect(tab.locator("#steering-problem")).to_have_count(0)
    tab.close()


def test_a_refused_fix_outlasts_a_refresh_and_is_not_sent_again_by_a_reload(project, site, page):
    address = f"{site}/bisections/{project.bisect().id}"
    tab = page.context.new_page()
    tab.goto(address)
    tab.get_by_text("Verify a fix").click()
    tab.get_by_label("The fix", exact=True).fill("nonsense")
    tab.get_by_role("button", name="Verify").click()
    expect(tab).to_have_url(f"{address}#recovery")

    verify_fix(project.service, 1, Fix(rev={"core": "main"}), may_send_code=False)
    tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(tab.locator("#way")).to_contain_text("verifying a fix")
    expect(tab.locator("#fix-problem")).to_contain_text("nonsense")
    assert tab.get_by_label("The fix", exact=True).input_value() == "nonsense"
    tab.reload()
    expect(tab.locator("#fix-problem")).to_have_count(0)
    tab.close()


def test_a_log_is_followed_live_and_then_shown_at_its_cause(project, site, page):
    project.configure(test="try_values = { dtype = ['float32'] }")
    project.before("test.sh", "seq 300; echo halfway; until [ -e go ]; do sleep 0.05; done")
    project.submit()
    project.advance()
    with slot_of(project.service) as slot, ThreadPoolExecutor() as pool:
        slot.step()
        page.goto(f"{site}/runs/1")
        expect(page.locator("#absence")).to_be_visible()
        testing = pool.submit(slot.step)
        try:
            wait_for(lambda: slot.beat() or "halfway" in page.locator("#log").inner_text())
        finally:
            (project.folder / "go").touch()
        testing.result()
    expect(page.locator("#cause")).to_contain_text("Accuracy failed")
    expect(page.locator("#cause")).to_be_in_viewport()


def test_a_dropped_file_is_read_and_started(project, site, page):
    page.goto(f"{site}/submit")
    dropped = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'job.log')); return data }",
        ISSUE.format(**project.good),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect(page.locator("#answer")).to_contain_text("mixnet_l xpu training")
    assert not serious_findings(page)
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page).to_have_url(f"{site}/bisections/1")


def test_a_verdict_is_withdrawn_only_after_a_question(project, site, page):
    number = project.bisect().id
    page.goto(f"{site}/bisections/{number}")
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_role("button", name="This is wrong").click()
    assert project.view(number).verdict
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="This is wrong").click()
    expect(page.locator("#standing")).to_contain_text("Looking for the commit")


def test_no_page_has_a_serious_axe_finding_or_scrolls_sideways(scene, staged_site, page):
    findings = []
    # axe is slow on a long log, and the build's is short.
    for address in (scene.addresses | {"run": f"{scene.addresses['run']}?part=build"}).values():
        open_whole(page, staged_site + address)
        page.evaluate("document.querySelector('main').dataset.refresh = ''")
        for screen in (DESKTOP, PHONE):
            page.set_viewport_size(screen)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (address, screen)
        page.evaluate(DROP_REPEATS)
        for scheme, screen, rules in (("dark", PHONE, BY_LOOKS), ("light", DESKTOP, None)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(screen)
            findings += [(scheme, *finding) for finding in serious_findings(page, rules)]
    assert not findings


def test_html_in_logs_subjects_and_errors_stays_text(scene, staged_site, page):
    for name, place in (
        ("culprit", "#suspects"),
        ("culprit", "#comparison"),
        ("run", "#log"),
        ("notifications", "#failures"),
    ):
        open_whole(page, staged_site + scene.addresses[name])
        assert MARKUP in page.locator(place).inner_text()
        assert page.locator("main img, main script").count() == 0


def test_the_overview_leads_to_the_proof_and_its_log_opens_at_the_cause(staged_site, page):
    page.get_by_role("link", name=CULPRIT_SUBJECT).click()
    page.locator(".proof li", has_text="With it").get_by_role("link").first.click()
    expect(page.locator("#cause")).to_be_in_viewport()
