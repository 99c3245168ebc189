import io
import sys

from lastgood.cli.terminal import say, shortened


def test_character_that_the_locale_lacks_is_spelled_out(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    say("fail ×3")
    assert sys.stdout.buffer.getvalue() == b"fail \\xd73\n"


def test_long_cause_keeps_its_point():
    cause = shortened(f"/{'long/' * 40}python: can't open file 'repro.py'")
    assert (cause.endswith("can't open file 'repro.py'"), len(cause)) == (True, 101)
