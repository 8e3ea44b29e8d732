"""Everything that decides a fit, apart from the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np

from logitfold.errors import LogitfoldError
from logitfold.notes import listed

Missing = Literal["indicator", "zero", "error"]
Order = Literal["shuffled", "given", "once", "book"]
Start = Literal["zeros", "ones"]
Schedule = Literal["adaptive", "constant", "annealed"]

_SMALLEST_C = 1e-100
_MOST_EPOCHS = 1_000_000_000
_USUAL_STEPS = {"adaptive": 2.5, "constant": 0.01, "annealed": 0.01}
_USUAL_VISITS = 1_000_000


@dataclass(frozen=True)
class Steps:
    """How the gradient trainer moves. `GradientClassifier` describes each field."""

    epochs: int | None = None
    batch_size: int | Literal["all"] = 1
    order: Order = "shuffled"
    start: Start = "zeros"
    step: float | None = None
    schedule: Schedule = "adaptive"
    average: bool | None = None

    def __post_init__(self) -> None:
        epochs, size, step = self.epochs, self.batch_size, self.step
        valid = epochs is None or (isinstance(epochs, Integral) and 1 <= epochs <= _MOST_EPOCHS)
        require(valid, "epochs", epochs, f"a whole number from 1 to {_MOST_EPOCHS:,}")
        valid = size >= 1 if isinstance(size, Integral) else isinstance(size, str) and size == "all"
        require(valid, "batch_size", size, 'a whole number from 1, or "all"')
        valid = step is None or (isinstance(step, Real) and 0 < float(step) < math.inf)
        require(valid, "step", step, "a positive number")
        valid = isinstance(self.average, bool | np.bool_ | None)
        require(valid, "average", self.average, "True, False or None")
        for name, kind in (("order", Order), ("start", Start), ("schedule", Schedule)):
            value, choices = getattr(self, name), get_args(kind)
            require(value in choices, name, value, f"one of {listed(choices)}")

    @property
    def step_size(self) -> float:
        return _USUAL_STEPS[self.schedule] if self.step is None else float(self.step)

    @property
    def is_averaged(self) -> bool:
        return self.schedule == "adaptive" if self.average is None else bool(self.average)

    def epochs_for(self, rows: int) -> int:
        """Unless they are given, a small table gets more epochs than a large one."""
        return int(self.epochs or min(max(_USUAL_VISITS // rows, 10), 1000))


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
    steps: Steps | None = None

    def __post_init__(self) -> None:
        C, ratio, weights, jobs = self.C, self.l1_ratio, self.class_weight, self.n_jobs
        valid_C = C >= _SMALLEST_C if isinstance(C, Real) else isinstance(C, str) and C == "auto"
        require(valid_C, "C", C, 'a positive number, infinity for no penalty, or "auto"')
        require(isinstance(ratio, Real) and 0 <= ratio <= 1, "l1_ratio", ratio, "from 0 to 1")
        for name in ("fit_intercept", "standardize"):
            value = getattr(self, name)
            require(isinstance(value, bool | np.bool_), name, value, "True or False")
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
        if self.steps is not None:
            require(C != "auto", "C", C, "a number for a gradient trainer, or infinity")
            require(ratio == 0, "l1_ratio", ratio, "0 for a gradient trainer")

    @property
    def unpenalised(self) -> bool:
        return math.inf == self.C


def require(holds: object, argument: str, value: object, rule: str) -> None:
    """Refuse an argument that breaks its rule."""
    if not holds:
        raise LogitfoldError(f"{argument} must be {rule}, but it is {value!r}.")
