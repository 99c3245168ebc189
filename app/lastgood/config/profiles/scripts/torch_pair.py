"""Where a pair's sources and its build are, and what they pin."""

from __future__ import annotations

import re
from pathlib import Path

from .commands import check_out, git, path_in, setting, text_of
from .wheels import name_in, requirements_of

OPS_PIN = "third_party/xpu.txt"
OPS_PLACE = "third_party/torch-xpu-ops"
RUNTIMES = ("intel-sycl-rt", "nvidia-")
PIN_FOLDERS = (".ci/docker/ci_commit_pins", ".github/ci_commit_pins")


def pytorch() -> Path:
    return path_in("LASTGOOD_SRC_PYTORCH")


def ops() -> Path | None:
    return path_in("LASTGOOD_SRC_TORCH_XPU_OPS") if setting("DEVICE") == "xpu" else None


def site() -> Path:
    """The unpacked wheels. Pairs that differ only in torch-xpu-ops give wheels of one name, so none is kept by name."""
    return path_in("LASTGOOD_BUILD") / "site"


def nightly_mark() -> Path:
    """Exists in a build that brings its own runtime, as a nightly does, also after Python has been laid over it."""
    return path_in("LASTGOOD_BUILD") / "nightly.txt"


def mark_own_runtime() -> None:
    if any(name_in(need).startswith(RUNTIMES) for need in requirements_of(site())):
        nightly_mark().touch()


def head(checkout: Path) -> str:
    return git(checkout, "rev-parse", "HEAD")


def pin(name: str) -> str:
    """Pins have moved between two folders over the years."""
    return next(filter(None, (text_of(pytorch() / folder / f"{name}.txt") for folder in PIN_FOLDERS)), "")


def commit_in_build() -> str:
    found = re.search(r"^git_version\b.*['\"](\w+)['\"]", text_of(site() / "torch" / "version.py"), re.MULTILINE)
    return found[1] if found else "an unknown commit"


def place_ops(source: Path) -> Path:
    """Put the pair's torch-xpu-ops where PyTorch's build and the operators' own tests expect it."""
    place = pytorch() / OPS_PLACE
    check_out(place, source, "HEAD")
    # The build fetches from origin, and fails if it cannot. This origin needs no network, and has lastgood's reverts.
    git(place, "config", "remote.origin.url", source)
    git(place, "config", "remote.origin.fetch", "+HEAD:refs/remotes/origin/wanted")
    git(place, "clean", "--quiet", "--force", "-d")
    return place
