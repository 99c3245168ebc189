"""What a new CI job would get: a home, caches and a temporary folder in which no earlier run has left anything."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

from lastgood_workers.build_folder import empty

# What a clean home links to in the user's own, as globs.
_SETTINGS_AND_CREDENTIALS = """
    .*rc .profile .bash_profile .git* .ssh .aws .azure .docker .kube .kaggle .pip .tool-versions .python-version
    .config/git .config/gh .config/gcloud .config/pip .config/uv .config/conda .config/mise .config/ccache
    .cache/huggingface/*token*
"""
_DOWNLOADS = """
    .cache/pip .cache/uv .cache/conda .cache/pypoetry .cache/huggingface/hub .cache/huggingface/xet .cache/torch/hub
    .cache/kagglehub .keras/datasets .keras/models .npm Library/Caches/pip
"""
# Besides these, any folder with a `bin`, such as .pyenv, .cargo, miniconda3 or venv.
_TOOLS = """
    bin .conda .mamba .rustup .nvm .virtualenvs .local/bin .local/lib* .local/include .local/pipx Library/Python
    .local/share/uv .local/share/mise .local/share/pipx .local/share/pypoetry .local/share/virtualenvs
"""
# The folders of a home that these variables move elsewhere.
_XDG = {
    ".cache": "XDG_CACHE_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
}
_CACHE_FOLDER = re.compile(r".*cache.*|\.(triton|nv|cupy|numba|tvm|theano|pytensor)|Library", re.IGNORECASE)
# Variables that move a cache out of the home, but for those of downloads and of caches keyed by content.
_CACHE_VARIABLE = re.compile(r"(?!PIP_|UV_|POETRY_|HF_).*_CACHE_(DIR|PATH)|TORCH_EXTENSIONS_DIR|TRITON_HOME")
# These stay empty whatever else a command is given.
_KERNEL_CACHES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")


class Given(Enum):
    """How much of the machine's own a clean command gets. It gets more only if it does not work with less."""

    NOTHING = auto()
    HOME_WITHOUT_CACHES = auto()
    HOME_AND_CACHES = auto()


class CleanRoom:
    def __init__(self, folder: Path, lasting_cache: Path, keep: Sequence[str], inherited: Mapping[str, str]) -> None:
        # Fixed paths, since files in a kept folder, such as ccache's, may refer to them.
        self.checkouts, self.home = folder / "src", folder / "home"
        self._cache, self._compiled = folder / "cache", folder / "compiled"
        self._lasting, self._keep, self._inherited = lasting_cache, keep, inherited
        self._own_home = Path(inherited.get("HOME") or Path.home())
        # The commands that have worked here with nothing given.
        self.has_sufficed_for: set[Hashable] = set()

    @property
    def hides_lasting_cache(self) -> bool:
        """Whether $LASTGOOD_CACHE holds anything that a clean command does not see."""
        return any(entry.name not in self._keep for entry in self._lasting.iterdir())

    @contextmanager
    def variables(self, given: Given) -> Iterator[dict[str, str]]:
        """The variables for one command."""
        self._reset()
        caches, variables = [*_KERNEL_CACHES], {}
        if given is not Given.HOME_AND_CACHES:
            self._link_into_home(given)
            caches += filter(_CACHE_VARIABLE.fullmatch, self._inherited)
            variables = {name: self.home / folder for folder, name in _XDG.items() if name in self._inherited}
            variables |= {"HOME": self.home, "LASTGOOD_CACHE": self._cache}
        variables |= {name: empty(self._compiled / name.lower()) for name in caches}
        # Not in the slot's folder: the path of a socket in it must be short.
        with tempfile.TemporaryDirectory(prefix="lastgood-", ignore_cleanup_errors=True) as temporary:
            try:
                yield {"TMPDIR": temporary} | {name: str(path) for name, path in variables.items()}
            finally:
                self._reset()

    def _reset(self) -> None:
        for folder in (self._compiled, self.home, self._cache):
            empty(folder)
        for name in self._keep:
            (self._lasting / name).mkdir(parents=True, exist_ok=True)
            (self._cache / name).symlink_to(self._lasting / name)

    def _link_into_home(self, given: Given) -> None:
        links = {tool.parent.name: tool.parent for tool in self._own_home.glob("*/bin") if tool.parent.name != ".local"}
        if given is Given.HOME_WITHOUT_CACHES:
            links |= {entry.name: entry for entry in self._own_home.glob("*")}
        links = {name: target for name, target in links.items() if not _CACHE_FOLDER.fullmatch(name)}
        kept = (f"{folder}{name}" for name in self._keep for folder in ("", ".", ".cache/"))
        for glob in (*f"{_SETTINGS_AND_CREDENTIALS}{_DOWNLOADS}{_TOOLS}".split(), *kept):
            links |= self._in_own_home(glob)
        for name, target in links.items():
            # A link made inside a linked folder would be written into the user's own home.
            if not any(str(parent) in links for parent in Path(name).parents):
                (self.home / name).parent.mkdir(parents=True, exist_ok=True)
                (self.home / name).symlink_to(target)

    def _in_own_home(self, glob: str) -> dict[str, Path]:
        """What matches, by its usual path in a home."""
        moved = (it for it, name in _XDG.items() if glob.startswith(f"{it}/") and self._inherited.get(name))
        folder = next(moved, "")
        root = Path(self._inherited[_XDG[folder]]) if folder else self._own_home
        matches = root.glob(glob.removeprefix(f"{folder}/"))
        return {str(Path(folder, path.relative_to(root))): path for path in matches}
