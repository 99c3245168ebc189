import pytest

from lastgood.logs import Rules, Subject, cases, read

MISMATCH = """xpu  train dla102
(I): Detected 512 spills, recompiling the kernel using large GRF mode
E0102 03:04:05.600000 71 torch/_dynamo/utils.py:17] RMSE (res-fp64): 0.00700, (ref-fp64): nan and \
shape=torch.Size([8, 16]). res.dtype: torch.float16, multiplier: 3.000000, tol: 0.001000
E0102 03:04:05.600000 71 torch/_dynamo/utils.py:16] Accuracy failed for key name stem.weight.grad
fail_accuracy
"""
ACCURACY = "dev,name,batch_size,accuracy\nxpu,dla102,8,pass\nxpu,vgg16,8,fail_accuracy\nxpu,moco,8,pass_due_to_skip\n"
PERFORMANCE = "dev,name,batch_size,speedup,abs_latency\nxpu,dla102,8,1.25,30.5\nxpu,vgg16,0,0,0\n"


def outcomes(text, **options):
    return [(result.model, result.passed, result.value) for result in read(text, **options).results]


def test_mismatch_that_is_pasted_twice_is_one_finding_with_its_measurements():
    (finding,) = read(MISMATCH * 2).findings
    assert (finding.model, finding.device, finding.mode, finding.dtype) == ("dla102", "xpu", "training", None)
    assert finding.details == {
        "tensor": "stem.weight.grad",
        "shape": [8, 16],
        "tensor_dtype": "float16",
        "rmse": 0.007,
        "reference_rmse": "nan",
        "multiplier": 3.0,
        "tol": 0.001,
        "status": "fail_accuracy",
    }


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        ("eager_two_runs_differ", "accuracy"),
        ("not_bitwise_equivalent", "accuracy"),
        ("eager_2nd_run_fail", "crash"),
        ("model_fail_to_load", "crash"),
        ("warmup_failed", "crash"),
        ("OOM", "out_of_memory"),
        ("eager_1st_run_OOM", "out_of_memory"),
        ("timeout", "timeout"),
        ("FAIL", "crash"),
    ],
)
def test_status_word_gives_the_kind(status, kind):
    (finding,) = read(f"cuda eval  vgg16                  \n{status}\n").findings
    assert (finding.model, finding.kind, finding.cause) == ("vgg16", kind, None)


def test_skipped_comparison_proves_nothing():
    reading = read("xpu  eval  vgg16     pass_due_to_skip\n")
    assert (reading.results, reading.unproven) == ((), "pass_due_to_skip")


def test_speed_line_is_a_result_with_a_value():
    reading = read("xpu  train vgg16\nrunning benchmark: 100%\n1.350x\n")
    assert [(result.passed, result.value) for result in reading.results] == [(True, 1.35)]
    assert reading.subject == Subject(model="vgg16", device="xpu", mode="training")


def test_crashed_model_does_not_taint_the_next():
    assert outcomes("xpu  eval  a1\nSegmentation fault (core dumped)\nxpu  eval  b2\npass\n") == [
        ("a1", False, None),
        ("b2", True, None),
    ]


def test_command_over_several_lines_gives_the_case():
    command = (
        "python benchmarks/dynamo/timm_models.py --training -d xpu \\\n --amp --amp-dtype bfloat16 --only dla102\n"
    )
    (finding,) = read(command + "TypeError: no\n").findings
    assert (finding.model, finding.suite, finding.dtype) == ("dla102", "timm_models", "amp_bf16")


def test_each_summary_sets_the_case_of_its_own_models():
    summary = (
        "=== Summary for torchbench {} training accuracy ===\nReal failed models: 1 [['vgg16', 'fail_accuracy']]\n"
    )
    findings = read(summary.format("float16") + summary.format("amp_bf16")).findings
    assert [finding.dtype for finding in findings] == ["float16", "amp_bf16"]


def test_csv_takes_suite_dtype_and_mode_from_its_name():
    name = "inductor_log/inductor_timm_models_amp_fp16_inference_xpu_accuracy.csv"
    passed, failed = read(ACCURACY, name=name).results
    assert (passed.suite, passed.dtype, passed.mode, passed.passed) == ("timm_models", "amp_fp16", "inference", True)
    assert (failed.finding.kind, failed.finding.dtype) == ("accuracy", "amp_fp16")


