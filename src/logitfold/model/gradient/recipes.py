"""The gradient trainer's named settings: four from the textbooks, and its own defaults."""

import math
from dataclasses import fields, replace
from typing import Any

from logitfold.errors import LogitfoldError
from logitfold.model.settings import Settings, Steps, require
from logitfold.notes import listed


def _as_taught(steps: Steps) -> Settings:
    return Settings(C=math.inf, standardize=False, missing="zero", steps=steps)


RECIPES = {
    "batch": _as_taught(Steps(500, "all", "given", "ones", 0.001, "constant")),
    "stochastic": _as_taught(Steps(1, 1, "given", "ones", 0.01, "constant")),
    "annealed": _as_taught(Steps(150, 1, "shuffled", "ones", 0.01, "annealed")),
    "online": _as_taught(Steps(100, 1, "once", "zeros", 0.05, "constant")),
    "gradient": Settings(C=1.0, steps=Steps()),
}


def recipe(name: str, **overrides: Any) -> Settings:
    """A recipe's settings. `overrides` are fields of `Settings` or of `Steps`."""
    require(name in [*RECIPES], "The trainer", name, f"one of {listed(RECIPES)}")
    settings = RECIPES[name]
    check_names(overrides, {**arguments_of(settings), "l1_ratio": 0.0})
    own = {f.name: overrides.pop(f.name) for f in fields(Steps) if f.name in overrides}
    return replace(settings, steps=replace(settings.steps or Steps(), **own), **overrides)


def check_names(overrides: dict[str, Any], known: dict[str, Any]) -> None:
    if unknown := overrides.keys() - known.keys():
        raise LogitfoldError(
            f"A gradient trainer has no setting {listed(sorted(unknown))}. "
            f"Choose from {listed(known, len(known))}."
        )


def arguments_of(settings: Settings) -> dict[str, Any]:
    """The arguments of the estimator that has these settings."""
    arguments = dict(vars(settings))
    if settings.categorical is not None:
        arguments["categorical"] = list(settings.categorical)
    if (steps := arguments.pop("steps")) is not None:
        del arguments["l1_ratio"]
        arguments |= vars(steps)
    return arguments
