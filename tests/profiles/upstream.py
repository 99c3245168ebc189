"""Small repositories and a package index that behave as PyTorch's do, and a machine to run a profile on."""

import json
import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from lastgood.config.load import load_config
from lastgood.profiles import write_profile
from tests.profiles.stand_ins.wheels import write_wheel

STAND_INS = {path.stem: path.read_text() for path in Path(__file__).with_name("stand_ins").glob("*.py")}
PINS = ".ci/docker/ci_commit_pins"
TORCH = "import os\n__version__ = '2.9'\nclass xpu:\n    is_available = lambda: 'NO_CARD' not in os.environ\n"
TIMM_MODELS = ("tiny_net", "cpu_only_net", "huge_net", "remote_net", "crashing_net")
OPS_TESTS = """
import pytest
from torch import kernels

class TestSumXPU:
    def test_sum_xpu(self):
        assert kernels.SUM == "float"

    @pytest.mark.skip
    def test_mean_xpu(self):
        pass
"""
EMPTY_PACKAGES = ("accelerate", "cmake", "filelock", "ninja", "pillow", "pip", "setuptools", "wheel")
MINUTES = count()


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        date = f"{1_780_000_000 + 60 * next(MINUTES)} +0000"
        variables = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments]
        return subprocess.run(
            command, cwd=self.path, env=variables, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, subject, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).unlink() if text is None else (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def release(self, version):
        backend = '[build-system]\nrequires = []\nbuild-backend = "wheels"\nbackend-path = ["."]\n'
        files = {
            "pyproject.toml": backend,
            "wheels.py": STAND_INS["wheels"],
            "package.txt": f"{self.path.name} {version}",
        }
        return self.commit(f"Release {version}", files)


class Upstream:
    """The attributes that hold SHAs are in the order of their commits."""

    def __init__(self, folder):
        self.folder, self.index = folder, folder / "index"
        names = ("pytorch", "torch-xpu-ops", "timm", "torchvision", "torchbench")
        self.pytorch, self.ops, timm, vision, torchbench = (Repository(folder / name) for name in names)
        installer = "import sys\nopen(sys.argv[1] + '.installed', 'w')"
        self.ops_pinned = self.ops.commit(
            "Start",
            {
                "src/Sum.cpp": "SUM = 'float'",
                "test/xpu/test_sum_xpu.py": OPS_TESTS,
                ".ci/benchmarks/huggingface_models_list.txt": "TinyBert,8\n",
            },
        )
        self.old_style = self.pytorch.commit(
            "Start",
            {
                ".gitignore": "third_party/torch-xpu-ops\n__pycache__\n",
                "setup.py": STAND_INS["pytorch_build"],
                "wheels.py": STAND_INS["wheels"],
                "requirements.txt": "cmake\n",
                "third_party/xpu.txt": f"{self.ops_pinned}\n",
                "torch/__init__.py": TORCH,
                "torch/legacy/shim.py": "",
                ".ci/docker/requirements-ci.txt": "numpy==1.0  # as CI has it\n",
                ".github/ci_commit_pins/vision.txt": vision.release("0.1"),
                f"{PINS}/timm.txt": timm.release("1.0"),
                f"{PINS}/triton-xpu.txt": "a" * 40,
                f"{PINS}/huggingface-requirements.txt": "transformers==4.0\n",
                f"{PINS}/torchbench.txt": torchbench.commit("Start", {"install.py": installer, "requirements.txt": ""}),
                "benchmarks/dynamo/timm_models_list.txt": "".join(f"{model} 128\n" for model in TIMM_MODELS),
                **{
                    f"benchmarks/dynamo/{suite}.py": STAND_INS["benchmark"]
                    for suite in ("timm_models", "huggingface", "torchbench")
                },
            },
        )
        self.new_style = self.pytorch.commit(
            "Build through a backend", {"pyproject.toml": '[build-system]\nbuild-backend = "scikit_build_core.build"\n'}
        )
        self.python_only = self.pytorch.commit(
            "Replace the shim", {"torch/legacy/shim.py": None, "torch/fresh/api.py": "", "docs/api.md": ""}
        )
        self.ops_broken = self.ops.commit("Sum in half precision", {"src/Sum.cpp": "SUM = 'half'"})
        self.ops.commit("Describe the sum", {"README.md": "It sums."})
        self.newer_pins = self.pytorch.commit(
            "Move the pins", {f"{PINS}/timm.txt": timm.release("2.0"), f"{PINS}/triton-xpu.txt": "b" * 40}
        )
        self._publish_packages()

    def publish(self, name, version, files=None, requires=()):
        write_wheel(self.index / name, name, version, files or {}, requires)
        links = (f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in (self.index / name).glob("*.whl"))
        (self.index / name / "index.html").write_text("<!DOCTYPE html>" + "".join(links))

    def _publish_packages(self):
        for name in EMPTY_PACKAGES:
            self.publish(name, "1.0")
        for name, version in [("numpy", "1.0"), ("numpy", "2.0"), ("transformers", "4.0"), ("transformers", "5.0")]:
            self.publish(name, version)
        self.publish("pytorch-triton-xpu", "3.3+gitaaaaaaaa")
        self.publish("triton-xpu", "3.4+gitbbbbbbbb")
        self.publish("build", "1.0", {"build.py": "import setup\nsetup.main()"})
        self.publish("pytest", "1.0", {"pytest.pth": sysconfig.get_path("purelib")})
        # The index has dropped the first nightly, and the third was made from a later commit than its subject says.
        parents = []
        for day, source in enumerate([self.newer_pins, self.old_style, self.new_style], start=1):
            subject = f"2026-06-0{day} nightly release ({source})"
            parents = ["-p", self.pytorch.git("commit-tree", *parents, "-m", subject, f"{source}^{{tree}}")]
            made_from = parents[1] if day == 2 else self.python_only
            files = {
                "torch/__init__.py": TORCH,
                "torch/kernels.py": "SUM = 'float'",
                "torch/version.py": f"git_version = {made_from!r}",
            }
            if day > 1:
                self.publish("torch", f"2.9.0.dev2026060{day}+xpu", files, ["filelock"])
                self.publish("torchvision", f"0.2.dev2026060{day}+xpu", requires=["torch"])
        self.pytorch.git("branch", "nightly", parents[1])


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

    def __init__(self, folder, profile, upstream, repos):
        self.folder, self.repos = folder, repos
        write_profile(profile, folder)
        self.config = load_config(folder / "lastgood.toml")
        oneapi = folder / "oneapi/compiler/latest/env"
        oneapi.mkdir(parents=True)
        (oneapi / "vars.sh").write_text(f'export ONEAPI_IN_USE=1 PATH="{oneapi}:$PATH"\n')
        for compiler in ("icpx", "c++"):
            (oneapi / compiler).write_text("#!/bin/sh\necho compiler 1.0\n")
            (oneapi / compiler).chmod(0o755)
        self.set("settings.sh", PYTHON=sys.executable, NIGHTLY_INDEX=upstream.index.as_uri())
        self.set(
            "settings.sh", TIMM_URL=(upstream.folder / "timm").as_uri(), TORCHBENCH_URL=upstream.folder / "torchbench"
        )
        self.set("settings.sh", BENCHMARK_PACKAGES="numpy", UNIT_TEST_PACKAGES="pytest", BUILD_PACKAGES="")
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
        variables = {"PYTHON": sys.executable, "CACHE": self.folder / "cache", "BUILD": build, "OUT": out}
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

    def test(self, name, variables=None, **case):
        variables = {f"LASTGOOD_{field.upper()}": value for field, value in case.items()} | (variables or {})
        return self.machine.run(self.machine.config.tests[name].command, self.pair, self.folder, **variables)
