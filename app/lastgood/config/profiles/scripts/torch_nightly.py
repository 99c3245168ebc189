"""Nightly wheels, as ready builds of the pairs that they were really made from."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from .commands import NoEvidenceError, call, git, path_in, setting, text_of
from .environments import base_python
from .torch_index import needs_of, versions_in_index
from .torch_pair import OPS_PIN, commit_in_build, head, nightly_mark, ops, pytorch, site

# A nightly's own commit is synthetic. Its subject names the commit of main whose tree it has.
LOG_LINE = re.compile(r"^(\w+) (\d{4})-(\d\d)-(\d\d) nightly release \((\w+)\)", re.MULTILINE)
DAY_OF_VERSION = re.compile(r"\.dev(\d{8})")
PINNED_TORCH = re.compile(r"torch ?\(?== ?([\w.+]+)")
# A companion's nightly is built against the newest torch that there is by then, which may be some days old.
LATER_NIGHTLIES_TRIED = 4


class Nightly(NamedTuple):
    commit: str
    day: str
    source: str


def nightlies(repository: Path, branch: str) -> list[Nightly]:
    lines = LOG_LINE.findall(git(repository, "log", "--first-parent", "--format=%H %s", branch, "--"))
    return [Nightly(commit, year + month + day, source) for commit, year, month, day, source in lines]


def versions_by_day(package: str) -> dict[str, str]:
    return {day[1]: version for version in versions_in_index(package) if (day := DAY_OF_VERSION.search(version))}


def companion_of(package: str, torch: str, day: str) -> str:
    """The package's nightly that was built against this torch."""
    later = sorted((its_day, version) for its_day, version in versions_by_day(package).items() if its_day >= day)
    for _, version in later[:LATER_NIGHTLIES_TRIED]:
        wheel = f"{package}=={version}"
        pinned = {found[1] for need in needs_of(wheel) if (found := PINNED_TORCH.match(need))}
        if pinned <= {torch, torch.partition("+")[0]}:
            return wheel
    raise NoEvidenceError(f"no nightly {package} was built against torch {torch}")


def list_pairs() -> None:
    if not setting("NIGHTLY_INDEX"):
        return
    mirror, days = path_in("LASTGOOD_MIRROR_PYTORCH"), versions_by_day("torch")
    if not days:
        sys.exit(f"{setting('NIGHTLY_INDEX')} lists no nightly torch for {setting('PYTHON')}. Check NIGHTLY_INDEX.")
    for nightly in nightlies(mirror, setting("NIGHTLY_BRANCH")):
        if nightly.day in days:
            pair = {"pytorch": nightly.source}
            if setting("DEVICE") == "xpu":
                pair["torch-xpu-ops"] = git(mirror, "show", f"{nightly.commit}:{OPS_PIN}")
            print(json.dumps(pair))


def fetch() -> None:
    if (operators := ops()) and (pinned := text_of(pytorch() / OPS_PIN)) != head(operators):
        raise NoEvidenceError(f"a nightly of this commit holds torch-xpu-ops {pinned}, not {head(operators)}")
    git(pytorch(), "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin", setting("NIGHTLY_BRANCH"))
    wanted, versions = head(pytorch()), versions_by_day("torch")
    fitting = [nightly for nightly in nightlies(pytorch(), "FETCH_HEAD") if nightly.source == wanted]
    day = next((nightly.day for nightly in fitting if nightly.day in versions), None)
    if day is None:
        raise NoEvidenceError(f"{setting('NIGHTLY_INDEX')} has no nightly of pytorch {wanted}")
    wheels = [f"torch=={versions[day]}"]
    try:
        wheels += [companion_of(f"torch{name}", versions[day], day) for name in setting("COMPANIONS").split()]
        index = f"--index-url={setting('NIGHTLY_INDEX')}"
        call(base_python(), "-m", "pip", "install", "--no-deps", "--no-cache-dir", index, "--target", site(), *wheels)
    except subprocess.CalledProcessError as error:
        raise NoEvidenceError(f"the nightly of {day} could not be downloaded") from error
    if commit_in_build() not in [nightly.commit for nightly in fitting]:
        sys.exit(f"error: torch {versions[day]} was made from {commit_in_build()}, which is no nightly of {wanted}")
    nightly_mark().write_text("\n".join(wheels) + "\n")
