import gzip
import io

import pytest

from lastgood.errors import InputError, TooLargeError
from lastgood.logs import clean_text, decode, decoding, read

LOG = "xpu  train dla102\nRuntimeError: 训练 größer\nfail_to_run\n"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


class Trickle(io.RawIOBase):
    """A stream that cannot seek, and gives one byte at a time."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def read(self, size=-1):
        return self._data.read(1)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_log_is_the_same_in_any_encoding_packed_or_not(encoding, newline):
    data = LOG.replace("\n", newline).encode(encoding)
    assert decode(data) == LOG
    assert read(io.BytesIO(data)) == read(Trickle(gzip.compress(data))) == read(LOG)


def test_crlf_that_is_split_between_blocks_is_one_newline():
    assert "".join(clean_text(Trickle(b"a\r\n" * 3000))) == "a\n" * 3000


def test_stray_bytes_refuse_nothing():
    (finding,) = read(io.BytesIO(b"\xff\x80 start\n" + LOG.encode() + b"\0\0\xc3")).findings
    assert finding.model == "dla102"


def test_nul_and_lone_surrogates_are_not_stored():
    assert "".join(clean_text("a\0b\ud800")) == "ab\ufffd"


def test_joined_and_padded_gzip_files_are_read_whole():
    assert "".join(clean_text(io.BytesIO(gzip.compress(b"a\n") + gzip.compress(b"b\n") + b"\0" * 9))) == "a\nb\n"


@pytest.mark.parametrize(
    ("damage", "cause"), [(lambda data: data[:-9], "cut short"), (lambda data: data[:-1] + b"x", "damaged")]
)
def test_broken_gzip_is_refused_with_the_cause(damage, cause):
    with pytest.raises(InputError, match=cause):
        read(io.BytesIO(damage(gzip.compress(LOG.encode()))))


@pytest.mark.parametrize(
    "source",
    [lambda text: text, lambda text: io.BytesIO(text.encode()), lambda text: Trickle(gzip.compress(text.encode()))],
)
def test_limit_counts_unpacked_bytes(monkeypatch, source):
    monkeypatch.setattr(decoding, "MAX_LOG_BYTES", 1000)
    assert not read(source("é" * 500)).failed
    with pytest.raises(TooLargeError):
        read(source("é" * 501))


def test_oversized_file_is_refused_before_any_of_it_is_handed_on(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_LOG_BYTES", 4 * decoding.CHUNK_SIZE)
    with pytest.raises(TooLargeError):
        next(clean_text(io.BytesIO(gzip.compress(b"a\n" * 3 * decoding.CHUNK_SIZE))))