def test_joined_csv_takes_them_from_each_rows_last_field():
    part = "dev,name,batch_size,accuracy,{0}\nxpu,vgg16,8,pass,{0}\n"
    text = "".join(
        part.format(f"inductor_torchbench_{dtype}_training_xpu_accuracy.csv") for dtype in ("float32", "bfloat16")
    )
    assert [result.dtype for result in read(text).results] == ["float32", "bfloat16"]


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace("\n", "\n\n,,,\n"),
        lambda text: "Nightly results,,,\n" + text,
        lambda text: "\n".join(",".join(f'"{cell}"' for cell in row.split(",")) for row in text.splitlines()),
        lambda text: text.upper().replace("DLA", "dla").replace("VGG", "vgg"),
    ],
    ids=["plain", "semicolons", "tabs", "spaces", "blank rows", "title", "quotes", "capitals"],
)
def test_csv_reads_the_same_however_it_was_saved(rewrite):
    assert outcomes(rewrite(ACCURACY)) == [("dla102", True, None), ("vgg16", False, None)]
    assert outcomes(rewrite(PERFORMANCE)) == [("dla102", True, 1.25), ("vgg16", False, None)]


def test_table_with_a_column_for_each_dtype_gives_a_case_for_each():
    results = read("name,float32,amp_bf16\nvgg16,pass,fail_accuracy\n").results
    assert [(result.dtype, result.passed) for result in results] == [("float32", True), ("amp_bf16", False)]


@pytest.mark.parametrize(
    "table",
    [
        "| Suite | Model | Dtype / Mode | Ind Ratio | Eager Ratio |\n|---|---|---|---|---|\n"
        "| torchbench | `vgg16` | bf16 / training | 1.0 | 0.80 |\n| torchbench | moco | bf16 / training | 1.0 | 0.99 |",
        "Category\tModel\tTarget inductor\tBaseline inductor\ntorchbench_bfloat16_training\tvgg16\t50\t40\n",
        "model | dtype | 2.8.0 (ms) | 2.9.0 (ms)\n--|--|--|--\nvgg16 | bf16 | 40 | 50\n",
        "Model | Category | Latency ratio (new/old)\n-- | -- | --\nvgg16 | torchbench_bfloat16_training | 1.25x\n",
    ],
)
def test_table_of_speeds_gives_the_models_that_slowed_down(table):
    (finding,) = read(table).findings
    assert (finding.kind, finding.model, finding.dtype) == ("performance", "vgg16", "bfloat16")
    assert finding.details["ratio"] == 0.8


def test_guess_at_the_device_stays_out_of_results():
    (result,) = read(
        "Model | Result | Error\n--|--|--\nvgg16 | failed | RuntimeError: CUDA error: misaligned\n"
    ).results
    assert (result.device, result.finding.device) == (None, "cuda")


def test_row_that_cannot_be_read_is_named():
    assert "Line 2 was skipped" in read("dev,name,batch_size,accuracy\nxpu,my model,8,fail_accuracy\n").why


def test_flood_of_passes_is_cut_off_and_hides_no_failure(monkeypatch):
    monkeypatch.setattr(cases, "MAX_RESULTS", 3)
    reading = read("dev,name,batch_size,accuracy\n" + "".join(f"xpu,m{n},8,pass\n" for n in range(5)) + "xpu,z,8,OOM\n")
    assert [result.model for result in reading.results] == ["m0", "m1", "m2", "z"]
    assert "more than 3 results" in reading.left_out


def test_full_width_letters_and_digits_in_a_table_read_as_plain_ones():
    assert read(PERFORMANCE.replace("xpu,dla102,8,1.25", "ｘｐｕ,ｄｌａ１０２,8,１.２５")) == read(PERFORMANCE)


