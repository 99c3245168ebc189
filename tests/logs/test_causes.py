import pytest

from lastgood.logs import FailureKind, Rules, read


def traceback(error, file="/src/torch/nn/functional.py", function="gelu"):
    return f'Traceback (most recent call last):\n  File "{file}", line 7, in {function}\n    step()\n{error}\n'


CHAINED = "\nThe above exception was the direct cause of the following exception:\n\n"
HANDLING = "\nDuring handling of the above exception, another exception occurred:\n\n"
ASCEND = "[ERROR] {}(4100,python3):2025-02-03-04:05:06.700.800 [{}.cc:12]4100 Check: {}\n"
FAILURES = {
    "innermost of a chain": (
        traceback("TypeError: inner") + CHAINED + traceback("OSError: outer"),
        "crash",
        "TypeError: inner",
    ),
    "raised after a failed lookup": (
        traceback("KeyError: 'k'") + HANDLING + traceback("OSError: real"),
        "crash",
        "OSError: real",
    ),
    "nested in a message": (
        traceback("torch._inductor.exc.InductorError: KeyError: 'op3'"),
        "crash",
        "KeyError: 'op3'",
    ),
    "below its wrapper": (
        traceback("torch._dynamo.exc.BackendCompilerFailed: backend='inductor' raised:\nTypeError: no layout"),
        "crash",
        "TypeError: no layout",
    ),
    "without a message": (traceback("AssertionError"), "crash", "AssertionError in gelu"),
    "with an unusual name": (traceback("StopIteration"), "crash", "StopIteration in gelu"),
    "plain Exception": (traceback("Exception: no such layer"), "crash", "Exception: no such layer"),
    "message on a later line": (traceback("AssertionError: \nNot equal to tolerance rtol=1"), "assertion", "Not equal"),
    "quoted in a sentence": ("It now stops with `ValueError: bad stride` on start.", "crash", "ValueError: bad stride"),
    "in a vLLM worker": (
        "(Worker rank=1 pid=7) ERROR 03-04 10:11:12 [a.py:4] RuntimeError: NCCL error (set NCCL_DEBUG=INFO)\n"
        "RuntimeError: Engine core initialization failed. See root cause above.",
        "crash",
        "NCCL error",
    ),
    "in a notebook": (
        "ValueError      Traceback (most recent call last)\n----> 1 f()\n\nValueError: bad\n",
        "crash",
        "bad",
    ),
    "first of Ascend's errors": (
        ASCEND.format("OP", "pool", "window is empty") + ASCEND.format("GE", "pass", "infer shape failed"),
        "crash",
        "window is empty",
    ),
    "ONNX Runtime in prose": (
        "log: Non-zero status code returned while running Add node. Name:'a' Status Message: HIP error hipErrorUnknown",
        "crash",
        "hipErrorUnknown",
    ),
    "Paddle": (
        "Error Message Summary:\n------\nFatalError: `Segmentation fault` is detected by the operating system.",
        "crash",
        "Segm",
    ),
    "TensorFlow's node": (
        traceback("tensorflow.errors.ResourceExhaustedError: Graph execution error:")
        + "\nOOM when allocating tensor with shape[8]\n\t [[{{node model/Conv2D}}]]\n",
        "out_of_memory",
        "OOM when allocating",
    ),
    "XLA's check": (
        "2025-01-02 03:04:05.6: F external/xla/a.cc:54] Check failed: n > 0\nAborted (core dumped)",
        "crash",
        "n > 0",
    ),
    "JAX": (
        traceback("jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: 8 bytes"),
        "out_of_memory",
        "RESOURCE",
    ),
    "C++ exception": (
        "terminate called after throwing an instance of 'c10::Error'\n  what():  bad stream\n",
        "crash",
        "bad stream",
    ),
    "C assertion": ("python: a.h:13: int f(): Assertion `n > 0' failed.\nAborted (core dumped)", "crash", "`n > 0'"),
    "signal in a script": ("run.sh: line 5:  2581 Segmentation fault      python a.py", "crash", "Segmentation fault"),
    "signal in a launcher": (
        "[ERROR] [launch.py:4] ['python', 'a.py'] exits with return code = -9",
        "crash",
        "code = -9",
    ),
    "killed": ("Loading shards: 50%\nKilled\n", "crash", "Killed"),
    "killed for memory": ("slurmstepd: error: Detected 1 oom-kill event(s) in step 4", "out_of_memory", "oom-kill"),
    "job timed out": (
        "##[error]The job running on runner a has exceeded the maximum execution time of 9 minutes.",
        "timeout",
        "maximum",
    ),
    "a file that PyTorch's runner stopped": (
        "Got exit code 124\n" + traceback("RuntimeError: test_ops 4/10 failed!"),
        "timeout",
        "124",
    ),
    "GCC": ("a.cpp:8:1: error: no member 'at'\nninja: build stopped: subcommand failed.", "build", "no member 'at'"),
    "MSVC": ("C:\\src\\a.cpp(8): error C2039: 'at': is not a member", "build", "C2039"),
    "linker": (
        "a.cpp:(.text+0xe): undefined reference to `f()'\ncollect2: error: ld returned 1 exit status",
        "build",
        "`f()'",
    ),
    "CMake": (
        "CMake Error at a.cmake:3 (message):\n  SYCL was not\n  found\n\n-- Configuring incomplete",
        "build",
        "SYCL was not found",
    ),
    "generated code": ("/tmp/torchinductor_ci/a/b.cpp:8:1: error: no member 'at'", "crash", "no member"),
    "NaN loss": ("{'loss': 1.2, 'epoch': 1}\n{'loss': nan, 'epoch': 2}\n", "divergence", "nan"),
    "MindSpore's loss": ("epoch: 1 step: 2, loss is nan\n", "divergence", "loss is nan"),
    "loss scale": (traceback("Exception: Current loss scale already at minimum"), "divergence", "loss scale"),
    "only setup.py's word": (
        traceback(
            "subprocess.CalledProcessError: Command '['cmake', '--build', '.']' returned non-zero exit status 1."
        ),
        "build",
        "cmake",
    ),
    "XCCL's watchdog": (
        "[E302 10:11:12.1 ProcessGroupXCCL.cpp:9] Work ran time out after 9 ms.",
        "timeout",
        "Work ran",
    ),
    "status word alone": ("loading\nOOM\n", "out_of_memory", "OOM"),
    "Bazel": ("ERROR: /a/BUILD:7:1: Compiling a/b.cc failed: (Exit 4): gcc failed", "build", "Compiling a/b.cc"),
    "NaN logged as zero": ("{'loss': 0.0, 'grad_norm': nan, 'epoch': 0.1}", "divergence", "nan"),
    "setuptools": ("error: command '/usr/bin/gcc' failed with exit code 1", "build", "gcc"),
    "HSA": ("Memory critical error by agent node-1 on address 0x7f00.", "crash", "Memory critical"),
    "pytest's last lines": ("E       AssertionError: sums differ", "assertion", "sums differ"),
    "a verdict with a reason": ("FAIL: row 3 differs by 0.5\nrelu\nPASS\n", "assertion", "FAIL: row 3"),
    "a verdict that is not Ninja's": ("FAILED: the loss did not fall\n", "assertion", "did not fall"),
    "a verdict at the end": ("ADD(type=f32): OK\nMUL(type=f16): NMSE = 0.1 > 1e-7 FAIL\n", "assertion", "MUL"),
    "a verdict in brackets": ("[PASS] add\n[FAIL] mul\n", "assertion", "mul"),
    "a mismatch": ("checking\noutput mismatch at 17: got 0.5, want 0.25\ndone\n", "assertion", "mismatch at 17"),
    "a mismatch in two words": ("running on cpu\nResults mismatch!\n", "assertion", "mismatch"),
    "an error above a verdict": (traceback("TypeError: real") + "FAIL\n", "crash", "TypeError: real"),
    "the target that Ninja names, and not what the job prints afterwards": (
        "FAILED: [code=127] src/a.cc.o\nninja: build stopped: subcommand failed.\n" + traceback("OSError: no upload"),
        "build",
        "src/a.cc.o",
    ),
    "logged before an exit": (
        "ERROR: no such dataset\n##[error]Process completed with exit code 2.",
        "crash",
        "no such dataset",
    ),
}


