import random
import shutil
import subprocess
import threading
from contextlib import closing

import pytest

from lastgood_workers.checkouts import Checkouts
from tests.support.project import BUG, Project, blamed
from tests.support.repos import HOUR

MONTH = 30 * 24 * HOUR


def set_git(monkeypatch, default_hash):
    variables = {"COUNT": "1", "KEY_0": "safe.bareRepository", "VALUE_0": "explicit"}
    for name, value in variables.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    monkeypatch.setenv("GIT_DEFAULT_HASH", default_hash)


@pytest.mark.slow
@pytest.mark.parametrize(("sources", "default"), [("sha1", "sha256"), ("sha256", "sha1"), ("sha256", "sha256")])
def test_culprit_is_found_whatever_git_takes_for_its_hash_and_for_a_bare_repository(
    tmp_path, monkeypatch, sources, default
):
    monkeypatch.setenv("GIT_DEFAULT_HASH", sources)
    with closing(Project(tmp_path)) as project:
        project.core.grow(1, {0: {"ops.txt": "main"}})
        project.configure(search="confidence = 0.9", follow_up=True)
        with monkeypatch.context() as early:
            set_git(early, default)
            # Before ops has any commit.
            project.service.mirrors.refresh_for()
        project.ops.grow(1)
        project.core.grow(3, {2: BUG})
        set_git(monkeypatch, default)
        assert blamed(project.bisect()) == ("culprit", [project.core.line[2]])


def test_mirror_and_checkouts_follow_a_source_that_is_deepened(plain_project):
    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout

    folder, line = plain_project.folder, plain_project.history(size=8).core.line
    (folder / "core.git").rename(folder / "whole.git")
    git("clone", "--bare", "--depth=3", f"file://{folder}/whole.git", "core.git")
    mirrors = plain_project.service.mirrors
    mirror, checkouts = mirrors["core"], Checkouts(mirrors, folder / "src", threading.Event())
    checkouts.put_at(plain_project.head)
    (folder / "src/core/conv.o").touch()
    assert (mirror.depth(line[8]), mirror.has(line[4])) == (3, False)
    for deepening, depth in (("--deepen=2", 5), ("--unshallow", 9)):
        git("--git-dir=core.git", "fetch", deepening, "origin", "main")
        mirror.refresh()
        assert (mirror.depth(line[8]), mirror.is_ancestor(line[9 - depth], line[8])) == (depth, True)
        checkouts.put_at(plain_project.head | {"core": line[10 - depth]})
        assert git("-C", "src/core", "rev-list", "--count", "HEAD") == "2\n"
    assert (folder / "src/core/conv.o").exists()


@pytest.mark.parametrize("seed", range(3))
def test_ancestry_does_not_depend_on_the_dates_of_commits(plain_project, seed):
    dice, core = random.Random(seed), plain_project.core

    def backdated(count):
        """With a stretch of eight commits that are dated a month back."""
        first = dice.randrange(1, count - 8)
        return [
            {"files": {"a": str(dice.random())}, "time": (len(core.line) + at) * HOUR - MONTH * (0 <= at - first < 8)}
            for at in range(count)
        ]

    line = core.commits(backdated(20))
    side = backdated(12)
    side[0] |= {"ref": "refs/heads/side", "parents": [line[17]]}
    tip = core.commits(side)[-1]
    fork = core.commit({"b": ""}, ref="refs/pull/1/head")
    mirror = plain_project.service.mirrors["core"]
    mirror.refresh()
    assert all(map(mirror.is_published, line))
    assert (mirror.obtain(fork), mirror.is_published(fork)) == (True, False)
    assert mirror.line_leaves_at(tip, line[-1]) == mirror.line_leaves_at(line[-1], tip) == line[17]


def make_partial(project, kind="blob:none"):
    """Turns core into a partial clone of whole.git, with only its head's files."""
    whole = project.core.path = project.core.path.rename(project.folder / "whole.git")
    project.core.git("config", "uploadpack.allowFilter", "true")
    project.core.git("clone", f"--filter={kind}", f"file://{whole}", str(project.folder / "core.git"))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "by_url"), [("blob:none", False), ("blob:none", True), ("tree:0", False)])
def test_what_a_partial_clone_lacks_is_fetched_from_its_remote(plain_project, kind, by_url):
    project, config = plain_project, plain_project.folder / "lastgood.toml"
    changes = {place: {"version": f"v{place}"} for place in range(9)}
    project.history(core=changes | {6: BUG}, size=4).configure(follow_up=True)
    make_partial(project, kind)
    if by_url:
        config.write_text(config.read_text().replace('"core.git"', f'"file://{project.folder}/core.git"'))
    project.service.mirrors.refresh_for()
    project.core.grow(4, changes | {6: BUG})
    project.core.git("-C", str(project.folder / "core.git"), "pull")
    view = project.bisect()
    assert (blamed(view), view.verdict.revert) == (("culprit", [project.core.line[6]]), "mends")


def test_partial_clone_whose_remote_is_gone_is_named_before_anything_is_built(plain_project):
    make_partial(plain_project.history(core={0: {"version": "old"}, 2: BUG | {"version": "new"}}, size=2))
    shutil.rmtree(plain_project.core.path)
    assert "is a partial clone, and the files of" in plain_project.bisect().error
    assert plain_project.calls("build") == 0
