"""What each column is for, going by its values and its name."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from logitfold.notes import counted, listed
from logitfold.tables.files.records import shortened
from logitfold.tables.levels import level_text

type Role = Literal[
    "number", "category", "date", "constant", "identifier", "free text", "target", "group", "weight"
]
PREDICTORS = ("number", "category", "date")

_SAMPLE = 20_000
_NO_NAME = re.compile(r"(?i)(c|v|x|column[ _]?)?[01]")
_IDENTIFYING = re.compile(
    r"^id\b|\b(id|ids|uid|uuid|guid|key|identifier|rowid|rownames?|row names?)$|^unnamed \d+$"
    r"|^(index|idx|row|obs|no|nr|serial|case|record)$|^index level \d+$"
    r"|\b(row|case|record|serial|sample|account|customer|patient|subject|order|invoice|hospital"
    r"|ticket|policy|loan|member|student|employee|phone|code|id) ?(id|no|nr|num|number|code)$"
)


@dataclass(frozen=True)
class ColumnRole:
    """A column's role, whether the model uses it, why, and what it holds."""

    name: str
    role: Role
    used: bool
    reason: str  # empty for an ordinary predictor
    summary: str
    gaps: int


def spread(column: pl.Series, most: int = _SAMPLE) -> pl.Series:
    """A fixed random sample. Every k-th row could fall in step with a pattern in the file."""
    return column if len(column) <= most else column.sample(most, seed=0)


def is_named_like_identifier(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    return name == "#" or _IDENTIFYING.search(words) is not None


def is_whole(column: pl.Series) -> bool:
    if column.dtype.is_integer():
        return True
    first = column.head(20).to_list()
    return all(not value or value.is_integer() for value in first) and bool(
        (column == column.floor()).all()
    )


def find_role(column: pl.Series, row_names: bool, leading: bool) -> tuple[Role, str]:
    """The role that a column's values suggest, and the reason if it is not a predictor."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return "free text", "lists or bytes"
    values = column.drop_nulls()
    if values.is_empty():
        return "constant", "no values"
    # One value beside gaps, as from a tick box, still tells rows apart.
    if len(values) == len(column) > 1 and values.min() == values.max():
        return "constant", "one value"
    if row_names and values.n_unique() > min(len(column) / 2, 50):
        return "identifier", "row names"
    if column.dtype.is_numeric():
        reason = _identifying_numbers(values, leading and bool(_NO_NAME.fullmatch(column.name)))
        return ("identifier", reason) if reason else ("number", "")
    if column.dtype.is_temporal():
        return "date", ""
    return _text_role(values, len(column)) if column.dtype == pl.String else ("category", "")


def _identifying_numbers(values: pl.Series, unnamed: bool) -> str:
    if not is_whole(values):
        return ""
    sample = spread(values)
    if len(sample) < 5 or 2 * sample.n_unique() <= len(sample):
        return ""
    rows, distinct = len(values), values.n_unique()
    low, high = float(values.min()), float(values.max())  # type: ignore[arg-type]
    epoch_seconds = 9e8 < low <= high < 2.2e9
    if distinct == rows and not epoch_seconds:
        # A measurement with this many values in so short a range would repeat some.
        density = rows / (high - low + 1)
        if (rows >= 100 and density >= 0.2) or (rows >= 12 and density >= 0.9 and low in (0, 1)):
            return "row numbers"
    if 2 * distinct > rows and is_named_like_identifier(values.name):
        return "named like one, and mostly distinct"
    if unnamed and distinct > 0.8 * rows and not epoch_seconds and _come_in_runs(sample):
        return "long serial numbers"
    return ""


def _come_in_runs(values: pl.Series) -> bool:
    """Serial numbers are issued in batches; the gaps between measurements vary far less."""
    distinct = values.unique().sort().cast(pl.Float64).to_numpy()
    if len(distinct) < 50 or distinct[0] < 10_000 or np.mean(distinct % 10 == 0) > 0.2:
        return False
    gaps = np.diff(distinct)
    ratios = np.minimum(gaps[1:], gaps[:-1]) / np.maximum(gaps[1:], gaps[:-1])
    # In a smooth distribution, 2 in 21 pairs of neighbouring gaps differ twentyfold.
    chance = 2 / 21
    return bool(np.mean(ratios < 1 / 20) > chance + 3 * np.sqrt(chance / len(ratios)))


def _text_role(values: pl.Series, rows: int) -> tuple[Role, str]:
    sample = spread(values)
    if 2 * sample.n_unique() <= len(sample):
        return "category", ""
    distinct = values.n_unique()
    words = float(sample.head(1000).str.count_matches(r"\S+").mean())  # type: ignore[arg-type]
    mostly = 2 * distinct > rows and (distinct > 20 or distinct == rows >= 5)
    if mostly or (words >= 5 and distinct >= max(10, 0.9 * len(values))):
        reason = "all distinct" if distinct == len(values) else "mostly distinct"
        return "free text" if words >= 3 else "identifier", reason
    return "category", ""


def summarise(column: pl.Series, role: Role) -> str:
    """A few words on what a column holds: its range, or its commonest levels."""
    values = column.drop_nulls()
    if values.is_empty() or column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return ""
    if role == "constant":
        return f'always "{shortened(level_text(values[0]), 20)}"'
    if column.dtype.is_temporal():
        return f"{values.min()!s} to {values.max()!s}"
    if column.dtype.is_numeric() and role not in ("target", "group"):
        form = ".6g" if column.dtype.is_float() else "d"
        return f"{values.min():{form}} to {values.max():{form}}"  # type: ignore[str-bytes-safe]
    if role in ("identifier", "free text", "group"):
        return counted(values.n_unique(), "distinct value")
    counts = values.alias("level").value_counts().sort("count", "level", descending=[True, False])
    common = [shortened(level_text(level), 16) for level in counts["level"].head(3)]
    shown = listed(common) if counts.height <= 3 else f"{listed(common[:2])} commonest"
    return f"{counted(counts.height, 'level')}: {shown}"


def likely_targets(frame: pl.DataFrame, most: int = 5) -> tuple[str, ...]:
    """Columns with few values, the likeliest first: by name, then at either end, then binary."""
    named = re.compile(r"(?i)^y$|target|label|^class$|outcome|surviv|diagnos|churn|result|species")
    ranks = {}
    for position, column in enumerate(frame):
        if column.dtype.is_nested() or (column.dtype.is_float() and not is_whole(column)):
            continue
        classes = spread(column).drop_nulls().n_unique()
        if 2 <= classes <= min(20, max(2, frame.height / 2)):
            end = 2 * (position == frame.width - 1) + (position == 0)
            score = 4 * bool(named.search(column.name)) + 1.5 * end + (classes == 2)
            ranks[column.name] = (-score, classes, -position)
    return tuple(sorted(ranks, key=ranks.__getitem__)[:most])
