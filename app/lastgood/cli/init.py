"""`lastgood init`."""

from __future__ import annotations

import shutil
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lastgood.cli import options
from lastgood.cli.terminal import say, say_json
from lastgood.errors import InputError


def init(
    folder: Annotated[Path, Argument(help="Where to write; by default here.", show_default=False)] = Path(),
    profile: Annotated[
        str | None, Option(metavar="pytorch-xpu|pytorch|python|cmake", help="A ready config, with its scripts.")
    ] = None,
    python: Annotated[
        Path | None,
        Option(help="For the python profile: your environment, or its Python. By default, `python3` on the PATH."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write a commented lastgood.toml. No file is ever overwritten."""
    from lastgood.config.load import FILE_NAME
    from lastgood.config.profiles import SCRIPTS_FOLDER, write_profile

    if python and profile != "python":
        raise InputError("--python goes with --profile python. Add that, or drop it.")
    path, program = folder / FILE_NAME, _python_of(python) if python else "python3"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if profile:
            written = write_profile(profile, folder, program)
        elif path.exists():
            raise InputError(f"{path} exists already. Edit it, or name another folder.")
        else:
            path.write_bytes((files("lastgood.config") / "starter.toml").read_bytes())
            written = [path]
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None
    if as_json:
        say_json({"files": [str(file) for file in written]})
    else:
        scripts = f", and its scripts and settings in {folder / SCRIPTS_FOLDER}" if profile else ""
        say(f"Wrote {path}{scripts}.\nEdit {path}, then check it with `lastgood doctor`.")


def _python_of(given: Path) -> str:
    """A link is not followed, since it would lead out of a virtual environment."""
    given = given.expanduser()
    if found := shutil.which(given / "bin/python" if given.is_dir() else given):
        return str(Path(found).absolute())
    raise InputError(f"--python: there is no Python at {given}. Name a virtual or conda environment, or its program.")
