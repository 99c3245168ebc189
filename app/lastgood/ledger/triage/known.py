"""Reads the known failures from the open issues that have one of `github.known_labels`."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import cache, partial
from time import monotonic
from urllib.parse import quote

from sqlalchemy import delete, select, update

from lastgood.config.schema import Config
from lastgood.ledger.cases.known import name_of
from lastgood.logs import read
from lastgood.notify import DeliveryError, is_maintainer
from lastgood.notify.github_api import listed
from lastgood.service import Service
from lastgood.store.cases import SUBJECT_FIELDS
from lastgood.store.tables.base import digest
from lastgood.store.tables.ledger import LedgerCase
from lastgood.store.tables.triage import KnownFailure

log = logging.getLogger(__name__)

_LOOK_SECONDS = 300.0


class KnownFailures:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._looked_at = float("-inf")

    def step(self) -> None:
        if monotonic() - self._looked_at > _LOOK_SECONDS:
            self._looked_at = monotonic()
            try:
                refresh_known(self._service)
            except DeliveryError as error:
                log.warning("The known failures stay as they were: %s", error)


def refresh_known(service: Service) -> None:
    failures = {failure.key: failure for failure in _failures(service.config)}
    with service.database.read() as session:
        if failures.keys() == set(session.scalars(select(KnownFailure.key))):
            return
    with service.database.write() as session:
        session.execute(delete(KnownFailure))
        session.add_all(failures.values())
        # What is no longer known is bisected.
        session.execute(update(LedgerCase).where(LedgerCase.bad_id.is_not(None)).values(needs_triage=True))


def _failures(config: Config) -> Iterator[KnownFailure]:
    if not (github := config.github):
        return
    may_say = cache(partial(is_maintainer, github))
    for repo, label in ((repo, label) for repo in github.repos for label in github.known_labels):
        for issue in listed(github, repo, f"/issues?state=open&labels={quote(label, safe='')}"):
            # An issue form puts its label on whoever opens it.
            if "pull_request" in issue or not (issue["user"] and may_say(repo, issue["user"]["login"])):
                continue
            for finding in filter(name_of, read(issue["body"] or "", config.log_rules).findings):
                fields = {name: value for name in SUBJECT_FIELDS if (value := getattr(finding, name))}
                url = f"{github.web_url}/{repo}/issues/{issue['number']}"
                yield KnownFailure(key=digest(url, fields), name=name_of(finding), fields=fields, url=url)
