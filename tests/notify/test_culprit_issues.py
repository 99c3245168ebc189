"""The issues and the pull requests that lastgood opens, and the failures that others' issues make known."""

import shlex

import pytest
from markdown_it import MarkdownIt

from lastgood.bisections.corrections import actions
from lastgood.errors import InputError
from lastgood.ledger.triage.known import refresh_known
from lastgood.logs import read
from lastgood.search.records import Check
from lastgood.store.tables import State
from lastgood.store.tokens import Scope, create_token
from lastgood.views.markdown import as_markdown, fenced
from lastgood.views.plain import as_paragraphs
from lastgood.views.verdict import Fixed
from tests.ledger.nights import Nights
from tests.notify.office import CULPRIT, DAY, OTHER, PARTNER
from tests.notify.stand_ins import REPO, Fault, shown
from tests.support.project import BUG
from tests.web.visitor import Visitor

ISSUES = f'issues = "{REPO}"\nissue_labels = "regression"'
FIXED = Fixed(commits={"core": OTHER}, seen_by="ledger", at=0)
UNRULY = 'Fixes #12 for @everyone: `rm` **all** <img src=x> $(id) ../.. "quoted"'
UNIT_TEST = "third_party/torch-xpu-ops/test/xpu/test_ops_xpu.py::TestOpsXPU::test_add_xpu_float16"


def test_a_culprit_gets_one_issue_that_lists_its_cases_as_the_team_does(office_on_each_database, github):
    office = office_on_each_database.configure(github.table, ISSUES, '[authors]\n"Fuse the norm" = { github = "ada" }')
    number = office.conclude(office.queue(None, test_id=UNIT_TEST, suite="op_ut"), CULPRIT, state=State.RUNNING)
    office.wait()
    assert not github.issues

    office.conclude(number, CULPRIT)
    office.wait()
    office.skip(3 * DAY)
    office.conclude(office.queue("vit"), CULPRIT, PARTNER)
    office.wait()
    [issue] = github.issues
    assert (
        "\nop_ut,third_party.torch-xpu-ops.test.xpu.test_ops_xpu.TestOpsXPU,test_add_xpu_float16\nvit" in issue["body"]
    )
    assert UNIT_TEST in [finding.test_id for finding in read(issue["body"]).findings]
    assert ("cc @ada" in issue["body"], issue["labels"], github.comments) == (True, ["regression"], {})
    assert office.project.view(number).recovery.issue.url == issue["html_url"]


def test_no_issue_is_opened_unasked_nor_for_what_is_fixed_or_has_one(office, github):
    office.configure(github.table).conclude(office.queue("a"), CULPRIT)
    office.configure(github.table, ISSUES).conclude(office.queue("b"), OTHER, fixed=FIXED)
    office.conclude(office.queue("c", source_url=github.issue_url), PARTNER)
    office.withdraw(office.conclude(office.queue("d"), "f" * 40))
    office.wait()
    assert not github.issues


def test_an_issue_whose_answer_was_lost_is_found_and_not_doubled(office, github):
    github.faults.append(Fault(502, took_effect=True))
    office.configure(github.table, ISSUES).conclude(office.queue(), CULPRIT)
    office.wait()
    assert (len(github.issues), office.failures()) == (1, [])


def test_cases_are_struck_out_as_they_pass_and_the_last_brings_a_comment(office, github):
    office.configure(github.table, ISSUES)
    numbers = [office.conclude(office.queue(model), CULPRIT) for model in "ab"]
    office.wait()
    office.conclude(numbers[0], CULPRIT, fixed=FIXED)
    office.wait()
    assert ("~~a xpu~~\nb xpu\n" in github.issues[0]["body"], github.comments) == (True, {})
    for _ in range(2):
        office.conclude(numbers[1], CULPRIT, fixed=FIXED)
        office.wait()
    [comment] = github.on(github.issues[0]["number"])
    assert "Green again" in comment


