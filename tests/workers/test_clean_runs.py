"""A clean run gets what a new CI job would."""

import os
import random
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from lastgood.search.records import Outcome, RunRequest
from lastgood.store.tables import Run
from lastgood_workers.checkouts import Checkouts
from tests.support.repos import Repo
from tests.workers.runs import queue_run, stored, work

ATTRIBUTES = (None, "* text eol=crlf", "*.txt ident", "*.txt filter=stamp", "* -text", "b.txt filter=local")
COMMANDS = (
    "true",
    "echo '* text eol=crlf' > lib/.gitattributes",
    "git update-index --assume-unchanged a.txt; echo edited > a.txt",
    "git update-index --skip-worktree lib/b.txt; rm lib/b.txt",
    "git config filter.local.smudge 'tr a-z A-Z'",
    "git config core.autocrlf true; rm a.txt; git checkout a.txt",
    "mkdir -p .git/info; echo '* ident' > .git/info/attributes",
    "chmod +x a.txt; touch made.o; git add .",
)


def files_in(tree):
    files = (path for path in tree.rglob("*") if path.is_file() and ".git" not in path.relative_to(tree).parts)
    return {str(path.relative_to(tree)): (path.read_bytes(), path.stat().st_mode) for path in files}


def cloned(source, sha, folder):
    git = "git -c protocol.file.allow=always"
    line = f"git clone -qn {source} {folder}; cd {folder}; git checkout -q {sha}; {git} submodule -q update --init"
    subprocess.run(["sh", "-ec", line], check=True)
    return files_in(folder)


