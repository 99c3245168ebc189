"""What a test spends on its cached build before it starts, beside `tar -x` and a SHA-256 of the same archive.

python -m benchmarks.lay_out_build
"""

import hashlib
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from lastgood.store.files import FileStore
from lastgood_workers.build_folder import BuildFolder, empty

# Shaped like an installed PyTorch: a few huge libraries, and many small headers and modules.
FILES, FILES_IN_A_FOLDER, SMALL_BYTES = 30_000, 20, 10_000
LIBRARIES, LIBRARY_BYTES = 8, 100_000_000
ROUNDS = 5
MOST_TIMES_TAR, MOST_SECONDS_AGAIN = 1.5, 1.0


def cpu_seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before = used()
    work()
    return used() - before


def fill(folder: Path) -> None:
    noise = random.Random(0).randbytes(LIBRARY_BYTES)
    for number in range(FILES):
        path = folder / f"package_{number // FILES_IN_A_FOLDER}" / f"file_{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(noise[: LIBRARY_BYTES if number < LIBRARIES else SMALL_BYTES])


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        store, build = FileStore(None, home, home), BuildFolder(empty(home / "build"))
        fill(build.path)
        archive = store.write_blocks("build.tar", build.packed())

        def tar_and_hash() -> None:
            subprocess.run(["tar", "-xf", home / "store/build.tar", "-C", build.path], check=True)
            with (home / "store/build.tar").open("rb") as file:
                hashlib.file_digest(file, "sha256")

        def lay_out() -> None:
            if not build.holds(archive.sha256):
                build.lay_out(store.blocks("build.tar"), archive.sha256)

        timed: dict[str, list[float]] = {"tar": [], "first": [], "again": [], "clear": []}
        for _ in range(ROUNDS):
            for what, work in (("tar", tar_and_hash), ("first", lay_out)):
                timed["clear"].append(cpu_seconds(build.clear))
                timed[what].append(cpu_seconds(work))
            # What a test that imports a third of the packages leaves.
            for package in sorted(build.path.iterdir())[::3]:
                shutil.copy(__file__, empty(package / "__pycache__"))
            timed["again"].append(cpu_seconds(lay_out))
    tar, first, again, clear = map(statistics.median, timed.values())
    print(f"{archive.size / 1e9:.1f} GB in {FILES:,} files; CPU seconds, the median of {ROUNDS}")
    print(f"tar and a hash: {tar:.2f}")
    print(f"lastgood: {first:.2f}, or {first / tar:.2f} times that (target {MOST_TIMES_TAR})")
    print(f"removing the last build first, for either: {clear:.2f}")
    print(f"when the slot has the build already: {again:.2f} (target {MOST_SECONDS_AGAIN})")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    return int(first > MOST_TIMES_TAR * tar or again > MOST_SECONDS_AGAIN)


if __name__ == "__main__":
    sys.exit(main())
