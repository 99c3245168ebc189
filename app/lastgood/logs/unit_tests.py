"""Names of unit tests, which every tool writes its own way."""

from __future__ import annotations

import re

FILE = r"[\w./\\:+-]{1,300}?\.py"
NODE_ID = (
    # A doctest is named by its dotted path, and may be in a text file.
    r"[\w./\\:+-]{1,300}?\.(?:py|rst|md|txt)(?:::\w[\w=]{0,299}+(?:\.\w{1,100}+){0,20}){1,4}"
    r"""(?:\[(?:(?! - ).){0,400}?\](?=[\s'"`]|$))?"""
)
SEPARATOR = re.compile(r"::|[./\\]")


def pytest_id(classname: str, name: str, file: str | None = None) -> str:
    """From JUnit's and unittest's form: `pkg.test_nn.TestNN` and `test_x` give `pkg/test_nn.py::TestNN::test_x`."""
    parts = [part for part in classname.removesuffix(".py").split(".") if part and part != "__main__"]
    first_class = next((index for index in range(len(parts), 0, -1) if not parts[index - 1][0].isupper()), 0)
    module, classes = parts[:first_class], parts[first_class:]
    path = "/".join(module) + ".py" if module else file
    return "::".join([*filter(None, [path]), *classes, name])


def function_of(test_id: str) -> str:
    """The test's own name, with its parameters."""
    names, parameters = _split(test_id)
    return names[-1] + parameters


def same_test(one: str, other: str) -> bool:
    """Either may leave out folders, the file, the class or the parameters."""
    (short, short_parameters), (long, long_parameters) = sorted(map(_split, (one, other)), key=lambda id_: len(id_[0]))
    if short_parameters and long_parameters and short_parameters != long_parameters:
        return False
    rest = iter(long)
    # Runs start in different folders, so only the file, the class and the function have to agree.
    return short[-1] == long[-1] and all(name in rest for name in short[-3 if _has_class(short) else -2 :])


def _has_class(names: list[str]) -> bool:
    return len(names) > 1 and names[-2][0].isupper()


def _split(test_id: str) -> tuple[list[str], str]:
    # benchdnn's tests are known by their arguments, which have no parts.
    if test_id.startswith("--"):
        return [test_id], ""
    path, bracket, parameters = test_id.partition("[")
    return [name for name in SEPARATOR.split(path) if name and name != "py"] or [""], bracket + parameters
