"""The libraries that PyTorch's build fetches by itself: the XPU's oneDNN, NCCL and Eigen.

The CPU's oneDNN is a submodule of ideep, which is one of PyTorch. lastgood puts those in place.
"""

from __future__ import annotations

import json
import re
import sys

from .commands import git, setting, text_of
from .torch_pair import pytorch

XPU_ONEDNN_PIN = "cmake/Modules/FindMKLDNN.cmake"
# By its pin: what the build fetches or makes only when it is missing, and so would keep when the pin moves.
KEPT_BY_BUILD = {
    XPU_ONEDNN_PIN: ["build/xpu_mkldnn_proj-prefix"],
    ".ci/docker/ci_commit_pins/nccl*.txt": ["third_party/nccl", "build/nccl"],
    "third_party/nccl_ep/pin.txt": ["third_party/nccl-extensions"],
    "third_party/eigen_pin.txt": ["third_party/eigen"],
}


def choose_onednn() -> None:
    """While the search varies it, have the build use that commit in place of the pinned one."""
    source, file = setting("LASTGOOD_SRC_ONEDNN_XPU"), pytorch() / XPU_ONEDNN_PIN
    if not source:
        return
    wanted = f'GIT_REPOSITORY "{source}" GIT_TAG {setting("LASTGOOD_COMMIT_ONEDNN_XPU")}'
    text, found = re.subn(r"GIT_REPOSITORY\s+\S+\s+GIT_TAG\s+[^\s)]+", lambda _: wanted, text_of(file))
    if found != 1:
        sys.exit(f"error: {XPU_ONEDNN_PIN} does not name one commit of oneDNN to replace")
    file.write_text(f"{text}\n")


def forget_moved_libraries() -> None:
    record = pytorch() / "build" / "lastgood-pins.json"
    before = json.loads(text_of(record) or "{}")
    now = {pins: [text_of(file) for file in sorted(pytorch().glob(pins))] for pins in KEPT_BY_BUILD}
    for pins, folders in KEPT_BY_BUILD.items():
        if now[pins] != before.get(pins):
            # Git spares one that this commit has as a submodule.
            git(pytorch(), "clean", "-ffdxq", "--", *folders)
    record.parent.mkdir(exist_ok=True)
    record.write_text(json.dumps(now))
