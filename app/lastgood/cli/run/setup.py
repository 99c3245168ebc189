"""Turns a command in a work tree into a config, which the user may keep."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from lastgood.cli.run.work_tree import WorkTree, content_of
from lastgood.config.schema import Repo
from lastgood.config.settings import Variables
from lastgood.store.tables.base import digest

_DIGITS = 8


@dataclass(frozen=True)
class Setup:
    config: Path
    repo: str
    test: str
    # Stands for the commands and the files that they name, so that an edited script starts a new bisection.
    key: str
    # The files of the work tree that every checkout gets.
    copied: list[str]


def write_setup(
    tree: WorkTree, bad: str, command: Sequence[str], build: str | None, metric: Mapping[str, object], follow_up: bool
) -> Setup:
    words = list(map(tree.for_a_checkout, command))
    # One word with spaces in it is a line for the shell.
    line = command[0] if len(command) == 1 and not (tree.here / command[0]).is_file() else shlex.join(words)
    named = tree.files_named_in("\n".join(words), build or "")
    copied = [path for path in named if path.is_relative_to(tree.top) and tree.is_not_in(bad, path)]
    own = [content_of(path).hex() for path in named if path in copied or not path.is_relative_to(tree.top)]
    key = digest(str(tree.here), line, build, metric, own)[:_DIGITS]
    repo = _name(tree.top.name, "project")
    folder = Variables().home or user_cache_path("lastgood") / f"{repo}-{digest(str(tree.top))[:_DIGITS]}"
    folder = folder.expanduser().absolute()
    copies, config = folder / "run" / key, folder / f"run-{key}.toml"
    copies.mkdir(parents=True, exist_ok=True)
    for path in copied:
        (copy := copies / path.relative_to(tree.top)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        copy.chmod(0o755)

    roots = ":".join('"$PWD"' + ("" if it == "." else shlex.quote(f"/{it}")) for it in tree.import_roots(bad, words))
    inside = shlex.quote(f"./{tree.here.relative_to(tree.top)}")
    steps = [
        f'cd "$LASTGOOD_SRC_{Repo(name=repo, url=".").variable}"',
        f'export PYTHONPATH={roots}"${{PYTHONPATH:+:$PYTHONPATH}}"',
    ]
    steps += [f"cp -R {shlex.quote(f'{copies}/.')} ."] if copied else []
    steps += [f"mkdir -p {inside}", f"cd {inside}"] if tree.here != tree.top else []
    preparing = f"{' && '.join(steps)} || exit 125\n"
    script = next((path.name for path in named if any(path.name in word for word in words)), Path(words[0]).name)
    test = _name(script, "test")
    branch = tree.ask("branch", "--show-current") or "main"
    checkout = {"sparse": tree.sparse, "submodules": tree.submodules}
    tables: dict[str, Mapping[str, object]] = {
        "project": {"name": repo, "pass_env": ["*"]},
        "[repos]": {"name": repo, "url": str(tree.top), "branch": branch, "trust": ["*"], **checkout},
        "build": {"command": preparing + build, "in_place": True} if build else {},
        f'tests."{test}"': {"command": preparing + line, "by_status": True},
        f'tests."{test}".metric': metric,
        "search": {} if follow_up else {"follow_up": False},
    }
    config.write_text("\n".join(_table(name, keys) for name, keys in tables.items() if keys), encoding="utf-8")
    return Setup(config, repo, test, key, [str(path.relative_to(tree.top)) for path in copied])


def _name(text: str, otherwise: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("-._")[:60] or otherwise


def _table(name: str, keys: Mapping[str, object]) -> str:
    return f"[{name}]\n" + "".join(f"{key} = {_value(value)}\n" for key, value in keys.items() if value != [])


def _value(value: object) -> str:
    if isinstance(value, str) and "\n" in value and "'''" not in value and value.replace("\n", "").isprintable():
        return f"'''\n{value}\n'''"
    # JSON's strings, numbers and lists are TOML's too.
    return json.dumps(value, ensure_ascii=False)
