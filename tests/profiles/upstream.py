"""Small repositories and a package index that behave as PyTorch's do."""

import os
import re
import subprocess
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import pytest

from tests.profiles.stand_ins.wheels import write_wheel

STAND_INS = {path.stem: path.read_text() for path in Path(__file__).with_name("stand_ins").glob("*.py")}
PINS = ".ci/docker/ci_commit_pins"
TORCH = "import os\n__version__ = '2.9'\nclass xpu:\n    is_available = lambda: 'NO_CARD' not in os.environ\n"
TORCH += "    get_arch_list = lambda: [os.getenv('WHEEL_CARDS', 'pvc')]\n"
TIMM_MODELS = (
    "tiny cpu_only huge remote vanishing segfaulting aborting hanging hungry slow breaking decomposed fussy steady"
)
# The real one, which needs little of torch.
BISECTOR = Path(find_spec("torch").origin).with_name("_inductor") / "compiler_bisector.py"
TORCH_FILES = {
    "torch/__init__.py": TORCH,
    "torch/faults.py": "BROKEN = False",
    "torch/legacy/shim.py": "",
    "torch/_dynamo.py": "",
    "functorch/__init__.py": "",
    "functorch/compile.py": "",
    "torch/_inductor/compile_fx.py": "",
    "torch/_inductor/compiler_bisector.py": BISECTOR.read_text(),
    "torch/_inductor/config.py": "class test_configs:\n    bisect_pre_grad_graph = False",
    "torch/_inductor/runtime/cache_dir_utils.py": "import os\ncache_dir = lambda: os.getenv('TORCHINDUCTOR_CACHE_DIR')",
}
FIND_MKLDNN = "ExternalProject_Add(xpu_mkldnn_proj\n  GIT_REPOSITORY {}\n  GIT_TAG {}\n)\n"
OPS_TESTS = """
import pytest
from torch import faults, kernels

class TestSumXPU:
    def test_sum_xpu(self):
        assert kernels.SUM == "float"

    def test_relu_xpu(self):
        assert not faults.BROKEN, "Tensor-likes are not close!"

    @pytest.mark.skip
    def test_mean_xpu(self):
        pass
"""
# The real one runs a model's own installer in this way, and many of those import torch.
TORCHBENCH_INSTALLER = """
import os, subprocess, sys
subprocess.run([sys.executable, "-c", "import torch"], env=os.environ | {"PYTHONPATH": os.getcwd()}, check=True)
open(sys.argv[1] + ".installed", "w")
"""
EMPTY_PACKAGES = (
    "accelerate",
    "filelock",
    "nanobind",
    "ninja",
    "pillow",
    "pip",
    "pybind11",
    "pyelftools",
    "setuptools",
    "wheel",
)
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

    def pin(self, path, inner, commit):
        (self.path / path).mkdir(parents=True, exist_ok=True)
        self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        return self.commit(
            "Move a submodule", {".gitmodules": f'[submodule "it"]\npath = {path}\nurl = {inner.path}\n'}
        )

    def release(self, version, requires=""):
        backend = '[build-system]\nrequires = []\nbuild-backend = "wheels"\nbackend-path = ["."]\n'
        files = {
            "pyproject.toml": backend,
            "wheels.py": STAND_INS["wheels"],
            "package.txt": f"{self.path.name} {version} {requires}",
        }
        return self.commit(f"Release {version}", files)


