"""The commands and their options. Each loads its code only when it runs."""

from collections.abc import Sequence
from typing import Annotated

import typer

from logitfold import __version__
from logitfold.cli.declaring import command
from logitfold.cli.options import (
    Carry,
    DataOptions,
    Details,
    File,
    InferenceOptions,
    Json,
    ModelFile,
    ModelOptions,
    Overwrite,
    ReadingOptions,
    RunningOptions,
    ScoringOptions,
    Text,
    Threshold,
    general,
)
from logitfold.cli.plot_app import plot_app
from logitfold.errors import LogitfoldError
lazy from logitfold.cli import (
    console,
    evaluating,
    fitting,
    inferring,
    inspecting,
    predicting,
    reporting,
)

BAD_INPUT = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.add_typer(plot_app, name="plot")


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        app(list(arguments), prog_name="logitfold", obj=tuple(arguments))
    except SystemExit as stop:
        return int(stop.code or 0)
    except LogitfoldError as error:
        return _refused(str(error))
    except MemoryError:
        return _refused("Out of memory. Pass --stream, or leave out some columns with --drop.")
    except OSError as error:  # such as a full disk under standard output
        return _refused(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.")
    return 0


def _refused(message: str) -> int:
    console.complain(message)
    return BAD_INPUT


def _show_version(asked: bool) -> None:
    if asked:
        print(f"logitfold {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, general("--version", None, "Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Fit logistic regression to a table, and see how well it really predicts.

    Start with: logitfold evaluate example:wine
    """


@command(app)
def evaluate(
    data: DataOptions,
    scoring: ScoringOptions,
    model: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    details: Details = False,
    json: Json = False,
) -> None:
    """Estimate how well a model predicts new rows."""
    evaluating.evaluate(data, scoring, model, reading, running, details=details, json=json)


@command(app)
def fit(
    data: DataOptions,
    model: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    output: Annotated[Text, general("--output -o", "FILE", "Save the model, as JSON.")] = None,
    threshold: Threshold = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Fit a model, show its coefficients, and save it."""
    fitting.fit(data, model, reading, running, output, threshold, overwrite=overwrite, json=json)


@command(app)
def predict(
    model: ModelFile,
    file: File,
    reading: ReadingOptions,
    running: RunningOptions,
    output: Annotated[
        Text, general("--output -o", "FILE", "A .csv, .tsv or .parquet file (default: print).")
    ] = None,
    carry: Carry = None,
    threshold: Threshold = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Give each row of a file its class and probabilities."""
    predicting.predict(
        model, file, reading, running, output, carry, threshold, overwrite=overwrite, json=json
    )


@command(app)
def update(
    model: ModelFile,
    file: File,
    reading: ReadingOptions,
    output: Annotated[str, general("--output -o", "FILE", "Where to save the newer model.")],
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Continue a gradient-trained model on new rows."""
    fitting.update(model, file, reading, output, overwrite=overwrite, json=json)


@command(app)
def odds(
    data: DataOptions,
    inference: InferenceOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    json: Json = False,
) -> None:
    """Give odds ratios, with intervals and tests."""
    inferring.odds(data, inference, reading, running, json=json)


@command(app)
def inspect(data: DataOptions, reading: ReadingOptions, json: Json = False) -> None:
    """Show how a file is read, and what each column is for."""
    inspecting.inspect(data, reading, json=json)


@command(app)
def report(
    context: typer.Context,
    data: DataOptions,
    scoring: ScoringOptions,
    model: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    output: Annotated[str, general("--output -o", "FILE", "The HTML file to write.")],
    title: Annotated[Text, general("--title", "TEXT", "The page's heading.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one self-contained page of results and plots."""
    reporting.report(
        data, scoring, model, reading, running, output, title, context.obj, overwrite=overwrite
    )
