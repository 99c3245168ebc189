"""A reading is sure only where a machine format names a case or a cause, or shows a run that ended well."""

import pytest

from lastgood.logs import as_json, read

EXIT = "##[error]Process completed with exit code 1.\n"
SLOWER = "Model | Inductor ratio\n-- | --\ndla102 | 0.81\n"
UNSURE = {
    "prose": ("# resnet50 crashes\n\nI upgraded from torch 2.8.0 and now it crashes.", "holds no traceback"),
    "a status word in a sentence": ("Several models got `fail_accuracy` tonight.", "holds no traceback"),
    "a benchmark that stops": ("xpu  train dla102\n", "holds no traceback"),
    "NaN in a sentence": ("Since 2.9 the loss becomes NaN.", "loss becomes NaN"),
    "an exit status": (EXIT, "no test or traceback"),
    "a missing artifact": (
        "##[error]Artifact not found for name: wheel\n" + EXIT + "##[error]No hook",
        "Artifact not found",
    ),
    "an action's exception": ("##[error]HttpError: Resource not accessible by integration\n", "HttpError"),
    "a pod that is killed": ("##[error]Process completed with exit code 137.", "137"),
    "a job's time limit": ("##[error]The job has exceeded the maximum execution time of 9 minutes", "maximum"),
    "credentials": ("fatal error: Unable to locate credentials\n" + EXIT, "trouble with the machine"),
    "an upload that fails after the tests": ("7 passed in 1.0s\n##[error]No bucket\n" + EXIT, "No bucket"),
    "the workflow's own script": (
        'Traceback (most recent call last):\n  File ".github/merge.py", line 1, in f\nOSError: stale branch',
        "stale branch",
    ),
    "an error in unknown JSON": ('{"tests": [{"stack": "TypeError: x"}]}', "TypeError"),
    "an error in a sentence": ("One try failed with `OSError: no disk` on that node.", "OSError: no disk"),
    "a bare verdict": ("checking\nFAIL\n", "no test or traceback"),
    "a baseline in a sentence": (f"It is slower than the torch 2.11 wheel.\n\n{SLOWER}", "(2.11)"),
}
SURE = {
    "a traceback": 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nOSError: no\n' + EXIT,
    "a listed test": "FAILED t.py::test_a\n",
    "a summary alone": "=== 2 failed, 7 passed in 1.0s ===\n",
    "CTest's summary alone": "67% tests passed, 1 tests failed out of 3\n",
    "a status line": "fail_accuracy\n",
    "a signal": "Segmentation fault (core dumped)\n",
    "a logged NaN": "step 7 loss: nan\n",
    "a slowdown": SLOWER,
    "a slowdown with a labelled baseline": f"It is slower than the torch 2.11 wheel.\ngood: torch 2.11\n\n{SLOWER}",
    "a run that ended well": "7 passed in 1.0s\n",
}


@pytest.mark.parametrize(("text", "guess"), UNSURE.values(), ids=UNSURE)
def test_reading_that_is_not_sure_shows_its_guess_and_asks(text, guess):
    parsed = as_json(read(text))
    assert (parsed["sure"], guess in parsed["question"], parsed["question"][-1]) == (False, True, "?")


@pytest.mark.parametrize("text", SURE.values(), ids=SURE)
def test_machine_format_needs_no_question(text):
    parsed = as_json(read(text))
    assert (parsed["sure"], parsed["question"]) == (True, None)
