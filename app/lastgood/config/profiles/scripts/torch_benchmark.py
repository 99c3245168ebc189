"""Runs one model of PyTorch's benchmarks, and judges it from the CSV, since the exit status is 0 on a failure too."""

from __future__ import annotations

import csv
import re

from .commands import NoEvidenceError, path_in, text_of
from .programs import records_use
from .torch_harness import harness, model_name
from .torch_runtime import device

LOAD_FAILURES = ("eager_fail_to_run", "model_fail_to_load")
DOWNLOAD_TROUBLE = re.compile(
    r"ConnectionError|ConnectError|ConnectTimeout|ReadTimeout|ProxyError|SSLError|URLError|HTTP ?Error|GatedRepoError"
    r"|LocalEntryNotFoundError|OfflineModeIsEnabled|Max retries exceeded|name resolution|couldn't connect to"
)


def benchmark(check: str) -> int:
    model, scenario = model_name(), "performance" if check == "performance" else "accuracy"
    # The benchmark appends, so rows of an earlier run would be judged too.
    results = path_in("LASTGOOD_OUT").resolve() / f"{scenario}.csv"
    results.unlink(missing_ok=True)
    with harness(scenario, results) as program:
        records = records_use() and scenario == "accuracy"
        status, log = (program.under("record_operators.py") if records else program).run()
    rows = [row for row in csv.DictReader(text_of(results).splitlines()) if row.get("name") == model]
    row = rows[-1] if rows else {}
    if row and row["dev"] != device():
        raise NoEvidenceError(f"the benchmark ran on {row['dev']}, not on {device()}")
    if DOWNLOAD_TROUBLE.search(log) and (not row or any(word in log for word in LOAD_FAILURES)):
        raise NoEvidenceError(f"{model} could not be downloaded")
    if status:
        return status
    if not row:
        print(f"The benchmark wrote no result for {model}.")
        return 1
    return JUDGES[check](row)


def judge_accuracy(row: dict[str, str]) -> int:
    if row["accuracy"] == "pass_due_to_skip":
        raise NoEvidenceError("the benchmark skipped its comparison")
    if row["accuracy"] != "pass":
        return 1
    print("The CSV says pass.")
    return 0


def judge_graph_breaks(row: dict[str, str]) -> int:
    """lastgood holds the count against the one that the report expected."""
    # With any other status the compiler may not have seen the whole model.
    if row["accuracy"] not in ("pass", "fail_accuracy"):
        return judge_accuracy(row)
    if not row.get("graph_breaks"):
        raise NoEvidenceError("this pair's benchmark does not count graph breaks")
    print(f"graph_breaks={row['graph_breaks']}")
    return 0


def judge_performance(row: dict[str, str]) -> int:
    speedup, latency = float(row.get("speedup") or 0), float(row.get("abs_latency") or 0)
    if not (speedup > 0 and latency > 0):
        print("The benchmark measured nothing.")
        return 1
    print(f"compiled latency: {latency:.6f} ms")
    print(f"eager latency: {speedup * latency:.6f} ms")
    return 0


JUDGES = {"accuracy": judge_accuracy, "graph-breaks": judge_graph_breaks, "performance": judge_performance}
