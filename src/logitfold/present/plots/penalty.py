"""Pictures of the penalty: the held-out loss around the chosen C, and the lasso's path."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from logitfold.errors import LogitfoldError
from logitfold.model.lasso_path import lasso_path
from logitfold.model.settings import Settings
from logitfold.model.train import fit_model
from logitfold.present.curves import commonest
from logitfold.present.neighbours import neighbours_of
from logitfold.present.plots import canvas
from logitfold.present.plots.canvas import BLUE, GREY, INK
from logitfold.present.subjects import dataset_of, fitted_of, line_name, own_settings

_MOST_NAMED = 7
_MOST_FAINT = 200
_C_AXIS = "C (the penalty weakens to the right)"


def choice_of_C(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The held-out log loss at values of C around the one that the model uses on these rows."""
    settings = own_settings(model)
    if settings.unpenalised:
        raise LogitfoldError('This model has no penalty, so no C was chosen. Use C="auto".')
    dataset = dataset_of(settings, X, y, sample_weight, groups)
    C = (fitted_of(model) or fit_model(settings, dataset)).C
    found = neighbours_of(settings, dataset, C)
    ax = canvas.prepared(ax)
    (line,) = ax.plot(found.C, found.losses, "o-", color=BLUE, markersize=4.5)
    canvas.logarithmic_x(ax)
    remark = f"From {found.folds} folds"
    remark += f" of {found.rows:,} sampled rows" * (found.rows < len(dataset))
    canvas.label(ax, _C_AXIS, "Held-out log loss", "The choice of C", remark)
    canvas.legend(ax, [(line, "held-out log loss"), _mark(ax, settings, C)], "best")
    return ax


def path(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The coefficients of a lasso or elastic net against C, with the held-out loss above them."""
    settings = own_settings(model)
    if not settings.l1_ratio:
        raise LogitfoldError(
            "A path needs a lasso or an elastic net, but l1_ratio is 0. "
            "Set l1_ratio=1 (--l1-ratio 1), or draw the choice of C instead."
        )
    dataset = dataset_of(settings, X, y, sample_weight, groups).compacted()
    found = lasso_path(settings, dataset)
    assert found.losses is not None
    assert found.chosen is not None
    coefs = found.coefs.reshape(len(found.C), -1)
    nearest = np.abs(np.log(found.C / min(found.chosen, found.C[-1]))).argmin()
    sizes = np.abs(coefs[nearest]) + 1e-9 * np.abs(coefs).max(axis=0)
    named, drawn = (commonest(sizes, most) for most in (_MOST_NAMED, _MOST_FAINT))
    ax = canvas.prepared(ax, (6.8, 5.8))
    ax.plot(found.C, coefs[:, np.setdiff1d(drawn, named)], color="#C4C9D1", linewidth=0.7)
    entries: list[tuple[Artist, str]] = []
    for index, line in enumerate(named):
        (curve,) = ax.plot(found.C, coefs[:, line], linewidth=1.5, **canvas.stroke(index))
        name = line_name(found.terms, dataset.classes, line, coefs.shape[1])
        entries.append((curve, canvas.short(name, 24)))
    canvas.logarithmic_x(ax)
    above = canvas.prepared(_panel_above(ax))
    above.tick_params(which="both", bottom=False, labelbottom=False)
    above.plot(found.C, found.losses, color=INK, linewidth=1.5)
    _mark(above, settings, found.chosen)
    entries.append(_mark(ax, settings, found.chosen))
    remark = (
        f"{found.nonzero[nearest]:,} of {len(found.terms):,} terms are in the model at the marked C"
    )
    remark += f"\nThe {len(drawn)} largest are drawn" * bool(np.count_nonzero(sizes) > len(drawn))
    title = "The lasso path" if settings.l1_ratio == 1 else "The elastic net's path"
    canvas.label(above, "", "Held-out\nlog loss", title, remark)
    canvas.label(ax, _C_AXIS, "Coefficient" + ", standardised" * settings.standardize)
    canvas.legend(ax, entries, "below", ncols=3 if ax.bbox.width > 4.8 * ax.figure.dpi else 2)
    return ax


def _panel_above(ax: Axes) -> Axes:
    """Give the top quarter of the axes' place to a second panel with the same x axis."""
    if (place := ax.get_subplotspec()) is None:
        return ax.inset_axes((0, 1.06, 1, 0.33), sharex=ax)
    grid = place.subgridspec(2, 1, height_ratios=(1, 3))
    ax.set_subplotspec(grid[1])
    return ax.figure.add_subplot(grid[0], sharex=ax)


def _mark(ax: Axes, settings: Settings, C: float) -> tuple[Artist, str]:
    how = "chosen" if settings.C == "auto" else "given"
    return ax.axvline(C, color=GREY, linewidth=1.2), f"{how}, C = {C:.3g}"
