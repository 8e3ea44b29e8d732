"""A model's settings and coefficients, for the terminal."""

from collections.abc import Mapping, Sequence

import numpy as np

from logitfold.arrays import Floats
from logitfold.model.fitted import FittedModel
from logitfold.model.settings import Settings
from logitfold.notes import counted
from logitfold.present.terminal.text import clipped, page, table
lazy from logitfold.assess.compare import Comparison

_MOST_TERMS = 25
_MOST_CLASSES = 6
_STEPS = {
    "adaptive": "adaptive step {:g}",
    "constant": "step {:g}",
    "annealed": "step falling to {:g}",
}
_ORDERS = {
    "shuffled": "reshuffled each epoch",
    "given": "in the file's order",
    "once": "shuffled once",
    "book": "in the book's order",
}


def evaluated_model(
    models: Mapping[str, Settings], comparison: Comparison, trainer: str | None
) -> str:
    name, settings = next(iter(models.items()))
    result = comparison[name, comparison.methods[0]]
    chosen = result.chosen_C[np.isfinite(result.chosen_C)]
    penalty = _given_C(settings)
    if settings.C == "auto" and len(chosen):
        span = " to ".join(dict.fromkeys(f"{C:.3g}" for C in (chosen.min(), chosen.max())))
        where = "from the training rows" if result.method == "test" else "in each fold"
        penalty = f"C = {span}, chosen {where}"
    epochs = [each.steps.epochs for each in models.values() if each.steps]
    return _described(settings, penalty, trainer, epochs)


def fitted_model(model: FittedModel, trainer: str | None) -> str:
    settings = model.settings
    penalty = f"C = {model.C:.3g}, chosen from the data" if settings.C == "auto" else None
    epochs = [settings.steps.epochs] if settings.steps else []
    return _described(settings, penalty or _given_C(settings), trainer, epochs)


def coefficients(model: FittedModel) -> str:
    """The terms that are in the model, in the data's units."""
    slopes, names = model.slopes, model.encoding.term_names()
    if len(slopes) > _MOST_CLASSES:
        return f"Pass --json to see the coefficients of all {len(slopes):,} classes."
    present = np.flatnonzero(slopes.any(axis=0))
    if len(present) > _MOST_TERMS:  # so that one long category does not hide the other columns
        columns = model.encoding.term_columns[present]
        present = present[np.argsort(np.bincount(columns)[columns] > _MOST_TERMS / 2, stable=True)]
    classes = [clipped(label, 16) for label in model.classes.tolist()]
    # The textbooks print their weights to eight places, and students check every one.
    form = " .8f" if model.settings.steps and model.settings.unpenalised else " .5g"

    def shown(values: Floats) -> list[str]:
        return [format(value, form) for value in values]

    rows = [["term", *(["coefficient"] if len(slopes) == 1 else classes)]]
    if model.encoding.intercept:
        rows.append(["(intercept)", *shown(model.intercepts)])
    rows += [[clipped(names[t], 36), *shown(slopes[:, t])] for t in present[:_MOST_TERMS]]
    ending = []
    if (more := len(present) - _MOST_TERMS) > 0:
        ending.append(f"Pass --json to see the other {counted(more, 'term')}.")
    if zeros := len(names) - len(present):
        ending.append(f"{zeros:,} of {counted(len(names), 'term')} got a coefficient of 0.")
    return page([table(rows), " ".join(ending)])


def _given_C(settings: Settings) -> str:
    return "" if settings.unpenalised or settings.C == "auto" else f"C = {settings.C:g}"


def _described(
    settings: Settings, penalty: str, trainer: str | None, epochs: Sequence[int | None]
) -> str:
    ratio = settings.l1_ratio
    kind = {0.0: "ridge", 1.0: "lasso"}.get(ratio, f"elastic net (l1 ratio {ratio:g})")
    scale = "standardised" if settings.standardize else "raw"
    is_scale_free = settings.unpenalised and settings.steps is None
    form = f"{'no penalty' if settings.unpenalised else kind} on {scale} columns"
    parts = [
        "no penalty" if is_scale_free else form,
        penalty,
        "no intercept" * (not settings.fit_intercept),
        "gaps filled with 0" * (settings.missing == "zero"),
        "class weights" * (settings.class_weight is not None),
    ]
    text = ", ".join(filter(None, parts))
    if settings.steps is None:
        return text
    steps = settings.steps
    how = [
        f"{trainer or 'gradient'} trainer",
        counted(epochs[0], "epoch") if len(epochs) == 1 and epochs[0] else "",
        _STEPS[steps.schedule].format(steps.step_size),
        "all rows at once" if steps.batch_size == "all" else f"rows {_ORDERS[steps.order]}",
    ]
    return f"{', '.join(filter(None, how))}; {text}"
