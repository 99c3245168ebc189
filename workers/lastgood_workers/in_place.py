"""For a build that leaves its products in the checkouts: they are kept as the build, and put back for a test."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from lastgood_workers.reads import files_in
from lastgood_workers.trees import git_in


def gather_products(trees: Mapping[str, Path], build: Path) -> None:
    for name, tree in trees.items():
        tracked, changed = (git_in(tree, "ls-files", "-z", it).split("\0") for it in ("--recurse-submodules", "-m"))
        as_checked_out = {os.path.join(tree, path) for path in set(tracked) - set(changed)}  # noqa: PTH118
        for entry in files_in([tree]):
            if entry.path not in as_checked_out:
                (kept := build / name / os.path.relpath(entry.path, tree)).parent.mkdir(parents=True, exist_ok=True)
                os.link(entry.path, kept, follow_symlinks=False)


def put_back_products(build: Path, checkouts: Path) -> None:
    for entry in files_in([build]):
        (product := checkouts / os.path.relpath(entry.path, build)).parent.mkdir(parents=True, exist_ok=True)
        product.unlink(missing_ok=True)
        shutil.copy2(entry.path, product, follow_symlinks=False)
