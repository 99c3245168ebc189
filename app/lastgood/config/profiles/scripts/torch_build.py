"""Builds a pair from source."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import sys
from pathlib import Path

from .commands import NoEvidenceError, call, git, output_of, setting, text_of
from .environments import Environment, base_python, cached_environment, lasting_folder, search_path
from .torch_companions import build_companions
from .torch_libraries import choose_onednn, forget_moved_libraries
from .torch_pair import OPS_PIN, OPS_PLACE, commit_in_build, head, mark_own_runtime, ops, place_ops, pytorch, site
from .wheels import build_system_of, forget_staged_files

DEVICE_COMPILERS = {"xpu": "icpx", "cuda": "nvcc"}
COMPILER_CACHE_SIZE = "50G"
TOOLS = ("cmake", "ninja")
LEAST_GCC = 13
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
    check_compiler()
    use_compiler_cache()
    choose_onednn()
    forget_last_build()
    if operators := ops():
        place_ops(operators)
        # The build checks out whatever this file says.
        (pytorch() / OPS_PIN).write_text(f"{head(operators)}\n")
    shutil.rmtree(wheels := pytorch() / "dist", ignore_errors=True)
    if script := setting("BUILD_SCRIPT"):
        call("bash", "-ec", script, cwd=pytorch())
    else:
        build_wheel(wheels)
    if len(made := list(wheels.glob("torch-*.whl"))) != 1:
        raise NoEvidenceError(f"the build left {len(made)} wheels of torch in {wheels}, and one is needed")
    call(base_python(), "-m", "pip", "install", "--no-deps", "--no-index", "--target", site(), *made)
    verify()
    mark_own_runtime()
    build_companions()


def build_wheel(wheels: Path) -> None:
    project, tools = build_system_of(pytorch()), build_tools()
    environment = build_environment(project.get("requires", []))
    if project.get("build-backend", "__legacy__").endswith("__legacy__"):
        command = ["setup.py", "bdist_wheel", "--dist-dir", str(wheels)]
    else:
        command = ["-m", "build", "--wheel", "--no-isolation", "--outdir", str(wheels)]
    variables = environment.variables()
    variables["PATH"] = search_path(tools / "tools", variables["PATH"])
    variables["CMAKE_EXECUTABLE"] = str(tools / "tools" / "cmake")
    # mkl-static brings parts of Intel's runtime along, which must not hide oneAPI's own.
    variables["CMAKE_PREFIX_PATH"] = search_path(setting("CMAKE_PREFIX_PATH"), tools)
    call(environment.python, *command, cwd=pytorch(), env=variables)


def build_tools() -> Path:
    """Apart from what the pair pins, since CMake or MKL at a new path has every SYCL file compiled again."""
    wanted = [*TOOLS, *setting("BUILD_PACKAGES").split()]

    def fill(new: Environment) -> None:
        new.install(*wanted)
        # A folder for PATH that has no python in it.
        (new.folder / "tools").mkdir()
        for name in TOOLS:
            (new.folder / "tools" / name).symlink_to(new.python.with_name(name))

    return cached_environment(["tools", *wanted], fill).folder


def build_environment(requires: list[str]) -> Environment:
    wanted = ["build", "setuptools", "wheel", *requires]
    # One requirements file includes another.
    files = map(text_of, sorted(pytorch().glob("requirements*.txt")))
    return cached_environment(
        [*wanted, *files], lambda new: new.install(*wanted, "--requirement=requirements.txt", cwd=pytorch())
    )


def check_compiler() -> None:
    """With any other, torch-xpu-ops leaves out flash attention and only warns."""
    if setting("DEVICE") == "xpu":
        compiler = setting("CXX") or "c++"
        macros = output_of(*compiler.split(), "-dM", "-E", "-x", "c++", os.devnull)
        major = re.search(r"__GNUC__ (\d+)", macros)
        if "__clang__" in macros or not major or int(major[1]) < LEAST_GCC:
            raise NoEvidenceError(
                f"{compiler} is not GCC {LEAST_GCC} or newer, so the build would lack flash attention. Set CC and CXX"
            )


def use_compiler_cache() -> None:
    if not shutil.which("ccache"):
        print("ccache is not installed. Builds are faster with it.")
        return
    os.environ.setdefault("CCACHE_DIR", str(lasting_folder("ccache")))
    os.environ.setdefault("CCACHE_MAXSIZE", COMPILER_CACHE_SIZE)
    # Slots have their checkouts in different places, and should still share results.
    os.environ |= {"CCACHE_BASEDIR": str(pytorch()), "CCACHE_NOHASHDIR": "1"}
    os.environ |= {f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in ("C", "CXX", "CUDA", "SYCL")}
    if setting("DEVICE") == "xpu":
        # icpx's preprocessor names temporary files, so nothing that is keyed by its output is ever found again.
        os.environ["CCACHE_DEPEND"] = "1"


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
    check_compiler()
    print(output_of(base_python(), "-VV"))
    for compiler in filter(None, [setting("CXX") or "c++", DEVICE_COMPILERS.get(setting("DEVICE"))]):
        print(output_of(*compiler.split(), "--version"))
    for name in RECIPE:
        print(name, hashlib.sha256(Path(__file__).with_name(name).read_bytes()).hexdigest())
