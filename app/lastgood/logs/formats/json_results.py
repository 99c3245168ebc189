"""Results in JSON: PyTorch's benchmarks and database, TorchBench, GoogleTest, Google Benchmark and pytest-benchmark."""

from __future__ import annotations

import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from statistics import median
from typing import Any

from lastgood.logs import statuses
from lastgood.logs.decoding import holds_more
from lastgood.logs.errors import error_of
from lastgood.logs.events import Event, LeftOut, Outcome, Unknown
from lastgood.logs.formats.native_tests import GOOGLETEST_FAILURE, googletest_error
from lastgood.logs.labels import Marked
from lastgood.logs.masking import mask
from lastgood.logs.records import FailureKind, NotRun, Rules, Subject, Unrun
from lastgood.logs.scanner import Scan
from lastgood.logs.subjects import DEVICES, MODEL, WORDS, filled, subject_in, subject_of_test
from lastgood.logs.tables import LONGEST_CELL, Table
from lastgood.logs.variants import EAGER, place_in_command

JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\]])')
# Parsed, it takes several times as much memory.
MOST_CHARACTERS = 64 * 2**20
MOST_OBJECTS = 1_000_000
MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}
UNIT = re.compile(r"(?<![a-z])(ns|us|ms|s)\)?$")
SPEED = re.compile(r"speedup|throughput|per_sec|/s\b|(?<![a-z])(?:qps|fps|tflops)")
TIME = re.compile(r"latenc|time|(?<![a-z])ms\)?$")
# What says nothing of how fast the model runs.
OTHER_MEASURE = re.compile(r"compil|mem|load|(?<![a-z])(?:std|p9\d)")
# PyTorch's benchmarks also record the time of each step of compiling, under any name.
HARNESS, HARNESS_MEASURES = "TorchInductor", ("accuracy", "speedup", "abs_latency")
NOT_RUN = ("not_implemented", "notimplemented", "skipped", "skip")
# The settings that PyTorch's benchmarks record, as they were given on the command line.
SWITCHES = ("accuracy", "dynamic_shapes", "dynamic_batch_only", "freezing", "disable_cudagraphs")

# The names that TorchBench gives its measurements.
NAME, MODE, DEVICE = r"(?P<model>\w[\w./]{0,150}+)", "(?P<mode>train|eval)", f"(?P<device>{'|'.join(DEVICES)})"
SPELLINGS = tuple(
    re.compile(spelling)
    for spelling in (
        rf"model=(?P<model>{MODEL}), test={MODE}, device={DEVICE}, .*metric=(?P<metric>\w+)",
        rf"test_{MODE}\[{NAME}-{DEVICE}(?:-(?P<run>\w+))?\](?:_(?P<metric>\w+))?",
        rf"{NAME}-{MODE}(?:-{DEVICE})?_(?P<metric>\w+)",
    )
)

# A measure's name, and its value or the word that stands in its place.
Measures = dict[str, float | str]


def events_in_json(head: str, chunks: Iterator[str], rules: Rules, scan: Scan) -> Iterator[Event]:
    """A whole file of JSON, or of one record a line. If it holds no known results, it may still quote an error."""
    first, _, rest = head.lstrip().partition("\n")
    record = parsed(first)
    if _is_database_record(record):
        lines = enumerate((line for chunk in chain([head], chunks) for line in io.StringIO(mask(chunk))), 1)
        return _database_records(((number, parsed(line)) for number, line in lines if line.strip()), rules)
    if record is not None and rest.strip():
        # A log in JSON lines.
        return scan(chain([head], chunks))
    held, size = [head], len(head)
    for chunk in chunks:
        held.append(chunk)
        if (size := size + len(chunk)) > MOST_CHARACTERS:
            return chain([Unknown(f"JSON of over {MOST_CHARACTERS >> 20} MiB")], scan(chain(held, chunks)))
    text = "".join(map(mask, held))
    if holds_more(text.encode(), MOST_OBJECTS):
        return chain([Unknown(f"JSON of over {MOST_OBJECTS:,} objects")], scan(held))
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        # A log may well start with a setting in JSON.
        is_log = str(error).startswith("Extra data")
        return chain([] if is_log else [Unknown(f"JSON that breaks off ({error})")], scan(held))
    keys = f" (its keys are {', '.join(list(document)[:5])[:200]})" if isinstance(document, dict) and document else ""
    return events_in_document(document, rules) or chain([Unknown(f"JSON of an unknown layout{keys}")], scan(held))


