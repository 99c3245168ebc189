"""A case: what is tested."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

from lastgood.logs.records import Subject
from lastgood.store.tables.base import digest

SUBJECT_FIELDS = tuple(field.name for field in fields(Subject))
_IN_KEY_IF_SET = ("hardware", "variant")


def title_of(case: Any) -> str:
    """The title of anything with a case's attributes, such as a bisection or a row of the ledger."""
    name = case.test_id or case.model or case.test
    # A test called "train" or "inference" has said its mode already.
    mode = None if name == case.test and (case.mode or "").startswith(name.lower()) else case.mode
    words = name, case.device, case.hardware, mode, case.dtype, case.variant
    return " ".join(dict.fromkeys(filter(None, words)))


@dataclass(frozen=True, kw_only=True)
class Case(Subject):
    # The name of the config's [tests.NAME].
    test: str

    @classmethod
    def of(cls, source: object, test: str) -> Case:
        """From anything with a subject's attributes: a finding, a request or a row."""
        return cls(test=test, **{name: getattr(source, name) for name in SUBJECT_FIELDS})

    @property
    def key(self) -> str:
        # The key is stored, so its form must not change: hardware and variant count only when they are set.
        return digest({name: value for name, value in vars(self).items() if value or name not in _IN_KEY_IF_SET})

    @property
    def title(self) -> str:
        return title_of(self)

    def filled(self, values: dict[str, str]) -> Case:
        return replace(self, **values)
