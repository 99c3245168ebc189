import os
import shutil
import subprocess
import sys
import threading

import pytest

from lastgood.config.load import load_config
from lastgood.fleet.jobs.slots import SlotRole
from lastgood.history.mirrors import Mirrors
from lastgood_workers.checkouts import CheckoutError, Checkouts, submodules_of
from lastgood_workers.patching import ConflictError
from tests.support.repos import Repo
from tests.workers.runs import XPU, pass_time, queue_run, work


@pytest.fixture
def core(plain_project):
    return plain_project.history(size=2).core


@pytest.fixture
def put_at(plain_project):
    """Puts core at a revision, and returns its tree."""
    mirrors = Mirrors(load_config(plain_project.folder / "lastgood.toml"), plain_project.home)
    checkouts = Checkouts(mirrors, plain_project.folder / "src", threading.Event())

    def put(revision, fresh=False):
        checkouts.put_at(plain_project.good | {"core": revision}, fresh)
        return plain_project.folder / "src" / "core"

    return put


def test_tracked_edits_are_reset_and_untracked_files_stay(core, put_at):
    tree = put_at(core.line[2])
    (tree / "src/0.py").write_text("edited by a build")
    (tree / "src/1.py").unlink()
    (tree / "conv.o").write_text("compiled")
    put_at(core.line[2])
    assert [(tree / name).read_text() for name in ("src/0.py", "src/1.py", "conv.o")] == ["0", "1", "compiled"]


def test_files_that_do_not_change_keep_their_times(core, put_at):
    source = put_at(core.line[2]) / "src/0.py"
    written = source.stat().st_mtime_ns
    assert not (put_at(core.line[1]) / "src/2.py").exists()
    assert source.stat().st_mtime_ns == written


def test_submodules_follow_their_holder(core, put_at, tmp_path):
    kernels = Repo(tmp_path / "kernels.git")
    modules = {".gitmodules": '[submodule "kernels"]\npath = kernels\nurl = ../kernels.git\n'}
    old, new = (core.commit(modules | {"kernels": (kernels.commit({"gemm": it}),)}) for it in ("old", "new"))
    gemm = put_at(new) / "kernels/gemm"
    assert gemm.read_text() == "new"
    gemm.write_text("edited by a build")
    (gemm.parents[1] / ".git/modules/kernels/index.lock").touch()
    put_at(old)
    assert gemm.read_text() == "old"
    with pytest.raises(CheckoutError, match="submodules of core"):
        put_at(core.commit({"kernels": ("1" * 40,)}))


def test_a_submodule_that_cannot_be_cloned_is_left_out_and_the_others_are_not(core, put_at, tmp_path):
    kernels = Repo(tmp_path / "kernels.git")
    modules = "".join(f'[submodule "{name}"]\npath = {name}\nurl = ../{name}.git\n' for name in ("gone", "kernels"))
    tree = put_at(
        core.commit({".gitmodules": modules, "gone": ("1" * 40,), "kernels": (kernels.commit({"gemm": ""}),)})
    )
    assert ((tree / "kernels/gemm").exists(), list((tree / "gone").iterdir())) == (True, [])
    assert [list(submodules_of(tree, chosen)) for chosen in (True, False, ["kern*"])] == [
        ["gone", "kernels"],
        [],
        ["kernels"],
    ]


def test_slot_that_only_tests_clones_just_the_submodules_that_tests_need(plain_project, core, tmp_path):
    files = {".gitmodules": "".join(f'[submodule "{it}"]\npath = {it}\nurl = ../{it}.git\n' for it in ("blas", "data"))}
    core.commit(files | {name: (Repo(tmp_path / f"{name}.git").commit({"file": ""}),) for name in ("blas", "data")})
    for script in ("build.sh", "test.sh"):
        plain_project.before(script, '(cd "$LASTGOOD_SRC_CORE"; echo */file) >> seen')
    queue_run(plain_project, plain_project.configure(core='test_submodules = ["data"]').submit(), place=3)
    for role in (SlotRole.builds(), XPU):
        work(plain_project, role)
    assert (tmp_path / "seen").read_text().splitlines() == ["blas/file data/file", "data/file"]


def test_stale_lock_is_removed_without_losing_the_build(core, put_at):
    tree = put_at(core.line[1])
    (tree / "conv.o").touch()
    (tree / ".git/index.lock").touch()
    put_at(core.line[2])
    assert (tree / "src/2.py").exists()
    assert (tree / "conv.o").exists()


def test_ruined_checkout_is_cloned_again(core, put_at):
    shutil.rmtree(put_at(core.line[1]) / ".git/objects")
    assert (put_at(core.line[2]) / "src/2.py").exists()


def test_commit_that_the_remote_has_lost_is_named(core, put_at):
    with pytest.raises(CheckoutError, match="core no longer has 1111111111"):
        put_at("1" * 40)


def test_revert_is_applied_and_a_conflict_is_named(core, put_at):
    edit = core.commit({"src/1.py": "edited"})
    assert not (put_at(f"{edit}-{core.line[2]}") / "src/2.py").exists()
    with pytest.raises(ConflictError, match=r"conflicts in src/1\.py"):
        put_at(f"{edit}-{core.line[1]}")
    assert (put_at(edit) / "src/1.py").read_text() == "edited"


def test_python_never_runs_the_bytecode_of_the_commit_before(core, put_at, monkeypatch):
    monkeypatch.setattr("lastgood_workers.checkouts._BYTECODE_BLIND_SECONDS", 3600)

    def printed(revision):
        tree = put_at(revision)
        # As when both are checked out within one second.
        os.utime(tree / "scale.py", (0, 0))
        python = [sys.executable, "-E", "-S", "-c", "import scale"]
        return subprocess.run(python, cwd=tree, capture_output=True, text=True, check=True).stdout

    assert [printed(core.commit({"scale.py": f"print({number})"})) for number in (1, 2)] == ["1\n", "2\n"]


@pytest.mark.parametrize("fresh", [False, True])
def test_sparse_checkout_holds_the_listed_paths_and_follows_the_config(plain_project, core, tmp_path, fresh):
    modules = {".gitmodules": '[submodule "gone"]\npath = gone\nurl = ../gone.git\n', "gone": ("1" * 40,)}
    head = core.commit(modules | {"data/large": "", ".gitattributes": "* text"})

    def checked_out(sparse, revision):
        mirrors = plain_project.configure(core=f"sparse = {sparse}").service.mirrors
        checkouts = Checkouts(mirrors, tmp_path / "src", threading.Event())
        checkouts.put_at({"core": revision}, fresh)
        return sorted(path.name for path in (tmp_path / "src/core").glob("[!.]*/*")), checkouts.notes

    sources = ["/src/", "/.gitmodules"]
    assert checked_out(sources, core.line[1]) == (["0.py", "1.py"], [])
    assert checked_out(sources, f"{head}-{core.line[1]}") == (["0.py", "2.py"], [])
    assert checked_out(["/data/"], head) == (["large"], [])
    assert checked_out([], head)[0] == ["0.py", "1.py", "2.py", "large"]


@pytest.mark.slow
def test_checkout_that_fails_is_not_called_a_fault_of_the_build(plain_project, core):
    core.commit({"x" * 300: ""})
    number = plain_project.submit(
        good=plain_project.good | {"core": core.commit({"a": ""})}, bad={"core": core.commit({"b": ""})}
    )
    while not plain_project.view(number).error:
        plain_project.drive()
        pass_time(plain_project)
    error = plain_project.view(number).error
    assert ("before its command starts" in error, "Cannot check out core" in error) == (True, True)
