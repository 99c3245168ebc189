"""Errors that are told in one line, as a table of data, and the lines in which a run ends."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lastgood.logs.errors import LONGEST_CAUSE, Error, Frame, Weight
from lastgood.logs.events import Event, Mark
from lastgood.logs.lines import Line
from lastgood.logs.machine import STOPS_A_BUILD, TROUBLE, TROUBLE_CUES
from lastgood.logs.records import FailureKind, Rules
from lastgood.logs.scanner import Reader
from lastgood.logs.signatures import SIGNALS, signal_in

DEATHS = "|".join(words for _, _, words in SIGNALS)
SIGNAL = "|".join(name for name, _, _ in SIGNALS)
SOURCE = r"(?<!\S)\S{1,300}\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inl|inc|hip|mm|td|tcc|pyx)"
DIAGNOSTIC = (
    rf"(?P<file>{SOURCE})[:(](?P<line>\d{{1,9}})(?:[:,]\d+)?\)? ?: "
    r"(?P<message>(?:fatal |catastrophic )?error(?: [#C][\w-]+)? ?: .+)"
)
# MindSpore and CANN: `[ERROR] MODULE(pid,process):time [file:line] message`.
ASCEND = (
    r"^[A-Z_]{2,20}\(\d+[,:][^)]{0,80}\):[\d:.-]{10,40} \[(?P<file>[^\]:]{1,200}):(?P<line>\d{1,9})\]"
    r"(?:\[\w+\]|\d+)? ?(?:(?P<function>\w{1,80})(?:\]|:\d*) )?(?P<message>.+)"
)
MARKED = r"(?i:(?:fatal|error|fatal error): |curl: \(\d+\) |(?:cp|mv|tar|mkdir|wget|ssh|dd): )"
GOES_ON = r"(?i)retry|ignor|fall\w* ?back|continuing|using|skip"
NO_VERDICT = (
    # A count of none.
    r"(?i)(?:fail\w*|mismatch\w*(?: \w+)?)\W{1,9}0(?![\w.])"
    r"|(?<![\w.])(?:0|no|zero|without|any|max|for) (?:\w+ )?(?:fail|mismatch)"
    # One that was foreseen, or is put up with.
    r"|expected (?:to )?fail|as expected|\(expected\)|\bknown\b|flaky|retry|ignor|skipp|fall\w* ?back"
    r"|within tol|\ballowed mismatch|\b(?:ok|pass(?:ed)?)\W*$"
    # A legend, source code, a traced command or a build's step.
    r"|pass\w*\W+(?:or )?fail|\b(?:grep|echo|print\w*|assert\w*|raise|if)\b[ (]|[;{]$|^[+$#|]|^\[\d+/\d+\] \w+ing"
    # What is no result, and programs go on from.
    r"|version.*mismatch|mismatch\w*[ _](?:sizes|keys|.*version)"
    rf"|\b(?:size|shape|d?type|name|key|config|abi|tag|cache|hash|guard|stride)s?\W+mismatch|^.{{{LONGEST_CAUSE}}}"
)
ERROR, WRAPPER, VERDICT, LOGGED, ECHO = Weight.ERROR, Weight.WRAPPER, Weight.VERDICT, Weight.LOGGED, Weight.ECHO


@dataclass(frozen=True)
class Row:
    """The cause is the pattern's group `message`, or else the line from where the pattern matches."""

    weight: Weight
    pattern: str
    unless: str | None = None
    # The logger's level that the line must have.
    level: str | None = None
    is_certain: bool = True
    counts_if_last: bool = False
    ends_build: bool = False


@dataclass(frozen=True)
class Group:
    """The first row that fits a line counts. With no `kind`, the message's words decide it."""

    cues: tuple[str, ...]
    rows: tuple[Row, ...]
    kind: FailureKind | None = None


def _line_with(pattern: str) -> str:
    return rf"^\s*+(?P<message>.*?(?:{pattern}).*)"


