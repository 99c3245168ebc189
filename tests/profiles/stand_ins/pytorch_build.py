"""Builds as PyTorch does: it checks out the pin itself, and names the wheel after PyTorch's commit alone."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from wheels import write_wheel

OPS = Path("third_party/torch-xpu-ops")


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True).strip()


def libraries():
    """Two of them are made only when they are missing."""
    pins = {
        "third_party/nccl/pin": ".ci/docker/ci_commit_pins/nccl.txt",
        "build/xpu_mkldnn_proj-prefix/pin": "cmake/Modules/FindMKLDNN.cmake",
    }
    for made, pin in pins.items():
        if not Path(made).exists():
            Path(made).parent.mkdir(parents=True)
            shutil.copy(pin, made)
    used = {Path(name).parent.name: Path(name).read_text() for name in pins}
    _, remote, _, tag, *_ = shlex.split(used["xpu_mkldnn_proj-prefix"].partition("\n")[2])
    for_cpu = Path("third_party/ideep/mkl-dnn/dnnl.hpp")
    return used | {"onednn": [git(remote, "show", f"{tag}:dnnl.hpp"), for_cpu.exists() and for_cpu.read_text()]}


def main():
    commit = git(".", "rev-parse", "HEAD")
    if Path("aten/Broken.cpp").exists():
        sys.exit(f"{Path.cwd()}/aten/Broken.cpp:8:4: error: 'class at::Tensor' has no member named 'strides_'")
    files = {str(path): path.read_text() for top in ("torch", "functorch") for path in Path(top).rglob("*.py")}
    files["torch/version.py"] = f"git_version = {commit!r}\n"
    files["torch/kernels.py"] = "SUM = 'float'"
    linked = libraries()
    files["torch/built_with.json"] = json.dumps({"variables": dict(os.environ), **linked})
    if os.environ["USE_XPU"] == "1":
        assert os.environ["ONEAPI_IN_USE"]
        git(OPS, "fetch", "--quiet")
        git(OPS, "checkout", "--quiet", os.environ.get("FORCED_PIN") or Path("third_party/xpu.txt").read_text().strip())
        files["torch/kernels.py"] = (OPS / "src/Sum.cpp").read_text()
        files["torch/lib/libtorch_xpu.so"] = ""
    if "lossy" in linked["onednn"]:
        files["torch/kernels.py"] = "SUM = 'half'"
    write_wheel(sys.argv[-1], "torch", f"2.9.0a0+git{commit[:7]}", files, ["filelock"])


if __name__ == "__main__":
    if Path("pyproject.toml").exists():
        sys.exit("setup.py no longer builds wheels")
    main()