def test_a_withdrawn_verdict_corrects_its_issue_and_the_next_culprit_gets_its_own(office, github):
    number = office.configure(github.table, ISSUES).conclude(office.queue(), CULPRIT)
    office.wait()
    office.conclude(office.withdraw(number), OTHER)
    office.wait()
    wrong, right = github.issues
    assert (wrong["title"].startswith("Withdrawn: "), "Cases:" in wrong["body"]) == (True, False)
    assert ["Correction" in comment for comment in github.on(wrong["number"])] == [True]
    assert OTHER[:10] in right["title"]


@pytest.mark.parametrize("lines", ['issues = "acme/other"', 'reverts = "acme/other"', 'issue_labels = "Bisect"'])
def test_a_config_that_would_write_elsewhere_or_start_a_loop_is_refused(office, github, lines):
    with pytest.raises(InputError, match=r"not in repos|bisected again"):
        office.configure(github.table, lines).project.open()


@pytest.fixture
def reverting(office, github, slack):
    """A real verdict with its revert check, in a repository that the stand-in hosts."""
    project = office.project.history(size=1)
    culprit = project.core.commit(BUG, f"{UNRULY} (#41)")
    project.core.grow(1)
    github.repository = project.core.path
    bot = """revert_comment = '@bot revert -m "{reason}" -c nosignal'"""
    core = f'trust = ["fix"]\nweb_url = "{github.url}/{REPO}"\n{bot}'
    office.configure(slack.table, github.table, ISSUES, f'reverts = "{REPO}"', core=core, follow_up=True)
    view = project.bisect()
    assert (view.verdict.commits[0].sha, view.verdict.revert) == (culprit, Check.FIXES)
    office.wait()
    return view


def ask_for_revert(project, number, **client):
    return project.client(**client).post(f"/api/v1/bisections/{number}/revert")


@pytest.mark.slow
def test_an_admins_click_opens_one_draft_that_reverts_the_culprit(office, github, reverting):
    project, culprit = office.project, reverting.verdict.commits[0].sha
    with office.database.write() as session:
        submitter = create_token(session, "ci", Scope.SUBMIT)
    assert ask_for_revert(project, reverting.id, token=submitter).status_code == 403
    admin = Visitor(project.service)
    assert ("Open a draft revert" in admin.read(f"/bisections/{reverting.id}"), github.pulls) == (True, [])

    # The push goes through, and the answer to the pull request is lost.
    github.faults.extend([None, None, Fault(502, took_effect=True)])
    for _ in range(2):
        admin.post(f"/bisections/{reverting.id}/revert")
        office.wait()
    [pull] = github.pulls
    assert (pull["draft"], pull["base"], pull["head"]) == (True, "main", f"lastgood/revert-{culprit[:12]}")
    assert project.core.git("diff", "--name-status", "main", pull["head"]) == "D\tmarks/bug"
    assert project.core.git("rev-parse", "main", f"{pull['head']}^").split() == [project.head["core"]] * 2
    assert "With a revert" in pull["body"]
    assert "Open a draft revert" not in admin.read(f"/bisections/{reverting.id}")

    message = project.core.git("log", "-1", "--format=%B", pull["head"])
    assert f"This reverts commit {culprit}." in message
    for text in (message, *(it[part] for it in github.opened.values() for part in ("title", "body"))):
        assert ("@everyone" in text, "#12" in text) == (False, False)
    for opened in github.opened.values():
        page = MarkdownIt().render(opened["body"])
        assert ("<img" in page, "<strong>all" in page, "<code>rm" in page) == (False, False, False)


@pytest.mark.slow
@pytest.mark.parametrize("is_merged", [False, True])
def test_a_withdrawn_verdict_closes_its_pull_request(office, github, reverting, is_merged):
    ask_for_revert(office.project, reverting.id)
    office.wait()
    github.pulls[0] |= {"merged": True, "state": "closed"} if is_merged else {}
    actions.reopen(office.project.service, reverting.id, wrong=True)
    office.wait()
    assert [(pull["state"], "withdrawn" in pull["body"]) for pull in github.pulls] == [("closed", True)]
    assert (ask_for_revert(office.project, reverting.id).status_code, office.failures()) == (409, [])


