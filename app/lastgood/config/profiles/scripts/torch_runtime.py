"""Gives a build the packages that its pair pins, and caches of its own."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from .commands import NoEvidenceError, call, git, setting, text_of
from .environments import Environment, cached_environment
from .programs import Program
from .torch_companions import companion_environment, put_off_mark
from .torch_packages import TRITONS, site_of
from .torch_pair import nightly_mark, pin, pytorch, site
from .wheels import name_in, requirements_of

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


def device() -> str:
    asked = setting("LASTGOOD_DEVICE") or setting("DEVICE")
    if asked not in ("cpu", setting("DEVICE")):
        raise NoEvidenceError(f"the report is about {asked}, and this profile builds for {setting('DEVICE')}")
    return asked


@contextmanager
def runtime(packages: Sequence[str], with_timm: bool = False, torchbench_model: str = "") -> Iterator[Environment]:
    """The environment to test the build in, once the device has answered."""
    wanted_device = device()
    if not (site() / "torch").is_dir():
        raise NoEvidenceError(f"there is no torch in {site()}")
    if put_off_mark().exists():
        show_import_error()
    sites = [site()]
    if setting("DEVICE") in TRITONS:
        sites.append(site_of("triton"))
    if with_timm:
        sites.append(site_of("timm"))
    environment = environment_with(sites, packages, torchbench_model)
    pin_to_cores()
    with TemporaryDirectory() as caches:
        os.environ |= {name: str(Path(caches, name.lower())) for name in KERNEL_CACHES}
        # A torch that does not import is for the test to show.
        probe = f"import sys, torch; torch.{wanted_device}.is_available() or sys.exit({EXIT_NO_DEVICE})"
        if wanted_device != "cpu" and environment.status_of(probe) == EXIT_NO_DEVICE:
            raise NoEvidenceError(f"torch finds no {wanted_device} device on this machine")
        yield environment


def pin_to_cores() -> None:
    """Each card's tests get cores of their own, so that a neighbour does not change a measurement."""
    if (each := int(setting("CORES_PER_CARD") or 0)) and (cards := setting("LASTGOOD_DEVICE_INDEX")):
        cores = {int(card) * each + core for card in cards.split(",") for core in range(each)}
        if not cores <= os.sched_getaffinity(0):
            raise NoEvidenceError(f"card {cards} cannot have {each} cores of its own here. Lower CORES_PER_CARD")
        os.sched_setaffinity(0, cores)
        os.environ["OMP_NUM_THREADS"] = str(each)


def show_import_error() -> None:
    """Before anything is installed: what needs torchvision would bring another torch with it."""
    if status := Program(companion_environment(), ["-c", "import torch"], site()).run().status:
        sys.exit(status)
    raise NoEvidenceError("torch imports here but did not on its builder, so the build lacks its companions")


def environment_with(sites: Sequence[Path], packages: Sequence[str], torchbench_model: str) -> Environment:
    wanted = [*requirements_of(*sites), *packages]
    # Each model installs packages of its own, which must not change what another model runs with.
    pins = [*wanted, "torchbench", pin("torchbench"), torchbench_model] if torchbench_model else wanted

    def fill(new: Environment) -> None:
        # pip sees the build's torch, so what depends on torch does not bring another.
        seeing_torch, index = new.with_paths(*sites), setting("NIGHTLY_INDEX")
        if wanted:
            seeing_torch.install(*([f"--extra-index-url={index}"] if index else []), *wanted)
        if torchbench_model:
            install_torchbench(seeing_torch, torchbench_model, packages)

    environment = replace(cached_environment(pins, fill), own_libraries_first=nightly_mark().exists())
    return environment.with_paths(*sites, *([environment.folder / "torchbench"] if torchbench_model else []))


def as_ci_pins(packages: str) -> list[str]:
    lines = [
        line.partition("#")[0].strip() for line in text_of(pytorch() / ".ci/docker/requirements-ci.txt").splitlines()
    ]
    return [
        requirement
        for package in packages.split()
        for requirement in [line for line in lines if name_in(line) == package] or [package]
    ]


def install_torchbench(environment: Environment, model: str, packages: Sequence[str]) -> None:
    folder = environment.folder / "torchbench"
    git(environment.folder, "clone", "--quiet", "--no-checkout", setting("TORCHBENCH_URL"), folder)
    git(folder, "checkout", "--quiet", "--detach", pin("torchbench"))
    # Its requirements would bring a newer numpy under the pinned pandas. It pins transformers itself, and may differ.
    held = [it for it in packages if "==" in it and name_in(it) in map(name_in, setting("BENCHMARK_PACKAGES").split())]
    (constraints := environment.folder / "constraints.txt").write_text("\n".join(held))
    environment.install("pip", "setuptools<81", "wheel", "-r", "requirements.txt", "-c", constraints, cwd=folder)
    variables = environment.variables() | {
        "PIP_CONSTRAINT": f"{setting('PIP_CONSTRAINT')} {constraints.as_uri()}".strip()
    }
    # It replaces PYTHONPATH for the model's own installer, which may import torch. Other builds share this environment.
    link = next(environment.folder.glob("lib/*/site-packages")) / "build.pth"
    link.write_text("\n".join(map(str, environment.paths)))
    call(environment.python, "install.py", model, cwd=folder, env=variables)
    link.unlink()
