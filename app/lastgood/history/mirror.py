"""A bare copy of one remote's branches and tags."""

from __future__ import annotations

import hashlib
import re
import shutil
import threading
import time
from bisect import bisect_left
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from filelock import FileLock
from git import Git, GitCommandError
from pydantic import TypeAdapter

from lastgood.config.schema import Repo
from lastgood.errors import InputError
from lastgood.logs import mask

_FETCH = ("--quiet", "--no-auto-gc", "--no-write-fetch-head")
_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_GIT_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    # A stalled transfer ends instead of holding the mirror's lock for ever.
    "GIT_HTTP_LOW_SPEED_LIMIT": "1000",
    "GIT_HTTP_LOW_SPEED_TIME": "120",
}
# With safe.bareRepository=explicit, git does not take the folder that it runs in for a bare repository.
_BARE = "--git-dir=."
_SHA = re.compile(r"\b[0-9a-f]{7,64}\b")
_REMEMBERED = 65_536
_NUMBER = TypeAdapter(int)


class RemoteError(InputError):
    """A remote cannot be reached."""


def run_git(folder: Path, *arguments: str, environment: dict[str, str] | None = None) -> str:
    command = ["git", "-c", "core.quotePath=false", "-c", "log.showSignature=false", *arguments]
    output = Git(folder).execute(
        command, env=_GIT_ENVIRONMENT | (environment or {}), with_extended_output=False, as_process=False,
        stdout_as_string=False,
    )  # fmt: skip
    return output.decode(errors="replace")


def complaint_of(error: GitCommandError) -> str:
    text = str(error.stderr).strip().removeprefix("stderr: '").removesuffix("'")
    return mask(next((line for line in text.splitlines() if line.startswith(("fatal", "error"))), text).strip())


