"""The wheels that CI has made, as ready builds. lastgood has unpacked the artifact into $LASTGOOD_ARTIFACT."""

from __future__ import annotations

import json
import re
import subprocess

from .commands import NoEvidenceError, call, git, output_of, path_in, setting, text_of
from .environments import base_python
from .torch_companions import build_companions, companion_environment
from .torch_pair import commit_in_build, head, mark_own_runtime, pytorch, site

DESCRIBE = """
import json, torch
from torch import __config__, version
cards = torch.xpu.get_arch_list() if getattr(version, "xpu", None) else []
print(json.dumps([__config__.show(), getattr(version, "xpu", None) or getattr(version, "cuda", None), cards]))
"""
COMPILER = re.compile(r"- ((?:GCC|clang) [\d.]+)")


def fetch_commit() -> None:
    """PyTorch's CI builds each commit with its pins, in an image that is named after the folder .ci/docker."""
    install("torch")
    wanted, made_from = head(pytorch()), commit_in_build()
    # For a commit of Python alone, CI takes an older wheel, lays the files over it and renames its version.
    if f"+git{wanted[:7]}" not in text_of(site() / "torch" / "version.py") and made_from != wanted:
        raise NoEvidenceError(f"the wheel was made from pytorch {made_from}, not {wanted}")
    toolchain = [*describe(), f"image {git(pytorch(), 'rev-parse', 'HEAD:.ci/docker')[:12]}"]
    build_companions()
    write_origin(commits={"pytorch": wanted}, binary={"pytorch": made_from}, toolchain=", ".join(toolchain))


def fetch_night() -> None:
    """torch-xpu-ops's CI records neither its own commit nor its image, so these are never the sides of a control."""
    install("torch", *(f"torch{name}" for name in setting("COMPANIONS").split()))
    write_origin(commits={"pytorch": commit_in_build()})


def install(*packages: str) -> None:
    found = {name: sorted(path_in("LASTGOOD_ARTIFACT").glob(f"**/{name}-*.whl")) for name in packages}
    for name in (name for name, wheels in found.items() if len(wheels) != 1):
        raise NoEvidenceError(f"the artifact has {len(found[name])} wheels of {name}, and one is needed")
    wheels = [wheel for (wheel,) in found.values()]
    try:
        call(base_python(), "-m", "pip", "install", "--no-deps", "--no-index", "--target", site(), *wheels)
    except subprocess.CalledProcessError as error:
        raise NoEvidenceError(f"{setting('PYTHON')} cannot install {wheels[0].name}. Set PYTHON to CI's") from error
    if setting("DEVICE") != "cpu" and not (site() / "torch" / "lib" / f"libtorch_{setting('DEVICE')}.so").exists():
        raise NoEvidenceError(f"the wheel was made without {setting('DEVICE')}")
    mark_own_runtime()


def describe() -> list[str]:
    """The compilers that the wheel records."""
    environment = companion_environment()
    try:
        said = output_of(environment.python, "-c", DESCRIBE, env=environment.variables())
    except subprocess.CalledProcessError as error:
        raise NoEvidenceError("the wheel does not import here. It needs the libraries of CI's image") from error
    settings, device_compiler, cards = json.loads(said.splitlines()[-1])
    if cards and not {*cards} & {*setting("TORCH_XPU_ARCH_LIST").split(",")}:
        raise NoEvidenceError(f"the wheel is for {', '.join(cards)}, and not for {setting('TORCH_XPU_ARCH_LIST')}")
    return [*COMPILER.findall(settings), *([f"{setting('DEVICE')} {device_compiler}"] if device_compiler else [])]


def write_origin(**origin: object) -> None:
    (path_in("LASTGOOD_BUILD") / "origin.json").write_text(json.dumps(origin))
