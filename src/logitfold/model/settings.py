"""Everything that decides a fit, apart from the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

from logitfold.errors import LogitfoldError

Missing = Literal["indicator", "zero", "error"]

_SMALLEST_C = 1e-100


@dataclass(frozen=True)
class Settings:
    """The arguments of the estimators, checked. `steps` is set for the gradient trainers."""

    C: float | Literal["auto"] = "auto"
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    standardize: bool = True
    missing: Missing = "indicator"
    categorical: tuple[str | int, ...] | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    random_state: int = 0
    n_jobs: int | None = None
    steps: Any = None

    def __post_init__(self) -> None:
        C, ratio, weights, jobs = self.C, self.l1_ratio, self.class_weight, self.n_jobs
        valid_C = C >= _SMALLEST_C if isinstance(C, Real) else isinstance(C, str) and C == "auto"
        require(valid_C, "C", C, 'a positive number, infinity for no penalty, or "auto"')
        require(isinstance(ratio, Real) and 0 <= ratio <= 1, "l1_ratio", ratio, "from 0 to 1")
        for name in ("fit_intercept", "standardize"):
            require(
                getattr(self, name) in (True, False), name, getattr(self, name), "True or False"
            )
        choices = ("indicator", "zero", "error")
        require(self.missing in choices, "missing", self.missing, '"indicator", "zero" or "error"')
        require(
            all(isinstance(weight, Real) and 0 < weight < math.inf for weight in weights.values())
            if isinstance(weights, Mapping)
            else weights in (None, "balanced"),
            "class_weight",
            weights,
            'None, "balanced", or a dict from classes to positive numbers',
        )
        seed = self.random_state
        require(
            isinstance(seed, Integral) and seed >= 0, "random_state", seed, "a whole number from 0"
        )
        valid_jobs = jobs is None or (isinstance(jobs, Integral) and jobs != 0)
        require(valid_jobs, "n_jobs", jobs, "None, a number of threads, or -1 for every core")

    @property
    def unpenalised(self) -> bool:
        return math.inf == self.C


def require(holds: object, argument: str, value: object, rule: str) -> None:
    """Refuse an argument that breaks its rule."""
    if not holds:
        raise LogitfoldError(f"{argument} must be {rule}, but it is {value!r}.")
