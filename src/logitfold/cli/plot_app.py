"""The pictures that `logitfold plot` draws, and the options of each."""

from dataclasses import dataclass
from typing import Annotated

import typer

from logitfold.cli.declaring import command
from logitfold.cli.options import (
    DataOptions,
    InferenceOptions,
    ModelOptions,
    Overwrite,
    ReadingOptions,
    RunningOptions,
    ScoringOptions,
    Texts,
    general,
)
lazy from logitfold.cli.plotting import plot_fit, plot_held_out, plot_odds, plot_sigmoid

plot_app = typer.Typer(no_args_is_help=True, help="Draw a picture, as PNG, SVG or PDF.")

_OF_A_FIT = {
    "loss": "The loss against the step, for a gradient trainer.",
    "path": "The lasso's coefficients and held-out loss against C.",
    "penalty": "How C was chosen.",
}
_OF_HELD_OUT_ROWS = {
    "epochs": "Error against the number of epochs.",
    "folds": "Each fold's accuracy, beside leave-one-out.",
    "roc": "The ROC curve of held-out predictions.",
    "precision-recall": "Precision against recall, from held-out predictions.",
    "calibration": "Observed against predicted probability.",
    "confusion": "True against predicted class.",
}


@dataclass(frozen=True)
class Picture:
    output: Annotated[str, general("--output -o", "FILE", "A .png, .svg or .pdf file.")]
    overwrite: Overwrite = False


@command(plot_app)
def boundary(
    data: DataOptions,
    model: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    picture: Picture,
    columns: Annotated[
        Texts, general("--columns", "X,Y", "The two axes (default: the strongest numbers).")
    ] = None,
) -> None:
    """The points by class, with the decision boundary."""
    plot_fit("boundary", data, model, reading, running, picture, columns=columns)


@command(plot_app)
def weights(
    data: DataOptions,
    model: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    picture: Picture,
    term: Annotated[
        Texts, general("--term", "NAME", "A term to draw, as fit names it. Repeat for more.")
    ] = None,
) -> None:
    """Each weight against the step, for a gradient trainer."""
    plot_fit("weights", data, model, reading, running, picture, terms=term)


def _add_plot_of_a_fit(kind: str, text: str) -> None:
    def draw(
        data: DataOptions,
        model: ModelOptions,
        reading: ReadingOptions,
        running: RunningOptions,
        picture: Picture,
    ) -> None:
        plot_fit(kind, data, model, reading, running, picture)

    draw.__doc__ = text
    command(plot_app, kind)(draw)


def _add_plot_of_held_out_rows(kind: str, text: str) -> None:
    def draw(
        data: DataOptions,
        scoring: ScoringOptions,
        model: ModelOptions,
        reading: ReadingOptions,
        running: RunningOptions,
        picture: Picture,
    ) -> None:
        plot_held_out(kind, data, scoring, model, reading, running, picture)

    draw.__doc__ = text
    command(plot_app, kind)(draw)


for _kind, _text in _OF_A_FIT.items():
    _add_plot_of_a_fit(_kind, _text)
for _kind, _text in _OF_HELD_OUT_ROWS.items():
    _add_plot_of_held_out_rows(_kind, _text)


@command(plot_app)
def odds(
    data: DataOptions,
    inference: InferenceOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    picture: Picture,
) -> None:
    """Odds ratios with their intervals."""
    plot_odds(data, inference, reading, running, picture)


@command(plot_app)
def sigmoid(picture: Picture) -> None:
    """The curve that turns a score into a probability."""
    plot_sigmoid(picture)
