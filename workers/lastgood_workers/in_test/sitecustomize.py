"""Runs inside a test's Python. At its end, notes which of the pair's functions have run, with their lines.

Nothing is traced, which would slow the test. Before Python 3.11 there is no cheap way to tell, so nothing is noted.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys
from types import CodeType, FunctionType

# One of the two numbers that sys.monitoring reserves for no kind of tool.
TOOL = 4
# Python 3.11 counts a function's first calls upward from here, in the `co_warmup` of its code.
NEVER_CALLED = -8

started: list[CodeType] = []
monitoring = getattr(sys, "monitoring", None)


def note_start(code: CodeType, _: int) -> object:
    started.append(code)
    return monitoring and monitoring.DISABLE


def executed(roots: tuple[str, ...]) -> list[CodeType]:
    if monitoring:
        # The bodies of modules and classes run whenever they are imported, so they say nothing.
        return [code for code in started if code.co_filename.startswith(roots) and code.co_flags & 1]
    from ctypes import c_int, c_short, c_void_p, sizeof

    # After the header come the size, three pointers and the flags.
    offset = object.__basicsize__ + 4 * sizeof(c_void_p) + sizeof(c_int)
    codes = (it.__code__ for it in gc.get_objects() if type(it) is FunctionType)
    own = {id(code): code for code in codes if code.co_filename.startswith(roots)}
    return [code for place, code in own.items() if c_short.from_address(place + offset).value != NEVER_CALLED]


def write_executed(roots: tuple[str, ...], record: str) -> None:
    """One line of JSON for each function: its file, the top-level name that holds it, and its text."""
    import json
    import linecache

    for code in executed(roots):
        last = max((line for _, _, line in code.co_lines() if line), default=0)
        lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last]
        function = [os.path.normpath(code.co_filename), code.co_qualname.partition(".")[0], "".join(lines)]
        with open(record, "a", encoding="utf-8") as file:  # noqa: PTH123
            file.write(f"{json.dumps(function)}\n")


def run_the_hidden_one() -> None:
    """The environment may have a sitecustomize.py of its own, further down the path."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    for folder in sys.path:
        spec = PathFinder.find_spec("sitecustomize", [folder])
        if spec and spec.loader and spec.origin and not os.path.samefile(spec.origin, __file__):  # noqa: PTH121
            sys.modules["sitecustomize"] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            return


if sys.hexversion >= 0x030B0000 and sys.implementation.name == "cpython" and "LASTGOOD_EXECUTED" in os.environ:
    folders = (path for name, path in os.environ.items() if name.startswith(("LASTGOOD_SRC_", "LASTGOOD_BUILD")))
    atexit.register(write_executed, tuple(folders), os.environ["LASTGOOD_EXECUTED"])
    if monitoring:
        monitoring.use_tool_id(TOOL, "lastgood")
        monitoring.register_callback(TOOL, monitoring.events.PY_START, note_start)
        monitoring.set_events(TOOL, monitoring.events.PY_START)
run_the_hidden_one()