ABORTS = Group(
    (
        *(words.lower() for _, _, words in SIGNALS),
        *(name.lower() for name, _, _ in SIGNALS),
        *("what():", "terminate called", "terminating ", "check failed", "assertion `", "assertion '"),
        *("assertion failed", "assert failed", "llvm error", "unreachable executed", "abort was called"),
        *("fatal python error", "fatal exception", "free(): ", "double free", "malloc(): ", "munmap_chunk"),
        *("corrupted ", "stack smashing", "sanitizer:", "symbol lookup error", "loading shared libraries"),
        *("caught signal", "on signal ", "panicked at"),
    ),
    (
        Row(ERROR, r"(?:what\(\): +|terminating (?:with|due to) uncaught exception of type )(?P<message>\S.*)"),
        Row(ERROR, r"\bCheck failed: |INTERNAL ASSERT FAILED|LLVM ERROR: |UNREACHABLE executed"),
        Row(ERROR, r"Assertion [`'].{1,400}?[`'] failed|\bAssertion failed: (?!0\b)|' panicked at"),
        Row(ERROR, r"\b(?:free|malloc|munmap_chunk)\(\): \w|double free or corruption|\* stack smashing"),
        Row(ERROR, r"corrupted (?:size vs|double-linked)|ERROR: \w+Sanitizer: "),
        Row(ERROR, r"symbol lookup error: |error while loading shared libraries: "),
        Row(WRAPPER, r"Fatal Python error: \S|Windows fatal exception: |terminate called |Abort was called at "),
        Row(WRAPPER, rf"(?:{DEATHS}) +\((?:core dumped|signal \d+|(?:{SIGNAL}))\)"),
        Row(WRAPPER, rf"(?:^`*|[\])] ?|line \d+: +\d+ |\.\.\. )(?P<message>{DEATHS})(?:: \d+|`*$|  )"),
        Row(WRAPPER, r"(?:\w::test\S{1,300}+ |sh: )(?P<message>Segmentation fault)"),
        Row(WRAPPER, rf"(?:Signal \d+ \(|\*\*\* )(?:{SIGNAL})\b.{{0,40}} received"),
        Row(WRAPPER, rf"(?:received|(?:terminated|killed|died) (?:with|by))\W+(?:signal\W+)?(?:{SIGNAL})"),
        Row(WRAPPER, r"Caught signal (?:4|6|7|8|11)\b|exited on signal \d+"),
    ),
)
RUNTIMES = Group(
    (
        *("fault from gpu", "memory access fault", "hsa_status_error", "gpu hang", "hw exception", "error by agent"),
        *("cuda error", "hip error", "nccl error", "_result_error_", "pi_error_", "cuda_error_", "_status_"),
        *("non-zero status code", "[onnxruntimeerror]", "[e:onnxruntime"),
        *("):0000-00-00-00:", "0000: inner error", "0: 0000-00-00-", "0] 0000-00-00-", "launch kernel failed"),
        *(": f ", "\nf0000 ", "\nf tensorflow/", "\nf external/"),
    ),
    (
        Row(ERROR, r"(?P<message>Non-zero status code returned while running .*?)(?= Non-zero status code|$)"),
        Row(ERROR, r"Segmentation fault from GPU|(?:Memory access fault|HW Exception) by GPU|Memory critical error by"),
        Row(ERROR, r"(?:Callback: |Queue .{0,40})?aborting with error ?: HSA_STATUS_ERROR"),
        # MindSpore logs this for every source file that it cannot find, as in any notebook.
        Row(ERROR, ASCEND, unless="Get realpath failed", level="E"),
        Row(ERROR, r"Launch kernel failed"),
        Row(ERROR, r"\bE[A-Z\d]\d{4}:? +(?:\[PID: \d+\] )?\d{4}-[\d:.-]+ +(?P<message>.+)"),
        Row(ERROR, r"\S", level="F"),
        Row(WRAPPER, r"\bE[A-Z\d]9999: Inner Error|\[ONNXRuntimeError\] : \d+ : "),
        Row(WRAPPER, r"^\W*(?P<message>(?:CUDA|HIP|NCCL) error:? .*)"),
        Row(WRAPPER, r"(?:Native API|\b\w{1,20} backend) failed.{0,80}(?:_RESULT|PI)_ERROR_"),
        # Libraries probe for devices and memory, log these, and go on.
        Row(LOGGED, r"\[E:onnxruntime[^\]]{0,200}\] (?P<message>.+)"),
        Row(LOGGED, _line_with("CUDA_ERROR_|_RESULT_ERROR_|CU(?:DNN|BLAS)_STATUS_(?!SUCCESS)")),
    ),
)
# Code that a framework generates and compiles while it runs.
GENERATED_CODE = Group(
    ("torchinductor", ".triton", "/tmp/tmp"),
    (Row(ERROR, rf"(?<!\S)(?=\S{{0,300}}(?:torchinductor|\.triton)|/tmp/tmp){DIAGNOSTIC}"),),
    FailureKind.CRASH,
)
BUILDS = Group(
    (
        *(": error", "fatal error", "catastrophic error", "undefined reference", "multiple definition", "/ld: "),
        *("\nld: ", "lld: ", "gold: ", "\nfailed: ", "z failed: "),
        *("internal compiler error", "nvcc fatal", "ptxas ", "ninja: ", "]: *** ", "make: *** "),
        *("failed building wheel", "failed to build", "build did not complete", "configuring incomplete"),
        *(" of rule '", "0: compiling ", "0: linking ", "failed: [code", "error: command '"),
        *("signal 0", "memory exhausted", ": out of memory", "git submodule update", "submodule path"),
    ),
    (
        Row(ERROR, _line_with(f"(?i:{STOPS_A_BUILD})"), unless=GOES_ON),
        Row(ERROR, DIAGNOSTIC),
        Row(ERROR, r"undefined reference to |multiple definition of |error LNK\d+: |internal compiler error: "),
        Row(ERROR, r"\b(?:ld(?:\.\w+)?|lld): (?:error: |cannot find )|(?:nvcc|ptxas) (?:fatal|error) +: "),
        Row(ERROR, r"ninja: error: |\*\*\* No rule to make target"),
        Row(WRAPPER, r"(?<![^\s/])(?:[gc]\+\+|g?cc|cc1\w*|clang\S{0,6}|icp?x|collect2): (?:fatal )?error: "),
        Row(WRAPPER, r"(?:C\+\+ compilation of rule|Linking of rule|(?<=\d: )(?:Compiling|Linking)) \S+ failed"),
        Row(WRAPPER, r"error: command '\S*(?:nvcc|[gc]\+\+|gcc|cc|clang\S*|cl|ninja|cmake)(?:\.exe)?' failed"),
        Row(WRAPPER, r"Failed building wheel for |ERROR: Failed to build "),
        Row(VERDICT, r"^ *FAILED: (?:\[code=\d+\] |\S+\.(?:o|obj|so|a|dll|lib|ddi)\b)"),
        Row(ECHO, r"ninja: build stopped|make(?:\[\d+\])?: \*\*\* .{0,300}Error \d+$", ends_build=True),
        Row(ECHO, r"Build did NOT complete|Configuring incomplete", ends_build=True),
    ),
    FailureKind.BUILD,
)
HANGS = Group(
    (
        *("operation timeout", "watchdog got stuck", "+ timeout +", "timeout >", "timeout (", "timed out"),
        *("maximum execution time", "due to time limit", "timeout: sending signal", "timeout in ", "ran time out"),
    ),
    (
        Row(ERROR, r"Watchdog caught collective operation timeout|ProcessGroup\w+'s watchdog got stuck"),
        Row(ERROR, r"\+{3} (?P<message>Timeout) \+{3}"),
        Row(ERROR, r"Work ran time out after|Failed: Timeout [>(]|Timeout \(\d+:\d\d:\d\d\)!|\bTIMEOUT in [\d.]+s"),
        # A job may as well have waited for a runner or a download.
        Row(ERROR, r"The \w+ .{0,200}has (?:exceeded the maximum execution time|timed out)", is_certain=False),
        Row(ERROR, r"CANCELLED AT .{0,40} DUE TO TIME LIMIT|timeout: sending signal \w+ to command", is_certain=False),
        Row(
            WRAPPER,
            r"(?i)^\W*(?P<message>(?:error: )?(?:command|test|process|job|build|run)\b.{0,100}timed out(?!.*retry).*)",
            is_certain=False,
        ),
    ),
    FailureKind.TIMEOUT,
)
MEMORY = Group(
    ("out of memory", "oom-kill", "oom_kill", "oomkilled", "resource_exhausted: ", "bad_alloc"),
    (
        Row(ERROR, r"(?:Memory cgroup o|O)ut of memory: Kill|Detected [1-9]\d* oom[-_]kill|Reason: +OOMKilled"),
        Row(
            ERROR,
            r"^\W*(?P<message>(?:(?:CUDA|XPU|HIP|NPU|MPS backend) out of memory\. Tried|Out of memory error on).*)",
        ),
        # Allocators log these and try again with less.
        Row(LOGGED, r"RESOURCE_EXHAUSTED: |std::bad_alloc|\bcudaErrorMemoryAllocation"),
    ),
    FailureKind.OUT_OF_MEMORY,
)
# A program's own word on its results. `FAIL` counts in capitals and at a line's edge, since any log uses the word.
VERDICTS = Group(
    (
        *(f"{before}fail" for before in ("\n", "z ", "  ", "[", "* ", "= ", "❌ ", "✗ ")),
        *(f"fail{ed}{after}" for ed in ("", "ed") for after in ("\n", " \n", ":", "]", "!", ".\n", " (")),
        *("mismatch", "not match ", "\nnot ok", "z not ok"),
    ),
    (
        Row(
            VERDICT,
            _line_with(
                r"^\s*[-=*>❌✗\[( ]*FAIL(?:ED|URE)?(?:$|[\]):! ])|^not ok\b"
                r"|[\s:.\[]FAIL(?:ED)?\]?[!.]?(?: \([^()]*\))?$|\w FAIL(?:ED)?: "
            ),
            unless=NO_VERDICT,
        ),
        Row(
            VERDICT,
            _line_with(
                r"(?i:\bmismatch(?:es|ed)?\b(?:\W*$|.{0,200}(?:\d|expected|!=))|not match (?:the )?(?:ref|exp))"
            ),
            unless=NO_VERDICT,
            is_certain=False,
        ),
    ),
    FailureKind.ASSERTION,
)
# These explain a failure when nothing else does, but seldom prove one.
ERROR_LINES = Group(
    ("\nerror: ", "z error: ", "\nfatal: ", "z fatal: ", "[error]", "died unexpectedly", "curl: (", *TROUBLE_CUES),
    (
        Row(ERROR, rf"^\s*+(?P<message>(?={MARKED}).*?(?i:{TROUBLE.pattern}).*)", unless=GOES_ON),
        Row(LOGGED, _line_with(f"(?i:{TROUBLE.pattern})"), unless=GOES_ON, level="", counts_if_last=True),
        Row(LOGGED, _line_with(f"(?i:{TROUBLE.pattern})")),
        Row(WRAPPER, _line_with("died unexpectedly"), level="E"),
        Row(LOGGED, rf"^\s*+{MARKED}", unless="exit ?code|return code"),
        Row(LOGGED, r"\S", unless="exit ?code|return code", level="E"),
    ),
)
OF_ONE_TOOL = (ABORTS, RUNTIMES, GENERATED_CODE, BUILDS, HANGS, MEMORY)
ANY_PROGRAMS = (VERDICTS, ERROR_LINES)


