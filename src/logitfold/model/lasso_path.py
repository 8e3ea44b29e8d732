"""The coefficients of a lasso or elastic net as its penalty weakens, with the held-out loss."""

from collections.abc import Sequence
from dataclasses import dataclass

from logitfold.arrays import Floats, Ints
from logitfold.model.dataset import Dataset
from logitfold.model.settings import Settings


@dataclass(frozen=True)
class LassoPath:
    C: Floats
    """Ascending: from the strongest penalty to the weakest."""
    coefs: Floats
    """Points by rows by terms, as penalised: per standard deviation, unless `standardize` is off.

    Two classes share one row, and more have a row each. The intercept is not among the terms.
    """
    terms: list[str]
    nonzero: Ints
    """How many terms are in the model at each point."""
    losses: Floats | None
    """The mean log loss on the inner folds at each point, if it was asked for."""
    chosen: float | None
    """The C that a fit with these settings uses. None if that is "auto" and there are no losses."""


def lasso_path(
    settings: Settings,
    dataset: Dataset,
    Cs: Sequence[float] | Floats | int | None = None,
    held_out: bool = True,
) -> LassoPath:
    """Fit each of `Cs`: values of C, or how many to take from the empty model onwards."""
    raise NotImplementedError
