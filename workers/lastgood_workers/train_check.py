"""Train a model for a few steps, and hold its outputs, loss and gradients against float64.

This file and the folder `training` beside it run in the Python of the build under test (3.9 or newer), which needs
torch but not lastgood. It exits with 0 on a pass, 1 on a failure, and 125 when the run says nothing about the build.
"""

import os
import sys
from types import ModuleType

if __name__ == "__main__":
    folder = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120
    # This file's neighbours must not hide modules that torch or the model imports.
    sys.path = [entry for entry in sys.path if entry != folder]
    # Register an empty `lastgood_workers` package, so that `training` can be imported without lastgood installed.
    sys.modules["lastgood_workers"] = ModuleType("lastgood_workers")
    sys.modules["lastgood_workers"].__path__ = [folder]

from lastgood_workers.training.check import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(main())
