"""Builds a pair from source, or lays its Python files over a near build."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from .commands import call, git, output_of, path_in, setting, text_of
from .environments import Environment, base_python, cached_environment, search_path
from .torch_pair import OPS_PIN, OPS_PLACE, commit_in_build, head, ops, pin, place_ops, pytorch, site
from .torch_runtime import requirements_of_build

DEVICE_COMPILERS = {"xpu": "icpx", "cuda": "nvcc"}
COMPILER_CACHE_SIZE = "50G"


def build() -> None:
    source = pytorch()
    project = tomllib.loads(text_of(source / "pyproject.toml")).get("build-system", {})
    environment = build_environment(project.get("requires", []))
    use_compiler_cache()
    forget_last_build()
    if operators := ops():
        place_ops(operators)
        # The build checks out whatever this file says.
        (source / OPS_PIN).write_text(f"{head(operators)}\n")
    with TemporaryDirectory() as wheels:
        if project.get("build-backend", "__legacy__").endswith("__legacy__"):
            command = ["setup.py", "bdist_wheel", "--dist-dir", wheels]
        else:
            command = ["-m", "build", "--wheel", "--no-isolation", "--outdir", wheels]
        prefixes = search_path(environment.folder, setting("CMAKE_PREFIX_PATH"))
        call(environment.python, *command, cwd=source, env=environment.variables() | {"CMAKE_PREFIX_PATH": prefixes})
        environment.install("--no-deps", "--target", site(), *Path(wheels).glob("*.whl"))
    verify()
    build_companions()


def build_environment(requires: list[str]) -> Environment:
    wanted = ["build", "setuptools", "wheel", *requires, *setting("BUILD_PACKAGES").split()]
    # One requirements file includes another.
    files = map(text_of, sorted(pytorch().glob("requirements*.txt")))
    return cached_environment(
        [*wanted, *files], lambda new: new.install(*wanted, "--requirement=requirements.txt", cwd=pytorch())
    )


def use_compiler_cache() -> None:
    if not shutil.which("ccache"):
        print("ccache is not installed. Builds are faster with it.")
        return
    os.environ.setdefault("CCACHE_DIR", str(path_in("LASTGOOD_CACHE") / "ccache"))
    os.environ.setdefault("CCACHE_MAXSIZE", COMPILER_CACHE_SIZE)
    # Slots have their checkouts in different places, and should still share results.
    os.environ |= {"CCACHE_BASEDIR": str(pytorch()), "CCACHE_NOHASHDIR": "1"}
    os.environ |= {f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in ("C", "CXX", "CUDA")}


def forget_last_build() -> None:
    """Object files stay. But CMake must list the sources anew, and no deleted Python file may reach the wheel."""
    folder = pytorch() / "build"
    (folder / "CMakeCache.txt").unlink(missing_ok=True)
    for staged in [*folder.glob("lib.*"), *folder.glob("bdist.*")]:
        shutil.rmtree(staged)


def verify() -> None:
    if commit_in_build() != head(pytorch()):
        sys.exit(f"error: the wheel was made from pytorch {commit_in_build()}, not {head(pytorch())}")
    device = setting("DEVICE")
    if device != "cpu" and not (site() / "torch" / "lib" / f"libtorch_{device}.so").exists():
        sys.exit(f"error: the wheel was made without {device}. See what CMake says about its toolkit")
    if (operators := ops()) and (used := head(pytorch() / OPS_PLACE)) != head(operators):
        sys.exit(f"error: the build used torch-xpu-ops {used}, not {head(operators)}")


def build_companions() -> None:
    """torchvision and torchaudio link against torch, so they are part of the build."""
    sources = [f"git+{setting(f'{name.upper()}_URL')}@{pin(name)}" for name in setting("COMPANIONS").split()]
    if not sources:
        return
    wanted = ["setuptools<81", "wheel", "ninja", "cmake", "numpy", "pillow", *requirements_of_build()]
    environment = cached_environment(wanted, lambda new: new.install(*wanted)).with_paths(site())
    # pip's cache would give back a wheel of the same commit that was linked against another torch.
    environment.install("--no-deps", "--no-build-isolation", "--no-cache-dir", "--target", site(), *sources)


def overlay() -> None:
    """Only the files in torch/ are in the wheel. Tests read the others from the checkouts."""
    changed = setting("LASTGOOD_CHANGED_PYTORCH")
    for name in text_of(Path(changed)).splitlines():
        if not name.startswith("torch/"):
            continue
        source, target = pytorch() / name, site() / name
        for stale in [target, *target.parent.glob(f"__pycache__/{target.stem}.*.pyc")]:
            stale.unlink(missing_ok=True)
        if source.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        elif target.parent.exists() and not source.parent.exists():
            # An empty folder would still import, as a namespace package.
            shutil.rmtree(target.parent)


def clean() -> None:
    git(pytorch(), "clean", "-ffdxq")
    git(pytorch(), "submodule", "foreach", "--quiet", "--recursive", "git clean -ffdxq")


def fingerprint() -> None:
    print(output_of(base_python(), "-VV"))
    for compiler in filter(None, [setting("CXX") or "c++", DEVICE_COMPILERS.get(setting("DEVICE"))]):
        print(output_of(*compiler.split(), "--version"))
    for name in ("build-settings.sh", "torch_build.py"):
        print(name, hashlib.sha256(Path(__file__).with_name(name).read_bytes()).hexdigest())
