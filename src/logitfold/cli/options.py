"""The options, in the groups that commands share. Nothing here may be slow to import."""

import os
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any, cast

from typer import Argument, Option

lazy from logitfold.tables.files.layout import Reading


def option(section: str, names: str, metavar: str | None, text: str, **more: Any) -> Any:
    return Option(
        *names.split(),
        metavar=metavar,
        help=text,
        rich_help_panel=section,
        show_default=False,
        **more,
    )


_reading = partial(option, "Reading the file (found from the file unless given)")
_columns = partial(option, "Columns (by name, number from 1, range, first or last)")
_model = partial(option, "The model")
_steps = partial(option, "Training by gradient steps")
_scoring = partial(option, "Scoring")
_running = partial(option, "Running")
_odds = partial(option, "The odds ratios")
general = partial(option, "Options")

_MOST_RUNS = 100_000
_MISSING = "For gaps: indicator (the default), zero or error."
_INTERCEPT = "Fit an intercept (the default) or not."

Text = str | None
Texts = list[str] | None

File = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="A table (text, Excel, Parquet, ARFF or LIBSVM), a folder of them, - for standard "
        "input, or example:iris, example:wine or example:breast-cancer.",
    ),
]
Carry = Annotated[
    Texts, general("--carry", "COLUMNS", "Copy these columns, such as an ID, into the output.")
]
Details = Annotated[
    bool, general("--details", None, "Add each fold, the confusion table and calibration.")
]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A model saved by logitfold fit.")]
Json = Annotated[bool, general("--json", None, "Print one JSON object.")]
Overwrite = Annotated[bool, general("--overwrite", None, "Let the output replace an input file.")]
Threshold = Annotated[
    float | None,
    general("--threshold", "P", "Predict the event above this probability (default 0.5)."),
]


@dataclass(frozen=True)
class ReadingOptions:
    na: Annotated[
        Texts, _reading("--na", "TEXT", "A marker of missing predictors. Repeat for more.")
    ] = None
    separator: Annotated[
        Text, _reading("--separator --sep", "MARK", "One character, or tab or blanks.")
    ] = None
    header: Annotated[
        bool | None, _reading("--header/--no-header", None, "Whether the first row holds names.")
    ] = None
    skip: Annotated[int | None, _reading("--skip", "N", "Lines above the table.")] = None
    decimal: Annotated[Text, _reading("--decimal", "MARK", "point or comma.")] = None
    dates: Annotated[Text, _reading("--dates", "ORDER", "dmy or mdy.")] = None
    encoding: Annotated[
        Text, _reading("--encoding", "NAME", "Such as cp1252 or gb18030 (default UTF-8).")
    ] = None
    sheet: Annotated[Text, _reading("--sheet", "SHEET", "An Excel sheet's name or number.")] = None

    @property
    def given(self) -> Reading:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return cast("Reading", {key: value for key, value in values.items() if value is not None})


@dataclass(frozen=True)
class DataOptions:
    file: File
    target: Annotated[Text, _columns("--target -t", "COLUMN", "The column to predict.")] = None
    positive: Annotated[
        Text, _columns("--positive", "CLASS", "The event: this class against the rest.")
    ] = None
    classes: Annotated[
        Texts, _columns("--classes", "A,B", "Keep only the rows of these classes.")
    ] = None
    drop: Annotated[Texts, _columns("--drop", "COLUMNS", "Leave out, as in id,24-28.")] = None
    keep: Annotated[
        Texts, _columns("--keep", "COLUMNS", "Use although identifiers, constants or free text.")
    ] = None
    categorical: Annotated[
        Texts, _columns("--categorical", "COLUMNS", "Numbers that are codes, not quantities.")
    ] = None
    group: Annotated[
        Text, _columns("--group", "COLUMN", "Rows that belong together, such as one patient's.")
    ] = None
    weights: Annotated[
        Text, _columns("--weights", "COLUMN", "How many rows each row stands for.")
    ] = None
    merge_spellings: Annotated[
        bool, _columns("--merge-spellings", None, "Join levels that differ by case or a full stop.")
    ] = False


