import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.config.load import load_config
from lastgood.history.changes import read_changes
from lastgood.history.diffs import read_diffs
from lastgood.history.mirrors import Mirrors
from lastgood.history.timeline import read_timeline
from tests.support.project import Project


def mirrors_of(project):
    mirrors = Mirrors(load_config(project.folder / "lastgood.toml"), project.home)
    mirrors.refresh_for()
    return mirrors


def request_of(project):
    return [change.sha for change in read_timeline(mirrors_of(project), project.good, project.head).line]


def test_commits_are_merged_by_time(plain_project):
    core, ops = plain_project.history(size=8).core.line, plain_project.ops.line
    assert request_of(plain_project) == [*core[1:4], ops[1], *core[4:8], ops[2], core[8]]


@pytest.mark.slow
@settings(max_examples=12)
@given(
    ops_times=st.lists(st.integers(0, 50), min_size=2, max_size=6),
    core=st.lists(st.tuples(st.integers(0, 50), st.integers(0, 5)), min_size=2, max_size=6),
)
def test_no_pair_holds_a_commit_older_than_its_pin_whatever_the_clocks_say(ops_times, core):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        ops = project.ops.commits([{"files": {"n": str(n)}, "time": time} for n, time in enumerate(ops_times)])
        pins = [ops[0], *(ops[pin % len(ops)] for _, pin in core[1:])]
        project.core.commits(
            [{"files": {"ops.txt": pin}, "time": time} for (time, _), pin in zip(core, pins, strict=True)]
        )
        order = [*project.good.values(), *request_of(project)]
    for line in (ops, project.core.line):
        assert [sha for sha in order if sha in line] == line
    assert all(order.index(pin) < order.index(sha) for sha, pin in list(zip(project.core.line, pins, strict=True))[1:])


def test_pin_off_the_branch_counts_as_its_merge_base(plain_project):
    project = plain_project.history(size=16)
    fork = project.ops.commit({"fix": ""}, ref="refs/pull/9/head", parents=[project.ops.line[3]])
    bump = project.core.commit({"ops.txt": fork})
    timeline = read_timeline(mirrors_of(project), project.good, project.head)
    assert timeline.pins == {bump: {"ops": project.ops.line[3]}}


def test_odd_paths_and_messages_are_read_as_they_are(plain_project):
    core = plain_project.history(size=4).core
    odd = core.commit(
        {"src/核 心.py": "x = 1\n", "a'b": ""}, "修复 %x00 \x1e subject\n\nThis reverts commit abcdef123."
    )
    empty = core.commit({}, "")
    mirror = mirrors_of(plain_project)["core"]
    first, second = read_changes(mirror, empty, f"^{core.line[4]}")
    assert (first.sha, first.subject, first.reverts) == (odd, "修复 %x00 \x1e subject", "abcdef123")
    assert (first.paths, second.paths) == (("a'b", "src/核 心.py"), ())
    assert "+x = 1" in read_diffs(mirror, [odd, empty])[odd]["src/核 心.py"]
