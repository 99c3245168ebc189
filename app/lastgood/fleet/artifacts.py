"""The runs of a GitHub Actions workflow that may be trusted, and the addresses of what they have built."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlencode

from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from lastgood.config.notifiers import GitHub
from lastgood.config.schema import Config, Prebuilt
from lastgood.fleet.jobs.records import ReadyBuild
from lastgood.history.mirrors import Commits, Mirrors
from lastgood.notify.github_sign_in import rate_limit_wait, signed_request
from lastgood.notify.sending import DeliveryError, refusal

if TYPE_CHECKING:
    from httpx import Response

# Any other event may run a pull request's code, or build what somebody typed in, under the branch's name.
_EVENTS = ("push", "schedule")
# GitHub's limits on a page, and on the runs that one search finds.
_PAGE, _MOST_FOUND = 100, 1000
# By API: when its rate limit allows the next request.
_not_before: dict[str, float] = {}


class NoArtifactError(Exception):
    """Asking again would not help."""


class WorkflowRun(BaseModel):
    id: int
    event: str
    head_sha: str
    head_branch: str | None = None
    # None if the fork has been deleted.
    head_repository: str | None = Field(None, validation_alias=AliasPath("head_repository", "full_name"))
    created_at: AwareDatetime


class _Artifact(BaseModel):
    id: int
    name: str
    expired: bool
    created_at: AwareDatetime | None = None


Item = TypeVar("Item", WorkflowRun, _Artifact)


class Workflow:
    """A request that GitHub refuses raises DeliveryError."""

    def __init__(self, config: Config, source: Prebuilt) -> None:
        assert source.github
        self._github, self._source, self._name = config.github or GitHub(), source, source.github
        self.repo = config.repo_of(source)
        self._branches = dict.fromkeys((self.repo.branch, *self.repo.branches))
        self._runs_path = f"/actions/workflows/{quote(source.workflow or '', safe='')}/runs"

    def runs_between(self, since: float, until: float) -> list[WorkflowRun]:
        """Without those whose artifacts must have expired."""
        since = max(since, time.time() - self._source.keep)
        runs: dict[int, WorkflowRun] = {}
        for branch in self._branches:
            newest = until
            while since <= newest:
                found = self._runs(branch=branch, created=f"{_stamp(since)}..{_stamp(newest)}")
                runs |= {run.id: run for run in found}
                if len(found) < _MOST_FOUND:
                    break
                newest = min(newest - 1, *(run.created_at.timestamp() for run in found))
        return list(filter(self._is_trusted, runs.values()))

    def address_of(self, mirrors: Mirrors, pair: Commits) -> str:
        """Where the pair's build can be downloaded with no sign-in. GitHub's own addresses last a minute."""
        source, sha = self._source, pair[self.repo.name]
        runs = sorted(filter(self._is_trusted, self._runs(head_sha=sha)), key=lambda run: run.created_at)
        if runs and source.url:
            return source.url.replace("{run}", str(runs[-1].id)).replace("{sha}", sha)
        # A scheduled workflow builds the same commit night after night, beside newer ones of the other repositories.
        newest_commit = max(mirrors[name].time(commit) for name, commit in pair.items())
        for run in runs:
            for artifact in self._pages(_Artifact, f"/actions/runs/{run.id}/artifacts", "artifacts", {}):
                is_late_enough = not artifact.created_at or artifact.created_at.timestamp() >= newest_commit
                if fnmatchcase(artifact.name, source.artifact or "") and is_late_enough and not artifact.expired:
                    answer = self._get(f"/actions/artifacts/{artifact.id}/zip", 302, 404, 410)
                    if answer.status_code == 302:
                        return answer.headers["location"]
        raise NoArtifactError(f"{source.workflow} of {self._name} has no artifact for {sha[:10]}, or it has expired.")

    def _is_trusted(self, run: WorkflowRun) -> bool:
        is_own = (run.head_repository or "").lower() == self._name.lower()
        return is_own and run.event in _EVENTS and run.head_branch in self._branches

    def _runs(self, **search: str) -> list[WorkflowRun]:
        return list(self._pages(WorkflowRun, self._runs_path, "workflow_runs", search))

    def _pages(self, shape: type[Item], path: str, key: str, search: Mapping[str, Any]) -> Iterator[Item]:
        for page in count(1):
            answer = self._get(f"{path}?{urlencode({**search, 'per_page': _PAGE, 'page': page})}", 200)
            try:
                yield from map(shape.model_validate, answer.json()[key])
            except (ValueError, LookupError, TypeError):
                raise DeliveryError(f"The answer is no list of {key}. Check github.api_url, and any proxy.") from None
            if "next" not in answer.links:
                return

    def _get(self, path: str, *expected: int) -> Response:
        github = self._github
        if (wait := _not_before.get(github.api_url, 0) - time.time()) > 0:
            raise DeliveryError("GitHub's rate limit is used up.", wait)
        answer = signed_request(github, "GET", self._name, path)
        if answer.status_code in expected:
            return answer
        advice = f"Check that {self._name} has {self._source.workflow}, and that {github.sign_in} may read its Actions."
        error = refusal(answer, advice, rate_limit_wait(answer))
        _not_before[github.api_url] = time.time() + error.wait_seconds
        raise error


def _stamp(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def ready_build(config: Config, mirrors: Mirrors, source: Prebuilt, pair: Commits) -> ReadyBuild:
    """What a worker needs in order to fetch the pair from this source."""
    pinned = [mirror.name for mirror in mirrors if mirrors.pinned(mirror, pair) == pair[mirror.name]]
    url = Workflow(config, source).address_of(mirrors, pair) if source.github else None
    return ReadyBuild(source=config.prebuilt.index(source), url=url, pinned=pinned)
