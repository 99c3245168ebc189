"""Failures that have no message, told in a person's words: a slowdown, a hang, a crash, a status word."""

from __future__ import annotations

import re

from app.logs import statuses
from app.logs.clues import Clue, Weight
from app.logs.lines import Line
from app.logs.notes import Certainty
from app.logs.reader import Reader, Turn
from app.logs.records import FailureKind
from app.logs.subjects import subject_in

# The subject of a sentence, which tells a complaint from a log that happens to hold the verb.
RUN = (
    r"\b(?:training|inference|script|program|code|model|tests?|job|process|server|benchmark|it)"
    r"(?: (?:now|just|always|still|randomly|sometimes|then))? "
)
LOSS = r"\bloss(?:es)? (?:\w+ ){0,2}(?:becomes?|became|goes to|went to|turns?(?: to| into)?) (?:nan|inf)\b"
# For each kind: what any sentence may say, and the bare words that are enough in a title.
COMPLAINTS = {
    FailureKind.OUT_OF_MEMORY: (
        rf"(?:{RUN}|\b(?:tensorflow|pytorch|jax) )(?:runs?|ran|goes) out of (?:\w+ )?memory|\b(?:i|we) (?:get|got) oom",
        r"out of (?:\w+ )?memory|\booms?\b|[显内]存(?:不足|溢出)",
    ),
    FailureKind.DIVERGENCE: (LOSS, r"\bnan loss|\bloss\b.{0,20}\b(?:nan|diverges)\b"),
    FailureKind.ACCURACY: (
        r"\baccuracy (?:has )?(?:dropped|regressed|degraded)\b",
        r"\baccuracy (?:\w+ )?(?:regress|fail|drop|degrad)|\b(?:wrong|incorrect) (?:\w+ )?(?:result|output|value)",
    ),
    FailureKind.PERFORMANCE: (
        r"\d ?% (?:perf\w* |throughput )?(?:slower|slowdown|regression)|\d ?% (?:perf\w*|throughput) drop"
        r"|(?:got|became|is|are|runs?) (?:now |about |~)?[\d.]+(?:x| times) slower"
        r"|\bslower than (?:before|(?:(?:in|with|on) )?(?:[a-z]+ ?)?v?\d+\.\d)"
        r"|\b(?:perf\w*|throughput|speed|latency) (?:has )?(?:dropped|regressed|degraded)\b"
        r"|\b(?:performance|throughput|speed) (?:(?:has )?(?:decreased|declined)|is (?:\w+ )?(?:low|slow|worse))"
        r"|\b(?:got|became|is|are|runs?) (?:now )?(?:much|way|\w+ly) slower (?:after|since|with|in|on)\b"
        r"|\bperformance (?:regression|drop|degradation)s?\W* (?:in|on|of|with|after|since|from|compared|vs)\b",
        r"\bslower\b|\bslow ?down"
        r"|\b(?:perf\w*|speed|throughput|latency) (?:\w+ )?(?:regress|drop|degrad|decreas)|性能下降|变慢",
    ),
    FailureKind.TIMEOUT: (
        r"\b(?:hangs|hung|(?:gets?|got|is) stuck) (?:forever|indefinitely|at|after|during|in|on|when)\b"
        rf"|{RUN}(?:hangs|freezes|deadlocks|times out)\b",
        r"\b(?:hangs?|hanging|hung|stuck|deadlocks?|freezes|times out|timeout (?:issue|in|on|when))\b|卡[住死]",
    ),
    FailureKind.BUILD: (
        r"\b(?:my|our|the) (?:build|compilation) (?:is failing|fails)\b",
        r"\b(?:build|compilation) (?:fail|error|break|is broken)|\bfail(?:s|ed)?(?: to)? build\b|编译(?:失败|报错)",
    ),
    FailureKind.CRASH: (
        rf"{RUN}(?:crashes|segfaults)\b",
        r"\b(?:crash(?:es|ed|ing)?|segfaults?|segmentation fault|core dump(?:ed)?)\b"
        r"|\b(?:is broken|fails|failing|failures?)\b",
    ),
}
IN_SENTENCE = {kind: re.compile(sentence) for kind, (sentence, _) in COMPLAINTS.items()}
IN_TITLE = {kind: re.compile("|".join(words)) for kind, words in COMPLAINTS.items()}
STATUS = re.compile(
    rf"\b(?:got|gets?|with|to|on|shows?|reports?|returns?|status:?|result:?) [`\"'*]*({'|'.join(statuses.TELLING)})\b"
)
# Warnings, questions and fixes speak of the same things.
NO_COMPLAINT = re.compile(
    r"\b(?:no|not|none|never|without|may|might|can|could|will|would|if|fix\w*|avoid\w*|prevent\w*|mitigat\w*|check\w*"
    r"|expect|add|enable\w*|disable\w*|detect\w*|than (?:eager|the)|(?<![\d.])0(?!\.))\b"
    r"|warn|n't|\?|^using \S+ (?:is|are) "
)
NOT_WORKING = re.compile(r"(?:does not|doesn't|no longer|(?:is )?not|stopped) work(?:s|ing)?\b")
SENTENCE_END = re.compile(r"(?<=[.!?。]) |, (?:but|even though|although) ")
LONGEST_SENTENCE = 600


class Complaints(Reader):
    turn = Turn.LEFTOVERS
    cues = (
        *("slower", "slowdown", "regress", " drop ", " drops ", " drop\n", "dropped", "degrad", "is failing"),
        *("hangs", " hung ", " stuck ", "freezes", "deadlocks", "times out", "crashes", "segfaults", "n fails"),
        *("d fails", "s out of ", "n out of ", "t oom", "s nan", "e nan", "to nan", *statuses.TELLING),
        *("decreased", "declined", "mance is ", "put is ", "speed is "),
    )

    def read(self, line: Line) -> None:
        if not line.is_plain or line.is_remark or any(clue.line == line.number for clue in self.notes.clues):
            return
        for sentence in SENTENCE_END.split(line.text):
            if kind := _kind(sentence[:LONGEST_SENTENCE].lower(), line.is_title):
                self.notes.add(Clue(message=sentence.strip(), line=line.number, weight=Weight.ECHO, stated_kind=kind))
                self.notes.end_run()
                self.notes.hint(subject_in(sentence), Certainty.IN_PASSING)
                return


def _kind(sentence: str, is_title: bool) -> FailureKind | None:
    if NO_COMPLAINT.search(sentence := NOT_WORKING.sub("is broken", sentence)):
        return None
    if status := STATUS.search(sentence):
        return statuses.FAILURES.get(status[1])
    complaints = IN_TITLE if is_title else IN_SENTENCE
    return next((kind for kind, complaint in complaints.items() if complaint.search(sentence)), None)
