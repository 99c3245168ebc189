"""Compilers, linkers and build tools."""

from __future__ import annotations

import re

from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.reader import Message, MessageReader
from lastgood.logs.records import FailureKind

DIAGNOSTIC = re.compile(
    r"(?P<file>(?<!\S)\S{1,300}\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inl|inc|hip|mm|td|tcc|pyx))"
    r"[:(](?P<line>\d{1,9})(?:[:,]\d+)?\)? ?: (?P<message>(?:fatal |catastrophic )?error(?: [#C][\w-]+)? ?: .+)"
)
# Code that a framework generates and compiles while it runs.
GENERATED = re.compile(r"torchinductor|\.triton|^/tmp/tmp")


class Compilers(MessageReader):
    cues = (
        *(": error", "fatal error", "catastrophic error", "undefined reference", "multiple definition", "/ld: "),
        *("\nld: ", "lld: ", "gold: ", "\nfailed: ", "z failed: "),
        *("internal compiler error", "nvcc fatal", "ptxas ", "ninja: ", "]: *** ", "make: *** "),
        *("failed building wheel", "failed to build", "build did not complete", "configuring incomplete"),
        *(" of rule '", "0: compiling ", "0: linking ", "failed: [code", "error: command '"),
    )
    messages = tuple(
        Message(re.compile(pattern), weight, FailureKind.BUILD)
        for pattern, weight in (
            (r"undefined reference to |multiple definition of |error LNK\d+: |internal compiler error: ", Weight.ERROR),
            (r"\b(?:ld(?:\.\w+)?|lld): (?:error: |cannot find )|(?:nvcc|ptxas) (?:fatal|error) +: ", Weight.ERROR),
            (r"ninja: error: |\*\*\* No rule to make target", Weight.ERROR),
            (
                r"(?:^|[\s/])((?:[gc]\+\+|g?cc|cc1\w*|clang\S{0,6}|icp?x|collect2): (?:fatal )?error: .*)",
                Weight.WRAPPER,
            ),
            (
                r"(?:C\+\+ compilation of rule|Linking of rule|(?<=\d: )(?:Compiling|Linking)) \S+ failed",
                Weight.WRAPPER,
            ),
            (r"error: command '\S*(?:nvcc|[gc]\+\+|gcc|cc|clang\S*|cl|ninja|cmake)(?:\.exe)?' failed", Weight.WRAPPER),
            (r"Failed building wheel for |ERROR: Failed to build ", Weight.WRAPPER),
            (r"ninja: build stopped|make(?:\[\d+\])?: \*\*\* .{0,300}Error \d+$", Weight.ECHO),
            (r"^ *FAILED: (?:\[code=\d+\] |\S+\.(?:o|obj|so|a|dll|lib)\b)", Weight.ECHO),
            (r"Build did NOT complete|Configuring incomplete", Weight.ECHO),
        )
    )

    def read(self, line: Line) -> None:
        if not (diagnostic := DIAGNOSTIC.search(line.text)):
            super().read(line)
        elif not line.is_remark:
            kind = FailureKind.CRASH if GENERATED.search(diagnostic["file"]) else FailureKind.BUILD
            frame = {"file": diagnostic["file"], "function": None, "line": int(diagnostic["line"])}
            self.notes.add(Clue(message=diagnostic["message"], line=line.number, stated_kind=kind, frames=[frame]))
