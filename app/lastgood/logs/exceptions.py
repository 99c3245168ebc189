"""The last line of a Python traceback, wherever it is quoted."""

from __future__ import annotations

import re

from lastgood.logs.clues import LONGEST_CAUSE, Clue, Weight

MODULES = r"(?:[A-Za-z_]\w{0,60}+\.){0,10}+"
# By convention an exception's name tells what it is.
ERROR_NAME = (
    rf"(?:torch\._dynamo\.exc\.\w++|{MODULES}(?=[A-Z_])\w{{5,80}}+"
    r"(?:(?<=Error)|(?<=Exception)|(?<=[a-z]Failed)|(?<=[a-z]Expired)|(?<=NotMet))(?<!\bError))"
)
EXCEPTION = re.compile(rf"({ERROR_NAME})(?::(?: +|$)(.*)|$)")
WRAPPERS = re.compile(
    r"Eager run failed|ChildFailedError|ProcessExitedException|ProcessRaisedException|CalledProcessError"
    r"|See (?:root cause|stack trace|the (?:logs?|errors?)) above|is reported as above|EngineDeadError"
    r"|(?:Engine|Worker\w*) (?:core |process )?(?:initialization )?failed|Engine process failed to start"
    r"|Background loop (?:has errored|is stopped)|exited with (?:error|exit) code|exited unexpectedly"
    r"|(?:raised|following (?:error|exception)|execution error|in user code|subprocess):$|: at \d+:\d+:"
    r"|Caused by (?:sample|reference) input|Caught \w+ in (?:DataLoader|replica|pin memory)"
    r"|BrokenPipeError|Connection (?:reset|closed) by (?:remote )?peer|Error (?:building extension|compiling objects)"
    r"|CppCompileError|crashed while running|KeyboardInterrupt|SignalException|^SystemExit"
)


def clue_of_error(text: str, line: int) -> Clue:
    """From an exception with its message, or from a message alone."""
    text = text.strip()[:LONGEST_CAUSE]
    # `InductorError: KeyError: 'x'` is a KeyError.
    while (outer := EXCEPTION.match(text)) and outer[2] and (inner := EXCEPTION.match(outer[2])) and inner[2]:
        text = outer[2]
    if text.startswith("assert "):
        text = f"AssertionError: {text}"
    return Clue(message=text, line=line, weight=Weight.WRAPPER if WRAPPERS.search(text) else Weight.ERROR)
