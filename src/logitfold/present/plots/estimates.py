"""Pictures of estimates: error against epochs, and each fold beside leave-one-out."""

from collections.abc import Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from logitfold.assess.compare import Comparison
from logitfold.assess.evaluation import Evaluation
from logitfold.errors import LogitfoldError
from logitfold.present.plots import canvas
from logitfold.present.plots.canvas import BLUE, ORANGE, REFERENCE
from logitfold.present.subjects import first_evaluation, method_title

_MOST_TICKS = 8


def epochs(
    results: Mapping[int, Evaluation],
    *,
    reference: Evaluation | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Held-out error against the length of training.

    `results` maps a number of epochs to its evaluation. `reference` is drawn as a level line: it
    is meant for the exact fit, evaluated in the same way.
    """
    if not isinstance(results, Mapping) or not results:
        raise LogitfoldError(
            "results must be a dict from numbers of epochs to evaluations, such as "
            "{n: evaluate(textbook('annealed', epochs=n), X, y) for n in (10, 100)}."
        )
    counts = sorted(results)
    found = [first_evaluation(results[count]) for count in counts]
    ax = canvas.prepared(ax)
    means, lows, highs = np.array([(r.error.value, r.error.low, r.error.high) for r in found]).T
    entries: list[tuple[Artist, str]] = [
        (ax.plot(counts, means, "o-", color=BLUE, zorder=3)[0], "mean error"),
        (ax.fill_between(counts, lows, highs, color=BLUE, alpha=0.12, lw=0), "95% interval"),
    ]
    runs = [
        (count, error)
        for count, result in zip(counts, found, strict=True)
        for error in result.repeats["error"].values
    ]
    if len(runs) > len(counts):
        (dots,) = ax.plot(*np.array(runs).T, "x", color=BLUE, alpha=0.5, markersize=4)
        entries.append((dots, "each run"))
    if reference is not None:
        error = first_evaluation(reference).error.value
        entries.append((ax.axhline(error, color=ORANGE, ls="--"), f"exact fit, {error:.1%}"))
    baseline = found[0].baseline.error.value
    entries.append((ax.axhline(baseline, **REFERENCE), f"no predictors, {baseline:.1%}"))
    if counts[-1] >= 8 * counts[0] > 0:
        canvas.logarithmic_x(ax)
    if len(counts) <= _MOST_TICKS:
        ax.set_xticks(counts, [f"{count:,}" for count in counts])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    canvas.label(ax, "Epochs", "Error", "Error against epochs", f"From {method_title(found[0])}")
    canvas.legend(ax, entries, "below", ncols=3)
    return ax


def folds(result: Comparison | Evaluation, *, ax: Axes | None = None) -> Axes:
    """Each fold's accuracy and their mean, beside leave-one-out where a comparison has it."""
    found = [first_evaluation(result)]
    if isinstance(result, Comparison):
        found = [result[result.models[0], method] for method in result.methods]
    folded = next((each for each in found if each.method.endswith(("-fold", "-split"))), None)
    if folded is None:
        raise LogitfoldError(
            'This result has no folds to draw. Use compare with cv=(10, "loo"), or --cv 10,loo.'
        )
    ax, accuracy = canvas.prepared(ax), folded.fold_accuracy
    mean = float(np.nanmean(accuracy))
    (dots,) = ax.plot(np.arange(1, len(accuracy) + 1), accuracy, "o", color=BLUE, zorder=3)
    entries: list[tuple[Artist, str]] = [
        (dots, "each fold"),
        (ax.axhline(mean, color=BLUE, linewidth=1.2), f"mean of the folds, {mean:.2%}"),
    ]
    for each in (each for each in found if each.method == "leave-one-out"):
        value = 1 - each.repeats["error"].values[0]
        line = ax.axhline(value, color=ORANGE, linestyle="--", linewidth=1.8)
        entries.append((line, f"{method_title(each)}, {value:.2%}"))
    baseline = 1 - folded.baseline.error.value
    entries.append((ax.axhline(baseline, **REFERENCE), f"no predictors, {baseline:.2%}"))
    ax.set_xlim(0.5, len(accuracy) + 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    remark = f"From {method_title(folded)}" + ", first repeat" * (len(folded.runs) > 1)
    canvas.label(ax, "Fold", "Accuracy", "Accuracy of each fold", remark)
    canvas.legend(ax, entries, "below", ncols=2)
    return ax
