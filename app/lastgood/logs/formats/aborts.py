"""Native code that gives up: failed checks, uncaught C++ exceptions, faults and signals."""

from __future__ import annotations

import re

from lastgood.logs.clues import Weight
from lastgood.logs.reader import Message, MessageReader
from lastgood.logs.signals import SIGNALS

DEATHS = "|".join(words for _, _, words in SIGNALS)
NAMES = "|".join(name for name, _, _ in SIGNALS)


class Aborts(MessageReader):
    cues = (
        *(words.lower() for _, _, words in SIGNALS),
        *(name.lower() for name, _, _ in SIGNALS),
        *("what():", "terminate called", "terminating ", "check failed", "assertion `", "assertion '"),
        *("assertion failed", "assert failed", "llvm error", "unreachable executed", "abort was called"),
        *("fatal python error", "fatal exception", "free(): ", "double free", "malloc(): ", "munmap_chunk"),
        *("corrupted ", "stack smashing", "sanitizer:", "symbol lookup error", "loading shared libraries"),
        *("caught signal", "on signal ", "panicked at"),
    )
    messages = (
        Message(re.compile(r"what\(\): +(\S.*)")),
        Message(re.compile(r"terminating (?:with|due to) uncaught exception of type (.*)")),
        Message(re.compile(r"\bCheck failed: |INTERNAL ASSERT FAILED|LLVM ERROR: |UNREACHABLE executed")),
        Message(re.compile(r"Assertion [`'].{1,400}?[`'] failed|\bAssertion failed: (?!0\b)|' panicked at")),
        Message(re.compile(r"\b(?:free|malloc|munmap_chunk)\(\): \w|double free or corruption|\* stack smashing")),
        Message(re.compile(r"corrupted (?:size vs|double-linked)|ERROR: \w+Sanitizer: ")),
        Message(re.compile(r"symbol lookup error: |error while loading shared libraries: ")),
        Message(re.compile(r"Fatal Python error: |Windows fatal exception: "), Weight.WRAPPER),
        Message(re.compile(r"terminate called |Abort was called at "), Weight.WRAPPER),
        Message(re.compile(rf"(?:{DEATHS}) +\((?:core dumped|signal \d+|(?:{NAMES}))\)"), Weight.WRAPPER),
        Message(re.compile(rf"(?:^`*|[\])] ?|line \d+: +\d+ |\.\.\. )({DEATHS})(?:: \d+|`*$|  )"), Weight.WRAPPER),
        Message(re.compile(r"(?:\w::test\S{1,300}+ |sh: )(Segmentation fault)"), Weight.WRAPPER),
        Message(re.compile(rf"(?:Signal \d+ \(|\*\*\* )(?:{NAMES})\b.{{0,40}} received"), Weight.WRAPPER),
        Message(
            re.compile(rf"(?:received|terminated with|killed by|died with|terminated by)\W+(?:signal\W+)?(?:{NAMES})"),
            Weight.WRAPPER,
        ),
        Message(re.compile(r"Caught signal (?:4|6|7|8|11)\b|exited on signal \d+"), Weight.WRAPPER),
    )
