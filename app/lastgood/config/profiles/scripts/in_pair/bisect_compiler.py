"""Runs PyTorch's CompilerBisector on a failing program, and writes $LASTGOOD_OUT/diagnosis.json.

The arguments are Python's for that program. Each step is a new process with empty caches, so a crash can be followed.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

PASSED = "pass"
# The benchmarks exit with 0 whatever they find.
STATUS = re.compile(r"^(?:pass|fail|eager|model_fail|OOM)\w*$", re.MULTILINE)
# The bisector describes a decomposition by its operator, and a lowering by its node, as in `relu_3`.
OPERATORS = {"decomposition": re.compile(r"op='([\w.]+)'"), "lowerings": re.compile(r"^(\w+?)(?:_\d+)?$")}


def outcome_of(backend: str | None = None, state: str | None = None, **variables: str) -> str:
    """`pass`, or words that are alike for like failures."""
    # torch.compile asks the bisector for its backend. The benchmarks go by their flag.
    arguments = [f"--backend={backend}" if backend and word.startswith("--backend=") else word for word in sys.argv[1:]]
    with TemporaryDirectory() as cache:
        if state:
            Path(cache, "bisect").symlink_to(state)
        variables |= {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": f"{cache}/triton", "LASTGOOD_USED": ""}
        limit = float(os.environ.get("TEST_SECONDS") or 0) or None
        try:
            done = subprocess.run(
                [sys.executable, *arguments],
                env=os.environ | variables,
                capture_output=True,
                errors="replace",
                timeout=limit,
            )
        except subprocess.TimeoutExpired:
            return "no end"
    if done.returncode < 0:
        return f"signal {-done.returncode}"
    if statuses := STATUS.findall(done.stdout):
        return str(statuses[-1])
    error = re.match(r"[\w.]*", done.stderr.strip().rpartition("\n")[2])
    return f"status {done.returncode} {error and error[0]}" if done.returncode else PASSED


def diagnose(bisector: Any, failure: str) -> dict[str, str | None] | None:
    misled = False

    def passes() -> bool:
        nonlocal misled
        backend, stage = bisector.get_backend(), bisector.get_subsystem()
        outcome = outcome_of(backend, bisector.get_dir())
        print(f"{backend}, {stage or 'as it is'}: {outcome}")
        # Another failure neither convicts a backend nor clears a stage. Among a stage's calls it leads astray.
        if stage and bisector.get_run_state(backend, stage) == "bisect" and outcome not in (PASSED, failure):
            misled = True
        return outcome == PASSED if stage else outcome != failure

    result = bisector.do_bisect(passes)
    if result is None:
        return None
    pattern = OPERATORS.get(result.subsystem)
    operator = pattern and not misled and pattern.search(result.debug_info or "")
    return {"backend": result.backend, "stage": result.subsystem, "operator": operator[1] if operator else None}


def main() -> str:
    if outcome_of(TORCHDYNAMO_DISABLE="1") != PASSED:
        return "It fails without torch.compile too."
    if (failure := outcome_of()) == PASSED:
        return "It passed this time."
    try:
        bisector = importlib.import_module("torch._inductor.compiler_bisector").CompilerBisector
    except ModuleNotFoundError:
        return "This commit of PyTorch has no CompilerBisector."
    diagnosis = diagnose(bisector, failure)
    if diagnosis is None:
        return "None of the bisector's backends shows the failure."
    Path(os.environ["LASTGOOD_OUT"], "diagnosis.json").write_text(json.dumps(diagnosis), encoding="utf-8")
    return f"Narrowed down to {', '.join(filter(None, diagnosis.values()))}."


if __name__ == "__main__":
    print(main())
