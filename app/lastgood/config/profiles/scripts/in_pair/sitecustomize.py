"""When Python ends, adds the project's files that it executed to $LASTGOOD_USED.

Importing a package loads most of its files, so a file with functions counts only if one of them has run. Nothing is
traced, which would slow the test. Before Python 3.11 there is no cheap way to tell, so every imported file counts.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys
from pathlib import Path
from types import CodeType, FunctionType

# One of the two numbers that sys.monitoring reserves for no kind of tool.
TOOL = 4
# Python 3.11 counts a function's first calls upward from here, in the `co_warmup` of its code.
NEVER_CALLED = -8

started: set[int] = set()
monitoring = getattr(sys, "monitoring", None)


def note_start(code: CodeType, _: int) -> object:
    started.add(id(code))
    return monitoring and monitoring.DISABLE


def has_run(code: CodeType) -> bool:
    if sys.version_info[:2] != (3, 11) or sys.implementation.name != "cpython":
        return id(code) in started or not monitoring
    from ctypes import c_int, c_short, c_void_p, sizeof

    # After the header come the size, three pointers and the flags.
    offset = object.__basicsize__ + 4 * sizeof(c_void_p) + sizeof(c_int)
    return c_short.from_address(id(code) + offset).value != NEVER_CALLED


def write_used(project: str, used: Path) -> None:
    modules = [module for module in list(sys.modules.values()) if type(module) is type(sys)]
    imported = {file for module in modules if str(file := vars(module).get("__file__")).startswith(project)}
    codes = [it.__code__ for it in gc.get_objects() if type(it) is FunctionType]
    codes = [code for code in codes if code.co_filename.startswith(project)]
    without_functions = imported - {code.co_filename for code in codes}
    files = without_functions | {code.co_filename for code in codes if has_run(code)}
    with used.open("a", encoding="utf-8") as lines:
        lines.writelines(sorted(f"{str(file)[len(project) :]}\n" for file in files))


if os.environ.get("LASTGOOD_USED"):
    atexit.register(write_used, f"{os.environ['LASTGOOD_SRC_PROJECT']}/", Path(os.environ["LASTGOOD_USED"]))
    if monitoring:
        monitoring.use_tool_id(TOOL, "lastgood")
        monitoring.register_callback(TOOL, monitoring.events.PY_START, note_start)
        monitoring.set_events(TOOL, monitoring.events.PY_START)
