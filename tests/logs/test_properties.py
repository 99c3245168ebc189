import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lastgood.logs import Rules, as_json, decode, read, same_failure
from lastgood.logs.formats import readers
from lastgood.logs.sieve import FOLD, cued_lines

SAMPLES = [path.read_text() for path in sorted(Path(__file__).with_name("samples").glob("*.txt"))]
CUES = sorted({cue for reader in readers(Rules()) for cue in reader.cues})
MARKUP = ["<testsuite>", '<testcase name="a">', "<failure>", "</failure>", "</testcase>", "<table>", "<tr>", "<td>"]
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

fragments = st.one_of(
    st.sampled_from(sorted({line for sample in SAMPLES for line in sample.splitlines(keepends=True)})),
    st.sampled_from([*CUES, *MARKUP, *'\n\r\t\0|,;:"[]~ ', "\ud800", "İ", "ſ", "٣"]),
    st.text(max_size=8),
)


@st.composite
def damaged_samples(draw):
    text = draw(st.sampled_from(SAMPLES))
    for fragment in draw(st.lists(fragments, max_size=6)):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + fragment + text[start + draw(st.integers(0, 20)) :]
    return text


@pytest.mark.slow
@quick
@given(st.one_of(damaged_samples(), st.lists(fragments, max_size=30).map("".join)))
def test_any_text_gives_a_reading_that_can_be_stored(text):
    reading = read(text)
    stored = json.dumps(as_json(reading), allow_nan=False, ensure_ascii=False).encode()
    assert b"\\u0000" not in stored
    assert reading.failed != bool(reading.why)
    assert reading.is_sure != bool(as_json(reading)["question"])
    assert all(same_failure(finding, finding) for finding in reading.findings)


@quick
@given(st.binary(max_size=200))
def test_any_bytes_give_text_that_can_be_stored(data):
    assert b"\0" not in decode(data).encode()


@quick
@given(st.lists(fragments.filter(lambda fragment: fragment != "\ud800"), max_size=30).map("".join))
def test_sieve_finds_the_lines_that_a_plain_search_finds(text):
    flags = {cue: 1 << index for index, cue in enumerate(CUES)}
    lines = [f"\n{line}\n".encode().translate(FOLD) for line in text.split("\n")]
    found = [sum(flag for cue, flag in flags.items() if cue.encode().translate(FOLD) in line) for line in lines]
    assert cued_lines(text, flags) == {index: flag for index, flag in enumerate(found) if flag}


def test_failures_read_the_same_below_a_long_log():
    # A person's sentences and a whole document are read only from the start.
    for sample in (sample for sample in SAMPLES[::2] if "Traceback" in sample or " train " in sample):
        alone, below = read(sample), read(("§" * 7999 + "\n") * 9 + sample)
        assert [finding.signature for finding in below.findings] == [finding.signature for finding in alone.findings]
