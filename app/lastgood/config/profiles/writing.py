"""Puts a profile together from the shared templates and scripts."""

from __future__ import annotations

import shlex
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lastgood.errors import InputError

PROFILES = {
    "pytorch-xpu": "PyTorch with torch-xpu-ops on Intel GPUs: builds, nightly wheels, benchmarks and unit tests",
    "pytorch": "PyTorch alone, on the CPU or CUDA: builds, nightly wheels, benchmarks and unit tests",
    "python": "Any pure-Python project: a pytest id, a doctest, or a script of your own",
    "cmake": "Any CMake project: a test of CTest or GoogleTest, or a script of your own",
}
PARTS = Path(__file__).parent
# A name that no project has, since a profile may be written into a project's own root.
SCRIPTS_FOLDER = "lastgood_profile"
SHARED_SCRIPTS = ("environments.py", "programs.py", "unit_test.py")
PYTHON_SCRIPTS = ("python_*.py", "in_pair/ask_setuptools.py")
PYTORCH_SCRIPTS = ("pytorch.py", "torch_*.py", "wheels.py", "in_pair/bisect_compiler.py", "in_pair/record_operators.py")


def write_profile(name: str, folder: Path, python: str = "python3") -> list[Path]:
    """Write lastgood.toml and its scripts into `folder`: all of them, or none if one is in the way."""
    if name not in PROFILES:
        raise InputError(f'There is no profile "{name}". Use one of: {", ".join(PROFILES)}.')
    files = {folder / path: text for path, text in _files_of(name, python).items()}
    if taken := [str(path) for path in files if path.exists() or path.is_symlink()]:
        raise InputError(f"The profile would overwrite {', '.join(taken)}. Move that away, or use another folder.")
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            if text.startswith("#!"):
                path.chmod(0o755)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}. Use another folder.") from None
    return list(files)


def _files_of(name: str, python: str) -> dict[str, str]:
    torch = name.startswith("pytorch")
    templates = Environment(
        loader=FileSystemLoader(PARTS / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(name=name, torch=torch, xpu=name == "pytorch-xpu", folder=SCRIPTS_FOLDER)
    files = {"lastgood.toml": templates.get_template(f"{'pytorch' if torch else name}.toml.j2").render()}
    for shell_file in ("run", "settings.sh", *(["build-settings.sh"] if torch else [])):
        template = templates.select_template([f"{name}-{shell_file}.j2", f"{shell_file}.j2"])
        files[f"{SCRIPTS_FOLDER}/{shell_file}"] = template.render(python=shlex.quote(python))
    scripts = PARTS / "scripts"
    own = ["cmake_*.py"] if name == "cmake" else [*SHARED_SCRIPTS, *(PYTORCH_SCRIPTS if torch else PYTHON_SCRIPTS)]
    for pattern in ("__init__.py", "commands.py", *own):
        for script in sorted(scripts.glob(pattern)):
            files[f"{SCRIPTS_FOLDER}/{script.relative_to(scripts)}"] = script.read_text(encoding="utf-8")
    return files
