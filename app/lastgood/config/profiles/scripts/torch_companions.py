"""torchvision and torchaudio link against torch, so they are part of its build."""

from __future__ import annotations

from pathlib import Path

from .commands import path_in, setting
from .environments import Environment, cached_packages
from .torch_pair import pin, site
from .wheels import requirements_of

TOOLS = ("setuptools<81", "wheel", "ninja", "cmake", "numpy", "pillow")


def put_off_mark() -> Path:
    """Exists in a build whose torch does not import."""
    return path_in("LASTGOOD_BUILD") / "no-companions.txt"


def companion_environment() -> Environment:
    return cached_packages(*TOOLS, *requirements_of(site())).with_paths(site())


def build_companions() -> None:
    sources = [f"git+{setting(f'{name.upper()}_URL')}@{pin(name)}" for name in setting("COMPANIONS").split()]
    if not sources:
        return
    environment = companion_environment()
    if environment.status_of("import torch"):
        # Their builds import it. To fail here would hide an import error, which may be the very thing to bisect.
        put_off_mark().write_text("\n".join(sources) + "\n")
        print("This torch does not import, so nothing is built against it.")
        return
    # pip's cache would give back a wheel of the same commit that was linked against another torch.
    environment.install("--no-deps", "--no-build-isolation", "--no-cache-dir", "--target", site(), *sources)
    put_off_mark().unlink(missing_ok=True)
