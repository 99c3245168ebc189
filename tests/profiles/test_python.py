"""The `python` profile, over an environment of the user's that has no pip."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest
import setuptools

from tests.profiles.machine import NO_EVIDENCE, Machine
from tests.profiles.stand_ins.wheels import write_wheel
from tests.profiles.upstream import Repository

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("profiles")]
SHOW = """
import sys
from importlib.metadata import distributions
found = {}
for it in distributions(path=[folder for folder in sys.path if folder.startswith(tuple(sys.argv[1:]))]):
    found.setdefault(it.name, it.version)
print("has", *sorted(f"{name}={version}" for name, version in found.items()))
"""
USERS = {"numpy=2.0", "torch=2.0"}


class User:
    def __init__(self, folder, upstream):
        self.environment, self.project = folder / "venv", Repository(folder / "project")
        venv.create(self.environment, symlinks=True)
        [self.site] = self.environment.glob("lib/*/site-packages")
        for name in ("numpy", "torch"):
            wheel = folder / write_wheel(folder, name, "2.0", {})
            subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, self.site], check=True)
        self.machine = Machine(folder / "machine", "python", upstream, [self.project])
        self.machine.set("settings.sh", PYTHON=self.environment / "bin/python", EXTRAS="test testing")
        (self.machine.folder / "show.py").write_text(SHOW)
        self._shown = f"{self.site} {upstream.environments}"

    def lend(self, package):
        """Let the environment import what is beside one of our own packages."""
        (self.site / "lent.pth").write_text(str(Path(package.__file__).parents[1]))

    def run(self, files, **variables):
        commit = self.project.commit("Change", files)
        return self.machine.run(f"lastgood_profile/run python show.py {self._shown}", [commit], **variables)

    def has(self, files, **variables):
        done = self.run(files, **variables)
        assert done.status == 0, done.log
        return set(done.log.rpartition("\nhas ")[2].split())


@pytest.fixture(scope="module")
def index(upstream):
    upstream.publish("trainer", "1.0", requires=["torch>=2.5", "nvidia-cublas-cu12", "helper", 'plots; extra == "viz"'])
    for name in ("helper", "plots", "checker", "linter", "nvidia-cublas-cu12"):
        upstream.publish(name, "1.0")
    return upstream


@pytest.fixture
def user(tmp_path, index):
    return User(tmp_path, index)


def pyproject(*dependencies, more=""):
    return {"pyproject.toml": f'[project]\nname = "My_Lib"\ndependencies = {list(dependencies)}\n{more}'}


def test_nothing_is_fetched_for_a_commit_that_lacks_nothing(user):
    files = pyproject("numpy>=1", "torch", 'helper; python_version < "3"')
    assert user.has(files, PIP_INDEX_URL="file:///nowhere") == USERS


def test_only_what_a_commit_lacks_is_added_never_torch_or_cuda_and_never_to_the_user_s_environment(user):
    before = sorted(user.environment.rglob("*"))
    added = {"numpy=1.0", "torch=2.0", "trainer=1.0", "helper=1.0", "plots=1.0"}
    assert user.has(pyproject("numpy<2", "trainer[viz]", "torch>=2.9.0.dev0")) == added
    assert user.has(pyproject("numpy")) == USERS
    assert sorted(user.environment.rglob("*")) == before
    user.machine.set("settings.sh", NEVER_INSTALL="torch")
    assert "nvidia-cublas-cu12=1.0" in user.has(pyproject("trainer"))


def test_named_extras_and_groups_are_read_with_those_that_they_include(user):
    more = """
    [project.optional-dependencies]
    test = ["my-lib[viz]"]
    viz = ["plots"]
    dev = ["linter"]
    [dependency-groups]
    testing = [{ include-group = "checks" }]
    checks = ["checker"]
    """
    assert user.has(pyproject(more=more)) == USERS | {"plots=1.0", "checker=1.0"}


SETUP = """
import setuptools
extras = {"dev": ["linter"]}
extras["test"] = ["checker", 'plots; python_version < "3"']
setuptools.setup(name="lib", install_requires=["helper"], extras_require=extras, setup_requires=["torch>9"])
"""
DYNAMIC = """
[project]
name = "lib"
version = "1"
dynamic = ["dependencies", "optional-dependencies"]
[tool.setuptools.dynamic]
dependencies = { file = ["requirements/base.txt"] }
optional-dependencies.test = { file = ["requirements/test.txt"] }
"""


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": SETUP},
        {"setup.cfg": "[options]\ninstall_requires = helper\n[options.extras_require]\ntest = checker"},
        {"pyproject.toml": DYNAMIC, "requirements/base.txt": "helper", "requirements/test.txt": "checker"},
        {
            "requirements.txt": "\ufeff-e .\r\n-r more.txt  # ours\r\nhelper==1.0 \\\r\n  --hash=a:b",
            "more.txt": "checker",
        },
    ],
    ids=lambda files: next(iter(files)),
)
def test_requirements_are_read_wherever_projects_write_them(user, files):
    user.lend(setuptools)
    assert user.has(files) == USERS | {"helper=1.0", "checker=1.0"}


def test_installed_copy_is_never_tested_in_place_of_a_checkout_with_another_layout(user):
    (record := user.site / "my_lib-1.0.dist-info/RECORD").parent.mkdir()
    record.write_text("sums/__init__.py,,")
    record.with_name("METADATA").write_text("Name: my-lib\nVersion: 1.0")
    (user.site / "sums").mkdir()
    (user.site / "sums/__init__.py").touch()
    done = user.run(pyproject() | {"python/sums/__init__.py": ""})
    assert (done.status, "SOURCE_FOLDERS" in done.log) == (NO_EVIDENCE, True)
    user.machine.set("settings.sh", SOURCE_FOLDERS="python")
    assert user.run({"README": ""}).status == 0


def test_commit_whose_packages_cannot_be_had_is_no_evidence(user):
    assert user.run(pyproject("helper>5")).status == NO_EVIDENCE


@pytest.mark.parametrize("test_id", ["src/sums/ops.py::sums.ops.two", "sums.ops.two", "docs/sums.md::sums.md"])
def test_doctest_is_run_on_the_checkout_and_not_on_an_installed_copy(user, test_id):
    (user.site / "sums").mkdir()
    (user.site / "sums/__init__.py").touch()
    source = 'def two():\n    """\n    >>> two()\n    2\n    """\n    return {}\ndef other():\n    ">>> 1"'
    user.machine.set("settings.sh", EXTRAS="")
    files = pyproject(more='optional-dependencies.tests = ["checker"]') | {
        "src/sums/__init__.py": "",
        "docs/sums.md": ">>> from sums.ops import two\n>>> two()\n2\n",
    }
    commits = [user.project.commit("Sum", files | {"src/sums/ops.py": source.format(it)}) for it in ("2", "1 + 2")]
    runs = [user.machine.run("lastgood_profile/run unit", [it], LASTGOOD_TEST_ID=test_id) for it in commits]
    assert [run.status for run in runs] == [0, 1], runs[0].log
    assert "1 passed" in runs[0].log
    assert "checker-1.0" in runs[0].log


def test_init_writes_the_environment_that_is_named_and_refuses_one_that_is_none(plain_processes):
    folder = plain_processes.project.folder
    venv.create(folder / "my env", symlinks=True)
    assert plain_processes.run("init", "new", "--profile", "python", "--python", "my env").returncode == 0
    assert f"\nPYTHON='{folder}/my env/bin/python'\n" in (folder / "new/lastgood_profile/settings.sh").read_text()
    assert "no Python at home" in plain_processes.run("init", "--profile", "python", "--python", "home").stderr
