"""What differs between a pair and the build that it is laid over."""

from __future__ import annotations

from collections.abc import Mapping

from lastgood.history.mirrors import Mirrors
from lastgood.search.records import split_reverts


def changed_paths(mirrors: Mirrors, base: Mapping[str, str], pair: Mapping[str, str]) -> dict[str, list[str]]:
    """By repository. It asks git, so no transaction may be open."""
    changed: dict[str, list[str]] = {}
    for mirror in mirrors:
        (old, undone), (new, undoing) = (split_reverts(commits[mirror.name]) for commits in (base, pair))
        # For a worker on the database these are its own mirrors, which may not have the pair yet.
        if old != new and not (mirror.has(old) and mirror.has(new)):
            mirror.refresh()
        differing = [(old, new)] * (old != new) + [(f"{sha}^", sha) for sha in {*undone} ^ {*undoing}]
        listings = (mirror.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", *ends) for ends in differing)
        changed[mirror.name] = sorted({path for listing in listings for path in listing.split("\0")[:-1]})
    return changed
