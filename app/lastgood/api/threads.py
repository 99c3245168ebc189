"""Threads set apart by purpose: the usual ones may all be waiting for the database's writer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar

T = TypeVar("T")

# A limiter cannot wake a task of another event loop, so each loop has its own.
_POOLS: RunVar[dict[str, CapacityLimiter]] = RunVar("pools of threads")


async def in_threads_for(purpose: str, work: Callable[[], T], most: int = 32) -> T:
    if (pools := _POOLS.get(None)) is None:
        _POOLS.set(pools := {})
    if purpose not in pools:
        pools[purpose] = CapacityLimiter(most)
    return await to_thread.run_sync(work, limiter=pools[purpose])
