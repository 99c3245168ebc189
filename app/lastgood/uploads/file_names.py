"""Which of a folder's files are read. The command line needs this without the service's imports."""

from pathlib import PurePosixPath

KNOWN_ENDINGS = (".csv", ".tsv", ".xml", ".log", ".txt", ".out")


def may_hold_results(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    return name.removesuffix(".gz").endswith(KNOWN_ENDINGS) and not name.startswith(".")
