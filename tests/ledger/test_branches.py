import shutil

import pytest

from tests.support.project import BUG, blamed

BRANCHES = 'branches = ["release/1", "release/not-cut-yet"]'


def cut(nights, at=4):
    """The pairs of five commits on release/1. The fourth has the bug."""
    core = nights.project.history(size=8).core
    commits = [{"files": {f"pick{number}": "", **(BUG if number == 3 else {})}} for number in range(5)]
    commits[0] |= {"ref": "refs/heads/release/1", "parents": [core.line[at]]}
    return [nights.pair(0) | {"core": sha} for sha in core.commits(commits)]


@pytest.mark.slow
def test_a_branch_has_its_own_last_known_good_and_is_bisected_there(nights):
    nights.project.configure(core=BRANCHES)
    release = cut(nights)
    nights.upload(8, resnet="pass")
    assert nights.upload(release[0], resnet="pass")["branch"] == "release/1"
    [number] = nights.started(release[4], resnet="fail_accuracy")
    nights.settle()
    assert blamed(nights.project.view(number)) == ("culprit", [release[3]["core"]])
    [case] = nights.get(branch="release/1")["items"]
    assert (case["commits"], case["first_bad"], case["bisection"]) == (release[2], release[3], number)
    assert nights.get("/all-green", branch="release/1")["commits"] == release[2]
    assert nights.get("/all-green", branch="main")["commits"] == nights.pair(8)
    assert nights.standing() == ("passing", 8, None)
    assert nights.get(f"/{nights.case()['id']}/history")["bisections"] == []


@pytest.mark.slow
def test_a_branchs_first_night_is_bisected_from_the_last_pass_before_it_was_cut(plain_nights):
    nights = plain_nights
    project = nights.project.configure(core=BRANCHES)
    release = cut(nights)
    for night in (2, 4, 6):
        nights.upload(night, resnet="pass")
    [number] = nights.started(release[3], resnet="fail", bert="fail")
    assert (project.view(number).good, project.view(number).bad) == (nights.pair(4), release[3])
    assert nights.started(release[4], resnet="fail") == [number]
    assert project.view(project.submit(good={}, bad=release[2])).good == nights.pair(4)


def test_nights_from_before_the_config_named_the_branch_come_to_count(plain_nights):
    nights = plain_nights
    release = cut(nights)
    assert "name it in `branches`" in nights.upload(release[1], resnet="pass")["notes"][0]
    nights.project.configure(core=BRANCHES)
    [number] = nights.started(release[4], resnet="fail")
    assert (nights.project.view(number).good, nights.get()["total"]) == (release[1], 0)


def test_a_branch_takes_the_pin_that_lies_on_the_other_repositorys_own_branch(plain_nights):
    project = plain_nights.project.configure(core=BRANCHES).history(size=4)
    config = project.folder / "lastgood.toml"
    config.write_text(config.read_text().replace('url = "ops.git"', 'url = "ops.git"\nbranches = ["for-1"]'))
    pinned = project.ops.commit({"a": ""}, ref="refs/heads/for-1")
    core = project.core.commit({"ops.txt": pinned}, ref="refs/heads/release/1")
    answer = plain_nights.upload({"core": core}, resnet="pass")
    assert (answer["commits"], answer["branch"]) == ({"core": core, "ops": pinned}, "release/1")


def test_a_branch_that_the_config_does_not_name_is_refused(plain_nights):
    plain_nights.project.configure(core=BRANCHES)
    answer = plain_nights.http.get("/api/v1/last-known-good?branch=release/2")
    assert (answer.status_code, "Use one of: main, release/1" in answer.text) == (422, True)


def force_push(repo, onto, count):
    """Replaces what follows commit `onto` on main."""
    del repo.line[onto + 1 :]
    repo.git("update-ref", "refs/heads/main", repo.line[-1])
    if count:
        repo.commits([{"files": {f"rewritten{number}": ""}} for number in range(count)])


@pytest.mark.parametrize("count", [4, 20], ids=["shorter", "longer"])
def test_after_a_force_push_the_nights_that_the_branch_has_lost_no_longer_count(nights, count):
    core = nights.project.history().core
    for night, status in [(2, "pass"), (6, "pass"), (7, "fail"), (16, "pass")]:
        nights.upload(night, resnet=status)
    force_push(core, 4, count)
    answer = nights.upload(7, resnet="fail")
    assert "no longer holds 3 pairs" in answer["notes"][0]
    assert (nights.standing(), nights.get("/all-green")["commits"]) == (("failing", 2, 7), nights.pair(2))
    view = nights.project.view(answer["bisections"][0]["id"])
    assert (view.good, view.bad) == (nights.pair(2), nights.pair(7))
    assert nights.upload(8, resnet="fail")["notes"] == []


def test_a_branch_that_is_reset_to_an_older_commit_and_back_keeps_its_nights(plain_nights):
    nights = plain_nights
    core = nights.project.history().core
    for night in (2, 12):
        nights.upload(night, resnet="pass")
    core.git("update-ref", "refs/heads/main", core.line[6])
    nights.upload(6, resnet="fail")
    assert nights.standing() == ("failing", 2, 6)
    core.git("update-ref", "refs/heads/main", core.line[16])
    nights.upload(16, bert="pass")
    assert nights.standing() == ("recovered", 12, None)


def test_a_force_push_of_a_pinned_repository_counts_too(plain_nights):
    nights = plain_nights
    project = nights.project.history()
    nights.upload(nights.pair(1), resnet="pass")
    nights.upload(nights.pair(2, ops=4), resnet="pass")
    force_push(project.ops, 0, 1)
    assert len(nights.started(nights.pair(3, ops=1), resnet="fail")) == 1
    assert nights.standing() == ("failing", 1, 3)


def test_a_force_push_is_noticed_by_a_mirror_that_never_had_the_old_commits(plain_nights):
    nights = plain_nights
    project = nights.project.history()
    for night in (2, 12):
        nights.upload(night, resnet="pass")
    force_push(project.core, 4, 2)
    project.core.git("gc", "--quiet", "--prune=now")
    shutil.rmtree(project.home / "mirrors")
    project.configure()
    nights.upload(6, resnet="fail")
    assert nights.standing() == ("failing", 2, 6)


def test_a_mirror_that_is_behind_the_ledger_takes_no_night_off_the_branch(plain_nights):
    nights = plain_nights
    project = nights.project.history()
    nights.upload(2, resnet="pass")
    project.core.grow(1)
    nights.upload(17, resnet="pass")
    project.service.mirrors["core"].git("update-ref", "refs/heads/main", project.core.line[16])
    assert nights.upload(2, bert="pass")["notes"] == []
    assert nights.standing() == ("passing", 17, None)
