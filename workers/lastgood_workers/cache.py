"""The build cache: archives in the file store, checked by checksum."""

from __future__ import annotations

import hashlib
import shutil
import stat
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from lastgood.store.files import FileStore
from lastgood.store.tables import Build

_BLOCK_BYTES = 2**20


class LostBuildError(Exception):
    """A cached build is missing or corrupt."""


@dataclass(frozen=True)
class Archive:
    file: str
    sha256: str
    size: int


class _Summing:
    """Sums the bytes that pass to or from a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.checksum = hashlib.sha256()
        self.size = 0

    def write(self, data: bytes) -> int:
        self._file.write(self._sum(data))
        return len(data)

    def read(self, size: int) -> bytes:
        return self._sum(self._file.read(size))

    def _sum(self, data: bytes) -> bytes:
        self.checksum.update(data)
        self.size += len(data)
        return data


def empty(folder: Path) -> Path:
    if folder.is_symlink() or folder.is_file():
        folder.unlink()
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # Some tools leave read-only folders.
        for inner in (folder, *folder.rglob("*/")):
            if not inner.is_symlink():
                inner.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def pack(files: FileStore, key: str, folder: Path) -> Archive:
    with files.writing(key) as file:
        summing = _Summing(file)
        with tarfile.open(fileobj=cast("IO[bytes]", summing), mode="w|", bufsize=_BLOCK_BYTES) as archive:
            archive.add(folder.resolve(), arcname=".")
    return Archive(key, summing.checksum.hexdigest(), summing.size)


def unpack(files: FileStore, build: Build, folder: Path) -> None:
    """Every run gets a fresh copy, so a test that spoils its build spoils no other run."""
    empty(folder)
    try:
        with files.open(build.file or "") as file:
            summing = _Summing(file)
            with tarfile.open(fileobj=cast("IO[bytes]", summing), mode="r|", bufsize=_BLOCK_BYTES) as archive:
                # Nothing may land outside the folder, but a virtual environment needs its absolute links.
                archive.extraction_filter = getattr(tarfile, "tar_filter", None)
                archive.extractall(folder)
            while summing.read(_BLOCK_BYTES):
                pass
    except (FileNotFoundError, NotADirectoryError, tarfile.TarError) as error:
        raise LostBuildError(f"The cached build cannot be read ({error}).") from error
    if summing.checksum.hexdigest() != build.sha256:
        raise LostBuildError("The cached build does not match its checksum.")
