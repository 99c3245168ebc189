"""Makes wheels from checkouts, and reads what unpacked ones need."""

from __future__ import annotations

import re
import shutil
import tomllib
from email import message_from_string
from pathlib import Path
from typing import Any

from .commands import text_of
from .environments import cached_packages


def build_system_of(project: Path) -> dict[str, Any]:
    return dict(tomllib.loads(text_of(project / "pyproject.toml")).get("build-system", {}))


def forget_staged_files(project: Path) -> None:
    """setuptools keeps its copies between builds, so a deleted Python file would reach the next wheel."""
    for staged in [*project.glob("build/lib.*"), *project.glob("build/bdist.*")]:
        shutil.rmtree(staged)


def build_into(site: Path, checkout: Path, *tools: str) -> None:
    """Build a package with the tools that its commit asks for, and unpack it."""
    # Older commits of Triton have it there.
    project = checkout / "python" if (checkout / "python" / "setup.py").exists() else checkout
    environment = cached_packages("setuptools", "wheel", *build_system_of(project).get("requires", []), *tools)
    forget_staged_files(project)
    environment.install("--no-deps", "--no-build-isolation", "--target", site, project)


def name_in(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0].lower()


def requirements_of(*sites: Path) -> list[str]:
    """What the unpacked wheels depend on, apart from each other and from Triton, which follows the pair's pin."""
    wheels = [message_from_string(text_of(path)) for site in sites for path in site.glob("*.dist-info/METADATA")]
    own = {wheel["Name"] for wheel in wheels}
    needs = {need for wheel in wheels for need in wheel.get_all("Requires-Dist", []) if "extra ==" not in need}
    return sorted(need for need in needs if name_in(need) not in own and "triton" not in name_in(need))
