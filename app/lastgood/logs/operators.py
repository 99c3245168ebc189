"""The operators that a failure names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

MOST_OPERATORS = 10
NAMED = re.compile(
    r"\b((?:aten|prims|torchvision|torchaudio|quantized|c10d|xpu|mkldnn|onednn)::[a-z_]\w{0,80})"
    r"|\b(aten\.\w{1,80})"
    r"""|["'](\w{1,80})["'] not implemented for"""
    r"|while running (\w{1,80}) node"
    r"|OpName:\[(\w{1,80})\]"
    r"|operator < (\w{1,80}) > error"
    r"|kernel failed\S* (?:\S{0,300}/)?(\w{1,80})-op\d"
    r"|(?:Function|For(?: primitive)?) ?['\[](\w{1,80})['\]]"
    r"|\b(aclnn[A-Z]\w{0,80})"
)
# Each function of this file is a thin door onto the operator of its name.
OPERATOR_FILE = "nn/functional.py"


def operators_in(cause: str, frames: Sequence[Mapping[str, object]]) -> list[str]:
    names = [match[match.lastindex or 0].replace("aten.", "aten::") for match in NAMED.finditer(cause)]
    names += [
        str(frame["function"]) for frame in frames if frame["function"] and str(frame["file"]).endswith(OPERATOR_FILE)
    ]
    return list(dict.fromkeys(names))[:MOST_OPERATORS]
