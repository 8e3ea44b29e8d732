"""The report's account of the table: its classes and columns, and the rows predicted worst."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logitfold.arrays import Floats
from logitfold.assess.evaluation import Evaluation
from logitfold.model.dataset import Dataset
from logitfold.notes import counted
from logitfold.present.curves import amount, commonest, held_out
from logitfold.tables.columns import Columns
from logitfold.tables.files.records import shortened
from logitfold.tables.levels import level_text
from logitfold.tables.survey.roles import ColumnRole, summarise
lazy from logitfold.tables.survey.inspection import Inspection

_MOST_CLASSES = 12
_MOST_COLUMNS = 40
_WORST_ROWS = 10
_WORST_COLUMNS = 8


@dataclass(frozen=True)
class DataSummary:
    sentence: str
    classes: list[tuple[str, str, float, bool]]
    """A name, its count, its share, and whether it is the event."""
    hidden_classes: int
    columns: list[ColumnRole]
    hidden_columns: int


@dataclass(frozen=True)
class WorstRows:
    unit: str
    columns: list[str]
    hidden_columns: int
    rows: list[list[str]]
    """The row's number, true class, predicted class and probability, and then its values."""


def data_summary(
    dataset: Dataset, result: Evaluation, inspection: Inspection | None
) -> DataSummary:
    totals, schema = dataset.class_totals(), dataset.columns.schema
    classes = [
        (
            _cell(dataset.classes[k]),
            amount(totals[k]),
            totals[k] / totals.sum(),
            k == result.positive_index,
        )
        for k in commonest(totals, _MOST_CLASSES)
    ]
    sentence = f"The model learns from {counted(len(dataset), 'row')}"
    if dataset.groups is not None:
        sentence += f" in {counted(int(dataset.groups.max()) + 1, 'group')}"
    if dataset.weights is not None:
        sentence += f", of total weight {amount(float(totals.sum()))},"
    sentence += f" and {counted(schema.width, 'predictor')}."
    if inspection:
        sentence = f"{sentence} The file was read as {inspection.layout}."
        # In a wide file, the columns that were left out are those to show.
        is_unused = np.array([not column.used for column in inspection.columns], float)
        columns = [inspection.columns[each] for each in commonest(is_unused, _MOST_COLUMNS)]
    else:
        columns = [_role(dataset, each) for each in range(min(schema.width, _MOST_COLUMNS))]
    width = len(inspection.columns) if inspection else schema.width
    return DataSummary(sentence, classes, len(totals) - len(classes), columns, width - len(columns))


def _role(dataset: Dataset, position: int) -> ColumnRole:
    table = dataset.columns
    name, kind = table.schema.name(position), table.schema.kind(position)
    if not isinstance(table, Columns):  # its ranges would take another pass over the files
        return ColumnRole(name, kind, True, "", "", 0)
    values = _series(table, position)
    return ColumnRole(name, kind, True, "", summarise(values, kind), values.null_count())


def _series(table: Columns, position: int) -> pl.Series:
    """One column as the user had it."""
    schema = table.schema
    if position in schema.levels:
        codes = table.codes[:, list(schema.levels).index(position)]
        levels = [
            *schema.levels[position],
            "(new level)",
            None,
        ]  # codes -2 and -1 count from the end
        return pl.Series(levels, dtype=pl.String).gather(codes)
    numbers = table.numbers[:, [np.searchsorted(schema.number_positions, position)]]
    values = pl.Series((numbers.toarray() if table.is_sparse else numbers).ravel())
    values = values.cast(pl.Float64).fill_nan(None)
    return values.floor().cast(pl.Int32).cast(pl.Date) if position in schema.dates else values


def worst_rows(result: Evaluation, dataset: Dataset, inspection: Inspection | None) -> WorstRows:
    """The held-out rows whose true class got the least probability."""
    run, schema = held_out(result), dataset.columns.schema
    losses = -run.log_probabilities[np.arange(len(run)), run.labels]
    entries = np.flatnonzero(run.row_weights() > 0) if run.are_probabilities else np.arange(0)
    entries = entries[np.argsort(-losses[entries], kind="stable")]
    if run.rows is not None:  # a row that was held out several times is listed once
        entries = entries[np.sort(np.unique(run.rows[entries], return_index=True)[1])]
    entries = entries[:_WORST_ROWS]
    rows = entries if run.rows is None else run.rows[entries]
    places = rows if dataset.kept is None else dataset.kept[rows]
    unit, numbers = "row", places + 1
    if inspection and len(inspection.lines) == dataset.input_rows:
        unit, numbers = inspection.layout.unit, inspection.lines[places]
    positions = range(min(schema.width, _WORST_COLUMNS))
    predicted = result.runs[0].rule.predict(run.log_probabilities[entries])
    taken = dataset.columns.take(rows)
    cells = [
        [*map(str, numbers)],
        [*map(_cell, result.classes[run.labels[entries]])],
        [*map(_cell, result.classes[predicted])],
        _chances(np.exp(-losses[entries])),
        *([*map(_cell, _series(taken, position))] for position in positions),
    ]
    names = [_cell(schema.name(position)) for position in positions]
    return WorstRows(unit, names, schema.width - len(names), [*map(list, zip(*cells, strict=True))])


def _chances(chances: Floats) -> list[str]:
    return ["under 0.1%" if 0 < chance < 0.001 else f"{chance:.1%}" for chance in chances]


def _cell(value: object) -> str:
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 1e15):
        return f"{value:.6g}"
    return "\N{EN DASH}" if value is None else shortened(level_text(value), 40)
