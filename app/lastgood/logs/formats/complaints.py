"""Failures that have no message, told in a person's words: a slowdown, a hang, a crash, a status word."""

from __future__ import annotations

import re

from lastgood.logs import statuses
from lastgood.logs.clues import Clue, Weight
from lastgood.logs.lines import Line
from lastgood.logs.notes import Certainty
from lastgood.logs.reader import Reader, Turn
from lastgood.logs.records import FailureKind
from lastgood.logs.subjects import subject_in

# The subject of a sentence, which tells a complaint from a log that happens to hold the verb.
RUN = (
    r"\b(?:training|inference|script|program|code|model|tests?|job|process|server|benchmark|it)"
    r"(?: (?:now|just|always|still|randomly|sometimes|then))? "
)
COMPLAINTS = {
    FailureKind.OUT_OF_MEMORY: (
        rf"(?:{RUN}|\b(?:tensorflow|pytorch|jax) )(?:runs?|ran|goes) out of (?:\w+ )?memory|\b(?:i|we) (?:get|got) oom"
    ),
    FailureKind.DIVERGENCE: (
        r"\bloss(?:es)? (?:\w+ ){0,2}(?:becomes?|became|goes to|went to|turns?(?: to| into)?) (?:nan|inf)\b"
    ),
    FailureKind.ACCURACY: r"\baccuracy (?:has )?(?:dropped|regressed|degraded)\b",
    FailureKind.PERFORMANCE: (
        r"\d ?% (?:perf\w* |throughput )?(?:slower|slowdown|regress)|\d ?% (?:perf\w*|throughput) drop"
        r"|(?:got|became|is|are|runs?) (?:[a-z]+ ){0,3}~?[\d.]+(?:x| times) slower"
        r"|(?:got|became|is|are|runs?) (?:now )?(?:much|way|\w+ly) slower (?:after|since|with|in|on)\b"
        r"|\bslower than (?:before|(?:(?:in|with|on) )?(?:[a-z]+ ?)?v?\d+\.\d)"
        r"|\b(?:perf\w*|throughput|speed|latency) (?:has )?(?:dropped|regressed|degraded)\b"
        r"|\b(?:performance|throughput|speed) (?:(?:has )?(?:decreased|declined)|is (?:\w+ )?(?:low|slow|worse))"
        r"|\bperformance (?:regression|drop|degradation)s?\W* (?:in|on|of|with|after|since|from|between|compared|vs)\b"
    ),
    FailureKind.TIMEOUT: (
        r"\b(?:hangs|hung|(?:gets?|got|is) stuck) (?:forever|indefinitely|at|after|during|in|on|when)\b"
        rf"|{RUN}(?:hangs|freezes|deadlocks|times out)\b"
    ),
    FailureKind.BUILD: r"\b(?:my|our|the|nightly) (?:builds?|compilation) (?:(?:is|are) (?:failing|broken)|fails)\b",
    FailureKind.CRASH: rf"{RUN}(?:crashes|segfaults)\b|\b(?:models|tests|cases) (?:which |that )?crashed\b",
}
# A title needs no sentence. It names a symptom, or a topic beside any word for trouble.
TROUBLE = (
    r"(?<![\w.])(?:fail\w*+(?! to load)|errors?(?! messages?|:| rate)|exception|abort\w*|broken?|breaks|worse"
    r"|drops?|dropped|degrad\w+|(?<!linear )(?<!logistic )regress\w*+(?! (?:model|head|task|loss)))\b"
    r"|报错|出错|失败"
)
SYMPTOMS = {
    FailureKind.OUT_OF_MEMORY: r"out.of.(?:\w+ )?memory|\booms?\b|[显内]存(?:不足|溢出)",
    FailureKind.DIVERGENCE: r"\bnan\b.{0,20}\b(?:loss|grad)|\bloss\b.{0,20}\b(?:nan|diverges)\b",
    FailureKind.ACCURACY: r"\baccuracy drop|\b(?:wrong|incorrect) (?:\w+ )?(?:result|output|value)|精度(?:下降|异常)",
    FailureKind.PERFORMANCE: r"\bslower\b|\bslow ?down|\b(?:perf\w*|speed|throughput) (?:drop|decreas)|性能下降|变慢",
    FailureKind.TIMEOUT: (
        r"\b(?:hangs?|hanging|hung|stuck|deadlocks?|freezes|times out|timeout (?:issue|in|on|when))\b|卡[住死]"
    ),
    FailureKind.BUILD: r"\b(?:build|compilation) error|\bfail(?:s|ed)? to build\b|编译(?:失败|报错)",
    FailureKind.CRASH: r"\b(?:crash(?:es|ed|ing)?|segfaults?|segmentation fault|core dump(?:ed)?)\b",
}
TOPICS = {
    FailureKind.ACCURACY: r"\b(?:accuracy|numerical|precision)\b",
    FailureKind.PERFORMANCE: r"\b(?:perf|performance|speed|throughput|latency)\b(?!.*(?:fail|broken|error))",
    FailureKind.BUILD: r"\b(?:builds?|building|compilation)\b",
    FailureKind.CRASH: r"",
}
IN_SENTENCE = [(kind, re.compile(words)) for kind, words in COMPLAINTS.items()]
IN_TITLE = [
    *((kind, re.compile(words)) for kind, words in SYMPTOMS.items()),
    *((kind, re.compile(f"^(?=.*{topic}).*?(?:{TROUBLE})")) for kind, topic in TOPICS.items()),
]
STATUS = re.compile(
    rf"\b(?:got|gets?|with|to|on|shows?|reports?|returns?|status:?|result:?) [`\"'*]*({'|'.join(statuses.TELLING)})\b"
)
# Warnings, questions and fixes speak of the same things.
NO_COMPLAINT = re.compile(
    r"\b(?:may|might|can|could|will|would|if|fix\w*|avoid\w*|prevent\w*|mitigat\w*|expect|than (?:eager|the))\b"
    r"|make sure|ensure"
    r"|^\W*(?:\[.*\] ?)?(?:add|check|enable|disable|detect|handle|skip|change|remove|rename|replace|improve) "
    r"|regression (?:check|test)"
    r"|(?<![\w.])0(?![\w.])|warn|\?|^using \S+ (?:is|are) |no more|: (?:no|none|false)\b"
)
# Only before the complaint: "hangs without an error" is one.
DENIAL = re.compile(r"\b(?:no|not|none|never|without)\b|n't")
QUOTED = re.compile(r'"[^"]*"')
NOT_WORKING = re.compile(r"(?:does not|doesn't|no longer|(?:is )?not|stopped) work(?:s|ing)?\b")
# Takes back a title that tells of an error.
HARMLESS = re.compile(
    r"harmless|(?:does not|doesn't) (?:seem to )?(?:affect|crash)|still (?:works|completes|runs)|(?:works|runs) anyway"
    r"|不影响",
    re.IGNORECASE,
)
SENTENCE_END = re.compile(r"(?<=[.!?。]) |, (?:but|even though|although) ")
LONGEST_SENTENCE = 600


