"""`logitfold plot`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from logitfold import plot
from logitfold.cli import console
from logitfold.cli.evaluating import Method, asked_methods, compared, default_folds
from logitfold.cli.models import DEFAULT_MODEL, models_to_compare, one_model
from logitfold.cli.options import (
    DataOptions,
    InferenceOptions,
    ModelOptions,
    ReadingOptions,
    RunningOptions,
    ScoringOptions,
)
from logitfold.cli.outputs import check_output
from logitfold.cli.plot_app import Picture
from logitfold.cli.study import Study, load_study, with_copies_grouped
from logitfold.cli.working import working
from logitfold.errors import LogitfoldError
from logitfold.model.train import fit_model
from logitfold.notes import Note
from logitfold.present.terminal.text import facts
lazy from logitfold.cli.inferring import odds_of


def plot_fit(
    kind: str,
    data: DataOptions,
    options: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    picture: Picture,
    *,
    columns: Sequence[str] | None = None,
    terms: Sequence[str] | None = None,
) -> None:
    _check(picture, data.file)
    if kind in ("weights", "loss"):
        _require_trainer(kind, options)
    if kind == "path" and not options.l1_ratio:
        options = replace(options, l1_ratio=1.0)
    settings = one_model(options)
    with working(running) as place:
        study = with_copies_grouped(load_study(data, reading, place))
        if kind in ("path", "penalty"):
            draw = plot.path if kind == "path" else plot.choice_of_C
            _save(draw(settings, study.dataset), picture, study)
            return
        names = study.predictors(columns, "--columns", count=2) if columns else None
        model = fit_model(settings, study.dataset)
        if kind == "boundary":
            axes = plot.boundary(model, study.dataset, columns=names)
        else:
            axes = (
                plot.weights(model, terms=terms or None) if kind == "weights" else plot.loss(model)
            )
        _save(axes, picture, study, model.notes)


def plot_held_out(
    kind: str,
    data: DataOptions,
    scoring: ScoringOptions,
    options: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    picture: Picture,
) -> None:
    _check(picture, data.file, scoring.test)
    if kind == "epochs":
        _require_trainer(kind, options)
        if "," not in (options.epochs or ""):
            raise LogitfoldError("plot epochs needs several, as in --epochs 250,500,1000.")
    if kind == "folds" and scoring.test is not None:
        raise LogitfoldError("plot folds draws cross-validation, not a test file. Remove --test.")
    models = models_to_compare(options) if kind == "epochs" else {"model": one_model(options)}
    methods = asked_methods(scoring)
    if kind == "folds" and methods and not any(isinstance(each, int) for each in methods):
        raise LogitfoldError("plot folds needs a number of folds, as in --cv 10,loo.")
    with working(running) as place:
        study = with_copies_grouped(load_study(data, reading, place, scoring.test))
        if kind != "folds":
            methods = _one_method(study, methods)
        outcome = compared(study, models, methods, scoring, seeds=1)
        result = outcome.comparison
        if kind == "epochs":
            stepped = {name: each.steps for name, each in models.items() if each.steps}
            rows = len(study.dataset)
            runs = {steps.epochs_for(rows): result[name] for name, steps in stepped.items()}
            reference = result[DEFAULT_MODEL] if DEFAULT_MODEL in models else None
            axes = plot.epochs(runs, reference=reference)
        else:
            axes = getattr(plot, kind.replace("-", "_"))(result)
        _save(axes, picture, study, outcome.notes)


def plot_odds(
    data: DataOptions,
    inference: InferenceOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    picture: Picture,
) -> None:
    _check(picture, data.file)
    with working(running) as place:
        study = with_copies_grouped(load_study(data, reading, place))
        result = odds_of(study, inference)
        _save(plot.odds(result), picture, study, result.notes)


def plot_sigmoid(picture: Picture) -> None:
    _check(picture)
    _save(plot.sigmoid(), picture)


def _one_method(study: Study, asked: list[Method] | None) -> list[Method]:
    """A curve comes from the test file if there is one, and otherwise from one method."""
    if len(asked or ()) + (study.test is not None) > 1:
        raise LogitfoldError("This plot shows one method. Give --test, or one method in --cv.")
    return asked or ([] if study.test is not None else [default_folds(study)])


def _require_trainer(kind: str, options: ModelOptions) -> None:
    if options.trainer is None:
        raise LogitfoldError(
            f"plot {kind} follows a gradient trainer, and the usual fit is exact. "
            "Add --trainer gradient, or a textbook's trainer such as annealed."
        )


def _check(picture: Picture, *inputs: str | None) -> None:
    plot.check_path(picture.output)
    check_output(picture.output, inputs, picture.overwrite)


def _save(
    axes: Any, picture: Picture, study: Study | None = None, notes: Iterable[Note] = ()
) -> None:
    plot.save(axes, picture.output)
    lines = [*(study.facts() if study else ()), ("Saved", picture.output)]
    console.show(facts(lines), (*(study.notes if study else ()), *notes))