@pytest.mark.parametrize(("log", "kind", "cause"), FAILURES.values(), ids=FAILURES)
def test_failure_has_one_finding_with_its_kind_and_cause(log, kind, cause):
    (finding,) = read(log).findings
    assert finding.kind == kind
    assert cause in finding.cause


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("##[error]Process completed with exit code 1.", "crash"),
        ("weight gradient: relative error 1.35e+00, allowed 1.00e-03\nFAIL\n", "assertion"),
        (traceback("").rstrip(), "crash"),
        ("ValueError      Traceback (most recent call last)\n----> 1 f()\n", "crash"),
        ("ninja: build stopped: subcommand failed.", "build"),
    ],
)
def test_failure_without_a_message_gets_no_invented_cause(log, kind):
    (finding,) = read(log).findings
    assert (finding.kind, finding.cause) == (kind, None)


@pytest.mark.parametrize("prefix", ["> ", "> > ", "2025-01-02 03:04:05.678 | ", "trainer-1  | "])
def test_quoted_traceback_reads_as_a_plain_one(prefix):
    log = traceback("StopIteration")
    assert read("".join(prefix + line for line in log.splitlines(keepends=True))).findings == read(log).findings


def test_message_in_json_ends_with_its_first_line():
    (finding,) = read('{"message": "TypeError: no layout\\n\\nTo run it: python test_a.py T.test_b\\n"}').findings
    assert (finding.cause, finding.test_id) == ("TypeError: no layout", "test_a.py::T::test_b")