@dataclass(frozen=True)
class ModelOptions:
    """None leaves a setting to the trainer."""

    C: Annotated[
        Text, _model("--C -C", "C", "Larger is a weaker penalty; inf is none (default auto).")
    ] = None
    l1_ratio: Annotated[
        float, _model("--l1-ratio", "R", "0 is ridge (the default), 1 the lasso, or between.")
    ] = 0.0
    standardize: Annotated[
        bool | None,
        _model("--standardize/--no-standardize", None, "Scale numbers (the default) or not."),
    ] = None
    intercept: Annotated[bool | None, _model("--intercept/--no-intercept", None, _INTERCEPT)] = None
    missing: Annotated[Text, _model("--missing", "RULE", _MISSING)] = None
    class_weight: Annotated[
        Text, _model("--class-weight", "WEIGHTS", "balanced, or such as yes=5,no=1.")
    ] = None
    seed: Annotated[
        int, _model("--seed", "N", "Of folds, draws and shuffles (default 0).", min=0, max=2**32)
    ] = 0
    trainer: Annotated[
        Text,
        _steps(
            "--trainer", "NAME", "gradient, or a textbook's batch, stochastic, annealed, online."
        ),
    ] = None
    epochs: Annotated[
        Text, _steps("--epochs", "N", "Passes over the rows. evaluate takes a list: 250,500.")
    ] = None
    schedule: Annotated[
        Text, _steps("--schedule", "NAME", "Of the step size: adaptive, constant or annealed.")
    ] = None
    step: Annotated[float | None, _steps("--step", "SIZE", "The step size.")] = None
    order: Annotated[
        Text, _steps("--order", "ORDER", "Of the rows: shuffled, given, once or book.")
    ] = None
    batch_size: Annotated[Text, _steps("--batch-size", "N", "Rows per step, or all.")] = None


@dataclass(frozen=True)
class ScoringOptions:
    cv: Annotated[
        Texts,
        _scoring("--cv", "METHODS", "Fold counts, loo, bootstrap, or none (default 10,loo)."),
    ] = None
    test: Annotated[Text, _scoring("--test", "FILE", "A separate file to score as well.")] = None
    repeats: Annotated[
        int,
        _scoring(
            "--repeats", "N", "Runs, each with new folds and shuffles.", min=1, max=_MOST_RUNS
        ),
    ] = 1
    draws: Annotated[
        int, _scoring("--draws", "N", "Bootstrap draws (default 200).", min=1, max=_MOST_RUNS)
    ] = 200
    threshold: Threshold = None


@dataclass(frozen=True)
class RunningOptions:
    jobs: Annotated[
        int | None, _running("--jobs -j", "N", "The most threads to use (default every core).")
    ] = None
    stream: Annotated[
        bool | None,
        _running("--stream/--no-stream", None, "Read in batches (the default for large files)."),
    ] = None
    scheduler: Annotated[
        Text, _running("--scheduler", "ADDRESS", "Work on the Dask cluster at this address.")
    ] = None

    def __post_init__(self) -> None:
        # Polars sizes its pool as it loads, which is only after the options are read.
        if self.jobs is not None and self.jobs > 0:
            os.environ.setdefault("POLARS_MAX_THREADS", str(min(self.jobs, os.cpu_count() or 1)))


@dataclass(frozen=True)
class InferenceOptions:
    method: Annotated[
        str, _odds("--method", "NAME", "ml or firth (default: firth if the classes separate).")
    ] = "auto"
    intervals: Annotated[
        str, _odds("--intervals", "KIND", "profile or wald (default: profile where it applies).")
    ] = "auto"
    errors: Annotated[
        str, _odds("--errors", "KIND", "classical or robust. --group makes them clustered.")
    ] = "auto"
    level: Annotated[float, _odds("--level", "P", "Of the intervals (default 0.95).")] = 0.95
    reference: Annotated[
        Texts, _odds("--reference", "COLUMN=LEVEL", "A category's baseline. Repeat for more.")
    ] = None
    reference_class: Annotated[
        Text, _odds("--reference-class", "CLASS", "The baseline among three or more classes.")
    ] = None
    missing: Annotated[str, _odds("--missing", "RULE", _MISSING)] = "indicator"
    intercept: Annotated[bool, _odds("--intercept/--no-intercept", None, _INTERCEPT)] = True
