"""Columns of text to numbers, dates, truth values or levels, and gap markers to nulls."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress

import polars as pl

from logitfold.errors import LogitfoldError
from logitfold.tables.files.cells import BLANK_BYTES, GAP_WORDS, GAPS, is_value, is_word
from logitfold.tables.files.dates import look_like_dates, need_order, parse_dates
from logitfold.tables.files.layout import BLANKS, Kinds, Table
from logitfold.tables.files.numerals import are_codes, parse_numbers
from logitfold.tables.files.records import shortened
from logitfold.tables.levels import level_text

_PROBE = 300
_FEW_VALUES = 10


@dataclass(frozen=True)
class Typing:
    """What the caller knows about the columns."""

    kinds: Kinds = field(default_factory=dict)
    na: tuple[str, ...] = ()
    exempt: Collection[str] = ()  # columns, such as the target, to which `na` does not apply
    unused: Collection[str] = ()  # columns that may stay text where a value does not fit
    levels: Mapping[str, Collection[str]] = field(default_factory=dict)  # of a fitted model
    decimal: str | None = None  # the user's word, which no column may overrule
    dates: str | None = None
    usual_dates: str | None = None  # the order to assume where the file does not show one


def cast_columns(table: Table, typing: Typing) -> Table:
    """Give every column its type, from `typing.kinds` or else from its values."""
    caster = _Caster(table, typing)
    frame = pl.DataFrame([caster.cast(column) for column in caster.trimmed()])
    layout = replace(table.layout, dates=caster.dates, decimal=caster.decimal)
    return replace(table, frame=frame, layout=layout)


def as_levels(column: pl.Series) -> pl.Series:
    """Any column as text, with one spelling for each level."""
    distinct = column.drop_nulls().unique()
    if distinct.is_empty():
        return column.cast(pl.String)
    spellings = pl.Series([level_text(value) for value in distinct], dtype=pl.String)
    return column.replace_strict(distinct, spellings, default=None, return_dtype=pl.String)


class _Caster:
    """Types the columns of one table. What one column shows about dates serves the next."""

    def __init__(self, table: Table, typing: Typing) -> None:
        self.table, self.typing = table, typing
        self.dates, self.decimal = typing.dates, table.layout.decimal
        self.typed = table.layout.format == "Parquet"
        self.gaps = [gap for gap in GAPS if gap[:1].encode() not in table.absent]
        self.gaps += ["NA"] * table.layout.bare_na + ["NaN"] * (table.layout.separator == BLANKS)

    def trimmed(self) -> pl.DataFrame:
        """The frame with no blanks round its text. One query trims all the columns in parallel."""
        frame = self.table.frame
        places = [
            place
            for place, (name, dtype) in enumerate(frame.schema.items())
            if dtype == pl.String and self.typing.kinds.get(name) != "text"
        ]
        blanks = set(BLANK_BYTES) - self.table.absent
        if places and blanks == {b" "}:  # looking costs less than trimming, which copies
            text = pl.nth(places).str
            padded = frame.select((text.starts_with(" ") | text.ends_with(" ")).any()).row(0)
            places = list(compress(places, padded))
        return frame.with_columns(pl.nth(places).str.strip_chars()) if places and blanks else frame

    def cast(self, column: pl.Series) -> pl.Series:
        kind = self.typing.kinds.get(column.name)
        if kind == "text" or column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            return column
        try:
            if column.dtype.is_numeric() and kind != "date":
                column = self._checked(column)
                return as_levels(column) if kind == "category" else column
            if column.dtype in (pl.Date, pl.Datetime) and kind in (None, "date"):
                return column
            if column.dtype in (pl.Time, pl.Duration):
                return column
            if column.dtype == pl.Boolean and kind != "date":
                return column.cast(pl.Int64) if kind == "number" else column
            return self._from_text(self._with_gaps(column.cast(pl.String)), kind)
        except LogitfoldError:
            if column.name not in self.typing.unused:
                raise
            return self._with_gaps(column) if column.dtype == pl.String else column

    def _markers(self, name: str) -> tuple[str, ...]:
        return () if name in self.typing.exempt else self.typing.na

    def _with_gaps(self, text: pl.Series) -> pl.Series:
        return _blanked(text, [*self.gaps, *self._markers(text.name)])

    def _checked(self, numbers: pl.Series) -> pl.Series:
        """Numbers with NaN and the user's gap codes as nulls. Infinity is refused."""
        if numbers.dtype.is_decimal():
            numbers = numbers.cast(pl.Float64)
        for marker in self._markers(numbers.name):
            with suppress(ValueError):
                numbers = numbers.set(numbers == float(marker.replace(",", ".")), None)
        # The sum is finite only if every value is.
        if numbers.dtype.is_float() and not math.isfinite(numbers.sum()):
            numbers = numbers.fill_nan(None)
            if numbers.is_infinite().any():
                raise self._stray(numbers, numbers.is_infinite(), "numbers")
        return numbers

    def _from_text(self, text: pl.Series, kind: str | None) -> pl.Series:
        if kind == "category":
            return self._levels(text)
        if kind is None and (self.typed or _is_wordy(text)):
            return text
        values = _without_gap_words(text)
        if values.null_count() == len(values):
            if kind is None and text.count():
                return text
            return values.cast(pl.Date if kind == "date" else pl.Float64)
        if kind != "date" and (truths := _truths(values)) is not None:
            return truths.cast(pl.Int64) if kind == "number" else truths
        dated = kind is None and 2 * look_like_dates(_probe(values)).sum() > len(_probe(values))
        if kind == "date" or dated:
            parsed, what = self._dates(values), "dates"
        else:
            parsed, what = self._numbers(values), "numbers"
            if kind is None and are_codes(values, parsed):
                return values if parsed.null_count() == values.null_count() else text
        strays = parsed.is_null() & values.is_not_null()
        if not strays.any():
            return self._checked(parsed) if what == "numbers" else parsed
        if kind is None and not _are_slips(values.filter(strays), parsed):
            return text
        raise self._stray(text, strays, what, inferred=kind is None)

    def _levels(self, text: pl.Series) -> pl.Series:
        """Text stays as it is; codes and truth values get the spelling that training gave them."""
        known = self.typing.levels.get(text.name)
        if known is not None:
            words = [word for word in text.unique().drop_nulls() if word.lower() in GAP_WORDS]
            values = _blanked(text, [word for word in words if word not in known])
            if all(word in known for word in values.unique().drop_nulls()):
                return values
            text = values
        else:
            values = text if _is_wordy(text) else _without_gap_words(text)
        if not values.count():
            return text
        if (truths := _truths(values)) is not None:
            return as_levels(truths)
        plain = values.str.replace(",", ".", literal=True) if self.decimal == "," else values
        if plain.cast(pl.Float64, strict=False).null_count() > values.null_count():
            return text
        return as_levels(_blanked(plain, self._codes(plain)))

    def _codes(self, text: pl.Series) -> list[str]:
        """The spellings in `text` of the user's gap codes: -999.0 for -999."""
        markers = {level_text(marker) for marker in self._markers(text.name)}
        return [cell for cell in text.drop_nulls().unique() if level_text(cell) in markers]

    def _numbers(self, values: pl.Series) -> pl.Series:
        decimal = self.decimal or "."
        numbers = parse_numbers(values, decimal)
        if numbers.null_count() > values.null_count() and self.typing.decimal is None:
            # One column may have been typed in another convention, or lie beyond the sample.
            other = "," if decimal == "." else "."
            others = parse_numbers(values, other)
            doubtful = (numbers.cast(pl.Float64) != others.cast(pl.Float64)).sum()
            if others.null_count() == values.null_count() and doubtful < values.count() / 2:
                self.decimal = self.decimal or other
                return others
        return numbers

    def _dates(self, values: pl.Series) -> pl.Series:
        if self.typing.dates or not need_order(values):
            return parse_dates(values, self.typing.dates or "dmy")
        readings = {order: parse_dates(values, order) for order in ("dmy", "mdy")}
        day_first, month_first = readings.values()
        if day_first.count() != month_first.count():
            self.dates = max(readings, key=lambda order: readings[order].count())
        elif (differ := day_first.cast(pl.Datetime) != month_first.cast(pl.Datetime)).any():
            self.dates = self.dates or self._order_elsewhere() or self.typing.usual_dates
            if self.dates is None:
                row = differ.arg_true()[0]
                raise LogitfoldError(
                    f'{self._place(row)}: "{values[row]}" in column "{values.name}" may have the '
                    "day or the month first, and no other date settles it.\n"
                    "Pass --dates dmy or --dates mdy."
                )
        return readings[self.dates or "dmy"]

    def _order_elsewhere(self) -> str | None:
        late = "(?:1[3-9]|2[0-9]|3[01])"
        shapes = {"dmy": f"{late}[-/][01]?[0-9]", "mdy": f"[01]?[0-9][-/]{late}"}
        texts = [column for column in self.table.frame if column.dtype == pl.String]
        for order, shape in shapes.items():
            if any(text.str.contains(rf"^\s*{shape}[-/][0-9]{{4}}").any() for text in texts):
                return order
        return None

    def _place(self, row: int) -> str:
        return self.table.layout.place(self.table.lines[row])

    def _stray(
        self, column: pl.Series, strays: pl.Series, what: str, inferred: bool = False
    ) -> LogitfoldError:
        row, name = strays.arg_true()[0], column.name
        value = shortened(str(column[row]))
        others = f" ({strays.sum():,} values do not fit)" if strays.sum() > 1 else ""
        remedy = f'Correct it, or pass --na "{value}" to treat it as missing'
        if name in self.typing.exempt:
            remedy = "Correct it, or leave the cell empty"
        if inferred and column.n_unique() <= 50:
            remedy += f', or --categorical "{name}" if the values are codes'
        if row == 0 and not self.table.layout.header:
            remedy += ", or --header if this line holds the names"
        return LogitfoldError(
            f'{self._place(row)}: column "{name}" holds {what}, but this value is "{value}"'
            f"{others}.\n{remedy}."
        )


