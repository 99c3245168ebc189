import gzip
import io
import pickle
import tarfile
import tracemalloc
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.errors import InputError, TooLargeError
from lastgood.logs import clean_text, decoding, read, unpacking
from tests.logs.packing import tarred, workbook, zipped

NAME = "inductor_timm_models_amp_bf16_training_xpu_accuracy"
CSV = "dev,name,batch_size,accuracy\nxpu,dla102,8,pass\nxpu,vgg16,8,fail_to_run\n"
LOG = "xpu  train dla102\npass\nxpu  train vgg16\nTypeError: no layout\nfail_to_run"
ROWS = [line.split(",") for line in CSV.splitlines()]
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def reading_of(data, name=""):
    """As the service reads a report: from the text that it keeps."""
    return read(io.BytesIO("".join(clean_text(io.BytesIO(data))).encode()), name=name)


def rewritten(book, part, rewrite):
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return zipped(parts | {part: rewrite(parts[part])})


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: tarred({"a.zip": zipped({"b.tar.gz": tarred(files)})})])
def test_archive_is_one_report_in_which_a_log_explains_its_table(pack):
    files = {f"{NAME}.csv": CSV, f"{NAME}_card0.log.gz": gzip.compress(LOG.encode()), "run.py": "TypeError: source"}
    data = pack(
        files | {"job.txt": "##[error]Process completed with exit code 1.", "a.out": b"\x7fELF\x02\x01\x01" * 9}
    )
    (finding,) = reading_of(data).findings
    assert (finding.model, finding.dtype, finding.cause) == ("vgg16", "amp_bf16", "TypeError: no layout")
    assert "".join(clean_text(io.BytesIO(data))).splitlines()[finding.line - 1] == finding.cause


def test_each_log_of_an_archive_keeps_its_own_versions():
    logs = {f"{it}.log": f"xpu  train {it}\nfail_accuracy\nlast good: {it}12b3c4" for it in "ab"}
    assert [finding.good for finding in reading_of(zipped(logs)).findings] == [
        {"pytorch": f"{it}12b3c4"} for it in "ab"
    ]


def test_good_ending_of_one_file_excuses_nothing_in_another():
    assert reading_of(zipped({"1.txt": "TypeError: x", "2.txt": "3 passed in 1.0s"})).failed


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_archive_of_empty_logs_is_read_as_an_empty_log(pack):
    assert reading_of(pack({"run.log": "", "errors.log": ""})) == read("")


def test_failure_counts_though_its_file_comes_up_again_as_in_tail_of_two_logs():
    reading = read(f"==> a.log <==\n{LOG}\n==> b.log <==\nstarted\n==> a.log <==\nxpu  train resnet18\npass\n")
    assert [(finding.model, finding.cause) for finding in reading.findings] == [("vgg16", "TypeError: no layout")]
    assert {result.model for result in reading.results} == {"dla102", "vgg16", "resnet18"}


def test_workbook_takes_its_case_from_its_own_name_and_its_sheets():
    book = workbook({"amp_bf16_tra_acc": [["Nightly"], [], *ROWS], "notes": [["all is well"]]})
    (finding,) = reading_of(book, "timm_models.xlsx").findings
    assert (finding.model, finding.dtype, finding.mode) == ("vgg16", "amp_bf16", "training")


def test_cell_that_is_shown_in_percent_is_read_so():
    book = workbook({"a": [["Model", "Latency change"], ["vgg16", 0.25]]}, {"B2": "0%"})
    assert reading_of(book).findings[0].details["ratio"] == 0.8


@pytest.mark.slow
@quick
@given(st.dictionaries(st.from_regex(r"m[a-z0-9_]{1,9}", fullmatch=True), st.booleans(), min_size=1, max_size=5))
def test_any_table_reads_the_same_in_any_container(passes):
    rows = [ROWS[0], *(["xpu", model, "8", "pass" if passed else "fail_accuracy"] for model, passed in passes.items())]
    text = "\n".join(map(",".join, rows))
    for data in (text.encode(), zipped({"a.csv": text}), tarred({"a.csv": text}), workbook({"a": rows})):
        assert {result.model: result.passed for result in reading_of(data).results} == passes