class Upstream:
    """The attributes that hold SHAs are in the order of their commits."""

    def __init__(self, folder):
        self.folder, self.index = folder, folder / "index"
        self.environments = folder / "environments"
        self.environments.mkdir()
        names = ("pytorch", "torch-xpu-ops", "timm", "triton", "torchvision", "torchbench")
        self.pytorch, self.ops, self.timm, self.triton, vision, torchbench = (Repository(folder / n) for n in names)
        self.onednn, self.ideep = Repository(folder / "oneDNN"), Repository(folder / "ideep")
        for tag in ("v3.9", "v3.10"):
            self.onednn.git("tag", tag, self.onednn.commit(f"Release {tag}", {"dnnl.hpp": "exact", "version": tag}))
        self.ops_pinned = self.ops.commit(
            "Start",
            {
                "src/Sum.cpp": "SUM = 'float'",
                "test/xpu/test_sum_xpu.py": OPS_TESTS,
                "test/xpu/xpu_test_utils.py": "",
                "test/xpu/__init__.py": "",
                "test/xpu/functorch/__init__.py": "",
                "test/xpu/test_compile_xpu.py": "def test_compile(): import functorch.compile",
                "test/xpu/distributed/test_ring.py": "def test_ring(): pass",
                "test/xpu/nn/test_conv_xpu.py": "import xpu_test_utils\ndef test_conv(): pass",
                "test/xpu/extended/test_ops_xpu.py": "import os\ndef test_ops(): assert 'extended' in os.getcwd()",
                ".ci/benchmarks/huggingface_models_list.txt": "TinyBert,8\n",
            },
        )
        self.old_style = self.pytorch.commit(
            "Start",
            {
                ".gitignore": "third_party/torch-xpu-ops\nthird_party/nccl\nbuild\n__pycache__\n",
                "setup.py": STAND_INS["pytorch_build"],
                "wheels.py": STAND_INS["wheels"],
                "requirements.txt": "cmake\n",
                "third_party/xpu.txt": f"{self.ops_pinned}\n",
                **TORCH_FILES,
                "cmake/Modules/FindMKLDNN.cmake": FIND_MKLDNN.format(self.onednn.path, "v3.9"),
                f"{PINS}/nccl.txt": "v2.27",
                ".ci/docker/requirements-ci.txt": "numpy==1.0  # as CI has it\n",
                ".github/ci_commit_pins/vision.txt": vision.release("0.1"),
                f"{PINS}/timm.txt": self.timm.release("1.0"),
                f"{PINS}/triton-xpu.txt": "a" * 40,
                f"{PINS}/huggingface-requirements.txt": "transformers==4.0\n",
                f"{PINS}/torchbench.txt": torchbench.commit(
                    "Start", {"install.py": TORCHBENCH_INSTALLER, "requirements.txt": "opencv"}
                ),
                "benchmarks/dynamo/timm_models_list.txt": "".join(
                    f"{model}_net 128\n" for model in TIMM_MODELS.split()
                ),
                "benchmarks/dynamo/logs.py": STAND_INS["logs"],
                "benchmarks/dynamo/common.py": STAND_INS["benchmark"],
                **{
                    f"benchmarks/dynamo/{suite}.py": "from common import main\nmain()"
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
        self.python_broken = self.pytorch.commit("Simplify a helper", {"torch/faults.py": "BROKEN = True"})
        self.after_python_broken = self.pytorch.commit("Add a function", {"torch/fresh/api.py": "def new(): pass"})
        self.import_broken = self.pytorch.commit("Export more", {"torch/__init__.py": "from torch.faults import MORE"})
        self.after_import_broken = self.pytorch.commit("Drop a function", {"torch/fresh/api.py": ""})
        self.build_broken = self.pytorch.commit("Use the strides", {"aten/Broken.cpp": ""})
        self.after_build_broken = self.pytorch.commit("Add a kernel", {"aten/Relu.cpp": ""})
        self.fixed = self.pytorch.commit(
            "Fix everything",
            {
                "aten/Broken.cpp": None,
                "torch/csrc/Module.cpp": "",
                "torch/csrc/jit/codegen.py": "",
                **{name: TORCH_FILES[name] for name in ("torch/__init__.py", "torch/faults.py")},
            },
        )
        self.newer_pins = self.pytorch.commit(
            "Move the pins",
            {
                f"{PINS}/timm.txt": self.timm.release("2.0"),
                f"{PINS}/triton-xpu.txt": "b" * 40,
                f"{PINS}/nccl.txt": "v2.28",
                "cmake/Modules/FindMKLDNN.cmake": FIND_MKLDNN.format(self.onednn.path, "v3.10"),
            },
        )
        self.triton_source = self.triton.release("3.5", "pyelftools")
        self.no_triton_wheel = self.pytorch.commit("Move Triton", {f"{PINS}/triton-xpu.txt": self.triton_source})
        self._move_pins_past_faults()
        self.week = [self.pytorch.commit(f"Tune kernel {n}", {f"aten/Kernel{n}.cpp": ""}) for n in range(13)]
        self.packaging = self.pytorch.commit(
            "Change more than torch/",
            {
                "functorch/einops.py": "",
                "functorch/csrc/dim.py": "",
                "torchgen/model.py": "",
                "requirements.txt": "ninja",
            },
        )
        self._publish_packages()

    def _move_pins_past_faults(self):
        """`bumps` has, by package, PyTorch before and after a move of its pin, and the faulty commit inside."""
        self.bumps = {}
        old_timm = self.timm.git("rev-parse", "HEAD")
        self.timm.git("checkout", "-b", "lossy")
        lossy_timm, new_timm = self.timm.release("2.1+lossy"), self.timm.release("2.2+lossy")
        self.timm.git("checkout", "main")
        old_onednn = self.onednn.git("rev-parse", "HEAD")
        lossy_onednn = self.onednn.commit("Round sooner", {"dnnl.hpp": "lossy"})
        new_onednn = self.onednn.commit("Release v3.11", {"version": "v3.11"})
        self.onednn.git("tag", "v3.11")
        ideeps = [self.ideep.pin("mkl-dnn", self.onednn, commit) for commit in (old_onednn, new_onednn)]

        def write(file, text):
            return self.pytorch.commit("Move a pin", {file: text, "torch/fresh/api.py": f"# {file}"})

        moves = {
            "timm": (lossy_timm, lambda it: write(f"{PINS}/timm.txt", it), (old_timm, new_timm)),
            "onednn-xpu": (
                lossy_onednn,
                lambda it: write("cmake/Modules/FindMKLDNN.cmake", FIND_MKLDNN.format(self.onednn.path, it)),
                ("v3.10", "v3.11"),
            ),
            "onednn": (lossy_onednn, lambda it: self.pytorch.pin("third_party/ideep", self.ideep, it), ideeps),
        }
        self.pytorch.commit("Return to Triton's wheel", {f"{PINS}/triton-xpu.txt": "b" * 40})
        for name, (fault, move, (old, new)) in moves.items():
            self.bumps[name] = move(old), move(new), fault
            move(old)

    def with_own_urls(self, config):
        config = config.replace("pytorch-image-models", "timm").replace("intel-xpu-backend-for-triton", "triton")
        return re.sub(r'"https://github.com/[\w-]+/([\w-]+)"', lambda url: f'"{self.folder / url[1]}"', config)

    def publish(self, name, version, files=None, requires=()):
        write_wheel(self.index / name, name, version, files or {}, requires)
        links = (f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in (self.index / name).glob("*.whl"))
        (self.index / name / "index.html").write_text("<!DOCTYPE html>" + "".join(links))

    def _publish_packages(self):
        for name in EMPTY_PACKAGES:
            self.publish(name, "1.0")
        for name, version in [("numpy", "1.0"), ("numpy", "2.0"), ("transformers", "4.0"), ("transformers", "5.0")]:
            self.publish(name, version)
        self.publish("opencv", "4.0", requires=["numpy"])
        self.publish("opencv", "5.0", requires=["numpy>=2"])
        self.publish("pytorch-triton-xpu", "3.3+gitaaaaaaaa")
        self.publish("triton-xpu", "3.4+gitbbbbbbbb", requires=["pyelftools"])
        for name, version in [("cmake", "3.0"), ("cmake", "4.0"), ("ninja", "1.13")]:
            self.publish(name, version)
        self.publish("build", "1.0", {"build.py": "import setup\nsetup.main()"})
        self.publish("pytest", "1.0", {"pytest.pth": str(Path(pytest.__file__).parents[1])})
        # The index has dropped the first nightly, and the third was made from a later commit than its subject says.
        parents = []
        for day, source in enumerate([self.newer_pins, self.old_style, self.fixed], start=1):
            subject = f"2026-06-0{day} nightly release ({source})"
            parents = ["-p", self.pytorch.git("commit-tree", *parents, "-m", subject, f"{source}^{{tree}}")]
            made_from = parents[1] if day == 2 else self.python_only
            files = {
                **TORCH_FILES,
                "torch/kernels.py": "SUM = 'float'",
                "torch/version.py": f"git_version = {made_from!r}",
            }
            if day > 1:
                self.publish("torch", f"2.9.0.dev2026060{day}+xpu", files, ["filelock"])
            # It is built against the torch of the day before.
            self.publish("torchvision", f"0.2.dev2026060{day + 1}+xpu", requires=[f"torch (==2.9.0.dev2026060{day})"])
        self.pytorch.git("branch", "nightly", parents[1])
