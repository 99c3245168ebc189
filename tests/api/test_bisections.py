import pytest

from lastgood.search.records import Kind, Outcome
from lastgood.store.tables import State
from tests.support.project import BUG, blamed


def post(project, number, action, **body):
    answer = project.client().post(f"/api/v1/bisections/{number}/{action}", json=body)
    assert answer.status_code == 200, answer.text
    return answer.json()


@pytest.mark.slow
def test_night_of_failures_shares_builds_and_groups_by_culprit(project):
    project.history(core={11: BUG})
    numbers = [project.submit(model) for model in ("a", "b", "c")]
    project.advance()
    assert f"bisection {numbers[0]}" in project.view(numbers[2]).waiting
    project.drive()
    leader, *others = map(project.view, numbers)
    assert [(view.spent.builds, view.spent.pairs) for view in others] == [(0, 2), (0, 2)]
    assert project.calls("build") == leader.spent.builds
    (group,) = project.client().get("/api/v1/culprits").json()["items"]
    assert (group["commits"][0]["sha"], [it["id"] for it in group["bisections"]]) == (
        project.core.line[11],
        numbers[::-1],
    )


def test_list_is_paged_and_filtered(project):
    project.history()
    numbers = [project.submit(model) for model in ("res_net", "resXnet", "vgg")]

    def listed(**query):
        page = project.client().get("/api/v1/bisections", params=query).json()
        return [item["id"] for item in page["items"]], page["next"]

    assert listed(limit=2) == (numbers[:0:-1], numbers[1])
    assert listed(limit=2, before=numbers[1]) == (numbers[:1], None)
    assert listed(q="RES_") == (numbers[:1], None)
    assert listed(state="done") == ([], None)


@pytest.mark.slow
def test_cancelled_bisection_is_not_joined_and_can_be_reopened(project):
    number = project.history(core={3: BUG}, size=4).submit()
    project.drive(until=lambda: project.calls("test"))
    assert post(project, number, "cancel")["state"] == "cancelled"
    project.drive()
    assert project.calls("test") == 1
    successor = project.submit()
    assert project.client().post(f"/api/v1/bisections/{number}/reopen").status_code == 409
    post(project, successor, "cancel")
    post(project, number, "reopen")
    project.drive()
    assert blamed(project.view(number)) == (Kind.CULPRIT, [project.core.line[3]])
    assert project.client().post(f"/api/v1/bisections/{number}/cancel").status_code == 409


@pytest.mark.slow
@pytest.mark.parametrize(("end", "guess", "kind"), [("good", 3, Kind.ENVIRONMENT), ("bad", 1, Kind.NOT_REPRODUCED)])
def test_corrected_end_starts_a_new_search(plain_project, end, guess, kind):
    project = plain_project.history(core={2: BUG}, size=4)
    right = {"good": project.good, "bad": project.head}
    guessed = right | {end: right[end] | {"core": project.core.line[guess]}}
    first = project.bisect(**guessed)
    assert (first.verdict.kind, project.submit(**guessed)) == (kind, first.id)
    assert blamed(project.bisect(**right)) == (Kind.CULPRIT, [project.core.line[2]])


@pytest.mark.slow
@pytest.mark.parametrize("how", ["wrong", "afresh"])
def test_runs_of_a_test_that_was_fixed_do_not_count(plain_project, how):
    project = plain_project.history(core={3: BUG}, size=4)
    project.before("test.sh", '[ -e mistaken ] && touch "$LASTGOOD_BUILD/bug"')
    (project.folder / "mistaken").touch()
    before = project.bisect()
    (project.folder / "mistaken").unlink()
    answer = post(project, before.id, "reopen", **{how: True})
    assert (answer["verdict"], {run["retracted"] for run in answer["steps"]}) == (None, {True})
    project.drive()
    view = project.view(before.id)
    assert (blamed(view), view.verdict.rate_before) == ((Kind.CULPRIT, [project.core.line[3]]), 0)


@pytest.fixture
def misled(project):
    """A bisection that blames commit 3, because the machine failed commits 3 to 6 for a while."""
    project.history(core={3: {"marks/three": ""}, 7: BUG}, size=8)
    project.before("test.sh", '[ -e faulty ] && [ -e "$LASTGOOD_BUILD/three" ] && touch "$LASTGOOD_BUILD/bug"')
    (project.folder / "faulty").touch()
    view = project.bisect()
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[3]])
    (project.folder / "faulty").unlink()
    return view


@pytest.mark.slow
def test_retracted_runs_take_the_verdict_back_and_the_search_goes_on(project, misled):
    for run in misled.steps:
        if run.outcome is Outcome.FAIL:
            assert project.client().post(f"/api/v1/runs/{run.id}/retract").json()["retracted"]
    assert (project.view(misled.id).state, project.view(misled.id).verdict) == (State.RUNNING, None)
    project.drive()
    assert blamed(project.view(misled.id)) == (Kind.CULPRIT, [project.core.line[7]])


@pytest.mark.slow
def test_verdict_reopened_as_wrong_is_searched_again(project, misled):
    assert post(project, misled.id, "reopen", wrong=True)["verdict"] is None
    project.drive()
    assert blamed(project.view(misled.id)) == (Kind.CULPRIT, [project.core.line[7]])


@pytest.mark.slow
def test_inconclusive_bisection_goes_on_with_a_new_budget(plain_project):
    view = plain_project.history(core={11: BUG}).configure(search='budget = "3h"').bisect()
    assert view.verdict.kind is Kind.INCONCLUSIVE
    post(plain_project, view.id, "reopen")
    plain_project.drive()
    assert blamed(plain_project.view(view.id)) == (Kind.CULPRIT, [plain_project.core.line[11]])


@pytest.mark.slow
def test_named_suspect_is_tried_first(plain_project):
    project = plain_project.history(core={50: BUG}, size=64)
    number = project.submit()
    post(project, number, "suspects", commits=[project.core.line[50][:8]])
    project.drive()
    assert blamed(project.view(number)) == (Kind.CULPRIT, [project.core.line[50]])
    # Its two sides, which serve the control too. The good one is built again after the bad one.
    assert project.calls("build") == 3


@pytest.mark.slow
def test_skipped_commits_are_never_tried(plain_project):
    project = plain_project.history(core={14: BUG})
    number = project.submit()
    post(project, number, "skip", first=project.core.line[11], last=project.core.line[4])
    project.drive()
    view = project.view(number)
    assert blamed(view) == (Kind.CULPRIT, [project.core.line[14]])
    assert not {run.pair["core"] for run in view.steps} & set(project.core.line[4:12])
    refused = project.client().post(f"/api/v1/bisections/{number}/skip", json={"first": "abcdef1"})
    assert (refused.status_code, "no commit of this bisection's range" in refused.text) == (422, True)


@pytest.mark.slow
def test_ignored_commits_are_never_blamed_unless_the_test_has_its_own_list(plain_project):
    project = plain_project.history(size=4)
    tolerance = project.core.commit({"docs/tolerance": ""})
    project.core.grow(2)
    project.before("test.sh", '[ -e "$LASTGOOD_SRC_CORE/docs/tolerance" ] && touch "$LASTGOOD_BUILD/bug"')
    project.configure(test="ignore = { core = [] }")
    assert blamed(project.bisect()) == (Kind.CULPRIT, [tolerance])
