"""Messages that blame the machine and not the code: its disk, its network, its devices."""

from __future__ import annotations

import re

# A lost device or a refused local connection is left out, because a commit can cause either.
TROUBLE_CUES = (
    "no space left on device",
    "disk quota exceeded",
    "not enough space on the disk",
    "read-only file system",
    "input/output error",
    "stale file handle",
    "could not resolve host",
    "unable to resolve host",
    "failure in name resolution",
    "name or service not known",
    "network is unreachable",
    "no route to host",
    "unable to access 'http",
    "couldn't connect to 'http",
    "httpsconnectionpool(",
    "urlopen error",
    "incompleteread(",
    "rpc failed; curl",
    "too many requests",
    "bad gateway",
    "service unavailable",
    "gateway time",
    "localentrynotfounderror",
    "offlinemodeisenabled",
    "offline mode is enabled",
    "outgoing traffic has been disabled",
    "trying to locate the file on the hub",
    "hfhubhttperror",
    "gatedrepoerror",
    "repositorynotfounderror",
    "proxyerror",
    "certificate_verify_failed",
    "contenttooshorterror",
    "for url: https",
    "for url 'https",
    "httperror: http error",
    "failed to download",
    "unable to locate credentials",
    "no cuda gpus are available",
    "no hip gpus are available",
    "no xpu devices are available",
    "xpu device count is zero",
    "no device of requested type",
    "found no nvidia driver",
    "-capable device is detected",
    "driver version is insufficient",
    "driver on your system is too old",
    "driver/library version mismatch",
    "driver initialization failed",
    "communicate with the nvidia driver",
    "busy or unavailable",
    "uncorrectable ecc error",
    "fallen off the bus",
)
# A compiler that is killed or finds no memory, and a submodule that is not all there. No build goes on from these.
STOPS_A_BUILD = (
    r"killed signal terminated program|(?:internal compiler error|unable to execute command): killed"
    r"|(?:terminated with|died due to) signal 9\b|virtual memory exhausted|cc1\w*: out of memory"
    r"|failed: \[code=137\]|make(?:\[\d+\])?: \*\*\* .* (?:killed|error 137)$"
    r"|(?:did you|please|try|forg[eo]t to) run\w*:? \W?git submodule update|fatal: .* submodule path"
    r"|(?:third.?party|3rdparty|extern\w*|submodules)/\S* does not contain a cmakelists"
)
TROUBLE = re.compile(
    "|".join([*map(re.escape, TROUBLE_CUES), STOPS_A_BUILD, r"curl: \((?:6|7|18|28|35|56)\)|libcuda\.so\.1: cannot"])
)
NO_DEVICE = re.compile(r"\bno (?:xpu|cuda|rocm|hip|npu|gpu)(?::\d+)? (?:device|gpu)s?\b", re.IGNORECASE)
CONNECTION_ERROR = re.compile(
    r"(?:\w+\.)*(?:Connect\w+|\w*Timeout(?:Error)?|timeout|SSL\w+|(?:Remote)?ProtocolError|RemoteDisconnected)\b"
    r"|(?:httpx\d?|httpcore\d?|urllib3|requests)\."
)


def finds_no_device(message: str) -> bool:
    return NO_DEVICE.search(message) is not None


def is_trouble(message: str) -> bool:
    return TROUBLE.search(message.lower()) is not None
