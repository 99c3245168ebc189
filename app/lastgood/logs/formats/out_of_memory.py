"""The kernel, a scheduler or an allocator, telling of memory that ran out. Exceptions that do are tracebacks."""

from __future__ import annotations

import re

from lastgood.logs.clues import Weight
from lastgood.logs.reader import Message, MessageReader
from lastgood.logs.records import FailureKind


class OutOfMemory(MessageReader):
    cues = ("out of memory", "oom-kill", "oom_kill", "oomkilled", "resource_exhausted: ", "bad_alloc")
    messages = tuple(
        Message(re.compile(pattern), weight, FailureKind.OUT_OF_MEMORY)
        for pattern, weight in (
            (r"(?:Memory cgroup o|O)ut of memory: Kill|Detected [1-9]\d* oom[-_]kill|Reason: +OOMKilled", Weight.ERROR),
            (r"^\W*((?:CUDA|XPU|HIP|NPU|MPS backend) out of memory\. Tried.*)", Weight.ERROR),
            (r"^\W*(Out of memory error on \w+.*)", Weight.ERROR),
            # Allocators log these and try again with less.
            (r"RESOURCE_EXHAUSTED: |std::bad_alloc|\bcudaErrorMemoryAllocation", Weight.LOGGED),
        )
    )