def parsed(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def events_in_document(document: object, rules: Rules) -> Iterator[Event] | None:
    """None if its layout is not known."""
    match document:
        case [first, *_] if _is_database_record(first):
            return _database_records(((1, record) for record in document), rules)
        case {"metrics": dict(metrics), "environ": dict(environ)} if any(map(_torchbench_measure, metrics)):
            return _torchbench(metrics, environ, rules)
        case {"benchmarks": list(runs), "machine_info": _}:
            return _pytest_benchmark(runs)
        case {"benchmarks": list(runs), "context": _}:
            return _google_benchmark(runs)
        case {"testsuites": list(suites), "tests": _}:
            return _googletest(suites)
        case [dict(first), *_] if (table := Table(list(first), rules)).columns.has_results:
            rows = ([_text(_mapping(row).get(name)) for name in first] for row in document)
            return (event for row in rows for event in table.read_row(row, 1))
    return _database_records([(1, document)], rules) if _is_database_record(document) else None


def _is_database_record(record: object) -> bool:
    return isinstance(record, dict) and all(isinstance(record.get(key), dict) for key in ("benchmark", "metric"))


def _database_records(records: Iterable[tuple[int, Any]], rules: Rules) -> Iterator[Event]:
    """A record holds one measure, and those of one run follow each other."""
    case, start, measures = None, 1, Measures()
    for line, record in records:
        own = _case_of_record(record, rules) if _is_database_record(record) else None
        if own is None:
            yield LeftOut(line, "a record is malformed, or names no model")
            continue
        metric = record["metric"]
        name = _text(metric.get("name")).lower()
        if record["benchmark"].get("name") == HARNESS and name not in HARNESS_MEASURES:
            continue
        if own != case or name in measures:
            yield from _run(case, measures, start)
            case, start, measures = own, line, {}
        # The database takes only numbers, so a status word is kept beside them.
        values = metric.get("benchmark_values") or _mapping(metric.get("extra_info")).get("benchmark_values")
        if (value := _measure(values)) is not None:
            measures[name] = value
    yield from _run(case, measures, start)


def _case_of_record(record: Mapping[str, Any], rules: Rules) -> Subject | None:
    benchmark, model = record["benchmark"], _mapping(record.get("model"))
    settings, name = _mapping(benchmark.get("extra_info")), _text(model.get("name"))
    if not name.strip():
        return None
    dtype = _text(benchmark.get("dtype"))
    dtype = f"amp_{_text(settings['amp_dtype'])}" if dtype == "amp" and settings.get("amp_dtype") else dtype
    # Plain `--amp` leaves the dtype to the device.
    words = _text(benchmark.get("mode")), dtype, _text(settings.get("device")), _text(model.get("origins"))
    case = subject_in(" ".join(words))
    if "disable_cudagraphs" in settings:
        flags = [f"--{switch.replace('_', '-')}" for switch in SWITCHES if settings.get(switch)]
        flags += (f"--{key} {_text(settings[key])}" for key in ("backend", "batch_size", "device") if settings.get(key))
        case = filled(case, place_in_command(" ".join([f"{case.suite}.py", *flags]), rules))
    named = Subject(model=name) if re.fullmatch(MODEL, name) else Subject(test_id=name)
    return filled(named, case)


def _torchbench(metrics: dict[str, object], environ: dict[str, object], rules: Rules) -> Iterator[Event]:
    runs: dict[tuple[Subject, str], Measures] = defaultdict(dict)
    for name, values in metrics.items():
        if not (measurement := _torchbench_measure(name)):
            yield LeftOut(1, f"{name[:60]!r} names no model")
        elif (value := _measure(values)) is not None:
            case, measure = measurement
            runs[case, name.removesuffix(measure)][measure.lower()] = value
    for (case, _), measures in runs.items():
        yield from _run(case, measures, 1)
    commit = f"pytorch commit: {_text(environ.get('pytorch_git_version'))}"
    yield from Marked(commit, 1, rules.repos).versions()


def _torchbench_measure(name: str) -> tuple[Subject, str] | None:
    """Its case, and what was measured."""
    match = next(filter(None, (spelling.fullmatch(name) for spelling in SPELLINGS)), None)
    if not match:
        return None
    case = Subject(
        model=match["model"],
        mode=WORDS["mode"][match["mode"]],
        device=match["device"],
        suite="torchbench",
        variant=EAGER if match.groupdict().get("run") == EAGER else None,
    )
    return case, match["metric"] or "latency"


def _pytest_benchmark(runs: list[object]) -> Iterator[Event]:
    for run in map(_mapping, runs):
        stats, test_id = _mapping(run.get("stats")), _text(run.get("fullname") or run.get("name"))
        seconds = _measure(stats.get("median", stats.get("mean")))
        if test_id and isinstance(seconds, float):
            yield from _run(subject_of_test(test_id), {"time_s": seconds}, 1)
        else:
            yield LeftOut(1, f"the benchmark {test_id[:60]!r} has no name or no time")


def _google_benchmark(runs: list[object]) -> Iterator[Event]:
    repetitions: dict[tuple[str, str], list[object]] = defaultdict(list)
    for run in map(_mapping, runs):
        name = _text(run.get("run_name") or run.get("name"))
        if not name:
            yield LeftOut(1, "a benchmark has no name")
        elif run.get("error_occurred"):
            yield from _run(Subject(test_id=name), {"time": _text(run.get("error_message")) or "error"}, 1)
        # Of the statistics only the median is taken, which leaves that of the repetitions as it is.
        elif not run.get("skipped") and run.get("aggregate_name") in (None, "median"):
            repetitions[name, _text(run.get("time_unit")).strip().lower() or "ns"].append(run.get("real_time"))
    for (name, unit), times in repetitions.items():
        if isinstance(time := _measure(times), float) and unit in MILLISECONDS:
            # A loop that the compiler has removed takes no time, and has not failed.
            yield from _run(Subject(test_id=name), {f"time_{unit}": time} if time else {}, 1)
        else:
            yield LeftOut(1, f"the benchmark {name[:60]!r} has no time")


def _googletest(suites: list[object]) -> Iterator[Event]:
    for suite in map(_mapping, suites):
        for test in map(_mapping, _list(suite.get("testsuite"))):
            subject = subject_of_test(f"{_text(suite.get('name'))}.{_text(test.get('name'))}")
            failures = [_text(_mapping(failure).get("failure")) for failure in _list(test.get("failures"))]
            errors = tuple(googletest_error(it[1], 1) for it in map(GOOGLETEST_FAILURE.match, failures[:1]) if it)
            # `--gtest_list_tests` writes the same file, with no status.
            if failures or (test.get("status") == "RUN" and test.get("result") != "SKIPPED"):
                status = statuses.FAIL if failures else statuses.PASS
                yield Outcome(subject=subject, line=1, status=status, errors=errors)
            else:
                yield Unrun(NotRun.SKIPPED, "skipped", subject.test_id)


def _run(case: Subject | None, measures: Measures, line: int) -> Iterator[Event]:
    if case is None:
        return
    if isinstance(status := measures.get("accuracy"), str):
        yield _by_word(case, status, line, FailureKind.ACCURACY)
    names = [name for name in measures if not OTHER_MEASURE.search(name)]
    speed = next((name for name in names if SPEED.search(name)), None)
    time = next((name for name in names if TIME.search(name) and not SPEED.search(name)), None)
    values = [measures[name] for name in (speed, time) if name]
    if word := next((value for value in values if isinstance(value, str)), None):
        yield _by_word(case, word, line, FailureKind.PERFORMANCE)
    elif any(float(value) <= 0 for value in values):
        # A run that failed leaves zeros.
        yield Outcome(subject=case, line=line, status=statuses.FAIL, check=FailureKind.PERFORMANCE)
    elif values:
        unit = found[1] if (found := UNIT.search(time or "")) else "ms"
        yield Outcome(
            subject=case,
            line=line,
            status=statuses.PASS,
            check=FailureKind.PERFORMANCE,
            value=float(measures[speed]) if speed else None,
            is_speedup="speedup" in (speed or ""),
            latency=float(measures[time]) * MILLISECONDS[unit] if time else None,
        )


def _by_word(case: Subject, word: str, line: int, check: FailureKind) -> Outcome:
    """A status, or the message of an error."""
    outcome = Outcome(subject=case, line=line, status=word.lower(), check=check)
    if outcome.status in (*statuses.ALL, *NOT_RUN):
        return outcome
    errors = (error_of(word.partition("\n")[0], line),) if " " in word else ()
    return replace(outcome, status=statuses.FAIL, errors=errors, stated_kind=None if errors else FailureKind.CRASH)


def _measure(values: object) -> float | str | None:
    """The median of a list. Some writers put numbers in quotes."""
    numbers = []
    for value in values if isinstance(values, list) else [values]:
        try:
            numbers.append(float(_text(value)))
        except ValueError:
            if isinstance(value, str) and value.strip():
                return _text(value)
    finite = [number for number in numbers if math.isfinite(number) and abs(number) < 1e30]
    return median(finite) if finite else None


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _text(value: object) -> str:
    # An escape can spell a secret that masking has not seen, or a character that cannot be stored.
    text = "" if value is None else str(value)[:LONGEST_CELL]
    return text if isinstance(value, int | float) else mask(text)
