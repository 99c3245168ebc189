"""What a command prints. It is kept in memory, because a full disk would drop the line that tells of a failure."""

from __future__ import annotations

_GAP = b"\n[lastgood left out the middle of this log]\n"


class Transcript:
    """Of a long output, the start and the end are kept."""

    def __init__(self, head_bytes: int = 4 * 2**20, tail_bytes: int = 60 * 2**20) -> None:
        self._head_bytes = head_bytes
        self._most_bytes = head_bytes + tail_bytes
        self._data = bytearray()
        self._has_gap = False

    def write(self, data: bytes) -> None:
        self._data += data
        # Cutting moves the whole tail, so it is done seldom.
        if len(self._data) > 2 * self._most_bytes:
            self._cut()

    def end(self, size: int) -> bytes:
        """The last whole lines within `size` bytes. Safe to call while another thread writes."""
        last = bytes(self._data[-size - 1 :])
        # A line cut at its start could hold the end of a secret, without what marks it as one.
        return last.partition(b"\n")[2] if len(last) > size else last

    def whole(self) -> bytes:
        self._cut()
        if not self._has_gap:
            return bytes(self._data)
        head, tail = self._data[: self._head_bytes], self._data[self._head_bytes :]
        return b"".join((head, _GAP, tail.partition(b"\n")[2] or tail))

    def _cut(self) -> None:
        if (excess := len(self._data) - self._most_bytes) > 0:
            del self._data[self._head_bytes : self._head_bytes + excess]
            self._has_gap = True