def clean_checkout(project, revision):
    checkouts = Checkouts(project.service.mirrors, project.folder / "src", threading.Event())
    checkouts.put_at({"core": revision}, fresh=True)
    return project.folder / "src/core"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_clean_checkout_equals_a_fresh_clone_whatever_commits_and_commands_did(plain_project, monkeypatch, seed):
    dice, core, stamp = random.Random(seed), plain_project.core, plain_project.folder / "stamp"
    for name, value in {"COUNT": "1", "KEY_0": "filter.stamp.smudge", "VALUE_0": f"cat - {stamp}"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    core.commit({"a.txt": "one\n$Id$\n", "lib/b.txt": "two\n$Id$\n"})
    for rule in ATTRIBUTES:
        core.commit({dice.choice([".gitattributes", "lib/.gitattributes"]): rule})
        core.commit({"lib/b.txt": f"{dice.random()} b\n$Id$\n"})
    for step, command in enumerate(dice.sample(COMMANDS * 3, k=3 * len(COMMANDS))):
        sha = dice.choice(core.line)
        # As for a filter that runs a script of the commit's.
        stamp.write_text(sha)
        tree = clean_checkout(plain_project, sha)
        assert files_in(tree) == cloned(core.path, sha, plain_project.folder / f"clone-{step}")
        subprocess.run(["sh", "-ec", command], cwd=tree, check=True, capture_output=True)


def test_attributes_that_a_revert_or_a_submodule_changes_are_obeyed(plain_project, tmp_path):
    core, kernels = plain_project.core, Repo(tmp_path / "kernels.git")
    crlf = {".gitattributes": "*.txt text eol=crlf"}
    plain, converted = kernels.commit({"k.txt": "k\n"}), kernels.commit(crlf)
    modules = {".gitmodules": '[submodule "kernels"]\npath = kernels\nurl = ../kernels.git\n'}
    old, new = core.commit(modules | {"a.txt": "a\n", "kernels": (plain,)}), core.commit(crlf)
    bump = core.commit({"kernels": (converted,)})

    def texts(revision):
        tree = clean_checkout(plain_project, revision)
        return (tree / "a.txt").read_bytes() + (tree / "kernels/k.txt").read_bytes()

    assert list(map(texts, (old, bump, f"{bump}-{new}", old))) == [b"a\nk\n", b"a\r\nk\r\n", b"a\nk\r\n", b"a\nk\n"]


def test_clean_checkout_writes_only_the_files_that_differ(plain_project):
    line = plain_project.history(core={0: {".gitattributes": "* text=auto"}}, size=2).core.line
    written = (clean_checkout(plain_project, line[2]) / "src/0.py").stat().st_ctime_ns
    assert (clean_checkout(plain_project, line[1]) / "src/0.py").stat().st_ctime_ns == written


@pytest.fixture
def home(plain_project, monkeypatch):
    folder = plain_project.history(size=2).folder / "user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


def fill(folder, paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()


def clean_runs(project, *places):
    bisection = project.submit()
    numbers = [queue_run(project, bisection, place) for place in places or (1,)]
    with project.service.database.write() as session:
        for number in numbers:
            session.get(Run, number).request = RunRequest(clean_build=True, clean_test=True)
    work(project)
    return [stored(project, number) for number in numbers]


def seen_by(project):
    return set((project.folder / "seen").read_text().split())


LIST_HOME = '(cd "$HOME"; find -L . -type f | cut -c3-) > seen; touch "$HOME/left"'


@pytest.mark.parametrize("script", ["build.sh", "test.sh"])
def test_clean_home_has_credentials_downloads_and_tools_and_nothing_else(plain_project, home, script):
    kept = {".netrc", ".gitconfig", ".ssh/key", ".cache/pip/wheel", ".cache/huggingface/hub/model", "data/images"}
    kept |= {".pyenv/bin/pyenv", "miniconda3/bin/conda", ".rustup/rustc", ".local/bin/ninja", ".cache/ccache/object"}
    left = {".cache/torch_extensions/ext.so", ".cache/torch/kernels/k", ".triton/cache/k", ".nv/k", "results.csv"}
    left |= {".local/share/jit/k", ".local/state/k", ".config/miopen/tuned", "kernels/k", ".cache/bin/k"}
    fill(home, kept | left)
    plain_project.configure(more='[control]\nkeep = ["ccache", "data"]').before(script, LIST_HOME)
    [run] = clean_runs(plain_project)
    assert (seen_by(plain_project), run.lasting_cache, run.provenance.lasting_cache) == (kept, False, False)
    assert files_in(home).keys() == kept | left


def test_packages_of_the_user_and_their_git_config_work_in_a_clean_home(plain_project, home):
    python = Path(sys.base_prefix, "bin/python3")
    site = subprocess.run([python, "-m", "site", "--user-site"], capture_output=True, text=True, check=False).stdout
    fill(Path(site.strip()), ["mine.py"])
    (home / ".gitconfig").write_text("[user]\nname = Dev\n")
    plain_project.before("test.sh", f"{python} -c 'import mine' && git config --global user.name || exit 1")
    [run] = clean_runs(plain_project)
    assert (run.outcome, run.lasting_cache) == (Outcome.PASS, False)


def test_caches_that_variables_have_moved_are_empty_too(plain_project, home, monkeypatch):
    names = "XDG_CACHE_HOME", "XDG_DATA_HOME", "NUMBA_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "CCACHE_DIR", "PIP_CACHE_DIR"
    for name in names:
        monkeypatch.setenv(name, str(home.parent / name))
        fill(Path(os.environ[name]), [name, "pip/downloaded"] if name == names[0] else [name])
    plain_project.configure(project='pass_env = ["*"]')
    plain_project.before("test.sh", f"find -L ${' $'.join(names)} -type f | sed 's|.*/||' > seen")
    clean_runs(plain_project)
    assert seen_by(plain_project) == {"downloaded", "CCACHE_DIR", "PIP_CACHE_DIR"}


@pytest.mark.parametrize(("needed", "sees_kernel"), [("data/images", False), (".cache/whisper/weights", True)])
def test_test_that_needs_more_of_the_home_gets_its_caches_last(plain_project, home, needed, sees_kernel):
    fill(home, [needed, ".cache/torch_extensions/ext.so"])
    plain_project.before("test.sh", f'[ -e "$HOME/{needed}" ] || {{ echo "KeyError: x"; exit 1; }}; {LIST_HOME}')
    [run] = clean_runs(plain_project)
    assert (run.outcome, run.lasting_cache) == (Outcome.PASS, True)
    assert (".cache/torch_extensions/ext.so" in seen_by(plain_project)) == sees_kernel


def test_build_that_needs_the_home_gets_it(plain_project, home):
    fill(home, ["intel/setvars.sh"])
    plain_project.before("build.sh", '. "$HOME/intel/setvars.sh"')
    [run] = clean_runs(plain_project)
    assert (run.outcome, run.provenance.lasting_cache) == (Outcome.PASS, True)


@pytest.mark.parametrize(("error", "tests"), [("KeyError: x", 2), ("FileNotFoundError: $HOME/weights", 4)])
def test_failure_of_a_test_that_has_done_without_the_home_is_believed_unless_it_names_it(
    plain_project, home, error, tests
):
    lines = f'[ -e "$LASTGOOD_SRC_CORE/src/2.py" ] && {{ echo test >> calls; echo "{error}"; exit 1; }}'
    plain_project.before("test.sh", lines)
    assert [run.outcome for run in clean_runs(plain_project, 1, 2)] == [Outcome.PASS, Outcome.OTHER]
    assert plain_project.calls("test") == tests
