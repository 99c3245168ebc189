"""The config's repositories change while a search runs."""

import re

import pytest

from lastgood.search.records import Kind
from lastgood.store.tables import State
from tests.support.project import BUG, blamed


def without_ops(project):
    config = project.configure().folder / "lastgood.toml"
    config.write_text(re.sub(r'\[\[repos]]\nname = "ops"\n.*\n.*\n', "", config.read_text()))
    project.before("build.sh", ': "${LASTGOOD_SRC_OPS:=$LASTGOOD_SRC_CORE}"')
    return project


def begun(project):
    number = project.submit(good={"core": project.core.line[0]})
    project.drive(until=lambda: len(project.view(number).steps) > 1)
    return number


@pytest.mark.slow
def test_search_goes_on_from_its_runs_when_a_pinned_repository_is_added(project):
    number = begun(without_ops(project.history(core={3: BUG}, size=8)))
    project.configure().drive()
    done = project.view(number)
    assert blamed(done) == (Kind.CULPRIT, [project.core.line[3]])
    assert (done.steps[0].retracted, done.steps[0].pair["ops"]) == (False, project.ops.line[0])
    assert "gained ops" in done.assumed[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("marks", "kind"), [({"core": {3: BUG}}, Kind.CULPRIT), ({"ops": {1: BUG}}, Kind.NOT_REPRODUCED)]
)
def test_runs_that_varied_a_repository_which_is_gone_blame_nobody(plain_project, marks, kind):
    number = begun(project := plain_project.history(**marks, size=8))
    without_ops(project).drive()
    done = project.view(number)
    assert (done.verdict.kind, done.steps[0].retracted, list(done.good)) == (kind, True, ["core"])


def test_search_whose_whole_range_is_gone_says_so(plain_project):
    project = plain_project.history(size=4)
    number = project.submit(bad={"core": project.core.line[0], "ops": project.ops.line[1]})
    without_ops(project).drive()
    assert (project.view(number).state, "no longer has ops" in project.view(number).error) == (State.ERROR, True)
