"""What a commit of a Python project asks to have installed."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
import subprocess
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .commands import NoEvidenceError
from .environments import base_python, lasting_folder
from .programs import IN_PAIR

_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(.+)")
_INDEX_OPTION = re.compile(r"-[if] |--(?:index-url|extra-index-url|find-links|no-index)\b")


@dataclass
class Project:
    name: str = "project"
    # By extra or dependency group. Those that are always needed are under "".
    requirements: dict[str, list[Requirement]] = field(default_factory=lambda: defaultdict(list))
    # Where requirements.txt tells pip to look.
    pip_options: list[str] = field(default_factory=list)

    def add(self, extra: str, lines: list[str]) -> None:
        for line in lines:
            try:
                self.requirements[canonicalize_name(extra)].append(Requirement(line))
            except InvalidRequirement:
                print(f"Left out, since it names no package: {line}")


def read_project(checkout: Path) -> Project:
    try:
        tables = tomllib.loads(_text(checkout / "pyproject.toml"))
    except tomllib.TOMLDecodeError as error:
        raise NoEvidenceError(f"this commit's pyproject.toml cannot be read ({error})") from None
    stated = tables.get("project", {})
    project = Project(stated.get("name") or Project.name)
    project.add("", stated.get("dependencies", []))
    for extra, lines in stated.get("optional-dependencies", {}).items():
        project.add(extra, lines)
    is_dynamic = {"dependencies", "optional-dependencies"} & {*stated.get("dynamic", ())}
    if is_dynamic or (not stated and any(checkout.glob("setup.[pc][yf]*"))):
        _ask_setuptools(project, checkout)
    for group, entries in tables.get("dependency-groups", {}).items():
        project.add(group, [it if isinstance(it, str) else f"{project.name}[{it['include-group']}]" for it in entries])
    # Beside stated dependencies, this file tends to hold all that any example uses.
    if not project.requirements[""]:
        _read_requirements_file(project, checkout / "requirements.txt")
    return project


def _read_requirements_file(project: Project, path: Path) -> None:
    for written in _text(path).replace("\\\n", " ").splitlines():
        line = re.split(r"(?:^|\s)(?:#|--hash\b)", written)[0].strip()
        if included := _INCLUDE.fullmatch(line):
            _read_requirements_file(project, path.parent / included[1])
        elif _INDEX_OPTION.match(line):
            project.pip_options += shlex.split(line)
        elif line:
            project.add("", [line])


def _ask_setuptools(project: Project, checkout: Path) -> None:
    """That takes a second, so the answer is kept for all commits with the same files."""
    globs = "pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt"
    texts = [base_python(), *(_text(path) for glob in globs for path in sorted(checkout.glob(glob)))]
    answer = lasting_folder("environments") / f"{hashlib.sha256(repr(texts).encode()).hexdigest()[:16]}.json"
    if not answer.exists():
        # Its output is hidden, since a traceback would be taken for the test's.
        subprocess.run([base_python(), IN_PAIR / "ask_setuptools.py", answer], cwd=checkout, capture_output=True)
    if not answer.exists():
        print("setuptools cannot tell what this commit needs, so that is taken to be installed.")
        return
    name, extras = json.loads(answer.read_bytes())
    project.name = name or project.name
    for extra, lines in extras.items():
        project.add(extra, lines)


def _text(path: Path) -> str:
    """Empty if it is missing. PowerShell writes `pip freeze` in UTF-16, which JSON's rule tells from UTF-8 too."""
    data = path.read_bytes() if path.is_file() else b""
    return data.decode(json.detect_encoding(data), errors="replace").replace("\r\n", "\n")
