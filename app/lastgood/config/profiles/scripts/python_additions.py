"""The user's own environment, with a small one laid over it that holds only what a commit lacks there.

The user's is never written to. Packages are added one level of dependencies at a time, because pip's resolver cannot be
told to leave some out, and would fetch torch and CUDA for any package that names them.
"""

from __future__ import annotations

import json
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .commands import NoEvidenceError, call, output_of, setting
from .environments import Environment, base_python, cached_environment, search_path
from .python_requirements import Project, read_project

_DESCRIBE = """
import json, site, sys
sites = [folder for folder in sys.path if folder in (*site.getsitepackages(), site.getusersitepackages())]
print(json.dumps([sites, list(filter(None, sys.path)), sys.version_info[:3]]))
"""


@dataclass(frozen=True)
class Needs:
    project: Project
    # The project itself with its extras, and further packages.
    wanted: Sequence[str]
    # Where the user's Python imports from, and what it answers to a requirement's marker.
    path: Sequence[Path]
    markers: dict[str, str]

    def survey(self, added: Sequence[Path] = ()) -> dict[str, bool]:
        """Each requirement, and whether its package is missing or of a wrong version, in `added` and the user's."""
        name, todo = canonicalize_name(self.project.name), list(map(Requirement, self.wanted))
        asked: dict[str, set[str]] = defaultdict(set)
        unmet = set()
        while todo:
            wanted = todo.pop()
            package, extras = canonicalize_name(wanted.name), ["", *map(canonicalize_name, wanted.extras)]
            wanted.marker = None
            if str(wanted) in asked[package]:
                continue
            asked[package].add(str(wanted))
            found = next(iter(distributions(name=package, path=list(map(str, (*added, *self.path))))), None)
            if package == name:
                own = [it for extra in extras for it in self.project.requirements.get(extra, ())]
                todo += self._that_apply([Requirement(str(it)) for it in own], extras)
            elif not (found and _meets(found, wanted)):
                unmet.add(package)
            # What the user has installed is taken to work.
            elif wanted.extras or found.locate_file("") in added:
                todo += self._that_apply(list(map(Requirement, found.requires or ())), extras)
        return {line: package in unmet for package in sorted(asked) for line in sorted(asked[package])}

    def _that_apply(self, requirements: Sequence[Requirement], extras: Sequence[str]) -> list[Requirement]:
        facts = [self.markers | {"extra": extra} for extra in extras]
        return [it for it in requirements if not it.marker or any(map(it.marker.evaluate, facts))]


def environment_for(checkout: Path, extras: Sequence[str], packages: Sequence[str]) -> Environment:
    *folders, version = json.loads(output_of(base_python(), "-c", _DESCRIBE).splitlines()[-1])
    markers = {"python_version": "{}.{}".format(*version), "python_full_version": "{}.{}.{}".format(*version)}
    # Resolved, since a clean run reaches them through links in its own home.
    sites, path = ([Path(folder).resolve() for folder in listed] for listed in folders)
    project, sources = read_project(checkout), [checkout / folder for folder in setting("SOURCE_FOLDERS").split()]
    for copy in distributions(name=project.name, path=list(map(str, path))):
        _need_to_hide(copy, sources)
    needs = Needs(project, [f"{project.name}[{','.join(extras)}]", *packages], path, markers)
    survey = needs.survey()
    if left := [line for line, lacks in survey.items() if lacks and not _may_install(line)]:
        print(f"Left as your environment has it, because of NEVER_INSTALL: {' '.join(left)}")

    def fill(new: Environment) -> None:
        [site] = new.folder.glob("lib/*/site-packages")
        links = (f"import site; site.addsitedir({str(theirs)!a})\n" for theirs in sites)
        (site / "users-environment.pth").write_text("".join(links))
        # With build isolation, a package's build could fetch torch too.
        pip = [sys.executable, "-m", "pip", "--python", str(new.python), "install", "--no-deps", "--no-build-isolation"]
        tried: list[list[str]] = [[]]
        while (wanted := _to_install(needs.survey([site]))) not in tried:
            tried.append(wanted)
            call(*pip, "--prefer-binary", *project.pip_options, *wanted, cwd=checkout, env=new.variables())

    os.environ["PATH"] = search_path(Path(base_python()).parent, setting("PATH"))
    installed = sorted(str(entry) for folder in path for entry in folder.glob("*-info"))
    # Those that are met count too, since an added package may ask for another version of one.
    pins = [*survey, setting("NEVER_INSTALL")] if _to_install(survey) else []
    return cached_environment([*map(str, sites), *installed, *pins], fill).with_paths(*sources)


def _need_to_hide(copy: Distribution, sources: Sequence[Path]) -> None:
    """An installed copy of the project that the checkout does not hide would be tested in place of every commit."""
    packages = {file.parts[0] for file in copy.files or () if file.name == "__init__.py"}
    names = packages or {*(copy.read_text("top_level.txt") or "").split()}
    if names and not names & {entry.stem for folder in sources for entry in folder.glob("*")}:
        raise NoEvidenceError(
            f"the installed {min(names)} would be tested, since SOURCE_FOLDERS names no folder of this commit that has "
            "it. Set that in the profile's settings"
        )


def _to_install(survey: dict[str, bool]) -> list[str]:
    return [line for line, lacks in survey.items() if lacks and _may_install(line)]


def _meets(installed: Distribution, wanted: Requirement) -> bool:
    if not wanted.url:
        return wanted.specifier.contains(installed.version, prereleases=True)
    # pip records the address and the revision apart.
    parts = wanted.url.removeprefix("git+").partition("#")[0].split("@")
    return all(part in (installed.read_text("direct_url.json") or "") for part in parts)


def _may_install(requirement: str) -> bool:
    name = canonicalize_name(Requirement(requirement).name)
    return not any(fnmatchcase(name, pattern) for pattern in setting("NEVER_INSTALL").split())
