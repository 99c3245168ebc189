"""Asks the index of nightly wheels what it has."""

from __future__ import annotations

import json
import re
import subprocess

from .commands import NoEvidenceError, output_of, setting
from .environments import base_python

# How an index says that it has no such package. PyTorch's is an S3 bucket, which answers 403.
NO_SUCH_PACKAGE = ("403 ", "404 ")


def pip_on_index(*arguments: str) -> list[str]:
    options = ["--pre", "--disable-pip-version-check", f"--index-url={setting('NIGHTLY_INDEX')}"]
    return [base_python(), "-m", "pip", *arguments, *options]


def versions_in_index(package: str) -> list[str]:
    index = setting("NIGHTLY_INDEX")
    if not index:
        return []
    # pip ends alike whether the package or the index is missing. Only its verbose log tells them apart.
    said = subprocess.run(pip_on_index("index", "versions", "-vv", package), capture_output=True, text=True).stdout
    page = re.escape(f"{index.rstrip('/').rpartition('@')[2]}/{package}/")
    for reason in re.findall(rf"Could not fetch URL \S*{page}\S*: (.*)", said):
        if not reason.startswith(NO_SUCH_PACKAGE):
            raise NoEvidenceError(f"the nightly index does not answer for {package} ({reason})")
    listed = re.search(r"^Available versions: (.*)", said, re.MULTILINE)
    return listed[1].split(", ") if listed else []


def needs_of(wheel: str) -> list[str]:
    """Its Requires-Dist lines."""
    report = output_of(
        *pip_on_index("install", "-q", "--dry-run", "--ignore-installed", "--no-deps", "--report=-", wheel)
    )
    return list(json.loads(report)["install"][0]["metadata"].get("requires_dist", []))
