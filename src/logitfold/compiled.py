"""How loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
}


def compiled(function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code for later runs."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written, so every run compiles
        return cast(F, numba.njit(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile a small function into its callers, keeping its arithmetic in the order written."""
    options = _OPTIONS | {"fastmath": {"contract"}, "forceinline": True, "no_cpython_wrapper": True}
    return cast(F, numba.njit(**options)(function))
