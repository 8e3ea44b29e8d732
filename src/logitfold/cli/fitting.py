"""`logitfold fit` and `logitfold update`."""

from dataclasses import replace
from typing import Any

import numpy as np

from logitfold.cli import console
from logitfold.cli.models import checked_threshold, is_teaching, one_model
from logitfold.cli.options import DataOptions, ModelOptions, ReadingOptions, RunningOptions
from logitfold.cli.outputs import check_output
from logitfold.cli.second_file import read_rows
from logitfold.cli.study import absent_weights, load_study, with_copies_grouped
from logitfold.cli.targets import class_names, new_labels, tidy_labels
from logitfold.cli.working import working
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.storage.file import load_model, save_model
from logitfold.model.train import fit_model
from logitfold.notes import counted
from logitfold.present.terminal.data import quoted
from logitfold.present.terminal.model import coefficients, fitted_model
from logitfold.present.terminal.text import facts, page
lazy from logitfold.model.gradient import fitting as stepped


def fit(
    data: DataOptions,
    options: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    output: str | None,
    threshold: float | None,
    *,
    overwrite: bool,
    json: bool,
) -> None:
    settings = one_model(options)
    if output is not None:
        check_output(output, [data.file], overwrite)
    with working(running) as place:
        study = load_study(data, reading, place)
        if settings.C == "auto":
            study = with_copies_grouped(study)
        cut = checked_threshold(threshold, len(study.dataset.classes))
        model = replace(fit_model(settings, study.dataset), origin=study.origin, threshold=cut)
        if output is not None:
            save_model(model, output)
        notes = (*study.notes, *model.notes)
        if json:
            console.show_json(study.to_dict() | _model_dict(model, output), notes)
            return
        lines = [
            *study.facts(),
            ("Model", fitted_model(model, options.trainer)),
            ("Predicts", f"{quoted(model.classes[1])} above {cut:g}" * (threshold is not None)),
            ("Errors", _training_errors(model, study.dataset) if is_teaching(options) else ""),
            ("Saved", output or "nowhere; to keep the model, pass -o model.json"),
        ]
        console.show(page([facts(lines), coefficients(model)]), notes)


def update(
    path: str, file: str, reading: ReadingOptions, output: str, *, overwrite: bool, json: bool
) -> None:
    check_output(output, [file], overwrite)  # a model may well take the place of its older self
    model = load_model(path)
    if model.settings.steps is None:
        raise LogitfoldError(
            f"{path} was fitted exactly, so it has no steps to continue. Fit it again on all the "
            "rows, or start with logitfold fit --trainer gradient."
        )
    if (origin := model.origin) is None:
        raise LogitfoldError(
            f"{path} was saved from Python, so it does not know its target column. "
            "Continue it there, with partial_fit."
        )
    with working(RunningOptions()):
        rows = read_rows(file, model.encoding.schema, origin, reading, labelled=True)
        found = tidy_labels(rows.beside[origin.target])
        labels, kept, notes = new_labels(found, origin, model.classes, rows.name)
        weights = rows.column(origin.weights)
        model = stepped.update(
            model, rows.predictors[kept], labels, None if weights is None else weights[kept]
        )
        save_model(model, output)
        notes = (*rows.notes, *notes, *absent_weights(rows, origin), *model.notes)
        if json:
            summary = {"file": rows.name, "rows": len(kept), "target": origin.target}
            console.show_json(summary | _model_dict(model, output), notes)
            return
        lines = [
            ("File", f"{rows.name}: learnt from {counted(len(kept), 'row')}"),
            ("Model", f"{path}, continued from where it stopped"),
            ("Saved", output),
        ]
        console.show(page([facts(lines), coefficients(model)]), notes)


def _training_errors(model: FittedModel, dataset: Dataset) -> str:
    """The textbooks quote this. It flatters any model, so only their trainers show it."""
    predicted = model.classes[model.decide(model.probabilities(dataset.columns)[0])]
    wrong = np.count_nonzero(predicted != dataset.classes[dataset.labels])
    return f"{wrong:,} of the {len(dataset):,} training rows; for new rows, run evaluate"


def _model_dict(model: FittedModel, output: str | None) -> dict[str, Any]:
    return {
        "classes": class_names(model.classes),
        "C": model.C if np.isfinite(model.C) else None,
        "threshold": model.threshold,
        "terms": model.encoding.term_names(),
        "intercept": model.intercepts,
        "coef": model.slopes,
        "output": output,
    }
