"""Failures that have no message, told in a person's words: a symptom, or a measure that has gone the wrong way."""

from __future__ import annotations

import re

from lastgood.logs import statuses
from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.model_names import cases_in
from lastgood.logs.notes import Certainty, Complaint
from lastgood.logs.prose import clauses, is_asserted
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind
from lastgood.logs.subjects import subject_in

SYMPTOMS = {
    FailureKind.OUT_OF_MEMORY: r"out.of.(?:\w+ )?memory|\booms?\b|[显内]存(?:不足|溢出)",
    FailureKind.DIVERGENCE: r"\bnan\b.{0,20}\b(?:loss|grad)|\bloss(?:es)?\b.{0,30}\b(?:nan|inf|diverge[sd])\b",
    FailureKind.ACCURACY: (
        r"\b(?:wrong|incorrect|garbage) (?:\w+ )?(?:result|output|value)|精度(?:下降|异常)"
        r"|\b(?:result|output)s?\b.{0,40}\b(?:is|are) (?:wrong|incorrect|garbage)"
    ),
    FailureKind.PERFORMANCE: r"\bslower\b|\bslow(?:s|ed)? ?down|性能下降|变慢",
    FailureKind.TIMEOUT: (
        r"\b(?:hangs?|hanging|hung|stuck|deadlocks?|freezes|time[sd] out"
        r"|timeout (?:in|on|when))\b|卡[住死]"
    ),
    FailureKind.BUILD: (
        r"\b(?:builds?|building|compilation)\W+(?:is |are )?(?:fail|brok|error)"
        r"|fail\w* to build|编译[失报]"
    ),
    FailureKind.CRASH: r"\b(?:crash(?:es|ed|ing)?|segfaults?|segmentation fault|core dump(?:ed)?)\b",
}
# Each with the way that it goes when things get worse.
MEASURES = (
    (FailureKind.ACCURACY, r"\b(?:accuracy|numerical|(?<!mixed.)precision|scores?|top-?[15]|f1|bleu|quality)\b", -1),
    (FailureKind.ACCURACY, r"\b(?:perplexity|wer|error rate)\b", 1),
    (FailureKind.PERFORMANCE, r"\b(?:perf|performance|speed|throughput|fps)\b|\w/s\b", -1),
    (
        FailureKind.PERFORMANCE,
        r"\blatency\b|\b(?:step|iteration|epoch|inference|training|execution|run) ?time\b|\btakes\b",
        1,
    ),
)
WAYS = {
    -1: r"\b(?:drop(?:s|ped)?|falls?|fell|down|decreas\w+|declin\w+|low(?:er)?|los(?:es|t)|halved|collaps\w+)\b",
    1: r"\b(?:increas\w+|r[io]ses?|up|grew|grows|higher|longer|doubled|jump\w*)\b",
}
# Releases are numbers too, so a figure has a unit, or is under 1, or has two digits.
FIGURE = r"(?<![\w.])(\d+(?:\.\d+)?(?=%| ?(?:m?s|sec|min|it|tok|img)\w*\b)|0\.\d+|\d\d+(?:\.\d+)?)"
FROM_TO = re.compile(rf"{FIGURE}(?![.-]\d) ?[%a-z/]*+ ?(?:to|->|→) ?~?(\d+(?:\.\d+)?)")
WORSE = r"\b(?:worse|degrad\w+|(?<!linear )(?<!logistic )regress\w*+(?! (?:model|head|task|loss|check|test)))\b"
FAILS = (
    r"(?<![\w.])(?:fail\w*+(?! to load)|errors?(?! messages?|:| rate)|exception|abort\w*|broken?|breaks|drops)\b"
    r"|报错|出错|失败"
)
STATUS = re.compile(rf"\b(?:{'|'.join(statuses.TELLING)})\b")
# Programs print the same words. Outside a report, only a sentence about the run itself, or with a figure, counts.
OF_THE_RUN = re.compile(
    r"\b(?:training|inference|script|program|model|tests?|job|process|server|benchmark|it)(?: \w+ly| now| just)?"
    r" (?:hangs|freezes|deadlocks|times out|crashes|segfaults|(?:is|gets|got) stuck|(?:runs|ran) out)\b"
    r"|\d ?% (?:perf|throughput|slow|regress)"
    r"|\b(?:is|are|got|became) (?:now )?~?[\d.]+(?:x| times) slower (?:than|since|after)"
)
# Takes back a title that tells of an error.
HARMLESS = re.compile(
    r"harmless|(?:does not|doesn't) (?:seem to )?(?:affect|crash)|still (?:works|completes|runs)|(?:works|runs) anyway"
    r"|不影响",
    re.IGNORECASE,
)


class Complaints(Reader):
    turn = Turn.LEFTOVERS
    reads_prose = True
    cues = ("hangs", "crashes", "slower", "% perf")

    def read(self, line: Line) -> None:
        notes = self.notes
        if not (notes.rules.prose and line.is_sentence) or notes.in_block or notes.has_clue_on(line.number):
            return
        notes.is_called_harmless |= bool(HARMLESS.search(line.text))
        for clause in clauses(line.text):
            if not (kind := _kind(clause.lower())) and not (
                _fails(clause.lower()) and (line.is_title or cases_in(clause))
            ):
                continue
            clue = Clue(message=clause, line=line.number, weight=Weight.ECHO, stated_kind=kind or FailureKind.CRASH)
            notes.complain(Complaint(clue, kind is None, is_sure=bool(kind and OF_THE_RUN.search(clause.lower()))))
            if notes.is_report or line.is_title:
                notes.hint(subject_in(clause), Certainty.IN_PASSING)


def _kind(clause: str) -> FailureKind | None:
    if (status := STATUS.search(clause)) and is_asserted(clause, status.end()):
        return statuses.FAILURES.get(status[0])
    for kind, symptom in SYMPTOMS.items():
        if (match := re.search(symptom, clause)) and is_asserted(clause, match.end()):
            return kind
    for kind, measure, way in MEASURES:
        if re.search(measure, clause) and _is_worse(clause, way, kind):
            return kind
    return None


def _is_worse(clause: str, way: int, kind: FailureKind) -> bool:
    if figures := FROM_TO.search(clause):
        before, after = map(float, figures.groups())
        return (after - before) * way > 0 and is_asserted(clause, figures.end())
    # A speed test that fails has crashed.
    word = re.search(f"{WAYS[way]}|{WORSE}" + (f"|{FAILS}" if kind is FailureKind.ACCURACY else ""), clause)
    return word is not None and is_asserted(clause, word.end())


def _fails(clause: str) -> bool:
    word = re.search(f"{FAILS}|{WORSE}", clause)
    return word is not None and is_asserted(clause, word.end())