def test_line_break_in_a_quoted_cell_stays_in_its_row():
    reading = read('dev,name,note,accuracy\nxpu,a,"seen twice,\n\nsee ""b""",fail_accuracy\nxpu,b,,pass\n')
    assert [(result.model, result.passed) for result in reading.results] == [("a", False), ("b", True)]
    assert (reading.findings[0].line, reading.left_out) == (2, None)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("dev,name,speedup\nxpu,a,n/a\nxpu,b,\n", "Line 2 was skipped: its speed-up 'n/a' is not a number. 2 rows"),
        ("dev,name,accuracy\nxpu,,fail_accuracy\n", "Line 2 was skipped: it names no model"),
        ("dev,batch_size,accuracy\nxpu,8,pass\n", "no column called name"),
        ('dev,name,accuracy\nxpu,"a,pass\nxpu,b,pass\n', "a quoted cell does not end"),
    ],
)
def test_what_a_table_loses_is_told(table, words):
    reading = read(table)
    assert (reading.results, words in reading.left_out) == ((), True)


def test_change_in_percent_is_slower_by_what_its_column_measures():
    table = "Model | Latency change | Throughput change\n--|--|--\na | +25% | \nb | -25% | +30%\nc | | -20%\n"
    assert [(finding.model, finding.details["ratio"]) for finding in read(table).findings] == [("a", 0.8), ("c", 0.8)]


def test_second_header_row_labels_the_rows_below():
    (finding,) = read("Model | float16\n--|--\ntraining | training\ndla102 | fail_to_run\n").findings
    assert (finding.model, finding.dtype, finding.mode) == ("dla102", "float16", "training")


def test_dashboard_table_is_read_by_its_current_status():
    table = "| name | prev_status | cur_status |\n+--+--+--+\n| a | pass | fail_accuracy |\n| b | oom | pass |\n"
    assert [(result.model, result.passed) for result in read(table).results] == [("a", False), ("b", True)]


def dashboard(caption, *rows):
    rule = "+------+-------------+------------+\n"
    cells = "".join(f"| {name} | {before} | {now} |\n" for name, before, now in rows)
    return f"{caption}\n~~~\n{rule}| name | prev_status | cur_status |\n{rule}{cells}{rule}~~~\n\n"


def test_dashboard_numbers_are_speedups_only_under_that_caption():
    text = dashboard("Performance speedup regressions", ("slow", 1.5, 1.2), ("noisy", 0.97, 0.94), ("dead", 1.3, 0.0))
    text += dashboard("Peak Memory Compression Ratio regressions", ("large", 1.0, 0.5))
    found = [(it.model, it.kind, it.details.get("ratio")) for it in read(text).findings]
    assert found == [("slow", "performance", 0.8), ("dead", "crash", None)]


@pytest.mark.parametrize(
    "table",
    [
        "Test case | Model | Status\n-- | -- | --\ntorchbench_fp32 | timm_nfnet | fail_accuracy\n",
        "<p>torchbench in fp32</p><table><tr><th>name</th><th>accuracy</th></tr>\n"
        "<tr><td>timm_nfnet</td><td>fail_accuracy</td></tr></table>\n",
        "torchbench_accuracy_fp32 timm_nfnet\nxpu  train timm_nfnet\nfail_accuracy\n",
    ],
)
def test_suite_and_dtype_come_from_a_label_a_caption_or_a_heading(table):
    (finding,) = read(table).findings
    assert (finding.model, finding.suite, finding.dtype) == ("timm_nfnet", "torchbench", "float32")


def test_performance_row_gives_both_latencies_and_zeros_fail_the_speed_check():
    timed, failed = read(PERFORMANCE).results
    assert (timed.kind, timed.latency, timed.eager_latency) == ("performance", 30.5, 38.125)
    assert (failed.kind, failed.finding.kind, failed.finding.check) == ("performance", "crash", "performance")


@pytest.mark.parametrize(
    ("log", "name", "kind"),
    [
        (ACCURACY, "", "accuracy"),
        ("xpu  eval  a1\npass\nxpu  eval  b2\nSegmentation fault\n", "", "accuracy"),
        ("xpu  eval  a1\nSegmentation fault\nxpu  eval  b2\n1.2x\n", "", "performance"),
        ("xpu  eval  a1\nOOM\n", "inductor_xpu_performance_card0.log", "performance"),
        ("python timm_models.py --performance --only a1\nTypeError: x\n", "", "performance"),
        ("cpu  train a1\nstep 0 loss 1.0\npass\ncpu  train b2\nstep 0 loss nan\nfail_divergence\n", "", "divergence"),
        ("t.py::test_a PASSED\nt.py::test_b FAILED\n", "accuracy.log", None),
    ],
)
def test_passes_and_failures_of_one_run_have_one_kind(log, name, kind):
    assert {result.kind for result in read(log, name=name).results} == {kind}


