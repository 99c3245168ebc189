"""Which of a folder's files are read. The command line needs this without the service's imports."""

from lastgood.logs.file_types import KNOWN_ENDINGS, may_hold_results

__all__ = ["KNOWN_ENDINGS", "may_hold_results"]