def _blanked(text: pl.Series, gaps: Sequence[str]) -> pl.Series:
    for gap in gaps:
        if (found := text == gap).any():
            text = text.set(found, None)
    return text


def _without_gap_words(text: pl.Series) -> pl.Series:
    longest = max(map(len, GAP_WORDS))
    odd = text.filter(text.cast(pl.Float64, strict=False).is_null() | text.str.contains("(?i)n"))
    words = odd.filter(odd.str.len_bytes() <= longest).unique()
    return _blanked(text, words.filter(words.str.to_lowercase().is_in(GAP_WORDS)).to_list())


def _probe(text: pl.Series) -> pl.Series:
    """Some cells that are not gaps, from all along a column."""
    # Dropping the gaps first would copy a long column.
    if len(text) > 100 * _PROBE and len(found := _stretches(text, 2 * _PROBE)) >= _PROBE // 3:
        return found
    present = text.drop_nulls()
    return present if len(present) <= _PROBE else _stretches(present, _PROBE)


def _stretches(text: pl.Series, cells: int) -> pl.Series:
    starts = range(0, len(text), len(text) // 10)
    return pl.concat([text.slice(start, cells // 10) for start in starts]).drop_nulls()


def _is_wordy(text: pl.Series) -> bool:
    """Plainly text, going by a spread of its cells, so that no parsing need be tried."""
    counts = Counter(_probe(text))
    words = [cell for cell in counts if is_word(cell)]
    cells = sum(counts[word] for word in words)
    if len(words) > 3:
        return cells > 0.15 * counts.total()
    return len(words) > sum(map(is_value, counts)) and cells > 1


def _truths(values: pl.Series) -> pl.Series | None:
    if values.drop_nulls()[0].lower() not in ("true", "false"):
        return None
    spellings = values.unique().drop_nulls().to_list()
    if any(word.lower() not in ("true", "false") for word in spellings):
        return None
    return values.is_in([word for word in spellings if word.lower() == "true"])


def _are_slips(words: pl.Series, parsed: pl.Series) -> bool:
    """Words among values are slips, unless the column is better seen as levels, like 1, 2, 3+."""
    values = parsed.count()
    if len(words) <= 0.05 * values and parsed.n_unique() > _FEW_VALUES:
        return True
    if parsed.n_unique() > _FEW_VALUES:
        return words.n_unique() <= 3
    return len(words) == 1 and values >= 3
