"""Is it fixed already?"""

import pytest

from lastgood.search.records import Purpose
from lastgood.views.markdown import as_markdown
from tests.ledger.nights import METRIC, Nights, conclude
from tests.support.project import BUG

FIX = dict.fromkeys(BUG)


def make_builds_cheap(project):
    config = project.folder / "lastgood.toml"
    config.write_text(config.read_text().replace("minutes = 45", "minutes = 1"))


def fixed_later(project, message="Repair the gradient", files=FIX, cheap=False, follow_up=True):
    """Broken at 3, reported at 4, and changed again at 7."""
    project.history(core={3: BUG}, size=4).configure(follow_up=follow_up)
    if cheap:
        make_builds_cheap(project)
    bad = project.head
    project.core.grow(2)
    project.core.commit(files, message.format(culprit=project.core.line[3][:9]))
    project.core.grow(3)
    return project.bisect(bad=bad)


def pairs_tried(view):
    return {run.pair["core"] for run in view.steps if run.purpose is Purpose.FIX}


@pytest.mark.slow
def test_a_head_that_passes_takes_the_place_of_the_advice_to_revert(project):
    view = fixed_later(project)
    assert (view.verdict.fixed.commits, view.verdict.fixed.by) == (project.head, None)
    assert "It is fixed: the test passes on the branch's head" in view.verdict.summary
    assert "git revert" not in as_markdown(view) and "evert" not in view.verdict.summary
    assert pairs_tried(view) == {project.head["core"]}


@pytest.mark.slow
def test_a_head_that_passes_is_the_last_known_good_pair_until_its_runs_are_retracted(plain_project):
    view, nights = fixed_later(plain_project), Nights(plain_project)
    assert nights.standing() == ("recovered", 10, None)
    nights.http.post(f"/api/v1/bisections/{view.id}/reopen", json={"wrong": True}).raise_for_status()
    assert nights.get(status="recovered")["items"] == []


def test_a_head_that_only_one_case_was_tried_on_leaves_the_last_night_the_newest(plain_project):
    nights = Nights(plain_project.history(size=8))
    nights.upload(1, resnet="pass", bert="pass")
    [number] = nights.started(4, resnet="fail_accuracy", bert="pass")
    fixed = {"commits": nights.pair(8), "seen_by": "head", "at": 0}
    conclude(plain_project, number, before=nights.pair(2), after=nights.pair(3), fixed=fixed)
    assert nights.standing() == ("recovered", 8, None)
    green = nights.get("/all-green")
    assert (green["newest"], [case["model"] for case in green["held_back_by"]]) == (nights.pair(4), ["resnet"])
    nights.upload(6, resnet="pass", bert="pass")
    assert nights.get(holding_back=True)["items"] == []


@pytest.mark.slow
def test_cheap_runs_find_the_fixing_commit(plain_project):
    fixed = fixed_later(plain_project, cheap=True).verdict.fixed
    assert (fixed.by.sha, fixed.by_runs) == (plain_project.core.line[7], True)


def branch(repo, fork, changes):
    first, *others = ({"files": {f"src/side{place}.py": "", **files}} for place, files in enumerate(changes))
    return repo.commits([first | {"parents": [fork]}, *others], "refs/heads/side")


@pytest.mark.slow
def test_a_branch_that_never_had_the_culprit_is_not_its_fix(plain_project):
    project = plain_project.history(core={3: BUG}, size=4).configure(follow_up=True)
    make_builds_cheap(project)
    core, bad = project.core, project.head
    side = branch(core, core.line[1], [{}] * 12)
    core.commit({}, "Merge", parents=[core.line[-1], side[-1]])
    fix = core.commit(FIX)
    view = project.bisect(bad=bad)
    assert (view.verdict.fixed.by.sha, pairs_tried(view) & {core.line[1], *side}) == (fix, set())


@pytest.mark.slow
def test_a_bad_pair_on_a_branch_that_was_merged_is_fixed_too(plain_project):
    project = plain_project.history(size=4).configure(follow_up=True)
    make_builds_cheap(project)
    core, good = project.core, project.head
    side = branch(core, core.line[4], [{}, BUG, {}, {}, FIX, {}])
    core.grow(8)
    core.commit({}, "Merge", parents=[core.line[-1], side[-1]])
    fixed = project.bisect(good=good, bad=good | {"core": side[2]}).verdict.fixed
    assert (fixed.commits, fixed.by.sha) == (project.head, side[4])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("message", "is_named"),
    [("Fix it\n\nBroken by {culprit}.", True), ("Fix #103", True), ("Fix #1034", False), ("Build on #103", False)],
)
def test_where_builds_are_dear_only_a_message_names_the_fix(plain_project, message, is_named):
    verdict = fixed_later(plain_project, message).verdict
    assert (verdict.fixed.by and verdict.fixed.by.sha) == (plain_project.core.line[7] if is_named else None)
    assert ("The fix is probably" in verdict.summary) == is_named


@pytest.mark.slow
@pytest.mark.parametrize("files", [{"src/x.py": ""}, FIX | {"marks/masked": ""}], ids=["fails", "fails otherwise"])
def test_a_message_alone_fixes_nothing(plain_project, files):
    view = fixed_later(plain_project, "Fix #103", files)
    assert view.verdict.fixed is None
    assert "git revert" in as_markdown(view)


@pytest.mark.slow
def test_without_follow_ups_the_head_is_not_tried(plain_project):
    view = fixed_later(plain_project, follow_up=False)
    assert (view.verdict.fixed, pairs_tried(view)) == (None, set())


def broken_at_night(project, good="pass", bad="fail_accuracy", **verdict):
    nights = Nights(project.history(size=8))
    nights.upload(1, resnet=good)
    [number] = nights.started(4, resnet=bad)
    conclude(project, number, before=nights.pair(2), after=nights.pair(3), **verdict)
    return nights, number


def test_a_green_night_closes_the_matter_until_it_is_retracted(project):
    nights, number = broken_at_night(project)
    project.core.commit({}, "Fix a regression\n\nSee #103.")
    nights.upload(5, resnet="fail_accuracy")
    project.advance()
    assert project.view(number).verdict.fixed is None

    green = nights.upload(9, resnet="pass")
    project.advance()
    fixed = project.view(number).verdict.fixed
    assert (fixed.commits, fixed.seen_by, fixed.by.sha) == (nights.pair(9), "ledger", project.core.line[9])

    nights.retract(green["id"])
    project.advance()
    assert project.view(number).verdict.fixed is None


def test_a_lucky_night_of_a_flaky_case_closes_nothing(plain_project):
    nights, number = broken_at_night(plain_project, rate_before=0, rate_after=0.3)
    nights.upload(5, resnet="pass")
    plain_project.advance()
    assert plain_project.view(number).verdict.fixed is None


def test_an_accepted_slowdown_is_not_fixed(plain_project):
    plain_project.configure(test=METRIC)
    nights, number = broken_at_night(plain_project, 2.0, 1.0)
    nights.http.post(f"/api/v1/last-known-good/{nights.case()['id']}/accept").raise_for_status()
    nights.upload(5, resnet="fail_accuracy")
    assert nights.upload(6, resnet=1.0)["recovered"]
    plain_project.advance()
    assert plain_project.view(number).verdict.fixed is None
