"""Triton and timm: at the pair's pin, or as the search has varied them. Each lies unpacked in a folder of its own."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .commands import NoEvidenceError, check_out, path_in, setting
from .environments import Environment, cached_environment
from .torch_index import versions_in_index
from .torch_pair import pin
from .wheels import build_into


class Triton(NamedTuple):
    pin: str
    # The wheel's, new and old.
    names: tuple[str, str]


TRITONS = {
    "xpu": Triton("triton-xpu", ("triton-xpu", "pytorch-triton-xpu")),
    "cuda": Triton("triton", ("triton", "pytorch-triton")),
}


def build_triton(site: Path, checkout: Path) -> None:
    if triton := TRITONS.get(setting("DEVICE")):
        # As PyTorch's build_triton_wheel.py has them.
        os.environ |= {"TRITON_WHEEL_NAME": triton.names[0], "TRITON_EXT_ENABLED": "ON"}
        build_into(site, checkout, *setting("TRITON_BUILD_PACKAGES").split())
    else:
        print("The CPU needs no Triton.")
        site.mkdir()


BUILDERS: dict[str, Callable[[Path, Path], None]] = {"triton": build_triton, "timm": build_into}


def build_package(name: str) -> None:
    BUILDERS[name](path_in("LASTGOOD_BUILD") / "site", path_in(f"LASTGOOD_SRC_{name.upper()}"))


def site_of(name: str) -> Path:
    if built := setting(f"LASTGOOD_BUILD_{name.upper()}"):
        return Path(built) / "site"
    pin_name = TRITONS[setting("DEVICE")].pin if name == "triton" else name
    commit = pin(pin_name)
    if not commit:
        raise NoEvidenceError(f"this commit of pytorch has no {pin_name}.txt to say which {name} it needs")

    def fill(new: Environment) -> None:
        if name == "triton" and (wheel := triton_wheel(commit)):
            new.install("--no-deps", f"--index-url={setting('NIGHTLY_INDEX')}", "--target", new.folder / "site", wheel)
            return
        with TemporaryDirectory() as checkout:
            check_out(Path(checkout), setting(f"{name.upper()}_URL"), commit, "--depth=1")
            BUILDERS[name](new.folder / "site", Path(checkout))

    return cached_environment([pin_name, commit], fill).folder / "site"


def triton_wheel(commit: str) -> str | None:
    """The index keeps only recent ones."""
    names = TRITONS[setting("DEVICE")].names
    wheels = [f"{name}=={version}" for name in names for version in versions_in_index(name)]
    if setting("NIGHTLY_INDEX") and not wheels:
        raise NoEvidenceError("the nightly index lists no Triton at all. Check NIGHTLY_INDEX")
    return next((wheel for wheel in wheels if commit[:7] in wheel.partition("+")[2]), None)