class Messages(Reader):
    def __init__(self, rules: Rules, group: Group) -> None:
        super().__init__(rules)
        self.cues, self._group = group.cues, group

    def read(self, line: Line) -> Iterator[Event]:
        for row in self._group.rows:
            match = re.search(row.pattern, line.text) if row.level in (None, line.level) else None
            if not match or (row.unless and re.search(row.unless, line.text.strip())):
                continue
            found = match.groupdict()
            yield Error(
                (found.get("message") or line.text[match.start() :]).strip("` ")[:LONGEST_CAUSE],
                line.number,
                Weight.SURVIVED if line.is_remark else row.weight,
                self._group.kind,
                frames=(Frame(found["file"], found.get("function"), int(found["line"])),) if "file" in found else (),
                is_certain=row.is_certain,
                counts_if_last=row.counts_if_last,
            )
            if row.ends_build:
                yield Mark.BUILD_STOPPED
            return


class OperatorRules(Reader):
    """The failure patterns of the config. Nothing is known of their cues, so they see every line."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._failures = [(re.compile(pattern), kind) for pattern, kind in rules.failures]
        self.follows = bool(self._failures)

    def read(self, line: Line) -> Iterator[Event]:
        for pattern, kind in self._failures:
            if pattern.search(line.text) or pattern.search(line.whole):
                yield Error(line.text.strip()[:LONGEST_CAUSE], line.number, Weight.RULED, kind)
                return


CMAKE_ERROR = re.compile(r"CMake Error(?: at (.{1,300}?):(\d{1,9})(?: \((\w{1,80})\))?| in [^:]{1,300})?:(.*)")
CMAKE_FOLDER = re.compile(r"The source directory(?: \S+)?$")


class CMake(Reader):
    """A line with the place, and the message indented below it."""

    cues = ("cmake error",)
    _open: Error | None = None

    def read(self, line: Line) -> Iterator[Event]:
        is_about_folder = self._open and CMAKE_FOLDER.search(self._open.message)
        if error := CMAKE_ERROR.search(line.text):
            yield from self.finish()
            frames = (Frame(error[1], error[3], int(error[2])),) if error[1] else ()
            self._open = Error(f"CMake Error:{error[4]}", line.number, ERROR, FailureKind.BUILD, frames)
        elif self._open and line.text.startswith(" ") and len(self._open.message) < LONGEST_CAUSE:
            self._open = replace(self._open, message=" ".join([self._open.message, *line.text.split()]))
        # It names a folder in a paragraph of its own, and says below what is wrong with it.
        elif self._open and (line.text or not (self._open.message.endswith(":") or is_about_folder)):
            yield from self.finish()
        self.follows = self._open is not None

    def finish(self) -> Iterator[Event]:
        error, self._open = self._open, None
        if error:
            yield error


EXIT = re.compile(
    r"(?:(?:completed|finished|exited|exits|failed|ended|terminated) with (?:exit |return |error )?(?:code|status)"
    r"|failed \(exitcode|^\W*(?:done\W+|got )?exit ?(?:code|status))[ :=]{1,4}(-?\d{1,10})\b",
    re.IGNORECASE,
)
GOOD_ENDING = re.compile(
    r"(?:^|[\]:-] )\W{0,20}(?:training (?:is )?(?:complete|completed|finished|done)|finished training|all tests passed"
    r"|build (?:completed successfully|succeeded))(?: successfully)?(?:[.!, ]*$|[.!] | in \d)"
    r"|`Trainer.fit` stopped: `max_|\{'train_runtime'|Application startup complete",
    re.IGNORECASE,
)
WISH = re.compile(r"\b(?:expect|should|if )", re.IGNORECASE)
FENCE = "```"
# What coreutils' `timeout` exits with.
TIMED_OUT = 124


class Endings(Reader):
    """How a run ends, in the words of shells, launchers and CI systems."""

    cues = (
        *("exit code", "exit status", "exitcode", "return code", "error code", "with code", "with status"),
        *("training complete", "training is ", "training finished", "training done", "finished training"),
        *("all tests passed", "build completed", "build succeeded", "fit` stopped", "train_runtime"),
        *("startup complete", f"\n{FENCE}", f"{FENCE}\n"),
    )

    def read(self, line: Line) -> Iterator[Event]:
        if FENCE in line.text:
            yield Mark.FENCE
        elif WISH.search(line.text) or WISH.search(line.above):
            return
        elif (ending := EXIT.search(line.text)) and int(ending[1]) and not line.is_remark:
            # A launcher quotes the whole command first.
            message = line.text.rpartition("'] ")[2].strip()[:LONGEST_CAUSE]
            has_hung = int(ending[1]) == TIMED_OUT
            kind = FailureKind.TIMEOUT if has_hung else FailureKind.CRASH
            weight = WRAPPER if has_hung or signal_in(message) else ECHO
            yield Error(message, line.number, weight, kind, is_certain=False)
            if "##[error]" in line.whole:
                yield Mark.ENDED_BADLY
        elif (ending and not int(ending[1])) or GOOD_ENDING.search(line.text):
            yield Mark.ENDED_WELL
