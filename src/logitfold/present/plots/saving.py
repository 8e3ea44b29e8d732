"""Figures to files and to markup, with the same bytes every time."""

import io
import os
import re
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from logitfold.errors import LogitfoldError
from logitfold.files import replacing
from logitfold.notes import Note, listed, warn
from logitfold.present.plots.fonts import unprintable

_UNDATED: dict[str, dict[str, None]] = {
    "png": {},
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


def check_path(path: str | os.PathLike[str]) -> str:
    """The format that a file's name asks for, or a refusal."""
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in _UNDATED:
        raise LogitfoldError(
            f"Cannot tell what kind of picture {path} should be. "
            "End its name in .png, .svg or .pdf."
        )
    return kind


def save(ax: Axes | Figure, path: str | os.PathLike[str], *, dpi: float = 150) -> None:
    """Write the whole figure as PNG, SVG or PDF, going by the end of `path`."""
    kind, figure = check_path(path), _figure_of(ax)
    picture = _rendered(figure, kind, "logitfold", dpi)
    with replacing(path) as scratch:
        scratch.write_bytes(picture)
    words = "".join(text.get_text() for text in figure.findobj(Text))
    if kind != "svg" and (letters := unprintable(words)):
        message = (
            f"No installed font has {listed(letters)}, so {path} shows boxes for them. Save it as "
            "SVG; or install a font such as Noto Sans CJK, and delete Matplotlib's list of fonts "
            f"in {matplotlib.get_cachedir()}."
        )
        warn([Note("missing-font", message)])


def inline_svg(ax: Axes, name: str) -> str:
    """The figure as an element for a page. `name` keeps its identifiers apart from the others'."""
    markup = _rendered(_figure_of(ax), "svg", name, 100).decode()
    return re.sub(r'<g id="\w[\w.]*"', "<g", markup[markup.index("<svg") :])


def _figure_of(ax: Any) -> Figure:
    figure = getattr(ax, "figure", None)
    if not isinstance(figure := getattr(figure, "figure", None), Figure):
        raise LogitfoldError(f"save takes Matplotlib axes or a figure, not a {type(ax).__name__}.")
    return figure


def _rendered(figure: Figure, kind: str, salt: str, dpi: float) -> bytes:
    buffer, engine = io.BytesIO(), figure.get_layout_engine()
    placed = [(ax, ax.get_position(original=True)) for ax in figure.axes if ax.get_in_layout()]
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": salt}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    for ax, position in placed if engine else ():  # a second layout would move them a little more
        ax.set_position(position)
        ax.set_in_layout(True)
    return buffer.getvalue()
