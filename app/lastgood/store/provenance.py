"""How a run was to be made, and how its build was, as they are stored."""

from __future__ import annotations

from pydantic import BaseModel, TypeAdapter

from lastgood.search.records import RunRequest, Source
from lastgood.store.tables import Build, Run

_REQUEST = TypeAdapter(RunRequest)


class Provenance(BaseModel):
    key: str
    pair: dict[str, str]
    source: Source
    recipe: str
    builder: str = ""
    clean: bool = False
    beside: str = ""
    base: Provenance | None = None
    mixed: bool = False
    # It could not be made with an empty cache.
    lasting_cache: bool = False

    @property
    def builders(self) -> set[str]:
        return {self.builder, (self.base or self).builder}

    @property
    def keys(self) -> set[str]:
        return {self.key, (self.base or self).key}


def provenance_of(build: Build) -> Provenance:
    if build.provenance:
        return Provenance.model_validate(build.provenance)
    # Of an overlay that does not say what it lies over, it is only known that the binary is another's.
    base = Provenance(key=build.base, pair={}, source=build.source, recipe=build.recipe) if build.base else None
    return Provenance(key=build.key, pair=build.pair, source=build.source, recipe=build.recipe, base=base)


def build_of(run: Run) -> Provenance | None:
    if run.provenance:
        return Provenance.model_validate(run.provenance)
    return Provenance(key=run.build, pair=run.pair, source=run.source, recipe=run.recipe) if run.build else None


def request_of(run: Run) -> RunRequest:
    return _REQUEST.validate_python(run.plan or {})


def set_request(run: Run, request: RunRequest) -> None:
    run.plan = _REQUEST.dump_python(request, mode="json", exclude_defaults=True)
