"""What stays of a failure when everything that differs between two runs of it is taken away."""

from __future__ import annotations

import hashlib
import re
from functools import lru_cache

from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.unit_tests import function_of

SIGNATURE_LENGTH = 16
# What follows is advice, or a dump of values.
GIST_LENGTH = 200
# Where these show (which tensor, which step, which allocation) is chance; that they happen is the failure.
TOLD_BY_KIND = frozenset(
    {
        FailureKind.ACCURACY,
        FailureKind.PERFORMANCE,
        FailureKind.DIVERGENCE,
        FailureKind.OUT_OF_MEMORY,
        FailureKind.TIMEOUT,
        FailureKind.GRAPH_BREAKS,
    }
)
# Their messages read the same for every operator, so the case has to tell them apart.
TOLD_BY_CASE = frozenset(
    {FailureKind.ACCURACY, FailureKind.PERFORMANCE, FailureKind.ASSERTION, FailureKind.GRAPH_BREAKS}
)
REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:\w+\.)+(?=[A-Z]\w*(?::|$| in ))", ""),
        (r"\d{4}-\d\d-\d\d[T -]\d\d:\d\d:\d\d[\d.,]*Z?", ""),
        (r"(?i)\b(host(?:name)?|node)( ?[=:] ?)[\w.-]+", r"\1"),
        (r" Name:'[^']*'", ""),
        (r"(?<![\w.~+@/\\-])(?:[A-Z]:|[\w.~+@-]*+)(?:[/\\]+[\w.~+@-]++)*[/\\]([\w+-]+\.\w+)", r"\1"),
        (r"(?<![\w.~+-])(?:/[\w.~+@-]++){2,}/?", "<path>"),
        (r"\btmp\w{6,}|\btmp\.[A-Za-z0-9]{10}\b|\bc[a-z2-7]{40,}", "<temp>"),
        (r"\b0x[0-9a-fA-F]+|\b(?=[a-f]*\d)[0-9a-f]{8,}(?:-[0-9a-f]{4,})*\b", "#"),
        (r"(?i)(?<=[a-z])(?:_|-op)\d+(?![a-z\d])|\b(?:buf|arg|rank|gw|tmp|pid|[su])\d+", "#"),
        # An error's code is part of its name.
        (r"(?i)\b(error|errno|code|status|returns|signal)[ :=]{1,3}(-?\d+)\b(?!\.\d)", r"\1_\2"),
        (r"(?i)(?<![\w])[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?(?: ?[kmgt]i?b\b| ?bytes\b|m?s\b)?|nan\b|inf\b)", "#"),
        (r"#(?:[\s,.:x\[\]()]*+#)+,?", "#"),
        (r"[‘’`\"]", "'"),
        (r"\s+", " "),
    )
)

# Linux's numbers, whatever machine reads the log.
SIGNALS = (
    ("SIGILL", 4, "Illegal instruction"),
    ("SIGABRT", 6, "Aborted"),
    ("SIGBUS", 7, "Bus error"),
    ("SIGFPE", 8, "Floating point exception"),
    ("SIGKILL", 9, "Killed"),
    ("SIGSEGV", 11, "Segmentation fault"),
)
SHELL_OFFSET = 128
SPELLINGS = tuple(
    (
        name,
        re.compile(
            rf"\b{name}\b|(?:^|: |\d ){words}(?: +\(core dumped\)|: \d+|\.?$|  )"
            rf"|[`(]{words}[`)] is detected"
            rf"|(?i:\bsignal:? {number}\b"
            rf"|(?:exit|return) ?(?:code|status)[ :=]{{1,4}}(?:-{number}|{SHELL_OFFSET + number})\b)"
        ),
    )
    for name, number, words in SIGNALS
)
# Lines that a runner, a build tool or a script prints for any failure.
GENERIC = re.compile(
    r"(?:\W|\d|\b(?:fail(?:s|ed|ures?)?|errors?|not ok|tests?|checks?|some|results?|status|run|job|the|with|of|out"
    r"|exit(?:ed)?|code|command|process|completed|passed|skipped|total|and printed nothing)\b)*+$"
    r"|Errors while running CTest|Output from these tests are in|Use \"--rerun-failed|The following tests FAILED"
    r"|g?make(?:\[\d+\])?: (?:\*\*\* .* Error \d+$|Leaving directory)|ninja: build stopped|Traceback \(most",
    re.IGNORECASE,
)

