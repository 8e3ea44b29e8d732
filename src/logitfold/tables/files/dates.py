"""A column of text to dates. The order of day and month is never guessed."""

import polars as pl

from logitfold.tables.files.cells import DATE

_PARTS = (
    r"^(?<first>[0-9]+|[A-Za-z]+)(?<mark>[-/. ])(?<second>[0-9]+|[A-Za-z]+),?[-/. ](?<third>[0-9]+)"
    r"(?:,?[ T](?<hour>[0-9]+):(?<minute>[0-9]+)(?::(?<seconds>[0-9]+(?:\.[0-9]+)?))?"
    r" ?(?<half>[AaPp][Mm])? ?(?:Z|UTC|GMT)?"
    r"(?:(?<sign>[-+])(?<zone>[0-9]{2}):?(?<rest>[0-9]{2})?)?)?$"
)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTHS, start=1)
    for length in (3, 4, 9)
}


def look_like_dates(text: pl.Series) -> pl.Series:
    return text.str.contains(f"^{DATE}$")


def parse_dates(text: pl.Series, order: str) -> pl.Series:
    """Dates, or times in UTC, with null for each cell that is neither.

    `order`, "dmy" or "mdy", applies only to dates such as 01/02/2024.
    """
    if text.str.len_bytes().max() == 10:
        dates = text.str.to_date("%Y-%m-%d", strict=False)
        if dates.null_count() == text.null_count() and text.str.contains("^[0-9]{4}").all():
            return dates
    distinct = text.drop_nulls().unique()
    parts = distinct.str.extract_groups(_PARTS).struct.unnest()
    times = parts.select(_day(order).cast(pl.Datetime("us")) + _time_of_day()).to_series()
    if (times.dt.truncate("1d") == times).all():
        times = times.cast(pl.Date)
    if distinct.is_empty():
        return text.cast(pl.Date)
    return text.replace_strict(distinct, times, default=None, return_dtype=times.dtype)


def need_order(text: pl.Series) -> bool:
    """Some dates are all digits with the year last. Those with points are always day first."""
    return bool(text.str.contains(r"^[0-9]{1,2}[-/][0-9]{1,2}[-/]").any())


def _day(order: str) -> pl.Expr:
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    year_first = first.str.contains("^[0-9]{4}$")
    ordered = second.str.contains("^[0-9]") & (pl.col("mark") != ".") & (order == "mdy")
    month_first = ~year_first & (first.str.contains("^[A-Za-z]") | ordered)
    year = pl.when(year_first).then(first).otherwise(third)
    month = pl.when(month_first).then(first).otherwise(second)
    day = pl.when(year_first).then(third).when(month_first).then(second).otherwise(first)
    # Two-digit years run from 1969 to 2068, as in POSIX.
    short = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    century = pl.when(year.str.len_bytes() == 4).then(pl.lit("")).otherwise(short)
    month = month.str.to_lowercase().replace(_MONTH_NUMBERS)
    iso = pl.concat_str(century + year, month, day, separator="-")
    # 1.2.10 is more often a version than a date.
    version = (pl.col("mark") == ".") & (year.str.len_bytes() < 4) & (iso.str.len_bytes() < 10)
    usable = year.str.len_bytes().is_in([2, 4]) & ~version
    return pl.when(usable).then(iso).str.to_date("%Y-%m-%d", strict=False)


def _time_of_day() -> pl.Expr:
    hour, minute, seconds, zone, rest = (
        pl.col(name).cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "seconds", "zone", "rest")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    offset = (60 * zone + rest) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    total = (60 * (60 * hour + minute - offset) + seconds) * 1e6
    valid = (hour <= 24) & (minute < 60) & (seconds < 61)
    return pl.when(valid).then(total).round().cast(pl.Int64).cast(pl.Duration("us"))
