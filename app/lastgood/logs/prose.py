"""The little grammar that it takes to read a person's sentences."""

from __future__ import annotations

import re

LONGEST_CLAUSE = 600
CLAUSE_END = re.compile(r"(?<=[.!?。;]) |,? (?:but|whereas|while|even though|although) (?!not\b)")
NOT_WORKING = re.compile(
    r"(?:does not|doesn't|no longer|(?:is )?not|isn't|stopped) (?:work(?:s|ing)?|compatible)\b"
    r"|(?:cannot|can't|can no longer|unable to) (?:be )?(?:load|run|start|import|train|export|compile)\w*",
    re.IGNORECASE,
)
# Warnings, questions, wishes and fixes speak of the same things as complaints do.
UNREAL = re.compile(
    r"\b(?:may|might|can|could|will|would|should|if|expect\w*)\b|make sure|ensure|warn|\?"
    r"|\b(?:fix|avoid|prevent|mitigat)|no more|\b(?:pass\w*|works?) (?:now|again)"
    r"|: (?:no|none|false)\b|(?<![\w.])0(?![\w.%])|\bthan (?:eager|the)\b"
    r"|^\W*(?:\[.*\] ?)?(?:add|check|enable|disable|detect|handle|skip|change|remove|rename|replace|improve|using) "
)
DENIAL = re.compile(r"\b(?:no|not|none|never|without|nothing|neither)\b|n't")
QUOTED = re.compile(r'"[^"]*"')


def clauses(text: str) -> list[str]:
    return [clause.strip()[:LONGEST_CLAUSE] for clause in CLAUSE_END.split(NOT_WORKING.sub("is broken", text))]


def is_asserted(clause: str, end: int) -> bool:
    """Whether the words up to `end` are said to be so. A later denial does not count: "it hangs without an error"."""
    return not DENIAL.search(clause, 0, end) and not UNREAL.search(QUOTED.sub("", clause))


def plain(words: str) -> str:
    return words.lower().replace("_", " ")
