"""From settings and a data set to the problems that the solvers take."""

from collections.abc import Mapping

import numpy as np

from logitfold.arrays import Floats
from logitfold.design.matrix import Design, build_design
from logitfold.design.penalty import ridge_penalty
from logitfold.design.weightings import (
    TrainingSets,
    Weightings,
    describe_training_sets,
    whole_table,
)
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.model.settings import Settings
from logitfold.solve.problem import Problem
from logitfold.tables.labels import find_class

# With a penalty this weak, a direction that a fold has lost is too flat for gradients to reveal.
_WEAK_PENALTY = 1e3
_DISTANT = 1e5  # deviations from zero


def pose(settings: Settings, dataset: Dataset) -> Problem:
    """The fit to the whole data set, at C = 1."""
    design = build_design(
        dataset.columns, dataset.weights, settings.missing, settings.fit_intercept
    )
    if not settings.fit_intercept:
        _refuse_distant_columns(design)
    totals = dataset.class_totals()[:, None]
    penalty = ridge_penalty(design.encoding, design.moments, settings.standardize)
    weights, delicate = (
        class_weights(settings, dataset, totals),
        np.array([is_weak(settings, dataset)]),
    )
    return Problem(
        design, dataset.labels, whole_table(dataset.weights), weights, totals, penalty, delicate
    )


def _refuse_distant_columns(design: Design) -> None:
    """Without an intercept nothing is centred, and rounding would swamp such a column's spread."""
    means, deviations = np.abs(design.moments.means[0]), np.sqrt(design.moments.variances[0])
    if (distant := (means > _DISTANT * deviations) & ~design.summary.is_constant).any():
        index = int(distant.argmax())
        raise LogitfoldError(
            f'Column "{design.source.schema.number_name(index)}" varies by only '
            f"{deviations[index]:.3g} about {means[index]:.6g}, which is too little for a model "
            "with no intercept. Subtract a constant from the column, or fit an intercept."
        )


def pose_resamples(
    settings: Settings, dataset: Dataset, whole: Problem, weightings: Weightings
) -> tuple[Problem, TrainingSets]:
    """The fits to several training sets, on the design of the whole data set, at C = 1."""
    design = whole.design
    sets = describe_training_sets(design, weightings)
    totals = weightings.class_totals(dataset.labels, len(dataset.classes))
    penalty = ridge_penalty(design.encoding, sets.moments, settings.standardize)
    weights, delicate = class_weights(settings, dataset, totals), sets.thin | whole.delicate[0]
    return Problem(design, dataset.labels, weightings, weights, totals, penalty, delicate), sets


def class_weights(settings: Settings, dataset: Dataset, totals: Floats) -> Floats:
    """Classes by fits, for training sets with the given class totals."""
    weights = np.ones(totals.shape)
    if isinstance(settings.class_weight, Mapping):
        for label, weight in settings.class_weight.items():
            weights[find_class(dataset.classes, label, "class_weight")] = weight
    elif settings.class_weight == "balanced":
        np.divide(totals.mean(axis=0), totals, out=weights, where=totals > 0)
    return weights


def is_weak(settings: Settings, dataset: Dataset) -> bool:
    heaviest = 1.0 if dataset.weights is None else dataset.weights.max()
    return settings.C != "auto" and bool(settings.C * heaviest > _WEAK_PENALTY)
