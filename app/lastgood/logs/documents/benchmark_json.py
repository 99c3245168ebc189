"""Results in JSON: PyTorch's benchmarks and its database, TorchBench, Google Benchmark and pytest-benchmark."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import median
from typing import Any

from lastgood.logs import statuses
from lastgood.logs.clues import Clue
from lastgood.logs.exceptions import clue_of_error
from lastgood.logs.masking import mask
from lastgood.logs.notes import Episode, Notes
from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.subjects import MODEL, filled, subject_in, subject_of_test
from lastgood.logs.tables import LONGEST_CELL, Table
from lastgood.logs.torchbench import measurement_in
from lastgood.logs.variants import place_in_command
from lastgood.logs.version_words import versions_in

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

# A measure's name, and its value or the word that stands in its place.
Measures = dict[str, float | str]


def read_document(document: object, notes: Notes) -> bool:
    """Returns whether its layout is known."""
    match document:
        case [first, *_] if is_database_record(first):
            read_database_records(((1, record) for record in document), notes)
        case {"metrics": dict(metrics), "environ": dict(environ)} if any(map(measurement_in, metrics)):
            _read_torchbench(metrics, environ, notes)
        case {"benchmarks": list(runs), "machine_info": _}:
            _read_pytest_benchmark(runs, notes)
        case {"benchmarks": list(runs), "context": _}:
            _read_google_benchmark(runs, notes)
        case [dict(first), *_] if (table := Table(list(first), notes)).columns.has_results:
            for row in document:
                table.read_row([_text(_mapping(row).get(name)) for name in first], 1)
        case _ if is_database_record(document):
            read_database_records([(1, document)], notes)
        case _:
            return False
    return True


def is_database_record(record: object) -> bool:
    return isinstance(record, dict) and all(isinstance(record.get(key), dict) for key in ("benchmark", "metric"))


def read_database_records(records: Iterable[tuple[int, object]], notes: Notes) -> None:
    """A record holds one measure, and those of one run follow each other."""
    case, start, measures = None, 1, Measures()
    for line, record in records:
        own = _case_of_record(_mapping(record), notes) if is_database_record(record) else None
        if own is None:
            notes.skip_row(line, "a record is malformed, or names no model")
            continue
        metric = _mapping(_mapping(record)["metric"])
        name = _text(metric.get("name")).lower()
        if _mapping(record)["benchmark"].get("name") == HARNESS and name not in HARNESS_MEASURES:
            continue
        if own != case or name in measures:
            _record_run(case, measures, start, notes)
            case, start, measures = own, line, {}
        # The database takes only numbers, so a status word is kept beside them.
        values = metric.get("benchmark_values") or _mapping(metric.get("extra_info")).get("benchmark_values")
        if (value := _measure(values)) is not None:
            measures[name] = value
    _record_run(case, measures, start, notes)


def _case_of_record(record: Mapping[str, Any], notes: Notes) -> Subject | None:
    benchmark, model = _mapping(record["benchmark"]), _mapping(record.get("model"))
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
        case = filled(case, place_in_command(" ".join([f"{case.suite}.py", *flags]), notes.rules))
    named = Subject(model=name) if re.fullmatch(MODEL, name) else Subject(test_id=name)
    return filled(named, case, notes.setting)


def _read_torchbench(metrics: dict[str, object], environ: dict[str, object], notes: Notes) -> None:
    runs: dict[tuple[Subject, str], Measures] = defaultdict(dict)
    for name, values in metrics.items():
        if not (measurement := measurement_in(name)):
            notes.skip_row(1, f"{name[:60]!r} names no model")
        elif (value := _measure(values)) is not None:
            case, measure = measurement
            runs[filled(case, notes.setting), name.removesuffix(measure)][measure.lower()] = value
    for (case, _), measures in runs.items():
        _record_run(case, measures, 1, notes)
    commit = f"pytorch commit: {_text(environ.get('pytorch_git_version'))}"
    notes.add_versions(versions_in(commit, 1, notes.rules.repos))


def _read_pytest_benchmark(runs: list[object], notes: Notes) -> None:
    for run in map(_mapping, runs):
        stats, test_id = _mapping(run.get("stats")), _text(run.get("fullname") or run.get("name"))
        seconds = _measure(stats.get("median", stats.get("mean")))
        if test_id and isinstance(seconds, float):
            _record_run(subject_of_test(test_id), {"time_s": seconds}, 1, notes)
        else:
            notes.skip_row(1, f"the benchmark {test_id[:60]!r} has no name or no time")


def _read_google_benchmark(runs: list[object], notes: Notes) -> None:
    repetitions: dict[tuple[str, str], list[object]] = defaultdict(list)
    for run in map(_mapping, runs):
        name = _text(run.get("run_name") or run.get("name"))
        if not name:
            notes.skip_row(1, "a benchmark has no name")
        elif run.get("error_occurred"):
            _record_run(Subject(test_id=name), {"time": _text(run.get("error_message")) or "error"}, 1, notes)
        # Of the statistics only the median is taken, which leaves that of the repetitions as it is.
        elif not run.get("skipped") and run.get("aggregate_name") in (None, "median"):
            repetitions[name, _text(run.get("time_unit")).strip().lower() or "ns"].append(run.get("real_time"))
    for (name, unit), times in repetitions.items():
        if isinstance(time := _measure(times), float) and unit in MILLISECONDS:
            # A loop that the compiler has removed takes no time, and has not failed.
            _record_run(Subject(test_id=name), {f"time_{unit}": time} if time else {}, 1, notes)
        else:
            notes.skip_row(1, f"the benchmark {name[:60]!r} has no time")


def _record_run(case: Subject | None, measures: Measures, line: int, notes: Notes) -> None:
    if case is None:
        return
    if isinstance(status := measures.get("accuracy"), str):
        _record_word(Episode(subject=case, line=line, check=FailureKind.ACCURACY), status, notes)
    names = [name for name in measures if not OTHER_MEASURE.search(name)]
    speed = next((name for name in names if SPEED.search(name)), None)
    time = next((name for name in names if TIME.search(name) and not SPEED.search(name)), None)
    values = [measures[name] for name in (speed, time) if name]
    episode = Episode(subject=case, line=line, check=FailureKind.PERFORMANCE)
    if word := next((value for value in values if isinstance(value, str)), None):
        _record_word(episode, word, notes)
    elif values:
        # A run that failed leaves zeros.
        episode.passed = all(float(value) > 0 for value in values)
        if episode.passed and speed:
            episode.value, episode.is_speedup = float(measures[speed]), "speedup" in speed
        if episode.passed and time:
            episode.latency = float(measures[time]) * MILLISECONDS[unit[1] if (unit := UNIT.search(time)) else "ms"]
        notes.record(episode)


def _record_word(episode: Episode, word: str, notes: Notes) -> None:
    if word.lower() in statuses.ALL:
        notes.settle(episode, word.lower())
    elif word.lower() in NOT_RUN:
        notes.unproven = word.lower()
    else:
        clues: list[Clue] = [clue_of_error(word.partition("\n")[0], episode.line)] if " " in word else []
        notes.record(replace(episode, passed=False, clues=clues, kind=None if clues else FailureKind.CRASH))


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


def _text(value: object) -> str:
    # An escape can spell a secret that masking has not seen, or a character that cannot be stored.
    text = "" if value is None else str(value)[:LONGEST_CELL]
    return text if isinstance(value, int | float) else mask(text)
