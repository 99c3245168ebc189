"""The status words of PyTorch's benchmarks."""

from __future__ import annotations

from lastgood.logs.records import FailureKind

PASS, FAIL = "pass", "fail"
WARMUP_FAILED = "warmup_failed"
UNPROVEN = frozenset({"pass_due_to_skip"})
FAILURES = {
    "fail_accuracy": FailureKind.ACCURACY,
    "eager_two_runs_differ": FailureKind.ACCURACY,
    "not_bitwise_equivalent": FailureKind.ACCURACY,
    "fail_divergence": FailureKind.DIVERGENCE,
    "fail_to_run": FailureKind.CRASH,
    "eager_fail_to_run": FailureKind.CRASH,
    "eager_1st_run_fail": FailureKind.CRASH,
    "eager_2nd_run_fail": FailureKind.CRASH,
    "model_fail_to_load": FailureKind.CRASH,
    WARMUP_FAILED: FailureKind.CRASH,
    "infra_error": FailureKind.CRASH,
    "oom": FailureKind.OUT_OF_MEMORY,
    "eager_1st_run_oom": FailureKind.OUT_OF_MEMORY,
    "eager_2nd_run_oom": FailureKind.OUT_OF_MEMORY,
    "timeout": FailureKind.TIMEOUT,
}
FAILED = frozenset({FAIL, *FAILURES})
ALL = (PASS, *UNPROVEN, *FAILURES)
# Only these cannot be mistaken for prose or source code, wherever they stand.
TELLING = tuple(status for status in ALL if "_" in status)
