"""The commands of the `pytorch` and `pytorch-xpu` profiles."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence

from . import torch_artifact, torch_benchmark, torch_build, torch_nightly, torch_overlay, torch_packages, torch_tests
from .commands import dispatch


def first_of(arguments: Sequence[str], choices: Collection[str]) -> str:
    if not arguments or arguments[0] not in choices:
        sys.exit(f"usage: run {sys.argv[1]} {' | '.join(choices)}")
    return arguments[0]


if __name__ == "__main__":
    sys.exit(
        dispatch(
            {
                "build": lambda _: torch_build.build(),
                "build-package": lambda words: torch_packages.build_package(first_of(words, torch_packages.BUILDERS)),
                "overlay": lambda _: torch_overlay.overlay(),
                "clean": lambda _: torch_build.clean(),
                "fingerprint": lambda _: torch_build.fingerprint(),
                "list": lambda _: torch_nightly.list_pairs(),
                "fetch": lambda _: torch_nightly.fetch(),
                "fetch-commit": lambda _: torch_artifact.fetch_commit(),
                "fetch-night": lambda _: torch_artifact.fetch_night(),
                "benchmark": lambda words: torch_benchmark.benchmark(first_of(words, torch_benchmark.JUDGES)),
                "unit": lambda _: torch_tests.unit(),
                "train-check": lambda words: torch_tests.run(torch_tests.train_check(words)),
                "python": lambda words: torch_tests.run(torch_tests.python(words)),
                "diagnose": lambda words: torch_tests.diagnose(first_of(words, torch_tests.DIAGNOSED), words[1:]),
            }
        )
    )