def test_failure_belongs_to_each_test_that_the_report_says_to_run():
    reading = read("```\npytest t.py::test_a\npytest t.py::test_b\n" + traceback("TypeError: x"))
    assert [finding.test_id for finding in reading.findings] == ["t.py::test_a", "t.py::test_b"]


@pytest.mark.parametrize(
    ("report", "case"),
    [
        ("Model: mine\nTypeError: x", "mine"),
        ("pytest t.py::TestOps -k test_add\nTypeError: x", "t.py::TestOps::test_add"),
        ("FAILED t.py::T::testScan_jit=False - TypeError: x", "t.py::T::testScan_jit=False"),
        ("Running TorchBenchModelConfig(name='mine', test='eval', device='xpu')\nTypeError: x", "mine"),
    ],
)
def test_failure_of_no_case_belongs_to_the_one_that_the_report_names(report, case):
    assert [finding.model or finding.test_id for finding in read(report).findings] == [case]


def test_each_command_that_a_report_lists_is_a_case():
    commands = (f"python timm_models.py --training --{dtype} --only dla102\n" for dtype in ("float16", "bfloat16"))
    findings = read(f"TypeError: x\n```\n{''.join(commands)}```\n").findings
    assert [finding.dtype for finding in findings] == ["float16", "bfloat16"]


def test_model_that_a_program_mentions_is_not_blamed():
    assert read("Backbones:\n- resnet50\n" + traceback("TypeError: x")).findings[0].model is None


@pytest.mark.parametrize(
    ("report", "device"),
    [
        ("DISABLED test_add_cuda (__main__.T)\nPlatforms: rocm", "rocm"),
        ("FAILED t.py::test_cpu_offload\nRun on the XPU.", "xpu"),
        ("TypeError: x\nOn an XPU. An A100 is fine.", "xpu"),
        ("TypeError: x\nOn an A100.", None),
    ],
)
def test_firmest_word_on_the_device_counts(report, device):
    assert [finding.device for finding in read(report).findings] == [device]


def test_flood_of_tracebacks_hides_no_later_case():
    flood = traceback("TypeError: again") * 2000
    reading = read(f"xpu  train a\n{flood}xpu  train b\n{traceback('OSError: late')}")
    assert [(finding.cause, len(finding.details["frames"])) for finding in reading.findings] == [
        ("TypeError: again", 1),
        ("OSError: late", 1),
    ]


def test_interleaved_ranks_keep_their_own_frames():
    one, other = traceback("TypeError: first", "one.py"), traceback("OSError: second", "other.py")
    lines = zip(one.splitlines(), other.splitlines(), strict=True)
    (finding,) = read("".join(f"[rank3]: {mine}\n[rank0]: {theirs}\n" for mine, theirs in lines)).findings
    assert finding.cause == "TypeError: first"
    assert finding.details["frames"] == [{"file": "one.py", "function": "gelu", "line": 7}]


def test_details_name_the_operators_of_message_and_frames():
    (finding,) = read(traceback("NotImplementedError: Could not run 'aten::erf'")).findings
    assert finding.details["operators"] == ["aten::erf", "gelu"]


def test_frames_of_a_fatal_signal_are_put_innermost_last():
    log = "Fatal Python error: Segmentation fault\n\nCurrent thread 0x7f (most recent call first):\n"
    (finding,) = read(log + '  File "in.py", line 1 in inner\n  File "out.py", line 2 in outer\n').findings
    assert [frame["function"] for frame in finding.details["frames"]] == ["outer", "inner"]


