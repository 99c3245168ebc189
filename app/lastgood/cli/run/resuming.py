"""Whether a command goes on with an earlier search, or begins anew."""

from __future__ import annotations

from sqlalchemy import select

from lastgood.service import Service
from lastgood.store.builds import drop_builds
from lastgood.store.tables import Bisection


def suite_to_search(service: Service, key: str) -> str:
    """That of the command's unfinished bisection, or else a new one.

    Variables, packages and data change unseen between two calls, so no earlier verdict or build stands for a new one.
    """
    with service.database.write() as session:
        of_any_command = Bisection.suite.like(f"run {'_' * len(key)}-%")
        columns = select(Bisection.suite, Bisection.state, Bisection.recipe)
        earlier = session.execute(columns.where(of_any_command)).all()
        if unfinished := next((it.suite for it in earlier if key in it.suite and it.state.is_active), None):
            return str(unfinished)
        recipes = {it.recipe for it in earlier}
        drop_builds(session, lambda build: build.recipe in recipes)
    return f"run {key}-{len(earlier) + 1}"
