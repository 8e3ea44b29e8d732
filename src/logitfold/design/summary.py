"""One pass over a table: each number's gaps, sums and range, and the weight of each level."""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from logitfold.arrays import Bools, Floats, Ints, frozen, spread
from logitfold.compiled import compiled
from logitfold.errors import LogitfoldError
from logitfold.tables.columns import Columns, Source

_CENTRE_SAMPLE = 63
LARGEST_VALUE = 1e100  # squares of values, summed over rows, must not overflow
_SMALLEST_RANGE = 1e-100


@dataclass(frozen=True)
class Summary:
    """Sums are weighted and taken about `centres`, which keeps them accurate at any offset."""

    centres: Floats
    total: float
    gap_rows: Floats
    gap_weights: Floats
    sums: Floats
    squares: Floats
    lows: Floats
    highs: Floats
    """The range over rows of positive weight. A column with no value has `lows > highs`."""
    level_rows: Floats
    level_weights: Floats
    """For each category in turn, its gaps and then its levels."""

    @property
    def is_constant(self) -> Bools:
        return self.lows >= self.highs

    def __add__(self, other: Summary) -> Summary:
        combine: dict[str, Any] = {
            "centres": lambda same, _: same,
            "lows": np.minimum,
            "highs": np.maximum,
        }
        theirs = vars(other)
        return Summary(**{k: combine.get(k, np.add)(v, theirs[k]) for k, v in vars(self).items()})


def summarise(source: Source, weights: Floats | None, gaps_are_zero: bool) -> Summary:
    """Summarise a table, and refuse values that no fit could use."""
    work = partial(summarise_block, _centres(source, weights, gaps_are_zero), gaps_are_zero)
    summary = reduce(Summary.__add__, source.blocks().map(work, weights))
    with np.errstate(invalid="ignore", over="ignore"):
        ranges = summary.highs - summary.lows
    if (
        not (summary.squares < np.inf).all()
        or max(summary.highs.max(initial=0), -summary.lows.min(initial=0)) > LARGEST_VALUE
    ):
        refuse_huge_values(source)
    if (narrow := (ranges > 0) & (ranges < _SMALLEST_RANGE)).any():
        index = int(narrow.argmax())
        raise LogitfoldError(
            f'The values in column "{source.schema.number_name(index)}" span only '
            f"{ranges[index]:.3g}, which is too little to compute with. Use a smaller unit."
        )
    return summary


def refuse_huge_values(source: Source) -> None:
    """Name the first value that is infinite, or too large to square."""
    first_row = 0
    for rows, found in source.blocks().map(_first_huge_value):
        if found:
            row, index, value = found
            remedy = "Correct it, or make it a gap" if np.isinf(value) else "Use a larger unit"
            raise LogitfoldError(
                f'Column "{source.schema.number_name(index)}" holds {value} in row '
                f"{first_row + row + 1:,}, but values must be finite and at most "
                f"{LARGEST_VALUE:.0e} in size. {remedy}."
            )
        first_row += rows


def _first_huge_value(columns: Columns) -> tuple[int, tuple[int, int, float] | None]:
    rows, indices = (abs(columns.numbers.astype(float)) > LARGEST_VALUE).nonzero()
    found = (rows[0], indices[0], columns.numbers[rows[0], indices[0]]) if len(rows) else None
    return len(columns), found


def _centres(source: Source, weights: Floats | None, gaps_are_zero: bool) -> Floats:
    """A sample's lower median: a value that the column really takes, and never an outlier."""
    if weights is None:
        sample = source.take(spread(len(source), _CENTRE_SAMPLE))
    else:
        used = np.flatnonzero(weights)
        sample = source.take(used[spread(len(used), _CENTRE_SAMPLE)])
    if not sample.is_sparse:
        return _lower_medians(sample.numbers, gaps_are_zero)
    # Shifting would fill in a sparse column, and only one that is stored in full has any need.
    centres = np.zeros(sample.numbers.shape[1])
    full = np.flatnonzero(_stored_counts(sample)[0] == len(sample))
    if len(full):
        full = full[source.blocks().sum(_stored_counts)[0][full] == len(source)]
        centres[full] = _lower_medians(sample.numbers[:, full].toarray(), gaps_are_zero)
    return centres


def _stored_counts(columns: Columns) -> tuple[Ints]:
    return (np.bincount(columns.numbers.indices, minlength=columns.numbers.shape[1]),)


