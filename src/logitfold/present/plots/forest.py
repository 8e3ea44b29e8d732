"""Odds ratios and their intervals, on a log scale."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from logitfold.errors import LogitfoldError, LogitfoldTypeError
from logitfold.infer.result import INTERCEPT, OddsRatios
from logitfold.model.settings import require
from logitfold.present.plots import canvas
from logitfold.present.plots.canvas import BLUE, REFERENCE, short

_FEW_LEVELS = 10
_FURTHEST = np.log(1e4)  # a wider axis would squeeze every ordinary interval into a dot


def odds(ratios: OddsRatios, *, most: int = 30, ax: Axes | None = None) -> Axes:
    """A forest plot.

    Of more than `most` terms, those with the smallest p are drawn, and the levels of a large
    category only if their interval leaves out 1.
    """
    if not isinstance(ratios, OddsRatios):
        kind = type(ratios).__name__
        raise LogitfoldTypeError(f"odds takes the result of odds_ratios, not a {kind}.")
    require(isinstance(most, int) and most > 0, "most", most, "a whole number from 1")
    table, total = leading_terms(ratios, most)
    if not total:
        raise LogitfoldError("These odds ratios have only an intercept. Add a predictor.")
    ax = canvas.prepared(ax, (6.4, forest_height(len(table))))
    logs = table.select("coef", "coef_low", "coef_high").to_numpy().T
    reach = np.nan_to_num(logs).clip(-_FURTHEST, _FURTHEST)
    left, right = min(reach.min(), 0), max(reach.max(), 0)
    margin = 0.06 * (right - left) or 0.5
    value, low, high = np.exp(logs.clip(left, right))
    rows, is_clear = np.arange(len(table)), (logs[1] > 0) | (logs[2] < 0)
    ax.axvline(1, **REFERENCE)
    ax.hlines(rows, low, high, BLUE, linewidth=1.5)
    for chosen, face in ((is_clear, BLUE), (~is_clear, "white")):
        chosen = chosen & (np.abs(logs[0]) <= _FURTHEST)
        ax.plot(value[chosen], rows[chosen], "o", color=BLUE, markerfacecolor=face, markersize=5.5)
    for is_cut, end, arrow in ((logs[1] < left, low, "<"), (logs[2] > right, high, ">")):
        ax.plot(end[is_cut], rows[is_cut], arrow, color=BLUE, markersize=5)
    _ratio_scale(ax, left - margin, right + margin)
    ax.set_yticks(rows, [short(name, 26) for name in term_labels(table)])
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    canvas.as_text(ax.get_yticklabels())
    event = "Each class" if ratios.event is None else f'"{short(ratios.event, 14)}"'
    remark = f'{event} against "{short(ratios.reference_class, 14)}"'
    remark += f"\n{len(table)} of {total:,} terms, chosen by p" * (len(table) < total)
    axis = f"Odds ratio, with {100 * ratios.level:g}% interval\n(hollow where that includes 1)"
    canvas.label(ax, axis, "", "Odds ratios", remark)
    return ax


def leading_terms(ratios: OddsRatios, most: int) -> tuple[pl.DataFrame, int]:
    """The rows to show, in the table's order, and how many terms there are."""
    table = ratios.table.filter(pl.col("term") != INTERCEPT)
    if len(table) <= most:
        return table, len(table)
    # The rare levels of one large category would fill the plot with intervals that say nothing.
    is_clear = (pl.col("coef_low") > 0) | (pl.col("coef_high") < 0)
    telling = table.filter(is_clear | (pl.col("term").n_unique().over("column") <= _FEW_LEVELS))
    pool = telling if len(telling) else table
    return pool[np.sort(np.argsort(pool["p"].to_numpy(), kind="stable")[:most])], len(table)


def term_labels(table: pl.DataFrame) -> list[str]:
    if "class" not in table.columns:
        return table["term"].to_list()
    return [f"{label}: {term}" for label, term in table.select("class", "term").iter_rows()]


def forest_height(terms: int) -> float:
    """In inches."""
    return 1.6 + 0.24 * terms


def _ratio_scale(ax: Axes, left: float, right: float) -> None:
    canvas.logarithmic_x(ax)
    ax.set_xlim(np.exp(left), np.exp(right))
    decades = (right - left) / np.log(10)
    if decades < 0.9:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    elif decades < 3:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2 else (1, 3)))
    else:
        stride = 1 if decades < 5 else 2
        ax.set_xticks([10.0**power for power in range(-4, 5, stride)])
        ax.set_xlim(np.exp(left), np.exp(right))
