"""The names of our repositories as people spell them, and those of other software."""

from __future__ import annotations

import re
from functools import lru_cache

from lastgood.logs.prose import plain

OTHER_SOFTWARE = (
    r"(?:py)?torch(?:[a-z]+|[ -](?:npu|xla|tensorrt|xpu[ -]ops))?|triton|transformers|timm|vision|audio|driver|python"
    r"|cuda|cudnn|rocm|nccl|oneapi|onednn|mkl|ipex|igc|agama|bundle|llvm|gcc|clang|cmake|ubuntu|kernel|numpy|benchmark"
    r"|jax(?:lib)?|tensorflow|tf|keras|paddle\w*|mindspore|cann|onnx\w*|ort|vllm|deepspeed|lightning|accelerate|docker"
    r"|level.zero|compute.runtime|firmware|[uk]md|dpc\+\+|sycl|glibc|diffusers|xformers|cublas|cutlass|oneccl|miopen"
)


def names_only_others(words: str, repos: tuple[str, ...]) -> bool:
    owners = [name.lastgroup for name in software_names(repos).finditer(plain(words))] if repos else []
    return bool(owners) and not any(owners)


@lru_cache(maxsize=16)
def software_names(repos: tuple[str, ...]) -> re.Pattern[str]:
    """Matches any software's name. For a repository of ours, the group's name ends in its index."""
    spellings = []
    for index, repo in sorted(enumerate(repos), key=lambda pair: -len(pair[1])):
        words = [re.escape(word) for word in re.split(r"[\W_]+", repo.lower()) if word] or ["(?!)"]
        aliases = ["[ .-]?".join(words)]
        if len(words) > 2:
            aliases.append("[ .-]?".join(words[1:]))
        if words in (["pytorch"], ["torch"]):
            aliases = [r"(?:(?:py)?torch|pt)(?![ -](?:npu|xla|xpu[ -]ops))"]
        spellings.append(f"(?P<r{index}>{'|'.join(aliases)})(?!-(?!upstream|nightly)[a-z])")
    return re.compile(rf"(?<![a-z])(?:{'|'.join(spellings)}|{OTHER_SOFTWARE})(?![a-z])")
