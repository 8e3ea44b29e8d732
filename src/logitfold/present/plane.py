"""A model's scores over the plane of two columns, with the others held at typical values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints, spread
from logitfold.errors import LogitfoldError
from logitfold.model.fitted import FittedModel
from logitfold.notes import counted, listed
from logitfold.tables.columns import GAP, Columns, Schema, Source

_SAMPLED_VALUES = 1 << 22
_SAMPLED_ROWS = 20_000
_GRID_VALUES = 1 << 21


@dataclass(frozen=True)
class Plane:
    """`scores` is classes by `ys` by `xs`."""

    xs: Floats
    ys: Floats
    scores: Floats

    def probabilities(self) -> Floats:
        odds = np.exp(self.scores - self.scores.max(axis=0))
        return odds / odds.sum(axis=0)


def sample_of(columns: Source) -> Columns:
    """Enough rows to tell typical values by, with their numbers in a plain array."""
    most = int(np.clip(_SAMPLED_VALUES // columns.schema.width, 1, _SAMPLED_ROWS))
    sample = columns.take(spread(len(columns), most))
    numbers = sample.numbers.toarray() if sample.is_sparse else sample.numbers
    return Columns(sample.schema, numbers.astype(float), sample.codes)


def chosen_pair(model: FittedModel, sample: Columns, given: Sequence[str | int] | None) -> Ints:
    """Two places among the numbers: those named, or the two that move the scores most."""
    schema = model.encoding.schema
    if (count := len(schema.number_positions)) < 2:
        raise LogitfoldError(
            f"A boundary needs two columns of numbers, and this model has {count}. "
            "Draw its ROC curve or its odds ratios instead."
        )
    if given is None:
        deviations = np.ma.masked_invalid(sample.numbers).std(axis=0).filled(0)
        strengths = np.abs(model.slopes[:, :count]).max(axis=0) * deviations
        return np.sort(np.argsort(-strengths, kind="stable")[:2])
    pair = [] if isinstance(given, str | int) else [_number(schema, column) for column in given]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise LogitfoldError(f"columns must name two different columns, but it is {given!r}.")
    return np.array(pair)


def _number(schema: Schema, column: str | int) -> int:
    names = [schema.name(position) for position in range(schema.width)]
    if isinstance(column, int | np.integer) and -schema.width <= column < schema.width:
        position = int(column) % schema.width
    else:
        position = names.index(column) if isinstance(column, str) and column in names else -1
    if position < 0 or position in schema.levels:
        problem = "which is not a predictor" if position < 0 else "which is a category"
        numbers = listed([names[each] for each in schema.number_positions], 10)
        raise LogitfoldError(
            f"columns lists {column!r}, {problem}. Choose two of the "
            f"{counted(len(schema.number_positions), 'column')} of numbers: {numbers}."
        )
    return int(np.searchsorted(schema.number_positions, position))


def score_plane(model: FittedModel, sample: Columns, pair: Ints, points: Floats) -> Plane:
    """Scores on a grid that takes in `points`."""
    lows, highs = points.min(axis=0), points.max(axis=0)
    margins = np.where(highs > lows, 0.05 * (highs - lows), np.maximum(0.5, 0.05 * np.abs(lows)))
    side = int(np.clip(np.sqrt(_GRID_VALUES / len(model.classes)), 40, 240))
    xs, ys = np.linspace(lows - margins, highs + margins, side).T
    # Scores are linear in each number, so one row and two slopes give the whole grid.
    typical = _typical_row(model, sample)
    centre = model.apply(typical, np.asarray)[0][0]
    slopes = np.zeros((len(centre), 2))
    present = np.arange(len(centre)) if model.present is None else model.present
    slopes[present[-len(model.slopes) :]] = model.slopes[:, pair]
    across = np.outer(slopes[:, 0], xs - typical.numbers[0, pair[0]])
    up = np.outer(slopes[:, 1], ys - typical.numbers[0, pair[1]])
    return Plane(xs, ys, centre[:, None, None] + across[:, None, :] + up[:, :, None])


def _typical_row(model: FittedModel, sample: Columns) -> Columns:
    """Each number's median and each category's commonest level."""
    schema = model.encoding.schema
    medians = np.ma.median(np.ma.masked_invalid(sample.numbers), axis=0).filled(np.nan)
    codes = np.full((1, len(schema.levels)), GAP, np.int32)
    for index, (position, levels) in enumerate(schema.levels.items()):
        if len(seen := sample.codes[sample.codes[:, index] >= 0, index]):
            level = sample.schema.levels[position][np.bincount(seen).argmax()]
            codes[0, index] = levels.index(level) if level in levels else GAP
    return Columns(schema, np.where(np.isnan(medians), model.lows, medians)[None], codes)
