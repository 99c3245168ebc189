"""Whether a command goes on with an earlier search, or begins anew."""

from __future__ import annotations

from sqlalchemy import select

from lastgood.service import Service
from lastgood.store.builds import drop_builds, recipe_of
from lastgood.store.tables import Bisection


def suite_to_search(service: Service, key: str) -> str:
    """That of the command's unfinished bisection, or else a new one.

    Variables, packages and data change unseen between two calls, so no earlier verdict or build stands for a new one.
    """
    with service.database.write() as session:
        of_command = select(Bisection.suite, Bisection.state).where(Bisection.suite.startswith(f"run {key}"))
        earlier = session.execute(of_command).all()
        if unfinished := next((suite for suite, state in earlier if suite and state.is_active), None):
            return unfinished
        drop_builds(session, lambda build: build.recipe == recipe_of(service.config, None))
    return f"run {key}-{len(earlier) + 1}"
