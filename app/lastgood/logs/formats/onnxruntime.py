"""ONNX Runtime's errors, which name the node that failed."""

from __future__ import annotations

import re

from lastgood.logs.clues import Weight
from lastgood.logs.reader import Message, MessageReader


class OnnxRuntime(MessageReader):
    cues = ("non-zero status code", "[onnxruntimeerror]", "[e:onnxruntime")
    messages = (
        Message(re.compile(r"(Non-zero status code returned while running .*?)(?= Non-zero status code|$)")),
        Message(re.compile(r"\[ONNXRuntimeError\] : \d+ : "), Weight.WRAPPER),
        Message(re.compile(r"\[E:onnxruntime[^\]]{0,200}\] (.+)"), Weight.LOGGED),
    )
