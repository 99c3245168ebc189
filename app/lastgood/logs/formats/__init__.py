"""One reader for each format. A module placed here is found by itself."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from lastgood.logs.reader import Reader


@cache
def reader_types() -> tuple[type[Reader], ...]:
    """By turn, then by module name. Their patterns are compiled here, on first use, and not on import."""
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    types = [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Reader) and value.__module__ == module.__name__
    ]
    return tuple(sorted(types, key=lambda reader_type: reader_type.turn))
