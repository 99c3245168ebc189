"""Builds a pair from source."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .commands import call, git, output_of, setting, text_of
from .environments import Environment, base_python, cached_environment, lasting_folder, search_path
from .torch_companions import build_companions
from .torch_libraries import choose_onednn, forget_moved_libraries
from .torch_pair import OPS_PIN, OPS_PLACE, commit_in_build, head, ops, place_ops, pytorch, site
from .wheels import build_system_of, forget_staged_files

DEVICE_COMPILERS = {"xpu": "icpx", "cuda": "nvcc"}
COMPILER_CACHE_SIZE = "50G"
# After a change to one of these, everything is built anew.
RECIPE = (
    "build-settings.sh",
    "torch_build.py",
    "torch_companions.py",
    "torch_libraries.py",
    "torch_overlay.py",
    "wheels.py",
)


def build() -> None:
    source = pytorch()
    project = build_system_of(source)
    environment = build_environment(project.get("requires", []))
    use_compiler_cache()
    choose_onednn()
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
        # mkl-static brings parts of Intel's runtime along, which must not hide oneAPI's own.
        prefixes = search_path(setting("CMAKE_PREFIX_PATH"), environment.folder)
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
    os.environ.setdefault("CCACHE_DIR", str(lasting_folder("ccache")))
    os.environ.setdefault("CCACHE_MAXSIZE", COMPILER_CACHE_SIZE)
    # Slots have their checkouts in different places, and should still share results.
    os.environ |= {"CCACHE_BASEDIR": str(pytorch()), "CCACHE_NOHASHDIR": "1"}
    os.environ |= {f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in ("C", "CXX", "CUDA")}


def forget_last_build() -> None:
    """Object files stay, but CMake must list the sources anew."""
    (pytorch() / "build" / "CMakeCache.txt").unlink(missing_ok=True)
    forget_staged_files(pytorch())
    forget_moved_libraries()


def verify() -> None:
    if commit_in_build() != head(pytorch()):
        sys.exit(f"error: the wheel was made from pytorch {commit_in_build()}, not {head(pytorch())}")
    device = setting("DEVICE")
    if device != "cpu" and not (site() / "torch" / "lib" / f"libtorch_{device}.so").exists():
        sys.exit(f"error: the wheel was made without {device}. See what CMake says about its toolkit")
    if (operators := ops()) and (used := head(pytorch() / OPS_PLACE)) != head(operators):
        sys.exit(f"error: the build used torch-xpu-ops {used}, not {head(operators)}")


def clean() -> None:
    git(pytorch(), "clean", "-ffdxq")
    git(pytorch(), "submodule", "foreach", "--quiet", "--recursive", "git clean -ffdxq")


def fingerprint() -> None:
    print(output_of(base_python(), "-VV"))
    for compiler in filter(None, [setting("CXX") or "c++", DEVICE_COMPILERS.get(setting("DEVICE"))]):
        print(output_of(*compiler.split(), "--version"))
    for name in RECIPE:
        print(name, hashlib.sha256(Path(__file__).with_name(name).read_bytes()).hexdigest())
