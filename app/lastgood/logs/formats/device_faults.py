"""What the runtimes of accelerators print by themselves, outside any traceback."""

from __future__ import annotations

import re

from lastgood.logs.clues import Weight
from lastgood.logs.reader import Message, MessageReader


class DeviceFaults(MessageReader):
    cues = (
        *("fault from gpu", "memory access fault", "hsa_status_error", "gpu hang", "hw exception", "error by agent"),
        *("cuda error", "hip error", "nccl error", "_result_error_", "pi_error_", "cuda_error_", "_status_"),
    )
    messages = (
        Message(re.compile(r"Segmentation fault from GPU|Memory access fault by GPU|HW Exception by GPU")),
        Message(re.compile(r"Memory critical error by agent")),
        Message(re.compile(r"(?:Callback: |Queue .{0,40})?aborting with error ?: HSA_STATUS_ERROR")),
        Message(re.compile(r"^\W*((?:CUDA|HIP|NCCL) error:? .*)"), Weight.WRAPPER),
        Message(re.compile(r"(?:Native API|\b\w{1,20} backend) failed.{0,80}(?:_RESULT|PI)_ERROR_"), Weight.WRAPPER),
        # Libraries probe for devices and memory, log these, and go on.
        Message(re.compile(r"^(.*?(?:CUDA_ERROR_|_RESULT_ERROR_|CU(?:DNN|BLAS)_STATUS_(?!SUCCESS)).*)"), Weight.LOGGED),
    )
