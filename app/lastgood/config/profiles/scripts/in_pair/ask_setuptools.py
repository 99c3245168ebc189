"""Writes the name and the requirements of the project in this folder to a file, and builds and downloads nothing."""

import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

import setuptools

answer = sys.argv.pop()


def setup(**arguments: Any) -> None:
    wanted = ("name", "install_requires", "extras_require")
    project = setuptools.Distribution({name: arguments[name] for name in wanted if name in arguments})
    project.parse_config_files()
    extras = {"": [str(line) for line in project.install_requires]}
    for key, lines in project.extras_require.items():
        # setuptools moves a requirement's marker into the key, as in 'test:python_version < "3.11"'.
        extra, _, marker = key.partition(":")
        extras.setdefault(extra, []).extend(f"{line} ; {marker}" if marker else str(line) for line in lines)
    # Another slot may be reading the answer.
    part = Path(f"{answer}.{os.getpid()}")
    part.write_text(json.dumps([project.metadata.name, extras]))
    part.replace(answer)


if Path("setup.py").exists():
    setuptools.setup = setup
    sys.path[0], sys.argv[1:] = str(Path.cwd()), ["egg_info"]
    runpy.run_path("setup.py", run_name="__main__")
else:
    setup()
