"""About how long leave-one-out would take, by formula, so that no default depends on a clock."""

from logitfold.model.dataset import Dataset
from logitfold.model.settings import Settings
from logitfold.tables.columns import Columns

_CORES = 2  # assumed, so that the answer is the same on every machine


def leave_one_out_seconds(settings: Settings, dataset: Dataset) -> float:
    columns, rows, contrasts = dataset.columns, len(dataset), len(dataset.classes) - 1
    schema = columns.schema
    stored = columns.stored_values / rows if isinstance(columns, Columns) else schema.width
    terms = contrasts * (schema.width + sum(map(len, schema.levels.values())))
    one_pass = 1e-9 * rows * contrasts * (3 + stored / 8)
    newton_step = 6e-5 + 1e-9 * rows * contrasts**2 * (20 + stored**2 / 20) + 3e-11 * terms**3
    if settings.steps is not None:
        return rows * (1e-3 + 8 * one_pass * (settings.steps.epochs or 100)) / _CORES
    if settings.l1_ratio > 0:
        return rows * (2e-3 + 100 * one_pass) * (30 if settings.C == "auto" else 1) / _CORES
    if settings.C == "auto" and dataset.groups is not None:
        return (int(dataset.groups.max()) + 1) * 100 * newton_step
    # The bound accepts a row once the table has some hundreds of rows for each term.
    refined = rows * min(1.0, (200 * terms / rows) ** 1.5)
    seconds = 2 * refined * one_pass + 3e-10 * rows * contrasts * terms**2
    return seconds * (3 if settings.C == "auto" else 1) / _CORES
