"""Pictures of held-out predictions: ROC, precision and recall, calibration and confusion."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from logitfold.assess.compare import Comparison
from logitfold.assess.evaluation import Evaluation
from logitfold.errors import LogitfoldError
from logitfold.present import curves
from logitfold.present.plots import canvas
from logitfold.present.plots.canvas import REFERENCE, short
from logitfold.present.subjects import first_evaluation, method_title

_MOST_CONFUSED = 15


def roc(result: Evaluation | Comparison, *, ax: Axes | None = None) -> Axes:
    """The ROC curve of the event, or of each class against the rest."""
    result, labels, ax = _start(result, ax)
    entries: list[tuple[Artist, str]] = []
    for index, label in enumerate(labels):
        curve = curves.roc_curve(curves.fairly_ranked(result), label)
        (line,) = ax.plot(curve.x, curve.y, linewidth=1.8, **canvas.stroke(index))
        auc = result.auc.value if len(result.classes) == 2 else curve.area
        entries.append((line, f"{_name(result, label)}: AUC {auc:.3f}"))
    entries.append((ax.plot([0, 1], [0, 1], **REFERENCE)[0], "no predictors"))
    names = "False alarms (1 \N{MINUS SIGN} specificity)", "Events caught (sensitivity)"
    canvas.label(ax, *names, "ROC curve", _remark(result, labels, result.auc_folds))
    return _finish(ax, entries, labels, "lower right")


def precision_recall(result: Evaluation | Comparison, *, ax: Axes | None = None) -> Axes:
    """Precision against recall, with the average precision of each curve."""
    result, labels, ax = _start(result, ax)
    run = curves.fairly_ranked(result)
    entries: list[tuple[Artist, str]] = []
    for index, label in enumerate(labels):
        curve = curves.precision_recall_curve(run, label)
        (line,) = ax.step(curve.x, curve.y, where="pre", linewidth=1.8, **canvas.stroke(index))
        entries.append((line, f"{_name(result, label)}: average {curve.area:.3f}"))
    if len(labels) == 1:
        totals = run.class_totals()
        entries.append((ax.axhline(totals[labels[0]] / totals.sum(), **REFERENCE), "no predictors"))
    names = "Events caught (recall)", "Alarms that are right (precision)"
    canvas.label(ax, *names, "Precision and recall", _remark(result, labels, result.auc_folds))
    return _finish(ax, entries, labels, "best")


def calibration(result: Evaluation | Comparison, *, ax: Axes | None = None) -> Axes:
    """How often the event happened, among rows with about the same predicted probability."""
    run = curves.held_out(first_evaluation(result))
    if not run.are_probabilities:
        raise LogitfoldError(
            "This classifier gives scores and no probabilities, so it has no calibration. "
            "Evaluate one that has predict_proba."
        )
    result, labels, ax = _start(result, ax)
    entries: list[tuple[Artist, str]] = []
    reach = 0.0
    for index, label in enumerate(labels):
        bins, style = curves.calibration_bins(run, label), canvas.stroke(index)
        (line,) = ax.plot(bins.predicted, bins.observed, marker=canvas.marker(index), ms=5, **style)
        reach = max(reach, float(bins.predicted.max()), float(bins.high.max()))
        if len(labels) == 1:
            ax.vlines(bins.predicted, bins.low, bins.high, style["color"], alpha=0.45)
        entries.append((line, _name(result, label) + ", with 95% intervals" * (len(labels) == 1)))
    entries.append((ax.plot([0, 1], [0, 1], **REFERENCE)[0], "perfect"))
    names = "Predicted probability", "Observed share"
    canvas.label(ax, *names, "Calibration", _remark(result, labels))
    # A rare event's points would all lie in one corner of the whole square.
    return _finish(ax, entries, labels, "upper left", 1.1 * reach if 0 < reach < 0.5 else 1)


def confusion(result: Evaluation | Comparison, *, ax: Axes | None = None) -> Axes:
    """Rows by true and predicted class, shaded by their share of the true class."""
    result = first_evaluation(result)
    totals = result.confusion.sum(axis=1)
    shown = curves.commonest(totals, _MOST_CONFUSED)
    counts = result.confusion[np.ix_(shown, shown)]
    shares = counts / np.where(totals > 0, totals, 1)[shown, None]
    side = 4 + 0.25 * len(shown)
    ax = canvas.prepared(ax, (side + 0.4, side), grid=False)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    for (row, column), count in np.ndenumerate(counts):
        words = curves.amount(count) + f"\n{shares[row, column]:.0%}" * (len(shown) <= 5)
        ink = "white" if shares[row, column] > 0.6 else canvas.INK if count else canvas.GREY
        size = "medium" if len(shown) <= 5 else "x-small"
        ax.text(column, row, words, ha="center", va="center", color=ink, size=size)
    names = [short(name, 18) for name in result.classes[shown]]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = max(map(len, names)) * len(names) > 45
    ax.set_xticks(range(len(names)), names, **(slant if is_crowded else {}))
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    canvas.as_text([*ax.get_xticklabels(), *ax.get_yticklabels()])
    remark = f"From {method_title(result)}"
    if len(result.classes) == 2:
        remark += f", at a threshold of {result.threshold:g}"
    elif len(shown) < len(totals):
        remark += f"; the {len(shown)} commonest of {len(totals):,} classes"
    canvas.label(ax, "Predicted class", "True class", "Confusion table", remark)
    return ax


def _start(given: Evaluation | Comparison, ax: Axes | None) -> tuple[Evaluation, list[int], Axes]:
    result = first_evaluation(given)
    if not (labels := curves.event_classes(result)):
        raise LogitfoldError(
            "The scored rows do not include both the event and another class, so there is no "
            "curve to draw. Evaluate on rows that have both."
        )
    width, height = canvas.SQUARE
    return result, labels, canvas.prepared(ax, (width, height + legend_height(len(labels))))


def legend_height(curve_count: int) -> float:
    """The inches that a legend needs below the axes. One curve's legend fits inside them."""
    return 0.0 if curve_count == 1 else 0.2 + 0.17 * (curve_count + 1)


def _finish(
    ax: Axes, entries: list[tuple[Artist, str]], labels: list[int], place: str, top: float = 1
) -> Axes:
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlim=limits, ylim=limits)
    canvas.legend(ax, entries, place if len(labels) == 1 else "below")
    return ax


def _name(result: Evaluation, label: int) -> str:
    return f'"{short(result.classes[label], 22)}"'


def _remark(result: Evaluation, labels: list[int], stand_in_folds: int | None = None) -> str:
    source = f"{stand_in_folds} stratified folds" if stand_in_folds else method_title(result)
    if len(result.classes) == 2:
        return f"From {source}"
    if result.positive_index is None and len(labels) < len(result.classes):
        which = f"The {len(labels)} commonest of {len(result.classes):,} classes, each"
    else:
        which = "One class" if len(labels) == 1 else "Each class"
    return f"From {source}\n{which} against the rest"
