"""How loops are compiled. Numba is not imported until one is called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property, update_wrapper
from typing import Any, cast

import numpy as np
lazy import numba
lazy from numba.core.caching import FunctionCache
lazy from numba.core.runtime import rtsys
lazy from numba.extending import typeof_impl

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
}

_is_interpreting: ContextVar[bool] = ContextVar("is_interpreting", default=False)


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code for later runs."""
    return cast(F, _Loop(function, _OPTIONS, is_kept=True))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a small function into its callers, keeping its arithmetic in the order written."""
    options = _OPTIONS | {"fastmath": {"contract"}, "forceinline": True, "no_cpython_wrapper": True}
    return cast(F, _Loop(function, options, is_kept=False))


@contextmanager
def interpreting() -> Iterator[None]:
    """Run loops as plain Python, for a job that takes less time than Numba takes to start."""
    token = _is_interpreting.set(True)
    try:
        with np.errstate(all="ignore"):  # as compiled code does
            yield
    finally:
        _is_interpreting.reset(token)


class _Loop:
    def __init__(
        self, function: Callable[..., Any], options: dict[str, Any], is_kept: bool
    ) -> None:
        update_wrapper(self, function)
        self._function, self._options, self._is_kept = function, options, is_kept

    def __call__(self, *arguments: Any) -> Any:
        return (self._function if _is_interpreting.get() else self.machine_code)(*arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @cached_property
    def machine_code(self) -> Any:
        _introduce_loops()
        dispatcher = numba.njit(**self._options)(self._function)
        if self._is_kept:
            with suppress(RuntimeError):  # no folder can be written, so every run compiles
                dispatcher._cache = _cache_of(self._function)
        return dispatcher


@cache
def _introduce_loops() -> None:
    """Let one loop call another."""
    typeof_impl.register(_Loop, lambda loop, _: numba.typeof(loop.machine_code))


def _cache_of(function: Callable[..., Any]) -> Any:
    """Numba's own cache readies the whole compiler before a load, which is a fifth of start-up."""

    class Cache(FunctionCache):
        def load_overload(self, sig: Any, target_context: Any) -> Any:
            rtsys.initialize(target_context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)

    return Cache(function)
