"""One budget of threads for a whole call.

Inside `using_threads`, BLAS runs on one thread and `in_parallel` spreads work over a shared pool.
Work is cut up and added in an order that does not depend on the budget, so neither do results.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController

_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)


class _Blas:
    """Holds BLAS at one thread while any call, from any thread, is under way."""

    def __init__(self) -> None:
        import_module("scipy.linalg")  # its BLAS must be loaded to be found
        self._libraries: list[Any] = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock = threading.Lock()
        self._callers = 0
        self._limits: list[int] = []

    def hold(self) -> int:
        """Return the limit that the user had set."""
        with self._lock:
            if self._callers == 0:
                self._limits = [library.get_num_threads() for library in self._libraries]
                self._set([1] * len(self._libraries))
            self._callers += 1
            return min(self._limits, default=_cores())

    def release(self) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                self._set(self._limits)

    def _set(self, limits: list[int]) -> None:
        for library, limit in zip(self._libraries, limits, strict=True):
            library.set_num_threads(limit)
            # Until OpenBLAS is told this, no other thread can change its limit.
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread()


_blas = cache(_Blas)
_first_use = threading.Lock()


@cache
def _cores() -> int:
    return os.process_cpu_count() or 1


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    # Callers with the same budget share a pool, so several at once do not oversubscribe.
    return ThreadPoolExecutor(threads, "logitfold", initializer=_budget.set, initargs=(1,))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Set the budget: `None` follows the BLAS limit, -1 is every core, -2 all but one."""
    if _budget.get() is not None:
        yield
        return
    with _first_use:
        blas = _blas()
    limit = blas.hold()
    wanted = limit if n_jobs is None else n_jobs if n_jobs > 0 else _cores() + 1 + n_jobs
    token = _budget.set(max(1, min(wanted, _cores())))
    try:
        yield
    finally:
        _budget.reset(token)
        blas.release()


def in_parallel[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `work(item)` in order. Inside the pool, and for one item, this is a plain loop."""
    threads = _budget.get() or 1
    if threads == 1 or len(items) == 1:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads).submit(work, item))
            if len(pending) > 3 * threads:  # bounds the results held in memory
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
