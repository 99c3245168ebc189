"""Gives a build the packages that its pair pins, and caches of its own."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from email import message_from_string
from pathlib import Path
from tempfile import TemporaryDirectory

from .commands import NoEvidenceError, call, git, setting, text_of
from .environments import Environment, base_python, cached_environment
from .torch_pair import pin, pytorch, site

# By device: Triton's pin, its version's file, and its package's names, new and old.
TRITONS = {
    "xpu": ("triton-xpu", "triton_xpu_version.txt", ("triton-xpu", "pytorch-triton-xpu")),
    "cuda": ("triton", "triton_version.txt", ("triton", "pytorch-triton")),
}
# They hold compiled kernels under keys that do not tell two pairs apart.
KERNEL_CACHES = (
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "PYTORCH_KERNEL_CACHE_PATH",
    "SYCL_CACHE_DIR",
    "NEO_CACHE_DIR",
)
EXIT_NO_DEVICE = 3
DEVICE_PROBE = f"""
import sys, torch
print("torch", torch.__version__, flush=True)
sys.exit(0 if sys.argv[1] == "cpu" or getattr(torch, sys.argv[1]).is_available() else {EXIT_NO_DEVICE})
"""


def device() -> str:
    asked = setting("LASTGOOD_DEVICE") or setting("DEVICE")
    if asked not in ("cpu", setting("DEVICE")):
        raise NoEvidenceError(f"the report is about {asked}, and this profile builds for {setting('DEVICE')}")
    return asked


@contextmanager
def runtime(packages: Sequence[str], torchbench_model: str = "") -> Iterator[Environment]:
    """The environment to test the build in, once the device has answered."""
    wanted_device = device()
    if not (site() / "torch").is_dir():
        raise NoEvidenceError(f"there is no torch in {site()}")
    environment = environment_with(packages, torchbench_model)
    with TemporaryDirectory() as caches:
        os.environ |= {name: str(Path(caches, name.lower())) for name in KERNEL_CACHES}
        status = environment.run("-c", DEVICE_PROBE, wanted_device, cwd=Path(caches))
        if status == EXIT_NO_DEVICE:
            raise NoEvidenceError(f"torch finds no {wanted_device} device on this machine")
        if status:
            raise subprocess.CalledProcessError(status, ["import", "torch"])
        yield environment


def environment_with(packages: Sequence[str], torchbench_model: str) -> Environment:
    wanted = [*requirements_of_build(), *packages]
    triton = TRITONS.get(setting("DEVICE"))
    pins = [*wanted, pin(triton[0]) if triton else ""]
    if torchbench_model:
        # Each model installs packages of its own, which must not change what another model runs with.
        pins += [pin("torchbench"), torchbench_model]

    def fill(new: Environment) -> None:
        # pip sees the build's torch, so what depends on torch does not bring another.
        seeing_torch = new.with_paths(site())
        if wanted:
            seeing_torch.install(f"--extra-index-url={setting('NIGHTLY_INDEX')}", *wanted)
        if torchbench_model:
            install_torchbench(seeing_torch, torchbench_model)
        if triton:
            install_triton(new, *triton)

    environment = cached_environment(pins, fill).with_paths(site())
    return environment.with_paths(environment.folder / "torchbench") if torchbench_model else environment


def name_in(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0].lower()


def requirements_of_build() -> list[str]:
    """What the build's wheels depend on, apart from each other and from Triton, which follows the pair's pin."""
    wheels = [message_from_string(text_of(path)) for path in sorted(site().glob("*.dist-info/METADATA"))]
    own = {wheel["Name"] for wheel in wheels}
    needs = {need for wheel in wheels for need in wheel.get_all("Requires-Dist", []) if "extra ==" not in need}
    return sorted(need for need in needs if name_in(need) not in own and "triton" not in name_in(need))


def as_ci_pins(packages: str) -> list[str]:
    lines = [
        line.partition("#")[0].strip() for line in text_of(pytorch() / ".ci/docker/requirements-ci.txt").splitlines()
    ]
    return [
        requirement
        for package in packages.split()
        for requirement in [line for line in lines if name_in(line) == package] or [package]
    ]


def versions_in_index(package: str) -> list[str]:
    index = f"--index-url={setting('NIGHTLY_INDEX')}"
    command = [base_python(), "-m", "pip", "index", "versions", "--pre", "--disable-pip-version-check", index, package]
    listed = re.search(
        r"^Available versions: (.*)", subprocess.run(command, capture_output=True, text=True).stdout, re.M
    )
    return listed[1].split(", ") if listed else []


def install_triton(environment: Environment, pin_name: str, version_file: str, packages: Sequence[str]) -> None:
    commit = pin(pin_name)
    if not commit:
        raise NoEvidenceError(f"this commit of pytorch has no {pin_name}.txt to say which Triton it needs")
    for package in packages:
        for version in versions_in_index(package):
            if commit[:7] in version.partition("+")[2]:
                environment.install("--no-deps", f"--index-url={setting('NIGHTLY_INDEX')}", f"{package}=={version}")
                return
    # The index keeps only recent wheels.
    versions = pytorch() / ".ci" / "docker"
    version = text_of(versions / version_file) or text_of(versions / "triton_version.txt")
    environment.install("pip", "setuptools", "wheel", "cmake", "ninja", "pybind11")
    script = pytorch() / ".github" / "scripts" / "build_triton_wheel.py"
    options = ["--device", setting("DEVICE"), "--commit-hash", commit, "--triton-version", version]
    with TemporaryDirectory() as wheels:
        call(environment.python, script, *options, cwd=Path(wheels), env=environment.variables())
        environment.install("--no-deps", *Path(wheels).glob("*.whl"))


def install_torchbench(environment: Environment, model: str) -> None:
    folder = environment.folder / "torchbench"
    git(environment.folder, "clone", "--quiet", "--no-checkout", setting("TORCHBENCH_URL"), folder)
    git(folder, "checkout", "--quiet", "--detach", pin("torchbench"))
    environment.install("pip", "setuptools<81", "wheel", "--requirement=requirements.txt", cwd=folder)
    call(environment.python, "install.py", model, cwd=folder, env=environment.variables())
