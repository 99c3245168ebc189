import pytest

from lastgood.logs import read

HANDLED = """Traceback (most recent call last):
  File "/env/site-packages/kernels/__init__.py", line 4, in load
    import fast_kernels
ModuleNotFoundError: No module named 'fast_kernels'
"""
HEALTHY = {
    "error survived before pass": f"xpu  train dla102\n{HANDLED}torch.OutOfMemoryError: XPU out of memory.\npass\n",
    "error before the case starts": f"{HANDLED}xpu  train dla102\npass\n",
    "error before a speedup": f"cuda eval  dla102\n{HANDLED}1.204x\n",
    "error before a clean exit": f"{HANDLED}Process finished with exit code 0\n",
    "error before the end of training": f"{HANDLED}step 10 loss 0.5\nTraining completed in 3 minutes\n",
    "traceback logged as a warning": "".join(
        f"W0304 10:11:12.131000 77 torch/a.py:9] {x}\n" for x in HANDLED.split("\n")
    ),
    "traceback in a vLLM warning": "".join(f"WARNING 03-04 10:11:12 [ops.py:21] {x}\n" for x in HANDLED.split("\n")),
    "fallback": f"WARNING:root:No fast kernels, falling back to the slow ones\n{HANDLED}step 1\n",
    "ignored at shutdown": f"Exception ignored in: <function Pool.__del__ at 0x7f00>\n{HANDLED}",
    "quoted in a warning": "/env/a.py:13: UserWarning: Failed to load the extension: OSError: no libjpeg\n  warn(\n",
    "quoted in an import notice": "Could not import apex: ImportError: no module named apex\n",
    "printed, and training goes on": "AttributeError: no GetPrototype\nEpoch 1/2\n469/469 - 5s - loss: 0.41\n",
    "source code": "try:\n    run()\nexcept RuntimeError: raise\n    raise ValueError('bad')\n    pass\n",
    "download retried": "WARNING: Retrying (Retry(total=4)) after: Temporary failure in name resolution\nDone\n",
    "no GPU, and none needed": "E0000 00:00:17.1 9 cuda_platform.cc:51] failed call to cuInit: CUDA_ERROR_NO_DEVICE: "
    "no CUDA-capable device is detected\nEpoch 1/1\n",
    "end of a dataset": "2025-01-02 03:04:05.6: I tensorflow/core/a.cc:404] Local rendezvous is aborting with status: "
    "OUT_OF_RANGE: End of sequence\n\t [[{{node IteratorGetNext}}]]\n",
    "loss scale overflow": "[INFO] OVERFLOW! Rank 0 Skipping step. Attempted loss scale: 65536, reducing to 32768\n"
    "{'loss': 2.1, 'grad_norm': nan, 'epoch': 0.01}\n",
    "best loss starts at infinity": "Epoch 1: val_loss improved from inf to 0.41\nbest_loss: inf\nbest loss: inf\n",
    "loss recovers": "step 1 loss: 2.0\nstep 2 loss: nan\nstep 3 loss: 1.9\n",
    "metric called error": "mean_absolute_error: 0.33\nerror: 0.02\nTop-1 Error: 23.4\n0 errors, 0 failed\n",
    "CMake probes": "-- Performing Test HAS_WERROR - Failed\n-- Could NOT find MKL\n"
    "a.cpp:3:1: warning: unused variable 'error'\n[9/9] Building CXX object Exception.cpp.o\n",
    "pip's conflict notice": "ERROR: pip's dependency resolver does not currently take into account all the packages\n",
    "expected failures": "Real failed models: 0 []\nExpected failed models: 1 [['moco', 'fail_to_run']]\n"
    "num_failed: 1\n",
    "unittest": "test_raises (t.T) ... RuntimeError: wanted\nok\ntest_gpu (t.T) ... skipped 'no GPU'\n"
    "Ran 2 tests in 1s\n\nOK\n",
    "pytest's warnings": f"=== warnings summary ===\nt.py::test_a\n{HANDLED}=== 3 passed, 1 warning in 0.1s ===\n",
    "passed on the second try": "t.py::test_a RERUN [ 50%]\nt.py::test_a PASSED [100%]\n1 passed, 1 rerun in 2.0s\n",
    "warning about speed": "This may be 30% slower. Expect a performance drop on old cards.\n",
    "speeds within noise": "Model | Inductor ratio\n-- | --\ndla102 | 0.99\nvgg16 | 1.20\n",
    "slower than eager": "dev,name,batch_size,speedup,compression_ratio\nxpu,dla102,8,0.71,0.5\n",
    "workers stopped on purpose": "W0304 10:11:12.131000 77 api.py:9] Sending process 12 closing signal SIGKILL\n",
    "docstring": 'Generated:\n    Raises:\n        ValueError: if it is empty\n        TypeError: if not\n    """\n',
    "a linter's remark": "checking cells\n1: E999 SyntaxError: invalid syntax\ndone\n",
    "advice about speed": "loading\nSaver: one core only. Using `zip` is 10x slower.\n",
    "a status word of another program": "episode 1\nTimeout\nepisode 2\n",
    "MindSpore in a notebook": "[ERROR] CORE(7,ff,python):2025-02-03-04:05:06.700.800 [a.cc:253] GetRealPath] "
    "Get realpath failed, path[/tmp/a.py]\n",
    "verbose log": "".join(f"V0304 10:11:12.131000 77 torch/a.py:9] [1/0] {x}\n" for x in HANDLED.split("\n")),
    "a printed stack": 'called from:\n  File "a.py", line 4, in load\n    step()\n',
    "network back again": "Could not resolve host: mirror.test\nfetched from the second mirror\n",
    "allocator tries again": "E0304 10:11:12.131000 77 a.cc:9] RESOURCE_EXHAUSTED: 8 bytes\nstep 1\n",
    "command": "python run.py --name crash\n",
    "NaN denied": "I could not see the loss NaN here.\n",
    "a model's name": "Training a logistic regression model\n",
    "an optional part": "Failed to load the fast kernels\nstep 1\n",
    "a script's first words": "Reproducing the crash of the failing model\nstep 1\n",
    "counts of none": "PASS: 12\nFAIL: 0\n# FAIL:  0\n0 mismatches in 4096 elements\nmismatches: 0\nTotal FAILED: 0\n",
    "a script that looks for failures": '+ grep -c FAILED\n+ echo FAIL\nif (bad) puts("FAIL");\nResult: PASS/FAIL\n',
    "mismatch of the setup": "CUDA version mismatch: 12.1 and 12.4\nsize mismatch for head.bias: 10, 1000\nstep 1\n",
    "mismatch that is allowed": "3 mismatches, within tolerance\nconv: 1 mismatch of 9000 ... OK\n",
    "failure that is expected": "softmax: FAIL (expected)\nDownload FAILED, retrying\nXFAIL: gelu\nDone\n",
    "a check that the program goes on from": "Update check failed.\nstep 1\n",
    "a test's own output": "t.py::test_a \nFAIL: on purpose\nPASSED\n1 passed in 1.0s\n",
    "fixed": "Fix the hang: the job hangs after step 3 no more.\nfail_accuracy: 0\n",
}


@pytest.mark.parametrize("log", HEALTHY.values(), ids=HEALTHY)
def test_healthy_log_gives_no_finding_and_says_why(log):
    reading = read(log)
    assert reading.findings == ()
    assert reading.machine_trouble is None
    assert reading.why


def test_warning_above_a_traceback_does_not_excuse_it():
    assert read(f"[WARNING] Failed to create a tracer: 20\n{HANDLED}").failed


def test_fallback_does_not_excuse_an_exception_that_ends_the_program():
    log = (
        'Falling back to the CPU\nTraceback (most recent call last):\n  File "run.py", line 3, in <module>\nOSError: x'
    )
    assert read(log).failed


def test_passing_run_in_another_block_of_a_report_excuses_nothing():
    assert read(f"```\n{HANDLED}```\nOn the CPU:\n```\n3 passed in 1.0s\n```\n").failed


def test_later_step_that_succeeds_does_not_excuse_a_failed_one():
    assert read(f"{HANDLED}##[error]Process completed with exit code 1.\nCleanup finished with exit code 0\n").failed


def test_clean_exit_does_not_excuse_a_lost_loss():
    assert read("step 1 loss: nan\nProcess finished with exit code 0\n").failed
