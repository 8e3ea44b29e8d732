"""The target, the row weights and the groups, as checked vectors."""

import math
from typing import Any

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.errors import LogitfoldError, LogitfoldTypeError
from logitfold.limits import MAX_CLASSES
from logitfold.notes import listed
from logitfold.tables.columns import GAP
from logitfold.tables.levels import level_text, match_levels
from logitfold.tables.series import as_series, factorise, to_numbers

_LARGEST_WEIGHT = 1e30


def _vector(values: Any, argument: str, rows: int) -> Any:
    series = as_series(values)
    if argument == "y" and len(series.shape) == 2 and series.shape[1] == 1:
        series = series[:, 0]
    if len(series.shape) != 1:
        raise LogitfoldError(
            f"{argument} should be a 1d array, but its shape is {series.shape}. "
            "Give one value for each row."
        )
    if len(series) != rows:
        raise LogitfoldError(
            f"X has {rows:,} rows, but {argument} has {len(series):,}. Give one value for each row."
        )
    return series


def encode_labels(y: Any, rows: int) -> tuple[Ints, Any]:
    """Each row's place among the sorted classes, or `GAP` if it has no label; and the classes."""
    if y is None:
        raise LogitfoldError("This call requires y to be passed, but the target y is None.")
    series = _vector(y, "y", rows)
    codes, values = factorise(series)
    _check_classes(values)
    labelled = [i for i, value in enumerate(values) if not isinstance(value, str) or value.strip()]
    try:
        order = sorted(labelled, key=values.__getitem__)
    except TypeError as error:
        raise LogitfoldTypeError(
            f"The labels mix text and numbers ({listed(values)}). Make them all one type."
        ) from error
    dtype = series.dtype if isinstance(series.dtype, np.dtype) else None
    classes = np.array([values[i] for i in order], dtype)
    if order == list(range(len(values))):
        return codes.astype(np.int32), classes
    places = np.full(len(values) + 1, GAP, np.int32)
    places[order] = np.arange(len(order))
    return places[codes], classes


def _check_classes(values: list[Any]) -> None:
    for value in values:
        if isinstance(value, complex):
            raise LogitfoldError("Complex data not supported: the labels must be classes.")
        if isinstance(value, float) and math.isinf(value):
            raise LogitfoldError("The target holds infinity, which is not a class. Correct it.")
        if isinstance(value, float) and not value.is_integer():
            raise LogitfoldError(
                f"Unknown label type: the target is continuous, with values such as {value}. "
                "Logistic regression predicts classes: choose another target, or cut this one "
                "at a threshold."
            )
    if len(values) > MAX_CLASSES:
        raise LogitfoldError(
            f"The target has {len(values):,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that it is the right column, and not a measurement or an identifier."
        )


def find_class(classes: Any, value: object, argument: str = "positive") -> int:
    """The place of the class that the user named."""
    known = classes.tolist()
    if value in known:
        return known.index(value)
    (place,), _ = match_levels([level_text(value)], [level_text(label) for label in known])
    if place is None:
        raise LogitfoldError(
            f'{argument} names "{value}", which is not a class. Choose from {listed(known, 10)}.'
        )
    return place


def check_weights(sample_weight: Any, rows: int) -> Floats | None:
    """Row weights as floats, or `None` where every row counts once."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = to_numbers(_vector(sample_weight, "sample_weight", rows), "sample_weight", "number")
    if not (usable := (weights >= 0) & (weights <= _LARGEST_WEIGHT)).all():
        row = int(usable.argmin())
        raise LogitfoldError(
            f"The weight of row {row + 1:,} is {weights[row]}. "
            f"Weights count rows, so each must be a number from 0 to {_LARGEST_WEIGHT:.0e}."
        )
    if rows and not weights.any():
        raise LogitfoldError("Every row's weight is zero. Give some rows a positive weight.")
    return None if (weights == 1).all() else np.ascontiguousarray(weights)


def encode_groups(groups: Any, rows: int) -> Ints | None:
    """Each row's group, numbered in order of first appearance. A gap is a group of its own."""
    if groups is None:
        return None
    codes, values = factorise(_vector(groups, "groups", rows))
    codes = np.where(codes == GAP, len(values) + np.arange(rows), codes)
    return renumbered(codes)


def renumbered(groups: Ints) -> Ints:
    """Number groups by first appearance, so that their names make no difference."""
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]
