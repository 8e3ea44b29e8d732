"""The coefficients of a lasso or elastic net as its penalty weakens, with the held-out loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.model.lasso import LassoFit, choose_C, held_out_losses, in_memory
from logitfold.model.posing import pose
from logitfold.model.settings import Settings, require
from logitfold.progress import tracked
from logitfold.threads import using_threads

_POINTS = 100
_ERROR = 1e-5  # in the log-odds
_MOST_COEFS = 1 << 28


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
    has_path = settings.l1_ratio > 0 and settings.steps is None
    require(has_path, "l1_ratio", settings.l1_ratio, "above 0 for a lasso path")
    in_memory(dataset)
    dataset = dataset.compacted()
    with using_threads(settings.n_jobs):
        problem = pose(settings, dataset)
        fit, encoding = LassoFit(settings, dataset, problem), problem.design.encoding
        chosen = None if settings.C == "auto" else float(settings.C)
        if chosen is None and held_out:
            chosen = choose_C(settings, dataset, fit)
        grid = _grid(fit, _POINTS if Cs is None else Cs, chosen)
        count = encoding.width - encoding.intercept
        coefs = np.empty((len(grid), len(fit.solver.coefs), count))
        for point in tracked("Lasso path", range(len(grid)), len(grid)):
            coefs[point] = fit.at(grid[point], _ERROR)[:, :count]
        folds = held_out_losses(settings, dataset, fit, grid) if held_out else ()
        losses = list(tracked("Inner folds", folds, len(grid))) if held_out else []
    nonzero = coefs.any(axis=1).sum(axis=1)
    return LassoPath(
        grid, coefs, encoding.term_names(), nonzero, np.array(losses) if losses else None, chosen
    )


def _grid(fit: LassoFit, Cs: Sequence[float] | Floats | int, chosen: float | None) -> Floats:
    if isinstance(Cs, Integral):
        require(int(Cs) >= 2, "Cs", Cs, "at least 2 points, or a list of values of C")
        _refuse_huge(fit, int(Cs))
        # With more terms than rows, the weakest penalties only interpolate.
        is_wide = np.count_nonzero(fit.scaling.factors) > len(fit.solver.labels)
        last = fit.first_C * 10 ** (fit.decades - (2 if is_wide else 0))
        if chosen is not None and np.isfinite(chosen):
            last = max(last, 3 * chosen)
        return np.geomspace(fit.first_C, last, int(Cs))
    grid = np.asarray(Cs)
    valid = grid.ndim == 1 and grid.size > 0 and grid.dtype.kind in "iuf"
    rule = "a number of points, or a list of positive finite numbers"
    require(valid and bool(((grid > 0) & (grid < np.inf)).all()), "Cs", Cs, rule)
    _refuse_huge(fit, len(grid))
    return np.unique(grid.astype(float))


def _refuse_huge(fit: LassoFit, points: int) -> None:
    if points * (size := fit.solver.coefs.size) > _MOST_COEFS:
        raise LogitfoldError(
            f"A path of {points:,} points with {size:,} coefficients at each is too large to hold. "
            f"Let Cs have at most {_MOST_COEFS // size:,} points."
        )
