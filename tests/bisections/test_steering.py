import pytest

from lastgood.bisections.corrections import actions
from lastgood.bisections.corrections.steering import named_commits
from lastgood.bisections.snapshots.candidates import candidates_of
from lastgood.errors import InputError
from lastgood.search.records import Kind
from lastgood.views.bisection import find_bisection
from tests.support.project import BUG, blamed


def test_commit_is_taken_as_people_write_it_and_anything_unclear_is_refused(plain_project):
    number = plain_project.history(size=8).submit()
    with plain_project.service.database.read() as session:
        candidates = candidates_of(plain_project.service, find_bisection(session, number))
    sha, site = plain_project.core.line[5], "https://git.test/acme"
    for written in (
        f" {sha[:7].upper()} ",
        *(f"Core{separator}{sha}" for separator in (" ", ": ", "@", "=")),
        f"core `{sha[:10]}`",
        f"{site}/core/commit/{sha}#diff-0123abc",
        f"<{site}/core/-/commit/{sha}?view=split>",
        f"{site}/core/pull/101/commits/{sha}",
        f"{site}/core/pull/105/files",
        "(#105)",
    ):
        assert [change.sha for change in named_commits(candidates, [written])] == [sha], written
    for written in ("ops#101", f"{site}/ops/pull/101"):
        assert [change.sha for change in named_commits(candidates, [written])] == [plain_project.ops.line[1]]
    for written, problem in (("#101", "ambiguous"), (f"ops {sha}", "range in ops"), ("core", "No commit was named")):
        with pytest.raises(InputError, match=problem):
            named_commits(candidates, [written])


def test_skipped_stretch_is_shown_as_it_is_after_a_part_is_allowed_again(project):
    number, line = project.history(size=8).submit(), project.core.line
    actions.skip(project.service, number, f"core {line[2]}", line[6])
    actions.skip(project.service, number, line[5], undo=True)
    assert [steer.words for steer in project.view(number).steering] == [
        f"3 commits of core, from {line[2][:10]} to {line[4][:10]}",
        f'core {line[6][:10]} "Change 6 (#106)"',
    ]


@pytest.mark.slow
def test_undoing_a_skip_narrows_the_range_that_it_had_caused(plain_project):
    project = plain_project.history(core={2: BUG}, size=3)
    number, stretch = project.submit(), {"first": project.core.line[1]}
    with project.client() as client:
        client.post(f"/api/v1/bisections/{number}/skip", json=stretch)
        project.drive()
        assert project.view(number).verdict.kind is Kind.RANGE
        assert client.post(f"/api/v1/bisections/{number}/skip", json=stretch | {"undo": True}).json()["steering"] == []
    project.drive()
    assert blamed(project.view(number)) == (Kind.CULPRIT, [project.core.line[2]])