PART = r"[\w.~+@%=-]++"
PATH = re.compile(
    # Between quotes or brackets, a path may hold spaces.
    r"""(?<=['"(‘`])(?:[A-Z]:)?[/\\](?:[^'"()’`:,/\\]*+[/\\])++[^'"()’`:,/\\ ]*+(?=['")’`])"""
    rf"|(?<![\w.~+@/\\-])(?:[A-Z]:|~|\.\.?)?(?:[/\\]++{PART})++[/\\]?"
    rf"|(?<![\w.~+@/\\-])[\w.~+@-]++[/\\](?:{PART}[/\\])*+[\w+-]++\.[A-Za-z][\w.-]*+"
)
TEMPORARY = re.compile(r"(?<![\w.~+-])(?:/tmp|/var/tmp|/dev/shm)/([^\s'\":,)]*)")
SOURCE_FILE = re.compile(r"\.(?:pyi?|c|cc|cpp|cu|cuh|h|hpp|so)\b")
# As Python's tempfile and Inductor name their files.
GENERATED = re.compile(r"tmp\w{6,}|c[a-z2-7]{40,}")


def signal_in(message: str) -> str | None:
    """The signal's name, if the message tells of a death by one."""
    return next((name for name, spelling in SPELLINGS if spelling.search(message)), None)


def is_generic(line: str) -> bool:
    """Whether the line fits every failure, and so tells none from another."""
    return GENERIC.match(line) is not None and not signal_in(line)


def signature_of(kind: FailureKind, cause: str | None, subject: Subject) -> str:
    error = gist(cause) if cause and kind not in TOLD_BY_KIND else ""
    case = ""
    if cause is None or kind in TOLD_BY_CASE:
        case = function_of(subject.test_id) if subject.test_id else subject.model or ""
    return hashlib.sha256(f"{kind}\n{error}\n{case}".encode()).hexdigest()[:SIGNATURE_LENGTH]


@lru_cache(maxsize=4096)
def gist(cause: str) -> str:
    """The message without ids, addresses, paths, line numbers and measured values."""
    if signal := signal_in(cause):
        return signal
    # A checkout that lies in a temporary folder gets an ordinary path, and a temporary file none.
    cause = TEMPORARY.sub(lambda path: "<temp>" if _is_made_up(path[0]) else f"/home/{path[1]}", cause)
    for pattern, replacement in REWRITES:
        cause = pattern.sub(replacement, cause)
    return cause[:GIST_LENGTH].strip(" .").lower()


def file_names(message: str) -> list[str | None]:
    """For each path, the name of its file up to the first dot. None for a folder, or a name that is made up anew."""
    return [_lasting_name(path) for path in PATH.findall(message)]


def without_paths(message: str) -> str:
    return PATH.sub("<path>", message)


def without_folders(message: str) -> str:
    return PATH.sub(lambda path: _last_part(path[0]), message)


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("./\\"))[-1]


def _lasting_name(path: str) -> str | None:
    stem, dot, _ = _last_part(path).partition(".")
    return stem if dot and not _is_made_up(path) else None


def _is_made_up(path: str) -> bool:
    name = _last_part(path)
    if GENERATED.match(name):
        return True
    if not (temporary := TEMPORARY.match(path)):
        return False
    return "/" not in temporary[1] or (not SOURCE_FILE.search(name) and any(map(str.isdigit, name)))
