"""How the case ran. A report chooses among these words, and what each of them does is fixed here."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass

from .commands import NoEvidenceError, setting

BACKENDS = ("inductor", "aot_inductor", "eager", "aot_eager", "aot_eager_decomp_partition", "aot_ts", "cudagraphs")
SWITCHES = ("dynamic", "cpp_wrapper", "cudagraphs", "no_cudagraphs", "freezing", "eager")
BATCH = re.compile(r"batch-([1-9][0-9]{0,6})")
NO_CUDAGRAPHS = "--disable-cudagraphs"


@dataclass(frozen=True)
class Variant:
    switches: frozenset[str]
    backend: str
    batch_size: int | None

    @classmethod
    def of_case(cls) -> Variant:
        switches, backend, batch_size = set(), setting("BACKEND"), None
        for word in filter(None, setting("LASTGOOD_VARIANT").split("+")):
            if word in SWITCHES:
                switches.add(word)
            elif word in [f"backend-{name}" for name in BACKENDS]:
                backend = word.removeprefix("backend-")
            elif batch := BATCH.fullmatch(word):
                batch_size = int(batch[1])
            else:
                raise NoEvidenceError(f"this profile cannot run the variant {word!r}. Add it to {__file__}")
        return cls(frozenset(switches), backend, batch_size)

    def benchmark_flags(self) -> list[str]:
        """The settings' flags, and after them the variant's, which win."""
        backend = "--export-aot-inductor" if self.backend == "aot_inductor" else f"--backend={self.backend}"
        flags = [*shlex.split(setting("BENCHMARK_FLAGS")), backend, *self._batch_flags()]
        if "cudagraphs" in self.switches:
            flags = [flag for flag in flags if flag != NO_CUDAGRAPHS]
        return flags + self._chosen(
            dynamic=["--dynamic-shapes", "--dynamic-batch-only"], freezing=["--freezing"], no_cudagraphs=[NO_CUDAGRAPHS]
        )

    def benchmark_variables(self, scenario: str) -> dict[str, str]:
        # A run that measures speed times both eager and compiled, whichever the case is about.
        eager = ["TORCHDYNAMO_DISABLE"] if scenario == "accuracy" else []
        return dict.fromkeys(self._chosen(cpp_wrapper=["TORCHINDUCTOR_CPP_WRAPPER"], eager=eager), "1")

    def train_check_flags(self) -> list[str]:
        compiled = [] if "eager" in self.switches else [f"--compile={self.backend}"]
        return [*compiled, *self._batch_flags(), *self._chosen(dynamic=["--dynamic"])]

    def train_check_variables(self) -> dict[str, str]:
        names = self._chosen(
            cpp_wrapper=["TORCHINDUCTOR_CPP_WRAPPER"],
            cudagraphs=["TORCHINDUCTOR_CUDAGRAPHS"],
            freezing=["TORCHINDUCTOR_FREEZING"],
        )
        return dict.fromkeys(names, "1")

    def _batch_flags(self) -> list[str]:
        return [f"--batch-size={self.batch_size}"] if self.batch_size else []

    def _chosen(self, **by_switch: list[str]) -> list[str]:
        return [word for switch, words in by_switch.items() if switch in self.switches for word in words]
