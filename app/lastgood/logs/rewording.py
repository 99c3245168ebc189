"""Whether two errors that are not the same may be one fault in other words."""

from __future__ import annotations

import re
from difflib import SequenceMatcher

from lastgood.logs.signatures import gist

# They must share this much of their text.
_ALIKE = 0.6
_TYPE = re.compile(r"^(?:\w+\.)*(\w+):")
# What an error is about stays when code is moved. The class or module in which it arises does not.
_OWNER = re.compile(r"'[\w.]+' object|(?:module|type object) '[\w.]+'|\b\w+\.(?=\w+\(\))")
_NAME = re.compile(r"['\"`]([\w.]+)['\"`]|\b([A-Za-z]\w*(?:_\w+|[a-z][A-Z]\w*))")


def is_reworded(reported: str | None, seen: str | None) -> bool:
    """For two causes: the same exception, about the same names, in much the same words."""
    if not (reported and seen) or _TYPE.findall(reported) != _TYPE.findall(seen):
        return False
    messages = [_OWNER.sub("", _TYPE.sub("", cause)) for cause in (reported, seen)]
    ours, theirs = ({quoted or bare for quoted, bare in _NAME.findall(message)} for message in messages)
    if not ours or ours != theirs:
        return False
    return SequenceMatcher(None, gist(messages[0]), gist(messages[1])).ratio() >= _ALIKE