class Mirror:
    def __init__(self, repo: Repo, config_folder: Path, home: Path) -> None:
        self.repo = repo
        self.name = repo.name
        is_remote = re.match(r"[^/]+:", repo.url)
        self.url = repo.url if is_remote else str((config_folder / Path(repo.url).expanduser()).resolve())
        self.path = home / "mirrors" / f"{repo.name}-{hashlib.sha256(self.url.encode()).hexdigest()[:8]}.git"
        # A git config file. It exists if the source is a partial clone, and says where its missing objects are.
        self.lazy_fetching = self.path.with_suffix(".partial")
        self._lock = threading.Lock()
        self._fetched_at = float("-inf")
        # Branches that only the mirror has, by name, for commits of a source that is the user's own.
        self.own_branches: dict[str, str] = {}
        self._published: set[str] = set()
        # Facts about commits never change, as long as the history reaches as far back.
        self._depth_within = lru_cache(_REMEMBERED)(self._depth)
        self._merge_base_within = lru_cache(_REMEMBERED)(self._merge_base)
        self.time = lru_cache(_REMEMBERED)(self._time)
        self.pin = lru_cache(_REMEMBERED)(self._pin)

    def git(self, *arguments: str, environment: dict[str, str] | None = None) -> str:
        return run_git(self.path, _BARE, *arguments, environment=environment)

    @property
    def boundary(self) -> str:
        """The commits at which a shallow source's history is cut off. Empty for a whole one."""
        try:
            return (self.path / "shallow").read_text()
        except FileNotFoundError:
            return ""

    def depth(self, sha: str) -> int:
        """How many commits it holds: always more than any of its ancestors."""
        return self._depth_within(sha, self.boundary)

    def merge_base(self, one: str, other: str) -> str | None:
        return self._merge_base_within(one, other, self.boundary)

    def ask(self, *arguments: str) -> str | None:
        """Git's answer, or None where it has none."""
        try:
            return self.git(*arguments) or None
        except GitCommandError:
            return None

    def refresh(self, since: float | None = None) -> None:
        """Clone or fetch, unless a fetch began after `since` on the monotonic clock."""
        since = time.monotonic() if since is None else since
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock, FileLock(self.path.with_suffix(".lock")):
            if self._fetched_at >= since:
                return
            began = time.monotonic()
            try:
                # The clone of an empty source may have taken git's default hash, and not the source's.
                if self.path.exists() and not self.git("for-each-ref", "--count=1"):
                    shutil.rmtree(self.path)
                partial = self._partial_source()
                if self.path.exists():
                    self._fetch(partial)
                else:
                    self._clone(partial)
                for name, sha in self.own_branches.items():
                    self.obtain(sha)
                    self.git("update-ref", f"refs/heads/{name}", sha)
            except GitCommandError as error:
                raise RemoteError(
                    f"Cannot reach {self.name} at {mask(self.url)}: {complaint_of(error)}. "
                    "Check its url in the config, and this machine's access to it."
                ) from None
            self._fetched_at = began

    def _partial_source(self) -> Path | None:
        """The source's folder if it is a partial clone on this machine, such as a blobless one."""
        source = Path(self.url.removeprefix("file://"))
        if not (source.is_absolute() and source.is_dir()):
            return None
        listed = run_git(source, "config", "--list", "-z").split("\0")
        settings = dict(entry.partition("\n")[::2] for entry in listed)
        remotes = (key.removesuffix(".promisor") for key in settings if re.fullmatch(r"remote\..*\.promisor", key))
        if not (url := settings.get(f"{next(remotes, '')}.url")):
            return None
        for key, value in (("url", url), ("promisor", "true"), ("partialCloneFilter", "blob:none")):
            run_git(source, "config", f"--file={self.lazy_fetching}", f"remote.promisor.{key}", value)
        return source

    def _borrow(self, mirror: Path, source: Path) -> None:
        """A partial clone cannot send the objects that it lacks, so a fetch from it must find them all here."""
        objects = run_git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (mirror / "objects/info/alternates").write_text(f"{objects}\n")
        run_git(mirror, _BARE, "config", "include.path", str(self.lazy_fetching))

    def _clone(self, partial: Path | None) -> None:
        for stale in self.path.parent.glob(f"{self.path.stem}.*.part"):
            shutil.rmtree(stale, ignore_errors=True)
        part = self.path.with_suffix(f".{time.time_ns()}.part")
        source = str(partial or self.url)
        run_git(self.path.parent, "clone", "--quiet", "--bare", "--template=", "--", source, str(part))
        if partial:
            self._borrow(part, partial)
        # Checkouts borrow these objects, and a search outlives a force-push, so nothing is ever pruned.
        run_git(part, _BARE, "config", "gc.auto", "0")
        graph = "-c", "commitGraph.generationVersion=1", "commit-graph", "write", "--reachable", "--split"
        run_git(part, _BARE, *graph)
        part.rename(self.path)

    def _fetch(self, partial: Path | None) -> None:
        if partial:
            self._borrow(self.path, partial)
        # We hold the mirror's lock, so any of git's own was left by a killed process.
        for folder in ("refs", "objects/info"):
            for stale in (*self.path.glob("*.lock"), *(self.path / folder).rglob("*.lock")):
                stale.unlink(missing_ok=True)
        # From a source that is still shallow, --unshallow takes as much as it has.
        deepen = ["--unshallow"] if self.boundary else []
        self.git("fetch", "--prune", *_FETCH, *deepen, "--", self.url, *_REFS)

    def need_files(self, older: str, newer: str) -> None:
        """Where the source is a partial clone, fetch the files that differ between two commits, in one request."""
        try:
            if self.lazy_fetching.exists():
                self.git("diff", "--shortstat", "--no-renames", older, newer, "--")
        except GitCommandError as error:
            raise RemoteError(
                f"{self.name} at {self.url} is a partial clone, and the files of {older[:10]} cannot be fetched from "
                f"its remote: {complaint_of(error).rstrip('.')}. Make that remote reachable, or use a whole clone."
            ) from None

    def has(self, sha: str) -> bool:
        return self.path.exists() and self.commit(sha) is not None

    def obtain(self, sha: str) -> bool:
        """Fetch a commit that may be on no branch. Only for pins, and for pairs that the service chose."""
        if not self.has(sha):
            self.ask("fetch", "--no-tags", *_FETCH, "--", self.url, sha)
        return self.has(sha)

    def commit(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def head(self) -> str:
        if sha := self.commit(f"refs/heads/{self.repo.branch}"):
            return sha
        branches = self.git(
            "for-each-ref", "--count=5", "--sort=-committerdate", "--format=%(refname:short)", "refs/heads"
        )
        raise InputError(
            f'{self.name} has no branch "{self.repo.branch}". '
            f"Set its branch in the config; it has: {', '.join(branches.split()) or 'none'}."
        )

    def head_at(self, moment: int) -> str | None:
        return self.ask("rev-list", "-1", "--first-parent", f"--min-age={moment}", self.head())

    def is_published(self, sha: str) -> bool:
        """Whether a trusted branch or tag holds the commit. Forks' commits are to be had too, and must not be built."""
        if sha not in self._published and self.has(sha) and self._is_on_a_ref(sha):
            self._published.add(sha)
        return sha in self._published

    def _is_on_a_ref(self, sha: str) -> bool:
        repo = self.repo
        names = repo.branch, repo.nightly_branch, *repo.branches
        refs = [
            *(f"refs/heads/{it}" for it in names),
            *(f"refs/{kind}/{it}" for kind in ("heads", "tags") for it in repo.trust),
        ]
        trusted = (f"--glob={ref}" if {*ref} & {*"*?["} else ref for ref in refs)
        # `rev-list --not` is quick, but stops early at backdated commits, so only its yes is certain.
        if not self.git("rev-list", "--ignore-missing", "-1", sha, "--not", *trusted, "--"):
            return True
        holding = self.git("for-each-ref", "--format=%(refname)", f"--contains={sha}").split()
        return any(fnmatchcase(name, ref) for name in holding for ref in refs)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or self.merge_base(older, newer) == older

    def line_leaves_at(self, sha: str, end: str) -> str | None:
        """The newest commit on the first-parent line of `end` that `sha` holds. None if they share none."""
        newer = self.git("rev-list", "--first-parent", "--parents", end, f"^{sha}").splitlines()
        line = [end, *(parents[0] for _, *parents in map(str.split, newer) if parents)]
        if line[-1] == sha:
            return sha
        # Where `sha` holds backdated commits, git lists some of its ancestors too.
        held_from = bisect_left(line, True, key=lambda commit: self.is_ancestor(commit, sha))
        return line[held_from] if held_from < len(line) else None

    def first_parent_lines(self, depth: int) -> dict[str, set[str]]:
        """For each of the config's branches that exists, the commits of its first-parent line from this depth on."""
        heads = {name: self.commit(f"refs/heads/{name}") for name in (self.repo.branch, *self.repo.branches)}
        return {
            name: set(self.git("rev-list", "--first-parent", f"-{max(1, self.depth(head) - depth + 1)}", head).split())
            for name, head in heads.items()
            if head
        }

    def _depth(self, sha: str, boundary: str) -> int:
        # Imported here, so that a worker without a database never loads SQLite.
        from lastgood.history.remembered import remembered

        question = "depth", sha, boundary
        return remembered(self.path, question, _NUMBER, lambda: int(self.git("rev-list", "--count", sha)))

    def _time(self, sha: str) -> int:
        return int(self.git("log", "-1", "--format=%ct", sha))

    def _merge_base(self, one: str, other: str, _boundary: str) -> str | None:
        return self.ask("merge-base", one, other)

    def _pin(self, sha: str, file: str) -> str | None:
        """The revision that a submodule or text file names at this commit."""
        entry = self.ask("ls-tree", sha, "--", file)
        if not entry:
            return None
        _, kind, target = entry.split(maxsplit=3)[:3]
        if kind != "blob":
            return target if kind == "commit" else None
        text = self.git("cat-file", "blob", target).replace("\0", "").replace("\ufeff", "").replace("\ufffd", "")
        lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
        named = _SHA.search("\n".join(lines).lower())
        return named[0] if named else next(iter(lines), None)
