"""`logitfold predict`."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace

import polars as pl

from logitfold.arrays import Floats
from logitfold.cli import console, writing
from logitfold.cli.models import checked_threshold
from logitfold.cli.options import ReadingOptions, RunningOptions
from logitfold.cli.outputs import check_output
from logitfold.cli.second_file import levels_of, read_rows, shape_of
from logitfold.cli.working import Workplace, working
from logitfold.compiled import interpreting
from logitfold.model.fitted import SMALL_TABLE, FittedModel
from logitfold.model.storage.file import load_model
from logitfold.model.streamed import prediction_frame, scored_frames
from logitfold.notes import Note, counted
from logitfold.present.terminal.text import facts
from logitfold.tables.columns import Columns
from logitfold.tables.frames import conform
from logitfold.tables.levels import level_text
lazy from logitfold.tables.large.opening import open_large

Scored = tuple[pl.DataFrame, Floats]  # the carried columns, and rows by classes


def predict(
    path: str,
    file: str,
    reading: ReadingOptions,
    running: RunningOptions,
    output: str | None,
    carry: Sequence[str] | None,
    threshold: float | None,
    *,
    overwrite: bool,
    json: bool,
) -> None:
    output = None if output == "-" else output
    if output is not None:
        writing.check_suffix(output)
        check_output(output, [path, file], overwrite)
    model = load_model(path)
    if threshold is not None:
        model = replace(model, threshold=checked_threshold(threshold, len(model.classes)))
    classes = [level_text(label) for label in model.classes.tolist()]
    notes: list[Note] = []
    with working(running, may_be_light=True) as place:
        batches = _scored(model, file, reading, place, carry, notes)
        frames = (prediction_frame(model, *batch) for batch in batches)
        if output is None and json:
            predictions = pl.concat(frames).to_dicts()
            summary = {"rows": len(predictions), "classes": classes, "predictions": predictions}
            console.show_json(summary, notes)
        elif output is None:
            writing.print_frames(frames)
            console.remark(notes)
        else:
            rows = writing.write_frames(frames, output)
            if json:
                console.show_json({"rows": rows, "classes": classes, "output": output}, notes)
            else:
                console.show(facts([("Saved", f"{output}: {counted(rows, 'row')}")]), notes)


def _scored(
    model: FittedModel,
    file: str,
    reading: ReadingOptions,
    place: Workplace,
    carry: Sequence[str] | None,
    notes: list[Note],
) -> Iterator[Scored]:
    """The file's rows in order, in one batch or many. `notes` is complete once they all are."""
    schema = model.encoding.schema
    if place.streams(file):
        place.start_computing()
        shape = shape_of(schema, model.origin)
        large = open_large(file, place.client, shape.expected, **reading.given)
        frames = large.frames(shape, carry=carry, levels=levels_of(schema))
        yield from scored_frames(model, frames, notes)
        return
    rows = read_rows(file, schema, model.origin, reading, labelled=False, carry=carry)
    columns, matching = conform(rows.predictors, schema)
    is_light = (
        isinstance(columns, Columns) and columns.stored_values * len(model.coefs) <= SMALL_TABLE
    )
    if not is_light:
        place.start_computing()
    with interpreting() if is_light else nullcontext():
        probabilities, surprises = model.probabilities(columns)
    notes += [*rows.notes, *matching, *surprises]
    yield rows.carried, probabilities
