"""About how long leave-one-out would take, by formula, so that no default depends on a clock."""

from typing import NamedTuple

import numpy as np

from logitfold.model.dataset import Dataset
from logitfold.model.settings import Settings
from logitfold.model.wide import has_few_rows, is_wide_shape
from logitfold.solve.leave_out.second_step import LARGEST_TENSOR
from logitfold.tables.columns import Columns

_CORES = 2  # assumed, so that the answer is the same on every machine


class _Shape(NamedTuple):
    rows: int
    contrasts: int
    terms: int
    stored: float
    """Values in an average row."""
    is_sparse: bool

    @property
    def values(self) -> float:
        return self.rows * self.stored

    @property
    def one_pass(self) -> float:
        """One fit's share of a gradient pass that many fits make together."""
        per_row = 3 + self.stored / (1 if self.is_sparse else 8)
        return 1e-9 * self.contrasts * (self.rows * per_row + 5 * self.terms)


def leave_one_out_seconds(settings: Settings, dataset: Dataset) -> float:
    """With groups, that of leaving out each group."""
    shape, is_auto = _shape_of(dataset), settings.C == "auto"
    fits = len(dataset) if dataset.groups is None else int(dataset.groups.max()) + 1
    if settings.steps is not None:
        step = 4e-8 + 5e-10 * shape.stored * shape.contrasts
        return fits * (1e-3 + step * shape.rows * settings.steps.epochs_for(shape.rows)) / _CORES
    if settings.l1_ratio > 0 and not settings.unpenalised:
        rate = 1.5e-7 if shape.is_sparse else 4e-8
        per_fit = 2e-3 + rate * shape.contrasts * (shape.values + 3 * shape.rows) / _CORES
        return fits * per_fit * (10 if is_auto else 1)
    if is_wide_shape(shape.rows, shape.contrasts, shape.terms):
        return _wide_seconds(settings, dataset, shape, fits) / _CORES
    size = shape.contrasts * shape.terms
    gram = 1e-5 + 1e-9 * shape.rows * (20 + shape.stored**2 / 20)
    newton_step = 5e-5 + gram * shape.contrasts * (shape.contrasts + 1) / 2 + 3e-11 * size**3
    if is_auto and dataset.groups is not None:
        return fits * 100 * newton_step
    # The bound accepts a row once the table has some hundreds of rows for each term.
    refined = fits * min(1.0, (200 * size / shape.rows) ** 1.5)
    refining = 2 * refined * shape.one_pass
    if dataset.groups is not None:
        refining = 6 * fits * shape.one_pass
    elif size <= LARGEST_TENSOR:  # second steps settle most of the rest
        refining = min(
            refining, refining * min(1.0, 20 * size / shape.rows) + 3e-11 * refined * size**3
        )
    screening = 3e-10 * shape.rows * shape.contrasts * size**2 + 5e-8 * shape.rows * size
    if not is_auto:
        return (screening + refining) / _CORES
    # Where there are few rows for each term, many rows need Newton steps to settle their C.
    settling = 10 * newton_step * fits * min(1.0, size / shape.rows) ** 2
    return (3 * screening + refining) / _CORES + settling


def is_wide_table(dataset: Dataset) -> bool:
    return is_wide_shape(*_shape_of(dataset)[:3])


def _wide_seconds(settings: Settings, dataset: Dataset, shape: _Shape, fits: int) -> float:
    rows, is_auto = shape.rows, settings.C == "auto"
    by_products = 100 * shape.one_pass + 2e-8 * shape.rows * shape.contrasts
    if dataset.groups is not None or not has_few_rows(rows, shape.contrasts):
        return fits * (0.05 + 5e-8 * shape.values + 25 * by_products if is_auto else by_products)
    refit = 5e-3 + (2.5e-8 + 2.5e-11 * rows) * shape.values + 7e-10 * (rows * shape.contrasts) ** 3
    if shape.contrasts > 1 or (settings.missing != "zero" and _has_gaps(dataset)):
        return fits * (refit if is_auto else by_products)
    numbers = min(len(dataset.columns.schema.number_positions), shape.values) * settings.standardize
    together = rows**2 * (3e-10 * numbers + 6e-9 * rows) + 2e-8 * rows * numbers
    if not is_auto:
        return refit + together
    # Rare values change their columns' deviations greatly, so that more rows stay in doubt.
    doubtful = 0.3 if shape.is_sparse and settings.standardize else 0.02
    return 5 * together + (1 + doubtful * rows) * refit


def _shape_of(dataset: Dataset) -> _Shape:
    columns, rows = dataset.columns, len(dataset)
    schema = columns.schema
    terms = len(schema.number_positions) + sum(map(len, schema.levels.values())) + 1
    stored, is_sparse = float(schema.width), False
    if isinstance(columns, Columns):
        stored, is_sparse = columns.stored_values / rows, columns.is_sparse
    return _Shape(rows, len(dataset.classes) - 1, terms, stored, is_sparse)


def _has_gaps(dataset: Dataset) -> bool:
    columns = dataset.columns.take(np.arange(len(dataset)))
    return bool(np.isnan(columns.numbers.data if columns.is_sparse else columns.numbers).any())
