"""Lays a commit's Python over a build or a nightly wheel of any other commit, older or newer."""

from __future__ import annotations

import shutil
from pathlib import Path

from .commands import path_in, text_of
from .torch_companions import build_companions, put_off_mark
from .torch_pair import pytorch, site

PACKAGES = ("torch/", "functorch/", "torchgen/")
# These belong to the binary: it was compiled or generated from them.
COMPILED_FOLDERS = (
    "torch/csrc/",
    "torch/lib/",
    "torch/headeronly/",
    "torch/_C/",
    "torch/_C_flatbuffer/",
    "functorch/csrc/",
)
COMPILED_ENDINGS = (".in", "CMakeLists.txt")


def overlay() -> None:
    names = list(filter(is_copied_into_wheel, text_of(path_in("LASTGOOD_CHANGED_PYTORCH")).splitlines()))
    # All removals come first, since a file may have become a folder.
    for name in names:
        remove(site() / name)
    for name in names:
        if (pytorch() / name).is_file():
            (site() / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(pytorch() / name, site() / name)
    if put_off_mark().exists():
        build_companions()


def is_copied_into_wheel(name: str) -> bool:
    """Tests read what lies outside these packages from the checkouts."""
    return name.startswith(PACKAGES) and not name.startswith(COMPILED_FOLDERS) and not name.endswith(COMPILED_ENDINGS)


def remove(file: Path) -> None:
    if not file.is_file():
        return
    for stale in [file, *file.parent.glob(f"__pycache__/{file.stem}.*.pyc")]:
        stale.unlink()
    # An empty folder would still import, as a namespace package.
    folder = file.parent
    while all(entry.name == "__pycache__" for entry in folder.iterdir()):
        shutil.rmtree(folder)
        folder = folder.parent
