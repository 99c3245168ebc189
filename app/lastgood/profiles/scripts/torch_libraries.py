"""The pinned libraries that PyTorch links: ideep, oneDNN, NCCL and Eigen."""

from __future__ import annotations

import json
import re
import sys

from .commands import check_out, git, text_of
from .torch_pair import head, pytorch, varied

IDEEP = "third_party/ideep"
# oneDNN is linked twice: ideep's submodule serves the CPU, and this file names the commit that serves the XPU.
CPU_ONEDNN = f"{IDEEP}/mkl-dnn"
XPU_ONEDNN_PIN = "cmake/Modules/FindMKLDNN.cmake"
# By its pin: what the build fetches or makes only when it is missing, and so would keep when the pin moves.
KEPT_BY_BUILD = {
    XPU_ONEDNN_PIN: ["build/xpu_mkldnn_proj-prefix"],
    ".ci/docker/ci_commit_pins/nccl*.txt": ["third_party/nccl", "build/nccl"],
    "third_party/nccl_ep/pin.txt": ["third_party/nccl-extensions"],
    "third_party/eigen_pin.txt": ["third_party/eigen"],
}


def place_libraries() -> None:
    """Have the build use the commits that the search has chosen in place of the pinned ones."""
    ideep, onednn = varied("IDEEP"), varied("ONEDNN")
    if ideep:
        check_out(pytorch() / IDEEP, ideep, "HEAD")
    if onednn:
        check_out(pytorch() / CPU_ONEDNN, onednn, "HEAD")
    elif ideep:
        git(pytorch() / IDEEP, "submodule", "--quiet", "update", "--init", "--recursive", "--force")
    if source := varied("ONEDNN_XPU"):
        file = pytorch() / XPU_ONEDNN_PIN
        wanted = f'GIT_REPOSITORY "{source}" GIT_TAG {head(source)}'
        text, found = re.subn(r"GIT_REPOSITORY\s+\S+\s+GIT_TAG\s+[^\s)]+", lambda _: wanted, text_of(file))
        if found != 1:
            sys.exit(f"error: {XPU_ONEDNN_PIN} does not name one commit of oneDNN to replace")
        file.write_text(f"{text}\n")


def verify_libraries() -> None:
    for place, source in ((IDEEP, varied("IDEEP")), (CPU_ONEDNN, varied("ONEDNN"))):
        if source and (used := head(pytorch() / place)) != head(source):
            sys.exit(f"error: the build used {place} {used}, not {head(source)}")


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