@pytest.mark.slow
def test_no_revert_is_opened_without_a_whole_check_nor_over_a_conflict(office, github, reverting):
    project = office.project

    def refusal():
        return ask_for_revert(project, reverting.id).json()["detail"]

    project.core.commit({"marks/bug": "changed since"})
    assert "without a conflict" in refusal()
    verdict = reverting.verdict.model_dump(mode="json")
    office.change(reverting.id, verdict=verdict | {"unreverted": ["README.md"]})
    assert "a whole revert" in refusal()
    office.configure(github.table).change(reverting.id, verdict=verdict)
    assert "github.reverts" in refusal()


@pytest.mark.slow
def test_the_comment_for_a_bot_is_given_everywhere_but_on_github(office, github, slack, reverting):
    comment = reverting.verdict.revert_comment
    reason = "It broke resnet xpu training, as bisection 1 of lastgood shows: https://lastgood.test/bisections/1"
    assert shlex.split(comment) == ["@bot", "revert", "-m", reason, "-c", "nosignal"]
    assert f"comment on pull request 41 of core: {comment}" in shown(*slack.thread(*slack.roots))
    assert comment in "".join(as_paragraphs(reverting))
    assert "@bot" not in as_markdown(reverting) + github.issues[0]["body"] + fenced(f"A log says:\n {comment}")


@pytest.mark.slow
def test_the_answer_on_a_fix_goes_to_the_issue_and_the_thread(office, github, slack, reverting):
    project = office.project
    fix = project.core.commit(dict.fromkeys(BUG), ref="refs/heads/fix")
    for rev in ("main", "fix"):
        project.client().post(f"/api/v1/bisections/{reverting.id}/verify", json={"rev": {"core": rev}})
        project.drive()
        office.wait()
    for told in (github.on(github.issues[0]["number"]), list(map(shown, slack.thread(*slack.roots)[1:]))):
        assert ["does not fix" in told[0], f"core {fix[:10]} fixes resnet" in told[1], len(told)] == [True, True, 2]


def test_what_an_open_issue_lists_is_known_and_not_bisected_until_it_closes(office_on_each_database, github):
    project = office_on_each_database.configure(github.table, 'known_labels = "skipped"').project.history(size=4)
    listing = "Cases:\nop_ut,test.xpu.test_ops_xpu.TestOpsXPU,test_{}_xpu_float16\n".format
    issue = github.open(f"{listing('add')}~~op_ut,test.xpu.test_ops_xpu.TestOpsXPU,test_sub_xpu_float16~~", ["skipped"])
    github.open(listing("mul"), ["skipped"], by="passer-by")
    github.open(listing("div"), ["bug"])
    for _ in range(100):
        github.open("Nothing is listed here.", ["skipped"])
    refresh_known(project.service)

    nights, names = Nights(project), ("add", "sub", "mul", "div", *map(str, range(5)))
    for night, red in ((1, ()), (3, names[:4])):
        results = [
            {"test_id": UNIT_TEST.replace("add", name), "status": "fail" if name in red else "pass"} for name in names
        ]
        receipt = nights.post(night, results).json()
    assert (len(receipt["bisections"]), issue["html_url"] in " ".join(receipt["notes"])) == (3, True)
    [known] = [case for case in nights.get()["items"] if case["known"]]
    assert (known["test_id"], known["bisection"]) == (UNIT_TEST, None)
    assert issue["html_url"] in Visitor(project.service).get(f"/last-known-good/{known['id']}").text

    issue["state"] = "closed"
    refresh_known(project.service)
    nights.catch_up()
    assert nights.get(f"/{known['id']}/history")["bisections"]
