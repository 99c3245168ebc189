"""Fetches a ready build, and holds what it says of itself against the pair that was asked for."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import Annotated
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from lastgood.config.schema import Prebuilt
from lastgood.fleet.commands.running import Ending, StoppedError
from lastgood.fleet.jobs.records import BuildJob, ReadyBuild
from lastgood.logs import decode
from lastgood_workers.build_folder import empty
from lastgood_workers.workspace import Output, Workspace

ORIGIN_FILE = "origin.json"
_SILENT_SECONDS = 60
_LARGEST_ORIGIN = 2**16

Sha = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\s*[0-9a-fA-F]{40,64}\s*$")]


class Origin(BaseModel):
    """What a ready build records about itself. docs/configuration.md describes it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    commits: dict[str, Sha] = {}
    binary: dict[str, Sha] = {}
    toolchain: Annotated[str, StringConstraints(strip_whitespace=True)] = ""


class _RefusedError(Exception):
    pass


def fetch(job: BuildJob, ready: ReadyBuild, workspace: Workspace) -> tuple[Output, Origin]:
    source, build = workspace.config.prebuilt[ready.source], workspace.slot.build
    output = Output(Ending(0, 0.0, timed_out=False), "")
    folder = empty(workspace.slot.folder / "artifact")
    build.clear()
    try:
        unpacked = folder / "files" if source.fetch else build.path
        if ready.url:
            began = monotonic()
            _unpack(ready.url, folder / "artifact.zip", unpacked, workspace, began + source.timeout)
            workspace.seconds += monotonic() - began
        if source.fetch:
            output = workspace.run(
                source.fetch, source.timeout, {"LASTGOOD_ARTIFACT": str(unpacked)} if ready.url else {}
            )
        repo = workspace.config.repo_of(source).name
        return output, _origin(build.path, job.pair, ready, source, repo) if output.succeeded else Origin()
    except _RefusedError as refusal:
        return Output(Ending(1, 0.0, timed_out=False), f"{output.text}\nerror: {refusal}\n".lstrip()), Origin()
    finally:
        empty(folder)


def _unpack(url: str, archive: Path, folder: Path, workspace: Workspace, deadline: float) -> None:
    """No error repeats the address, since it is signed."""
    # Slow to import, and most workers download nothing.
    import httpx

    retrying = Retrying(
        retry=retry_if_exception_type(httpx.HTTPError), stop=stop_after_attempt(3), wait=wait_fixed(1), reraise=True
    )
    try:
        retrying(_download, url, archive, workspace, deadline)
        with ZipFile(archive) as files:
            for member in files.infolist():
                # `extract` writes nothing outside the folder, but forgets which files are programs.
                path = Path(files.extract(member, folder))
                path.chmod(path.stat().st_mode | member.external_attr >> 16 & 0o111)
    except httpx.HTTPError as error:
        raise _RefusedError(f"the artifact cannot be downloaded ({type(error).__name__})") from None
    except (BadZipFile, zlib.error, NotImplementedError) as error:
        raise _RefusedError(f"the artifact is no sound zip file ({error})") from None


def _download(url: str, archive: Path, workspace: Workspace, deadline: float) -> None:
    import httpx

    with httpx.stream("GET", url, follow_redirects=True, timeout=_SILENT_SECONDS) as answer, archive.open("wb") as file:
        if answer.is_client_error:
            raise _RefusedError(f"the artifact is missing, or has expired (HTTP {answer.status_code})")
        for block in answer.raise_for_status().iter_bytes():
            if workspace.lease.stop.is_set():
                raise StoppedError
            if monotonic() > deadline:
                raise _RefusedError("the download takes longer than prebuilt.timeout")
            file.write(block)


def _origin(build: Path, pair: Mapping[str, str], ready: ReadyBuild, source: Prebuilt, repo: str) -> Origin:
    """Its toolchain is kept only if it shows every commit of the pair, or one that pins it."""
    try:
        with (build / ORIGIN_FILE).open("rb") as file:
            origin = Origin.model_validate_json(decode(file.read(_LARGEST_ORIGIN)))
    except FileNotFoundError:
        origin = Origin()
    except (ValidationError, IsADirectoryError):
        raise _RefusedError(
            f'{ORIGIN_FILE} cannot be read. Write it as {{"commits": {{"{repo}": "FULL SHA"}}, "toolchain": "TEXT"}}'
        ) from None
    for name in {*origin.commits, *origin.binary} - pair.keys():
        raise _RefusedError(f"{ORIGIN_FILE} names the repository {name[:100]!r}. Use: {', '.join(pair)}")
    for name, sha in origin.commits.items():
        if sha != pair[name]:
            raise _RefusedError(f"the build is mislabelled: it is of {name} {sha[:10]}, and not {pair[name][:10]}")
    unshown = pair.keys() - origin.commits.keys() - set(ready.pinned)
    if source.github and unshown - {repo}:
        raise _RefusedError(f"the build does not say which commit of {min(unshown - {repo})} it holds in {ORIGIN_FILE}")
    binary = {name: sha for name, sha in origin.binary.items() if sha != pair[name]}
    return Origin(binary=binary, toolchain="" if unshown else origin.toolchain)
