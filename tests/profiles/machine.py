"""A machine that runs a profile's commands as a worker does."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from lastgood.config.load import load_config
from lastgood.config.profiles import write_profile
from tests.notify.github_app import APP_ID
from tests.support.processes import LASTGOOD

# The folders that `lastgood init --profile NAME` wrote at 6feb9e0.
RELEASED = Path(__file__).with_name("released")
NO_EVIDENCE = 125


@dataclass
class Done:
    status: int
    log: str
    out: Path

    @property
    def seen(self):
        """What the stand-in benchmark found around it."""
        return json.loads((self.out / "seen.json").read_text())


class Machine:
    """Runs a profile's commands as a worker does."""

    def __init__(self, folder, profile, upstream, repos, released=False, actions=None):
        """Only with a stand-in for GitHub's `actions` does it keep the profile's sources of CI's wheels."""
        self.folder, self.repos = folder, repos
        if released:
            with tarfile.open(RELEASED / f"{profile}.tar.gz") as files:
                files.extractall(folder, filter="data")
        else:
            write_profile(profile, folder)
        self.config_file = folder / "lastgood.toml"
        config = upstream.with_own_urls(self.config_file.read_text())
        if actions:
            config = re.sub(r"https://gha-artifacts[^/]*", actions.storage.url, config)
            config = re.sub(r"(?m)^keep = .*\n", "", config).replace("\nworkflow =", '\nkeep = "36500d"\nworkflow =')
            config += f'\n[github]\napi_url = "{actions.url}"\napp_id = {APP_ID}\n'
        else:
            config = re.sub(r"\[\[prebuilt]]\ngithub = (?:.+\n)+", "", config)
        self.config_file.write_text(config)
        self.config = load_config(self.config_file)
        # All machines share their environments, which take most of a test's time to make.
        self.home = folder / "home"
        (self.home / "cache").mkdir(parents=True)
        (self.home / "cache/environments").symlink_to(upstream.environments)
        oneapi = folder / "oneapi/compiler/latest/env"
        oneapi.mkdir(parents=True)
        (oneapi / "vars.sh").write_text(f'export ONEAPI_IN_USE=1 LD_LIBRARY_PATH={oneapi} PATH="{oneapi}:$PATH"\n')
        for compiler in ("icpx", "c++"):
            (oneapi / compiler).write_text('#!/bin/sh\necho "#define __GNUC__ ${GCC:-13}"\n')
            (oneapi / compiler).chmod(0o755)
        self.set("settings.sh", PYTHON=sys.executable, NIGHTLY_INDEX=upstream.index.as_uri())
        self.set(
            "settings.sh", TIMM_URL=(upstream.folder / "timm").as_uri(), TORCHBENCH_URL=upstream.folder / "torchbench"
        )
        self.set("settings.sh", TRITON_URL=upstream.triton.path, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
        self.set(
            "settings.sh",
            BENCHMARK_PACKAGES="numpy",
            UNIT_TEST_PACKAGES="pytest",
            BUILD_PACKAGES="",
            UNIT_TEST_FLAGS="",
        )
        self.set("settings.sh", COMPANIONS="${WITH_COMPANIONS-}", VISION_URL=(upstream.folder / "torchvision").as_uri())
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": upstream.index.as_uri(),
            "XPU_ONEAPI_PATH": str(folder / "oneapi"),
        }

    def set(self, file, **settings):
        with (self.folder / "lastgood_profile" / file).open("a") as lines:
            lines.writelines(f'{name}="{value}"\n' for name, value in settings.items())

    def new_folder(self):
        return Path(mkdtemp(dir=self.folder))

    def run(self, command, pair=(), build="", **more):
        out = Path(more.get("LASTGOOD_OUT") or self.new_folder())
        variables = {"PYTHON": sys.executable, "CACHE": self.home / "cache", "BUILD": build, "OUT": out}
        for repo, source, commit in zip(self.config.repos, self.repos, pair, strict=False):
            checkout = variables[f"SRC_{repo.variable}"] = self.folder / "checkouts" / repo.name
            if not checkout.exists():
                source.git("clone", "--shared", source.path, checkout)
            source.git("-C", checkout, "fetch")
            source.git("-C", checkout, "checkout", "--force", "--detach", commit)
        variables = self.variables | {f"LASTGOOD_{name}": value for name, value in variables.items()} | more
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return Done(done.returncode, done.stdout, out)

    def configure(self, tables):
        self.config_file.write_text(f"{self.config_file.read_text()}\n{tables}\n")
        return self

    def lastgood(self, *arguments, stdin="", **more):
        """The command's JSON."""
        done = subprocess.run(
            [*LASTGOOD, *map(str, arguments), "--json"],
            cwd=self.folder,
            env=self.variables | {"LASTGOOD_HOME": str(self.home)} | more,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def build(self, pair, command=None, **more):
        made = self.new_folder()
        done = self.run(command or self.config.build.command, pair, made, **more)
        assert done.status == 0, done.log
        # The cache keeps a build at another path than the one it was made in.
        return Build(self, pair, made.rename(made.with_suffix(".moved")))


@dataclass
class Build:
    machine: Machine
    pair: tuple
    folder: Path

    @property
    def made_with(self):
        """What the stand-in build found around it."""
        return json.loads((self.folder / "site/torch/built_with.json").read_text())

    def passes(self, **case):
        done = self.test("accuracy", **{"model": "tiny_net", **case})
        assert done.status == 0, done.log
        assert re.search(self.machine.config.tests["accuracy"].pass_pattern, done.log, re.MULTILINE)
        return done

    def overlaid(self, commit, **more):
        """A copy, with that commit's Python."""
        machine = self.machine
        copy = shutil.copytree(self.folder, machine.new_folder() / "build")
        changed = copy.with_name("changed")
        changed.write_text(machine.repos[0].git("diff", "--name-only", "--no-renames", self.pair[0], commit))
        pair = commit, *self.pair[1:]
        done = machine.run(machine.config.build.overlay, pair, copy, LASTGOOD_CHANGED_PYTORCH=changed, **more)
        assert done.status == 0, done.log
        return Build(machine, pair, copy)

    def test(self, name, variables=None, *, command="command", **case):
        variables = {f"LASTGOOD_{field.upper()}": value for field, value in case.items()} | (variables or {})
        return self.machine.run(getattr(self.machine.config.tests[name], command), self.pair, self.folder, **variables)