def _lower_medians(numbers: Floats, gaps_are_zero: bool) -> Floats:
    gaps = np.isnan(numbers)
    if gaps_are_zero or not gaps.any():
        medians = np.sort(np.where(gaps, 0.0, numbers), axis=0)[(len(numbers) - 1) // 2]
    else:
        middles = np.maximum(len(numbers) - gaps.sum(axis=0) - 1, 0) // 2
        medians = np.sort(numbers, axis=0)[middles, np.arange(numbers.shape[1])]
    return np.where(np.isfinite(medians), medians, 0.0).astype(float)


def summarise_block(
    centres: Floats, gaps_are_zero: bool, columns: Columns, weights: Floats | None
) -> Summary:
    weights = frozen(np.ones(len(columns)) if weights is None else weights)
    numbers: Any = columns.numbers
    figures = np.zeros((6, len(centres)))
    figures[4], figures[5] = np.inf, -np.inf
    if columns.is_sparse:
        parts = frozen(numbers.indptr, np.intp), frozen(numbers.indices, np.int32)
        _sparse_figures(*parts, frozen(numbers.data), weights, centres, gaps_are_zero, figures)
    else:
        _dense_figures(frozen(numbers), weights, centres, gaps_are_zero, figures)
    level_rows: Any = np.zeros(0)
    level_weights = level_rows
    if sizes := [len(levels) + 1 for levels in columns.schema.levels.values()]:
        slots = (columns.codes + np.cumsum([1, *sizes[:-1]])).ravel()
        level_rows = np.bincount(slots, minlength=sum(sizes)).astype(float)
        uniform = (weights == 1).all()
        level_weights = (
            level_rows if uniform else np.bincount(slots, weights.repeat(len(sizes)), sum(sizes))
        )
    gap_rows, gap_weights, sums, squares, lows, highs = figures
    return Summary(
        centres,
        float(weights.sum()),
        gap_rows,
        gap_weights,
        sums,
        squares,
        lows,
        highs,
        level_rows,
        level_weights,
    )


@compiled
def _dense_figures(
    numbers: Floats, weights: Floats, centres: Floats, gaps_are_zero: bool, figures: Floats
) -> None:
    rows, width = numbers.shape
    # Arrays made here cannot overlap, which lets the loop over columns vectorise.
    sums, squares = np.zeros(width), np.zeros(width)
    lows, highs = np.full(width, np.inf), np.full(width, -np.inf)
    for row in range(rows):
        weight, gaps = weights[row], 0
        for column in range(width):
            value = numbers[row, column]
            is_gap = value != value
            gaps += is_gap
            value = 0.0 if is_gap else value
            counts = gaps_are_zero | (not is_gap)
            shifted = value - centres[column] if counts else 0.0
            sums[column] += weight * shifted
            squares[column] += weight * shifted * shifted
            counts &= weight > 0
            lows[column] = value if counts & (value < lows[column]) else lows[column]
            highs[column] = value if counts & (value > highs[column]) else highs[column]
        for column in range(width if gaps else 0):
            is_gap = numbers[row, column] != numbers[row, column]
            figures[0, column] += is_gap
            figures[1, column] += is_gap * weight
    for column in range(width):
        figures[2, column], figures[3, column] = sums[column], squares[column]
        figures[4, column], figures[5, column] = lows[column], highs[column]


@compiled
def _sparse_figures(
    starts: Ints,
    columns: Ints,
    values: Floats,
    weights: Floats,
    centres: Floats,
    gaps_are_zero: bool,
    figures: Floats,
) -> None:
    stored, used = np.zeros(len(centres), np.int32), 0
    for row in range(len(weights)):
        weight = weights[row]
        used += weight > 0
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], values[entry]
            stored[column] += weight > 0
            if value != value:
                figures[0, column] += 1
                figures[1, column] += weight
                if not gaps_are_zero:
                    continue
                value = 0.0
            shifted = value - centres[column]
            figures[2, column] += weight * shifted
            figures[3, column] += weight * shifted * shifted
            if weight > 0:
                figures[4, column] = min(figures[4, column], value)
                figures[5, column] = max(figures[5, column], value)
    for column in range(len(centres)):
        if stored[column] < used:
            figures[4, column] = min(figures[4, column], 0.0)
            figures[5, column] = max(figures[5, column], 0.0)
