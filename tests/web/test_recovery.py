"""The pages on the way back to green."""

import pytest

from tests.bisections.test_fixed import fixed_later
from tests.bisections.test_verifying import FIX, TRUST, branch
from tests.ledger.test_watching import a_round, watched
from tests.notify.conftest import clock, github, start  # noqa: F401
from tests.notify.stand_ins import REPO
from tests.support.project import BUG
from tests.support.slots import slot_of
from tests.web.visitor import Visitor, text_of

pytestmark = pytest.mark.slow


def test_a_culprit_that_was_fixed_before_its_report_claims_no_time_to_green(plain_project):
    view = fixed_later(plain_project, cheap=True)
    said = Visitor(plain_project.service).read(f"/bisections/{view.id}")
    assert f"The fix core {plain_project.core.line[7][:10]}" in said
    assert "green again already" in said


def test_a_verified_fix_stays_a_milestone_after_many_other_attempts(plain_project):
    project = plain_project.history(core={1: BUG}, size=1).configure(core=TRUST)
    path = f"/bisections/{project.bisect().id}"
    project.bisect("vit")
    visitor, fix = Visitor(project.service), branch(project, FIX)
    visitor.post(f"{path}/verify", repo="core", rev="fix")
    assert "fix verified" not in visitor.read(path)
    project.drive()
    assert f"core {fix[:10]} fixes both cases." in visitor.read(path)
    for number in range(2, 7):
        visitor.post(f"{path}/verify", repo="core", rev="main")
        visitor.post(f"/tryouts/{number}/cancel")
    assert '<a href="/tryouts/1">fix verified</a>' in visitor.get(path).text


def test_a_verification_is_queued_until_a_worker_takes_its_run(plain_project):
    project = plain_project.history(core={1: BUG}, size=1).configure(core=TRUST)
    path, visitor = f"/bisections/{project.bisect().id}", Visitor(project.service)
    branch(project, FIX)
    assert "resnet xpu training queued" in text_of(visitor.post(f"{path}/verify", repo="core", rev="fix"))
    with slot_of(project.service):
        project.advance()
        said = visitor.read("/tryouts/1")
    assert "The bad pair: queued" in said
    assert "under way" not in said


@pytest.mark.parametrize("text", ["not a patch", "main\r\n", "\r\nmain"])
def test_the_patch_box_takes_no_line_for_a_revision(plain_project, text):
    project = plain_project.history(core={1: BUG}, size=1)
    path = f"/bisections/{project.bisect().id}/verify"
    answer = Visitor(project.service).post(path, repo="core", patch=text)
    assert (answer.status_code, "The patch is a single line, and so no diff." in text_of(answer)) == (422, True)


def test_asking_for_a_revert_leads_to_its_milestone_which_is_followed_closely(plain_project, github):  # noqa: F811
    project = plain_project.history(core={1: BUG}, size=2)
    project.configure(
        follow_up=True, core=f'web_url = "{github.url}/{REPO}"', more=f'{github.table}\nreverts = "{REPO}"'
    )
    path, visitor = f"/bisections/{project.bisect().id}", Visitor(project.service)
    assert 'data-refresh="15"' in visitor.get(path).text
    answer = visitor.post(f"{path}/revert")
    assert (answer.url.fragment, 'data-refresh="2"' in answer.text) == ("recovery", True)
    assert "opening the revert" in text_of(answer)


def test_a_round_says_how_many_cases_failed(plain_project):
    nights, visitor = watched(plain_project), Visitor(plain_project.service)
    a_round(nights)
    assert "were tried on 2 cases." in visitor.read("/")
    plain_project.core.commit({"marks/bug-vit": ""})
    a_round(nights)
    assert "were tried on 2 cases: 1 failed." in visitor.read("/")
    assert 'class="marked fail"' in visitor.get("/tryouts/2").text.partition("<h1>")[0]
