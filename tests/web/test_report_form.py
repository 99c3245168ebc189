"""The report form loses nothing, in a real Chromium."""

import re

import pytest
from filelock import FileLock
from playwright.sync_api import expect
from sqlalchemy import delete

from lastgood.api.server import serving
from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.requests import ReportFields
from lastgood.store.tables.access import SignIn
from lastgood.web import sign_in_link
from tests.support.processes import PATIENCE_SECONDS
from tests.support.project import BUG, TOKEN, failure_log

LOG = "Log, or the text of an issue"
DROP = """files => {
  const data = new DataTransfer();
  for (const [name, text] of Object.entries(files)) data.items.add(new File([text], name));
  return data;
}"""


@pytest.fixture
def project(plain_project):
    return plain_project.history(core={3: BUG}, size=4)


@pytest.fixture
def form(project, browser):
    """Refusals are expected here, so only errors of scripts and of the security policy fail a test."""
    with serving(project.service, "127.0.0.1", 0) as url, browser.new_context(base_url=url) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Security Policy" in message.text and errors.append(message.text))
        page.goto(sign_in_link(project.service, url))
        page.goto("/submit")
        yield page
        assert not errors


def drop(page, **files):
    named = {f"{name}.log": text for name, text in files.items()}
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(DROP, named)})


def press(page, name="Start"):
    page.get_by_role("button", name=name, exact=True).click()


def test_dropped_files_all_stay_and_take_their_versions_from_the_pasted_text(project, form):
    text = f"It broke this week.\nlast known good:\ncore: {project.core.line[1]}\n"
    form.get_by_label(LOG).fill(text)
    drop(form, one=failure_log("vgg"), two=failure_log("resnet"))
    drop(form, three=failure_log("mixnet"))
    expect(form.locator(".plan")).to_have_count(3)
    press(form, "Remove two.log")
    expect(form.locator(".plan h3")).to_have_text(["vgg xpu training", "mixnet xpu training"])
    expect(form.get_by_label(LOG)).to_have_value(text)
    press(form)
    expect(form.locator("#answer h2")).to_have_text("Started")
    assert [project.view(number).good["core"] for number in (1, 2)] == [project.core.line[1]] * 2
    press(form)
    expect(form.locator("#answer")).to_contain_text("one.log: This report is known already")


def test_corrections_stay_with_their_log_and_can_be_put_back(form):
    model, log = form.get_by_label("Model"), form.get_by_label(LOG)
    model.fill("renamed")
    log.fill(failure_log("vgg"))
    log.press("x")
    expect(model).to_have_value("renamed")
    log.fill(failure_log("resnet"))
    press(form, "Read it")
    expect(form.locator(".plan h3")).to_have_text("resnet xpu training")
    press(form, "Put them back")
    expect(form.locator(".plan h3")).to_have_text("renamed xpu training")


def test_attaching_a_file_keeps_typed_fields_and_earlier_files(project, form):
    form.get_by_label("Good core").fill(project.core.line[1])
    for model in ("vgg", "resnet"):
        file = {"name": f"{model}.log", "mimeType": "text/plain", "buffer": failure_log(model).encode()}
        form.get_by_label("Files").set_input_files(file)
    expect(form.locator(".plan h3")).to_have_text(["vgg xpu training", "resnet xpu training"])
    expect(form.get_by_label("Good core")).to_have_value(project.core.line[1])


def test_going_back_to_the_form_keeps_the_good_commit_with_the_log(project, form):
    form.get_by_label(LOG).fill(failure_log())
    form.get_by_label("Good core").fill(project.core.line[1])
    press(form)
    expect(form).to_have_url("/bisections/1")
    form.go_back()
    expect(form.get_by_label(LOG)).to_have_value(failure_log())
    expect(form.get_by_label("Good core")).to_have_value(project.core.line[1])


def test_form_outlasts_its_sign_in(project, form):
    form.get_by_label(LOG).fill(failure_log())
    for label, value in {"Device": "xpu:0", "Hardware": "PVC", "Variant": "dynamic", "Failure rate": "30"}.items():
        form.get_by_label(label).fill(value)
    press(form)
    expect(form.locator("#answer")).to_contain_text("Failure rate: write how often it fails as 0.3, 30% or 3/10")
    with project.service.database.write() as session:
        session.execute(delete(SignIn))
    form.get_by_label("Failure rate").fill("30%")
    press(form)
    with form.context.expect_page() as opened:
        form.get_by_role("link", name="Sign in again in a new tab").click()
    opened.value.get_by_label("Token").fill(TOKEN)
    press(opened.value, "Sign in")
    expect(opened.value).to_have_url("/")
    press(form)
    expect(form.get_by_role("heading", level=1)).to_have_text("resnet xpu pvc training dynamic")


def test_wrong_sha_is_told_on_the_form_however_long_git_takes(project, form):
    mirror = project.service.mirrors["core"]
    mirror.path.parent.mkdir()
    form.get_by_label(LOG).fill(failure_log())
    with FileLock(mirror.path.with_suffix(".lock")):
        form.get_by_label("Good core").fill("abcdef1")
        press(form)
        # A program that sends the same meanwhile is answered without git.
        fields = ReportFields(good={"core": "abcdef1"}, rate=0.5)
        late = accept_report(project.service, fields, failure_log("vgg"), "night/vgg.log")
    assert (late.bisections[0].id, "not checked yet" in late.notes[0]) == (1, True)
    expect(form.locator("#answer")).to_contain_text("core has no commit abcdef1")
    expect(form.get_by_label(LOG)).to_have_value(failure_log())

    project.advance()
    form.goto("/submit?correct=1")
    expect(form.get_by_label("Send night/vgg.log again")).to_be_checked()
    expect(form.get_by_label("Failure rate")).to_have_value("0.5")
    expect(form.get_by_label("Good core")).to_have_value("abcdef1")
    form.get_by_label("Good core").fill(project.core.line[0])
    form.get_by_label("Dtype").fill("bf16")
    press(form, "Start with these")
    expect(form.get_by_role("heading", level=1)).to_have_text("vgg xpu training bfloat16")
    assert project.view(1).superseded_by == 2


def test_log_with_no_failure_is_bisected_on_the_senders_word(project, form):
    form.get_by_label(LOG).fill("beam: tilted")
    press(form)
    expect(form.locator("#answer")).to_contain_text(re.compile("Is it a failure.*If you confirm", re.DOTALL))
    press(form, "It is a failure: bisect it")
    expect(form).to_have_url("/bisections/1")
    form.goto("/submit?correct=1")
    expect(form.get_by_label(LOG)).to_have_value("beam: tilted")
    expect(form.get_by_label("It failed, whatever")).to_be_checked()


def test_model_that_the_log_lacks_is_refused_on_the_form(form):
    form.get_by_label(LOG).fill(failure_log("vgg") + failure_log("resnet"))
    form.get_by_label("Model").fill("resnit")
    press(form)
    expect(form.locator("#answer")).to_contain_text(re.compile("resnit.*vgg", re.DOTALL))
    expect(form.get_by_label("Model")).to_have_value("resnit")
