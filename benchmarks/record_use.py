"""What does it cost to write $LASTGOOD_USED? Runs a test's command with and without that variable, by turns.

    python benchmarks/record_use.py [--turns 5] COMMAND ...

Give it the other variables that the command needs. The least CPU time of each side counts.
"""

import argparse
import os
import resource
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory


def cpu_seconds(command: list[str], used: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=os.environ | {"LASTGOOD_USED": used}, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        used = Path(folder, "used")
        turns = [[cpu_seconds(options.command, file) for file in ("", str(used))] for _ in range(options.turns)]
        lines = len(set(used.read_text().splitlines()))
    plain, recording = zip(*turns, strict=True)
    for name, seconds in (("plain", plain), ("recording", recording)):
        print(f"{name:10}{min(seconds):.2f} to {max(seconds):.2f} s")
    print(f"{min(recording) / min(plain) - 1:+.1%} for {lines} lines")


if __name__ == "__main__":
    main()
