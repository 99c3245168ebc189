import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.logs import Rules, as_json, read
from lastgood.logs.decoding import holds_more

SETTINGS = {"device": "xpu", "amp_dtype": "bfloat16", "disable_cudagraphs": True, "dynamic_shapes": True}
SETTINGS |= {"accuracy": True, "batch_size": 8}


def record(model, metric, value, **benchmark):
    values = {"benchmark_values": [value]}
    return {
        "benchmark": {"name": "TorchInductor", "mode": "training", "dtype": "amp", "extra_info": SETTINGS} | benchmark,
        "model": {"name": model, "origins": ["timm_models"]},
        "metric": {"name": metric, **({"extra_info": values} if isinstance(value, str) else values)},
    }


HARNESS = [
    *(record("a", *measure) for measure in [("speedup", 2.0), ("abs_latency", 10.0), ("compilation_latency", 70.0)]),
    *(record("b", *measure) for measure in [("speedup", 0.0), ("abs_latency", 0.0)]),
    *(record("c", *measure) for measure in [("accuracy", "fail_accuracy"), ("compilation_latency", 9.0)]),
]
TORCHBENCH = {
    "name": "test_bench",
    "environ": {"pytorch_git_version": "1a2b3c4d"},
    "metrics": {
        "model=a, test=train, device=cuda, bs=None, extra_args=[], metric=latencies": 4.5,
        "model=a, test=train, device=cuda, bs=None, extra_args=[], metric=gpu_peak_mem": 1.5,
        "test_eval[b-cuda-eager]_latency": "oom",
        "c-eval_latency": "not_implemented",
    },
}
GOOGLE = {
    "context": {},
    "benchmarks": [
        *({"name": "BM_add/8", "real_time": time, "time_unit": "us"} for time in (900, 1000, 5000)),
        {"name": "BM_add/8_stddev", "run_name": "BM_add/8", "aggregate_name": "stddev", "real_time": 3},
        {"name": "BM_mul", "error_occurred": True, "error_message": "no such kernel", "real_time": 0},
        {"name": "BM_div", "skipped": True, "real_time": 0},
    ],
}
PYTEST = {"machine_info": {}, "benchmarks": [{"fullname": "t.py::test_add[1]", "stats": {"median": 0.25, "mean": 9}}]}
FORMATS = {
    "database": (HARNESS, [("a", True, 10.0), ("b", False, None), ("c", False, None)]),
    "seconds": ([record("org/m", "median_latency_s", 1.5, name="serving", extra_info={})], [("org/m", True, 1500.0)]),
    "TorchBench": (TORCHBENCH, [("a", True, 4.5), ("b", False, None)]),
    "Google Benchmark": (GOOGLE, [("BM_add/8", True, 1.0), ("BM_mul", False, None)]),
    "pytest-benchmark": (PYTEST, [("t.py::test_add[1]", True, 250.0)]),
    "rows": ([{"name": "a", "accuracy": "pass"}], [("a", True, None)]),
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(("document", "results"), FORMATS.values(), ids=FORMATS)
def test_results_have_their_latency_in_milliseconds(document, results, indent):
    reading = read(json.dumps(document, indent=indent))
    assert [(it.model or it.test_id, it.passed, it.latency) for it in reading.results] == results


def test_benchmarks_own_lines_name_their_case_in_full():
    timed, zeros, wrong = read("\n".join(map(json.dumps, HARNESS)), Rules(variants=("dynamic", "batch-*"))).results
    assert (timed.suite, timed.dtype, timed.mode, timed.variant) == ("timm_models", "amp_bf16", "training", "dynamic")
    assert (timed.eager_latency, zeros.kind, wrong.kind) == (20.0, "performance", "accuracy")


def test_time_of_a_step_of_compiling_is_no_latency():
    reading = read(json.dumps(record("a", "min_cut_rematerialization_partition_time", 0.03)))
    assert (reading.results, reading.is_unknown_format) == ((), False)


def test_record_that_is_cut_off_is_named():
    reading = read("\n".join(map(json.dumps, HARNESS))[:-9])
    assert (len(reading.results), "Line 7 was skipped" in reading.left_out) == (3, True)


def test_torchbench_gives_the_commit_that_it_ran():
    assert read(json.dumps(TORCHBENCH)).bad == {"pytorch": "1a2b3c4d"}


def test_measure_per_token_is_no_secret():
    assert read(json.dumps(PYTEST | {"ms/token": 12.3456789, "unit": "ms"})).results


def test_log_in_json_lines_is_a_log():
    reading = read('{"step": 1}\n{"step": 2}\n')
    assert (reading.failed, reading.is_unknown_format) == (False, False)


values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5) | st.just("\0\ud800 x"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.slow
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([document for document, _ in FORMATS.values()]), values, st.data())
def test_any_value_in_any_place_gives_a_reading_that_can_be_stored(document, value, data):
    def changed(node):
        if not (isinstance(node, dict | list) and node and data.draw(st.integers(0, 7))):
            return value
        copy = node.copy()
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        copy[key] = changed(node[key])
        return copy

    reading = read(json.dumps(changed(document)))
    results = [(it.model, it.test_id, it.value, it.latency) for it in reading.results]
    assert b"\\u0000" not in json.dumps([as_json(reading), results], allow_nan=False, ensure_ascii=False).encode()


def test_results_that_a_report_quotes_are_read():
    (finding,) = read(f"### Tonight\n```json\n{json.dumps(TORCHBENCH, indent=4)}\n```\n").findings
    assert (finding.model, finding.kind) == ("b", "out_of_memory")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.dictionaries(st.text('{"\\a', max_size=3), st.text('{[,"\\', max_size=40), max_size=2), max_size=6))
def test_objects_are_counted_without_parsing_whatever_their_strings_hold(objects):
    assert holds_more(json.dumps(objects).encode(), 3) == (len(objects) > 3)
