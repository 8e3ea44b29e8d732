"""Pictures for learning by gradient steps: the weights, the loss and the sigmoid."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from logitfold.errors import LogitfoldError
from logitfold.model.fitted import FittedModel
from logitfold.model.gradient.history import History
from logitfold.model.settings import require
from logitfold.notes import listed
from logitfold.present.curves import commonest
from logitfold.present.plots import canvas
from logitfold.present.plots.canvas import BLUE, REFERENCE
from logitfold.present.subjects import fitted_of, line_name

_MOST_WEIGHTS = 10
_WIDE_RANGE = 30  # times the least loss: a linear scale would flatten all but the start


def weights(model: Any, *, terms: Iterable[str] | None = None, ax: Axes | None = None) -> Axes:
    """Each weight of a gradient-trained model against the step, in the data's units.

    `terms` names the weights to draw. By default, the ten that moved furthest.
    """
    fitted, history = _history_of(model)
    names = history.terms
    values = history.weights.reshape(len(history.steps), -1)
    if terms is None:
        lines = commonest(np.ptp(values, axis=0), _MOST_WEIGHTS)
    else:
        wanted = [terms] if isinstance(terms, str) else list(terms)
        is_known = wanted and set(wanted) <= set(names)
        require(is_known, "terms", wanted, f"some of {listed(names, 10)}")
        lines = np.flatnonzero(np.tile(np.isin(names, wanted), values.shape[1] // len(names)))
    ax, spacing = canvas.prepared(ax, (7.4, 4.2)), max(len(values) // 4, 1)
    entries: list[tuple[Artist, str]] = []
    for index, line in enumerate(lines):
        # Dashes would hide a weight's oscillation, so only markers repeat the colours.
        style: dict[str, Any] = {
            "color": canvas.colour(index),
            "marker": canvas.marker(index),
            "ms": 5,
        }
        marked = slice(spacing * (index + 1) // (len(lines) + 1), None, spacing)
        (drawn,) = ax.plot(history.steps, values[:, line], lw=1.1, markevery=marked, **style)
        name = line_name(names, fitted.classes, line, values.shape[1])
        entries.append((drawn, canvas.short(name, 32)))
    is_selection = terms is None and len(lines) < values.shape[1]
    remark = f"The {len(lines)} of {values.shape[1]:,} that moved furthest" * is_selection
    canvas.label(ax, "Step", "Weight", "Weights during training", remark)
    canvas.legend(ax, entries, "beside", ncols=1 + len(entries) // 20)
    return _against_steps(ax)


def loss(model: Any, *, ax: Axes | None = None) -> Axes:
    """A gradient-trained model's mean log loss on its training rows, against the step."""
    _, history = _history_of(model)
    ax, losses = canvas.prepared(ax), history.losses
    ax.plot(history.steps, losses, color=BLUE, linewidth=1.3)
    if 0 < _WIDE_RANGE * losses.min() < losses.max():
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    remark = f"From {losses[0]:.4g} to {losses[-1]:.4g}, without the penalty"
    canvas.label(ax, "Step", "Mean log loss", "Loss during training", remark)
    return _against_steps(ax)


def sigmoid(*, reach: float = 8.0, ax: Axes | None = None) -> Axes:
    """The curve that turns log-odds into a probability, from `-reach` to `reach`."""
    is_length = isinstance(reach, int | float | np.number) and 0 < reach < 1e100
    require(is_length, "reach", reach, "a positive number")
    ax, scores = canvas.prepared(ax), np.linspace(-reach, reach, 601)
    ax.plot(scores, (1 + np.tanh(scores / 2)) / 2, color=BLUE, linewidth=2)
    ax.axhline(0.5, **REFERENCE)
    ax.axvline(0, **REFERENCE)
    ax.set(xlim=(-reach, reach), yticks=np.linspace(0, 1, 5))
    formula = "p = 1 / (1 + exp(\N{MINUS SIGN}z))"
    canvas.label(ax, "Log-odds, z", "Probability, p", "The sigmoid", formula)
    return ax


def _history_of(model: Any) -> tuple[FittedModel, History]:
    fitted = fitted_of(model)
    if fitted is None or fitted.history is None:
        raise LogitfoldError(
            "This model has no record of its training. Fit a GradientClassifier or a textbook "
            "trainer (--trainer) and plot that: exact fits and model files keep no steps."
        )
    return fitted, fitted.history


def _against_steps(ax: Axes) -> Axes:
    ax.margins(x=0.01)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return ax
