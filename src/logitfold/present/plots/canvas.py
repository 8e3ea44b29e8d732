"""What every plot shares: its axes, its colours, and labels that stay text."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import east_asian_width

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, NullFormatter
lazy from matplotlib import pyplot  # so that a notebook or `pyplot.show` displays the figure

from logitfold.present.plots.fonts import fallback_families
from logitfold.tables.files.records import shortened
from logitfold.tables.levels import level_text

# Okabe and Ito's colours, less the yellow that is lost on white. Markers and dashes repeat what
# colour says, and their cycles have other lengths, so that the pairs stay distinct for longer.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "*")
DASHES = ("-", "--", "-.", ":")
BLUE, ORANGE, INK, GREY = COLOURS[0], COLOURS[1], "#222222", "#6B7280"
REFERENCE: dict[str, Any] = {"color": GREY, "linestyle": (0, (2, 2)), "linewidth": 1, "zorder": 1}

WIDE, SQUARE = (6.8, 4.2), (5.0, 4.6)
MOST_IN_LEGEND = 12


def new_axes(size: tuple[float, float]) -> Axes:
    """Axes that no window or notebook knows about, and that nobody has to close."""
    return Figure(size, layout="constrained").add_subplot()


def prepared(ax: Axes | None, size: tuple[float, float] = WIDE, grid: bool = True) -> Axes:
    """The caller's axes or new ones, with a light frame."""
    if ax is None and {"matplotlib.pyplot", "IPython"} & sys.modules.keys():
        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    elif ax is None:
        ax = new_axes(size)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize="small")
    ax.set_axisbelow(True)
    if grid:
        ax.grid(color="#E5E7EB", linewidth=0.7)
    return ax


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def stroke(index: int) -> dict[str, Any]:
    """The colour and dashes of one line among several."""
    return {"color": colour(index), "linestyle": DASHES[index % len(DASHES)]}


def short(value: object, most: int = 28) -> str:
    """A name or class that fits a label. The middle goes, since levels differ at the end."""
    text = level_text(value)
    wide = sum(east_asian_width(letter) in "WF" for letter in text[:most])
    most = most * most // (most + wide)  # Chinese characters take two places each
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    return shortened(text, most)


def as_text(texts: Iterable[Text]) -> None:
    """Show these labels as they are written: no mathematics, and a font for every character."""
    for text in texts:
        text.set_parse_math(False)
        text.set_usetex(False)
        if extra := fallback_families(text.get_text()):
            text.set_fontfamily([*text.get_fontfamily(), *extra])


def label(ax: Axes, x: str, y: str, title: str = "", remark: str = "") -> None:
    """Name the axes. `remark` says, under the title, what was left out or held fixed."""
    texts = [ax.set_xlabel(x), ax.set_ylabel(y)]
    if title:
        gap = 8 + 11 * len(remark.splitlines())
        texts.append(ax.set_title(title, loc="left", fontsize="medium", weight="bold", pad=gap))
    if remark:
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        texts.append(
            ax.annotate(remark, (0, 1), (0, 5), **place, va="bottom", size="small", color=GREY)
        )
    as_text(texts)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], place: str, **options: Any) -> None:
    """A legend at one of Matplotlib's places, or "below" or "beside" the axes."""
    if place == "beside":
        options |= {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    elif place == "below":
        options |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.4}
    else:
        options |= {"loc": place}
    # Matplotlib hides a label that starts with an underscore, so the words go in afterwards.
    handles = [handle for handle, _ in entries]
    box = ax.legend(handles, ["-"] * len(entries), fontsize="small", edgecolor="none", **options)
    for text, (_, words) in zip(box.get_texts(), entries, strict=True):
        text.set_text(words)
    as_text(box.get_texts())


def logarithmic_x(ax: Axes) -> None:
    """A log scale with plain numbers, which read better than powers and are quicker to lay out."""
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.tick_params(axis="x", which="minor", bottom=False)