@pytest.mark.parametrize("above", ["", "Some words first.\n" * 9], ids=["file", "within a log"])
def test_comment_does_not_end_a_table(above):
    table = 'name,float32\na,pass\n# see the 5" screen\nb,fail_accuracy\n#c,pass\nd,pass\n'
    assert outcomes(above + table) == [("a", True, None), ("b", False, None), ("d", True, None)]


def test_slowdown_of_only_the_eager_run_is_the_eager_case():
    table = "Model | Inductor ratio | Eager ratio\n--|--|--\na | 1.0 | 0.8\nb | 0.7 | 0.6\n"
    assert [(it.variant, it.details["ratio"]) for it in read(table).findings] == [("eager", 0.8), (None, 0.7)]


def checked(*rows):
    return "".join(f"{model:34}  {words}\n" for model, words in rows)


def test_of_the_checks_against_expected_accuracy_only_fail_is_a_failure():
    reading = read(
        checked(
            ("a", "PASS"),
            ("b", "XFAIL"),
            ("c", "FAIL:     accuracy=fail_accuracy, expected=pass"),
            ("d", "IMPROVED: accuracy=pass, expected=fail_to_run"),
            ("e", "FAIL_BUT_FLAKY: accuracy=fail_to_run, expected=pass"),
            ("f", "MISSING_EXPECTED: accuracy=fail_to_run, expected=None"),
        )
        + "\nError: 1 models have accuracy status regressed:\n    c\n"
    )
    assert [(it.model, it.passed, it.kind) for it in reading.results] == [
        ("a", True, "accuracy"),
        ("c", False, "accuracy"),
        ("d", True, "accuracy"),
    ]


def test_closing_list_of_the_accuracy_check_adds_the_models_whose_rows_are_cut_off():
    closing = "\nError: 2 models have accuracy status regressed:\n    a org/b-1.5\n"
    reading = read(checked(("a", "FAIL:     accuracy=fail_to_run, expected=pass")) + closing)
    assert sorted((it.model, it.kind) for it in reading.findings) == [("a", "crash"), ("org/b-1.5", "accuracy")]
    assert [it.model for it in read(closing).findings] == ["a", "org/b-1.5"]


def test_sentence_in_place_of_the_closing_list_names_no_model():
    reading = read("Error: 2 models have accuracy status regressed:\nsee the job for which\n")
    assert not any(it.model for it in reading.findings)


def test_more_graph_breaks_than_expected_are_found_again_in_a_run_that_only_counts_them():
    rows = ("a", "PASS"), ("b", "FAIL:    graph_breaks=7, expected=5"), ("c", "IMPROVED: graph_breaks=0, expected=1")
    reading = read(checked(*rows))
    assert [(it.kind, it.passed) for it in reading.results] == [("graph_breaks", it) for it in (True, False, True)]
    rules = Rules().for_rerun(reading.findings[0])
    reruns = [read(f"cpu  eval  b\npass\ngraph_breaks={count}\n", rules).findings for count in (5, 6)]
    assert [[finding.kind for finding in findings] for findings in reruns] == [[], ["graph_breaks"]]


def test_bare_pass_belongs_to_the_script_that_the_log_shows_running():
    command = "+ python benchmarks/dynamo/check_{}.py --actual out/training_torchbench.csv\n"
    log = "".join(command.format(script) + checked(("a", "PASS")) for script in ("accuracy", "graph_breaks"))
    assert [(it.kind, it.mode) for it in read(log).results] == [("accuracy", "training"), ("graph_breaks", "training")]
    assert read(checked(("a", "PASS"))).results[0].is_kind_open


@pytest.mark.parametrize("cells", ["1.5;1,230.0", "1,5;1.230,0", "1,5;1 230,0", "1.5;1,230"])
def test_latency_may_have_its_thousands_marked(cells):
    assert read(f"name;speedup;abs_latency\na;{cells}\n").results[0].latency == 1230