class Complaints(Reader):
    turn = Turn.LEFTOVERS
    cues = (
        *("slower", "slowdown", "regress", " drop ", " drops ", " drop\n", "dropped", "degrad", "is failing"),
        *(
            "hangs",
            " hung ",
            " stuck ",
            "freezes",
            "deadlocks",
            "times out",
            "crashes",
            "crashed",
            "segfaults",
            "n fails",
        ),
        *("d fails", "s out of ", "n out of ", "t oom", "s nan", "e nan", "to nan", *statuses.TELLING),
        *("decreased", "declined", "mance is ", "put is ", "speed is ", "are failing", " broken"),
        *("harmless", " affect", "t crash", "still ", "s anyway", "不影响"),
    )

    def read(self, line: Line) -> None:
        if not self.notes.rules.prose or not line.is_plain or line.is_remark:
            return
        if any(clue.line == line.number for clue in self.notes.clues):
            return
        if self.notes.title and self.notes.title.kind is FailureKind.CRASH and HARMLESS.search(line.text):
            self.notes.title = None
        for sentence in SENTENCE_END.split(line.text):
            if clue := _complaint(sentence, line, IN_SENTENCE):
                self.notes.add(clue)
                self.notes.end_run()
                self.notes.hint(subject_in(sentence), Certainty.IN_PASSING)
                break
            if line.is_title:
                self.notes.title = self.notes.title or _complaint(sentence, line, IN_TITLE)


def _complaint(sentence: str, line: Line, complaints: list[tuple[FailureKind, re.Pattern[str]]]) -> Clue | None:
    kind = _kind(NOT_WORKING.sub("is broken", sentence[:LONGEST_SENTENCE].lower()), complaints)
    return Clue(message=sentence.strip(), line=line.number, weight=Weight.ECHO, stated_kind=kind) if kind else None


def _kind(sentence: str, complaints: list[tuple[FailureKind, re.Pattern[str]]]) -> FailureKind | None:
    if NO_COMPLAINT.search(QUOTED.sub("", sentence)):
        return None
    if status := STATUS.search(sentence):
        return None if DENIAL.search(sentence) else statuses.FAILURES.get(status[1])
    for kind, complaint in complaints:
        if match := complaint.search(sentence):
            return None if DENIAL.search(sentence, 0, match.end()) else kind
    return None