@quick
@given(st.data())
@pytest.mark.parametrize("whole", [zipped({"a.csv": CSV}), workbook({"a": ROWS})], ids=["zip", "workbook"])
def test_damaged_archive_is_refused_or_read_right(whole, data):
    damaged = bytearray(whole)
    damaged[data.draw(st.integers(4, len(whole) - 1))] ^= data.draw(st.integers(1, 255))
    with suppress(InputError):
        assert [finding.model for finding in reading_of(bytes(damaged)).findings] == ["vgg16"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"%PDF-1.7\n1 0 obj\n", "a .pdf file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "image/png"),
        (gzip.compress(b"\x28\xb5\x2f\xfd\x04\x58\x01"), "a .zst file"),
        (pickle.dumps(list(range(99))), "binary data that starts with"),
        (b"\xff\xfeno UTF-16 at all\nTypeError: x\n", "binary data"),
        (zipped({"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"}), "a .docx file"),
        (zipped({"a.py": "x", "b.png": b"\x89PNG\r\n\x1a\n\0"}), "holds no log and no results"),
        (zipped({"a.log": "x"}, zipfile.ZIP_BZIP2), "unusual method"),
    ],
    ids=["pdf", "png", "zstd", "pickle", "false mark", "docx", "no log", "bzip2"],
)
def test_unknown_format_is_refused_by_name(data, words):
    with pytest.raises(InputError, match=words):
        reading_of(data)


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ('{"totals": {"failed": 3}}', "", "JSON of an unknown layout (its keys are totals)"),
        ('{"benchmarks": [', "", "JSON that breaks off"),
        ('<?xml version="1.0"?>\n<coverage/>', "", "XML with the root <coverage>"),
        ("<!DOCTYPE html><html>Sign in</html>", "", "a web page"),
        ("step,loss\n1,0.5\n", "a.csv", "a.csv is a table without"),
    ],
)
def test_document_that_is_not_understood_is_no_healthy_log(text, name, words):
    for reading in (read(text, name=name), reading_of(zipped({name or "a.txt": text}))):
        assert reading.is_unknown_format
        assert words in reading.why


def test_log_that_starts_like_a_bitmap_is_a_log():
    assert reading_of(b"BMG nightly\nTypeError: x\n").failed


def long_name():
    header = tarfile.TarInfo("a")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 2**30
    return gzip.compress(header.tobuf() + b"a" * 2**22)


SHEET = "xl/worksheets/sheet1.xml"
BOMBS = {
    "zip": lambda: zipped({f"{number}.log": b"a" * 2**20 for number in range(9)}),
    "tar": lambda: tarred({"a.log": b"a" * 9 * 2**20}),
    "gzip files in a zip": lambda: zipped({f"{number}.log.gz": gzip.compress(b"a" * 2**20) for number in range(9)}),
    "many files": lambda: zipped({f"{number}.log": "" for number in range(101)}),
    "deep": lambda: zipped({"a.zip": gzip.compress(gzip.compress(gzip.compress(zipped({"a.log": "x"}))))}),
    "long name": long_name,
    "workbook": lambda: rewritten(workbook({"a": ROWS}), SHEET, lambda sheet: sheet + b" " * 2**21),
}


@pytest.mark.parametrize("make", BOMBS.values(), ids=BOMBS)
def test_archive_past_a_limit_is_refused_in_bounded_memory(monkeypatch, make):
    monkeypatch.setattr(decoding, "MAX_LOG_BYTES", 2**23)
    monkeypatch.setattr(unpacking, "MOST_WORKBOOK_BYTES", 2**20)
    monkeypatch.setattr(unpacking, "MOST_FILES", 100)
    data = io.BytesIO(make())
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError):
            for _ in unpacking.Unpacking(2**23).files(data):
                pass
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_oversized_zip_is_refused_before_any_file_is_unpacked():
    with pytest.raises(TooLargeError):
        next(unpacking.Unpacking(1000).files(io.BytesIO(zipped({"a.log": "x", "b.log": "x" * 1000}))))


def test_row_that_claims_a_huge_number_is_refused(monkeypatch):
    monkeypatch.setattr("lastgood.logs.workbooks.MOST_ROWS", 1000)
    book = rewritten(workbook({"a": ROWS}), SHEET, lambda sheet: sheet.replace(b'<row r="3"', b'<row r="999999999"'))
    with pytest.raises(TooLargeError):
        reading_of(book)