def test_line_of_the_cause_is_counted_across_chunks():
    (finding,) = read("all is well\n" * 60_000 + "TypeError: late\n").findings
    assert finding.line == 60_001


def test_error_at_the_end_of_one_huge_line_is_found():
    (finding,) = read("all is well " * 100_000 + "TypeError: late").findings
    assert (finding.cause, finding.line) == ("TypeError: late", 1)


@pytest.mark.parametrize(
    "log",
    [
        traceback("OSError: [Errno 28] No space left on device"),
        traceback("socket.gaierror: [Errno -3] Temporary failure in name resolution")
        + HANDLING
        + traceback("OSError: x"),
        "xpu  eval  dla102\n" + traceback("RuntimeError: No XPU devices are available.") + "eager_fail_to_run",
        "fatal: unable to access 'https://example.test/a.git/': Could not resolve host: example.test",
        traceback("ConnectionRefusedError: [Errno 111] Connection refused")
        + CHAINED
        + traceback("huggingface_hub.errors.LocalEntryNotFoundError: Please check your connection"),
        traceback("requests.exceptions.HTTPError: 403 Client Error: Forbidden for url: https://hub.test/a.bin"),
        "fetching\nCould not resolve host: example.test\n",
        "a.cpp:9:1: fatal error: error writing to /tmp/cc.s: No space left on device",
        "FAILED: a.cpp.o\nc++: fatal error: Killed signal terminated program cc1plus\nninja: build stopped: failed.",
        "g++: internal compiler error: Killed (program cc1plus)\nmake: *** [a.o] Error 4",
        "clang++: error: unable to execute command: Killed",
        "collect2: fatal error: ld terminated with signal 9 [Killed]",
        "Could not find any of CMakeLists.txt in third_party/gloo\nDid you run 'git submodule update --init'?",
        "CMake Error at CMakeLists.txt:3 (add_subdirectory):\n  The source directory\n\n    /src/third_party/fmt\n\n"
        "  does not contain a CMakeLists.txt file.\n\n\n-- Configuring incomplete, errors occurred!",
        "fatal: Fetched in submodule path 'third_party/fmt', but it did not contain 1a2b3c4.",
    ],
)
def test_cause_in_the_machine_is_told_apart(log):
    assert read(log).machine_trouble


def test_warning_about_the_network_does_not_blame_the_machine_for_a_later_error():
    reading = read("WARNING: Retrying after: Network is unreachable\n" + traceback("TypeError: real"))
    assert reading.failed
    assert reading.machine_trouble is None


def test_job_that_updates_its_submodules_is_not_blamed_for_a_compile_error():
    assert read("##[group]Run git submodule update --init\na.cpp:8:1: error: no member 'at'").machine_trouble is None


def test_refused_connection_between_ranks_may_be_a_commits_fault():
    assert read(traceback("ConnectionRefusedError: [Errno 111] Connection refused")).machine_trouble is None


@pytest.mark.parametrize("log", ["FAIL\n", "cpu  eval  vgg16\nFAIL\n"])
def test_operators_pattern_sees_a_line_that_is_only_fail(log):
    (finding,) = read(log, Rules(failures=(("^FAIL", FailureKind.ACCURACY),))).findings
    assert (finding.kind, finding.cause) == ("accuracy", "FAIL")


def test_operators_noise_is_not_read():
    assert not read(traceback("TypeError: known"), Rules(noise=("^TypeError: known",))).failed


def test_operators_pattern_is_a_failure_anywhere_in_a_long_log():
    rules = Rules(failures=(("^checksum off", FailureKind.ACCURACY),))
    (finding,) = read("fine\n" * 20_000 + "2026-01-02T03:04:05.6Z checksum off by 3\n", rules).findings
    assert (finding.kind, finding.cause) == ("accuracy", "checksum off by 3")


@pytest.mark.parametrize(
    ("body", "cause"),
    [(traceback("TypeError: gelu() takes one tensor, not two"), "TypeError: gelu() takes one tensor, not two"),
     ("no log was kept", "TypeError: gelu() takes...")],
)  # fmt: skip
def test_error_in_a_title_counts_only_when_the_body_has_none(body, cause):
    (finding,) = read(f"TypeError: gelu() takes...\n\n### What happened\n```\n{body}\n```\n").findings
    assert finding.cause == cause
