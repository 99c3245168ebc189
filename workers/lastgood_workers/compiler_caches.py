"""Caches that are keyed by content, so that a clean checkout need not compile anything a second time."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import struct
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from lastgood_workers.reads import files_in

_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_CMAKE_LAUNCHERS = tuple(f"CMAKE_{language}_COMPILER_LAUNCHER" for language in ("C", "CXX", "CUDA"))
# Only the interpreter's own. pytest's and those of import hooks depend on more than the source.
_BYTECODE = re.compile(r"(.*/)__pycache__/([^/]+)\.cpython-\d+\.pyc")
# After the magic number: flags, and the time and size of the source.
_STAMP, _STAMP_AT = struct.Struct("<III"), slice(4, 16)


def ccache_variables(
    cache: Path, checkouts: Path, trees: Collection[Path], inherited: Mapping[str, str]
) -> dict[str, str]:
    """Has a build use ccache, if it is installed. What the build sets or inherits goes first."""
    if not (ccache := shutil.which("ccache", path=inherited.get("PATH"))):
        return {}
    # With paths relative to the checkouts, a clean build hits what an incremental one has compiled.
    variables = {"CCACHE_DIR": str(cache / "ccache"), "CCACHE_BASEDIR": str(checkouts), "CCACHE_NOHASHDIR": "1"}
    if any((tree / "CMakeLists.txt").exists() for tree in trees):
        return variables | dict.fromkeys(_CMAKE_LAUNCHERS, ccache) | dict(inherited)
    (links := cache / "ccache" / "compilers").mkdir(parents=True, exist_ok=True)
    for name in _COMPILERS:
        with suppress(FileExistsError):
            if shutil.which(name, path=inherited.get("PATH")):
                (links / name).symlink_to(ccache)
    return variables | dict(inherited) | {"PATH": os.pathsep.join([str(links), inherited.get("PATH", os.defpath)])}


class Bytecode:
    """What Python has compiled in one bisection's checkouts, by the path and the content of the source."""

    def __init__(self) -> None:
        self._bisection = 0
        self._kept: dict[str, dict[bytes, tuple[str, bytes]]] = {}

    @contextmanager
    def keeping(self, bisection: int, checkouts: Path, restores: bool) -> Iterator[None]:
        """Around one command."""
        if bisection != self._bisection:
            self._bisection, self._kept = bisection, {}
        for source in self._kept if restores else ():
            with suppress(OSError, KeyError):
                self._restore(checkouts, source)
        (began := checkouts / ".began").touch()
        yield
        since = began.stat().st_mtime_ns
        for entry in files_in([checkouts]):
            with suppress(OSError):
                if (named := _BYTECODE.fullmatch(entry.path)) and entry.stat().st_mtime_ns > since:
                    self._keep(checkouts, Path(f"{named[1]}{named[2]}.py"), Path(entry.path), since)

    def _keep(self, checkouts: Path, source: Path, compiled: Path, since: int) -> None:
        code = compiled.read_bytes()
        if source.stat().st_mtime_ns <= since and code[_STAMP_AT] == _stamp(source):
            self._kept.setdefault(str(source.relative_to(checkouts)), {})[_digest(source)] = compiled.name, code

    def _restore(self, checkouts: Path, path: str) -> None:
        source = checkouts / path
        name, code = self._kept[path][_digest(source)]
        (folder := source.with_name("__pycache__")).mkdir(exist_ok=True)
        (folder / name).write_bytes(code[: _STAMP_AT.start] + _stamp(source) + code[_STAMP_AT.stop :])


def _stamp(source: Path) -> bytes:
    found = source.stat()
    return _STAMP.pack(0, int(found.st_mtime) % 2**32, found.st_size % 2**32)


def _digest(source: Path) -> bytes:
    # This read must not pass for one of the test's.
    with os.fdopen(os.open(source, os.O_RDONLY | getattr(os, "O_NOATIME", 0)), "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
