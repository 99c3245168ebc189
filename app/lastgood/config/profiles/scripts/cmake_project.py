"""The commands of the `cmake` profile.

The build tree lies in the checkout, so it lasts from one commit to the next, and a control's fresh checkout has none.
Tests get a copy without the objects, which may be on another machine and at another path.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .commands import NoEvidenceError, Word, call, dispatch, output_of, path_in, setting, text_of

# CTest's files hold absolute paths. In the copy they get this ending, and each test writes them with its own paths.
TEMPLATE = ".lastgood"
BUILD_MARK, SOURCE_MARK = b"@LASTGOOD_BUILD@", b"@LASTGOOD_SOURCE@"
SHARED_LIBRARY = re.compile(r"\.(so(\.\d+)*|dylib)$")
# The status of a shell's command that a signal has ended, less the signal.
SIGNALLED = 128


def source() -> Path:
    return path_in("LASTGOOD_SRC_PROJECT")


def tree() -> Path:
    return source() / "build-lastgood"


def fingerprint(_: Sequence[str]) -> None:
    compilers = (shlex.split(setting(name) or usual) for name, usual in (("CC", "cc"), ("CXX", "c++")))
    for program in (["cmake"], ["ninja"], *compilers):
        print(output_of(*program, "--version"))
    here = Path(__file__)
    print(text_of(here.with_name("settings.sh")), text_of(here))


def build(_: Sequence[str]) -> None:
    _forget_outdated_options()
    # Each time, since a glob of sources is only expanded here. The relative RPATH keeps a copy to its own libraries.
    options = ["-GNinja", "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON", *shlex.split(setting("CMAKE_OPTIONS"))]
    call("cmake", "-S", source() / setting("SOURCE_FOLDER"), "-B", tree(), *options)
    # A library that another commit made, and that this one has moved or dropped, must not reach the tests.
    call("ninja", "-C", tree(), "-t", "cleandead")
    call("cmake", "--build", tree(), "--target", *setting("TARGETS").split())
    unneeded = shutil.ignore_patterns("CMakeFiles", ".git", ".ninja_*", "*.ninja", "*.o", "*.obj")
    shutil.copytree(tree(), path_in("LASTGOOD_BUILD"), symlinks=True, ignore=unneeded, dirs_exist_ok=True)
    for script in path_in("LASTGOOD_BUILD").rglob("*.cmake"):
        if script.is_file() and bytes(source()) in (text := script.read_bytes()):
            portable = text.replace(bytes(tree()), BUILD_MARK).replace(bytes(source()), SOURCE_MARK)
            script.rename(f"{script}{TEMPLATE}").write_bytes(portable)


def _forget_outdated_options() -> None:
    """CMake's cache keeps an option's first default, even if a commit changes it. The objects stay in any case."""
    # In git's index, since lastgood takes a file of the checkout that was read for one that the build needs.
    search = ["git", "grep", "--cached", "-hiwE", "-A2", "option|cmake_dependent_option|cache"]
    options = subprocess.run([*search, "--", "*CMakeLists.txt", "*.cmake"], cwd=source(), capture_output=True).stdout
    options += Path(__file__).with_name("settings.sh").read_bytes()
    seen = tree() / "CMakeFiles" / "lastgood-options"
    if not seen.exists() or seen.read_bytes() != options:
        (tree() / "CMakeCache.txt").unlink(missing_ok=True)
        seen.parent.mkdir(parents=True, exist_ok=True)
        seen.write_bytes(options)


def clean(_: Sequence[str]) -> None:
    shutil.rmtree(tree(), ignore_errors=True)


def _settle_in() -> Path:
    """Make the copy of the build work where it now is."""
    copy = path_in("LASTGOOD_BUILD")
    for template in copy.rglob(f"*.cmake{TEMPLATE}"):
        text = template.read_bytes().replace(BUILD_MARK, bytes(copy)).replace(SOURCE_MARK, bytes(source()))
        template.with_suffix("").write_bytes(text)
    # For a project that sets absolute RPATHs itself, which lead to the builder's tree and so to another commit.
    libraries = sorted({str(path.parent) for path in copy.rglob("*") if SHARED_LIBRARY.search(path.name)})
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, (*libraries, setting("LD_LIBRARY_PATH"))))
    return copy


def unit(_: Sequence[str]) -> int:
    copy, name = _settle_in(), setting("LASTGOOD_TEST_ID")
    tests = json.loads(output_of("ctest", "--test-dir", copy, "--show-only=json-v1"))["tests"]
    if named := [test for test in tests if test["name"] == name]:
        if "command" not in named[0]:
            raise NoEvidenceError(f"the program of the test {name} is not built. Add its target to TARGETS")
        pattern = re.sub(r"\W", r"\\\g<0>", name)
        return _run(["ctest", "--test-dir", copy, "--output-on-failure", "--tests-regex", f"^{pattern}$"])
    for command, properties in _googletest_programs(copy, tests):
        command.append(f"--gtest_filter={name}")
        variables = os.environ | dict(line.split("=", 1) for line in properties.get("ENVIRONMENT", ()))
        how = {"cwd": properties.get("WORKING_DIRECTORY", copy), "env": variables}
        listing = subprocess.run([*command, "--gtest_list_tests"], capture_output=True, **how)
        if re.search(rb"^  \S", listing.stdout, re.MULTILINE):
            return _run(command, **how)
    raise NoEvidenceError(f"this commit has no CTest or GoogleTest test named {name}")


def _googletest_programs(copy: Path, tests: list[dict[str, Any]]) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Each with the arguments and properties that CTest runs it with. Those that CTest does not know come last."""
    known = {test["command"][0]: test for test in reversed(tests) if "command" in test}
    programs = [str(path) for path in sorted(copy.rglob("*")) if not SHARED_LIBRARY.search(path.name)]
    for program in sorted(programs, key=lambda it: it not in known):
        path, test = Path(program), known.get(program, {"command": [program]})
        # No other program is started, since it may do anything.
        if path.is_file() and os.access(path, os.X_OK) and re.search(rb"InitGoogleTest|libgtest", path.read_bytes()):
            yield list(test["command"]), {it["name"]: it["value"] for it in test.get("properties", ())}


def script(arguments: Sequence[str]) -> int:
    _settle_in()
    return _run(arguments)


def _run(command: Sequence[Word], **how: Any) -> int:
    print("+", shlex.join(map(str, command)), flush=True)
    status = subprocess.run(command, **how).returncode
    return SIGNALLED - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(dispatch({"fingerprint": fingerprint, "build": build, "clean": clean, "unit": unit, "script": script}))
