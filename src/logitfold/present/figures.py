"""The report's pictures, each with its words, or with a sentence on why there is none."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.style import context as styled

from logitfold.assess.evaluation import Evaluation
from logitfold.design.matrix import by_category
from logitfold.design.summary import summarise
from logitfold.errors import LogitfoldError
from logitfold.infer.odds import OddsOptions, odds_of_dataset
from logitfold.infer.result import OddsRatios, shown_p, shown_ratio
from logitfold.model.dataset import Dataset
from logitfold.model.settings import Settings
from logitfold.model.train import fit_model
from logitfold.present.curves import event_classes, held_out
from logitfold.present.plots import canvas, forest, saving
from logitfold.present.plots import held_out as held_out_plots
from logitfold.present.plots import penalty as penalty_plots

_MOST_TERMS = 20
_MOST_COEFFICIENTS = 400
# In multiplications: a Hessian, and then one for each coefficient as profiling needs.
_QUICK_FIT, _QUICK_PROFILES = 2e10, 3e8
_FOREIGN = "This model is not one of logitfold's, so the report has no {} for it."


@dataclass(frozen=True)
class Picture:
    name: str
    svg: Markup
    caption: str = ""


@dataclass(frozen=True)
class Section:
    sentences: list[str]
    pictures: list[Picture] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _picture(
    name: str, draw: Callable[..., Axes], size: tuple[float, float], caption: str = ""
) -> Picture:
    with styled("default"):  # the page looks the same whatever style its author's plots have
        ax = draw(ax=canvas.new_axes(size))
        return Picture(name, Markup(saving.inline_svg(ax, name)), caption)


def curves(result: Evaluation) -> Section:
    if not (labels := event_classes(result)):
        return Section(["Curves need scored rows of the event and of another class."])
    size = (3.9, 3.9 + held_out_plots.legend_height(len(labels)))
    plots = {
        "ROC curve": (
            held_out_plots.roc,
            "The nearer the top left corner, the better the ranking.",
        ),
        "Precision and recall": (
            held_out_plots.precision_recall,
            "How many alarms are right, as the threshold falls to catch more events.",
        ),
    }
    if held_out(result).are_probabilities:
        caption = "On the diagonal, the probabilities can be read as risks."
        if np.isfinite((slope := result.calibration.slope).value):
            caption += f" The slope is {slope:.2f}, and 1 is ideal."
        plots["Calibration"] = held_out_plots.calibration, caption
    pictures = [
        _picture(name, partial(plot, result), size, caption)
        for name, (plot, caption) in plots.items()
    ]
    return Section(["Each row was scored by a model that had not seen it."], pictures)


def odds(settings: Settings | None, dataset: Dataset, result: Evaluation) -> Section:
    if settings is None:
        return Section([_FOREIGN.format("odds ratios")])
    try:
        ratios = _quick_ratios(settings, dataset, result)
    except LogitfoldError as error:
        return Section([f"The report has no odds ratios. {error}"])
    table, total = forest.leading_terms(ratios, _MOST_TERMS)
    if not total:
        return Section(["No predictor varies, so there are no odds ratios."])
    cells = [
        [name, shown_ratio(coef), f"{shown_ratio(low)} to {shown_ratio(high)}", shown_p(p)]
        for name, (coef, low, high, p) in zip(
            forest.term_labels(table),
            table.select("coef", "coef_low", "coef_high", "p").iter_rows(),
            strict=True,
        )
    ]
    sentences = [
        f"{ratios.title}: the factor by which the odds change for one more unit of a number, or "
        "for a level against its reference, with the other columns fixed. They show association, "
        "not cause, and come from a separate fit."
    ]
    notes = [ratios.description]
    if levels := [
        f"{column}={level}"
        for column, level in ratios.reference_levels.items()
        if column in table["column"]
    ]:
        notes.append(f"Reference levels: {', '.join(levels)}.")
    if len(table) < total:
        notes.append(
            f"Shown are {len(table)} of {total:,} terms: those with the smallest p, less the "
            "unclear levels of large categories. Among many terms, some stand out by chance."
        )
    notes += [note.message for note in ratios.notes if note not in dataset.notes]
    draw = partial(forest.odds, ratios, most=_MOST_TERMS)
    picture = _picture("Odds ratios", draw, (4.7, forest.forest_height(len(table))))
    return Section(sentences, [picture], cells, notes)


def _quick_ratios(settings: Settings, dataset: Dataset, result: Evaluation) -> OddsRatios:
    schema, rows = dataset.columns.schema, len(dataset)
    terms = len(schema.number_positions) + sum(map(len, schema.levels.values())) + 1
    size = terms * (len(dataset.classes) - 1)
    if size > _MOST_COEFFICIENTS or rows * size**2 > _QUICK_FIT:
        raise LogitfoldError(
            f"With {size:,} coefficients and {rows:,} rows they would be slow to work out. "
            "Ask for them with logitfold odds, or odds_ratios in Python."
        )
    options = OddsOptions(
        positive=result.positive if len(dataset.classes) == 2 else None,
        reference=_commonest_levels(dataset),
        intervals="auto" if rows * size**3 <= _QUICK_PROFILES else "wald",
        missing=settings.missing,
        fit_intercept=settings.fit_intercept,
        n_jobs=settings.n_jobs,
    )
    return odds_of_dataset(dataset, options)


def _commonest_levels(dataset: Dataset) -> dict[str | int, str]:
    """Against a rare reference level, every other level's interval would be wide."""
    table = dataset.columns
    if not (categories := table.schema.levels):
        return {}
    weights = by_category(table, summarise(table, dataset.weights, False).level_weights)
    return {
        position: levels[found[1:].argmax()]  # the gaps come first, and are a poor reference
        for (position, levels), found in zip(categories.items(), weights, strict=True)
        if found[1:].any()
    }


def penalty(settings: Settings | None, dataset: Dataset, result: Evaluation) -> Section:
    if settings is None:
        return Section([_FOREIGN.format("choice of C")])
    if settings.unpenalised:
        return Section(["This model has no penalty, so there was no C to choose."])
    sentences = ["A small C pulls the coefficients towards zero, which guards against overfitting."]
    if settings.C != "auto":
        sentences.append(f"Here C was set to {settings.C:g}.")
    elif len(chosen := result.chosen_C[np.isfinite(result.chosen_C)]):
        low, high = f"{chosen.min():.3g}", f"{chosen.max():.3g}"
        sentences.append(
            "In the estimates, every fit chose C from its own training rows, so the choice does "
            f"not flatter them. It was {low if low == high else f'between {low} and {high}'}."
        )
    if settings.steps is not None:
        return Section(sentences)
    try:
        if settings.l1_ratio:
            draw, size = partial(penalty_plots.path, settings, dataset), (4.7, 5.6)
        else:
            fitted = fit_model(settings, dataset)
            draw, size = partial(penalty_plots.choice_of_C, fitted, dataset), (4.7, 3.2)
            sentences.append(
                "The curve is a separate check on the C of the final model, which need not lie at "
                "its lowest point. Where it is flat, the exact value matters little."
            )
        return Section(sentences, [_picture("The choice of C", draw, size)])
    except LogitfoldError as error:
        return Section([*sentences, f"Other values could not be tried. {error}"])
