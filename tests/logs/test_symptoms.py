"""A failure that only the two ends' runs define."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lastgood.logs import Subject, read
from lastgood.logs.symptoms import Sample, symptom_of, unread_failure, with_symptom


def run(lines, ending="0", chance=0):
    """With the lines that differ between any two runs, and between any two pairs."""
    head = f"widget 2.{len(lines)}.0\n12:00:0{chance} loading /tmp/tmpab{chance}cdefg/data.bin\n"
    return Sample(f"{head}{lines.replace(';', chr(10))}\ntook {1.5 + chance} s\n", ending)


def learn(good, bad, report=None):
    report = (
        "".join(f"2025-08-30T01:02:03Z {line}\n" for line in run(*bad, chance=7).lines) if report is None else report
    )
    return symptom_of(*([run(*end, chance=chance) for chance in (1, 2)] for end in (bad, good)), report)


# The good run, the bad run, and others with whether each fails.
KINDS = {
    "status and line": (
        ("all level", "0"),
        ("tilted by 3", "4"),
        {("tilted by 9", "4"): True, ("no disk", "4"): None, ("tilted by 3", "1"): None},
    ),
    "a word": (
        ("verdict: level", "0"),
        ("new cache;verdict: tilted", "0"),
        {("verdict: tilted", "0"): True, ("new cache;verdict: level", "0"): False, ("no disk", "0"): None},
    ),
    "words of alarm": (
        ("a ok;b ok", "0"),
        ("new cache;a ok;b wrong", "0"),
        {("a ok;b wrong", "0"): True, ("new cache;a ok;b ok", "0"): False, ("a wrong", "0"): None},
    ),
    "a number": (("sum 42", "0"), ("sum 43", "0"), {("sum 44", "0"): None}),
    "a missing line": (("part one;the end", "0"), ("part one", "0"), {("new cache;part one;the end", "0"): False}),
    "a count": (("0 off", "0"), ("17 off", "1"), {("3 off", "1"): True, ("no disk", "1"): None}),
    "a known failure": (("x wrong;y fine", "1"), ("x wrong;y wrong", "1"), {("no disk", "1"): None}),
    "a hang": (("done", "0"), ("waiting for rank 1", "timeout"), {("waiting for rank 1", "1"): None}),
}


@pytest.mark.parametrize(("good", "bad", "judged"), KINDS.values(), ids=KINDS)
def test_run_fails_only_like_the_bad_pair_and_passes_only_like_the_good_one(good, bad, judged):
    symptom, judged = learn(good, bad), judged | {good: False, bad: True}
    assert {end: symptom.fails(run(*end, chance=5)) for end in judged} == judged


def test_line_that_the_sender_never_saw_is_not_the_failure():
    assert (
        learn(("all level", "0"), ("new cache;all level", "0"), report="loading x\nall level\ntook 1 s").ending is None
    )


def test_report_in_prose_leaves_the_whole_word_to_the_runs():
    assert learn(("level", "0"), ("tilted", "0"), report="It leans over.").marks == ["tilted"]


def test_ends_that_fail_alike_both_fail():
    assert learn(("tilted", "1"), ("tilted", "1")).fails(run("tilted", "1"))


ENDS = st.tuples(
    st.lists(st.sampled_from(["a ok", "a wrong", "sum 1", "sum 2", "level", "...", "7"]), max_size=4).map(";".join),
    st.sampled_from(["0", "1", "timeout"]),
)


@given(ENDS, ENDS)
def test_bad_pair_shows_its_own_symptom_and_a_good_pair_that_succeeds_does_not(good, bad):
    symptom = learn(good, bad)
    assert symptom.fails(run(*bad, chance=3)) is (symptom.ending is not None)
    if good[1] == "0":
        assert symptom.fails(run(*good, chance=3)) is False


@pytest.mark.parametrize(
    ("ending", "kind"), [("0", "failure"), ("1", "failure"), ("134", "crash"), ("timeout", "timeout")]
)
def test_a_report_that_names_no_cause_takes_its_kind_from_how_the_bad_run_ends(ending, kind):
    symptom = learn(("sum 42", "0"), ("sum 43", ending))
    vague = unread_failure("sum 43", Subject()), *read("Process completed with exit code 1.").findings
    assert [with_symptom(finding, symptom).kind for finding in vague] == [kind, kind]
