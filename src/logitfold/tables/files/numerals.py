"""A column of text to numbers, however they are written."""

import polars as pl

from logitfold.tables.files.cells import LEADING_ZERO, MINUS, number_pattern


def parse_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Whole numbers or floats, with null for each cell that is not a number. 5% is 0.05."""
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return whole
    if decimal == ".":
        plain = text.cast(pl.Float64, strict=False)
    else:
        plain = text.str.replace(".", "x", literal=True).str.replace(",", ".", literal=True)
        plain = plain.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count():
        return plain
    cell = pl.first()
    signed = cell.str.replace("^(.*)-$", "-$1").str.replace_all(f"[{MINUS}(]", "-")
    digits = signed.str.replace_all(f"[^-+0-9eE{decimal}]", "")
    digits = digits.str.replace(",", ".", literal=True)
    number = digits.cast(pl.Float64, strict=False)
    percent = cell.str.contains("%", literal=True)
    # Shifting the exponent gives exactly the float that 0.07 is; dividing 7 by 100 may not.
    fraction = (digits + "e-2").cast(pl.Float64, strict=False).fill_null(number / 100)
    value = pl.when(percent).then(fraction).otherwise(number)
    written = pl.when(cell.str.contains(f"^{number_pattern(decimal)}$")).then(value)
    numbers = plain.fill_null(text.alias("cell").to_frame().select(written).to_series())
    if text.str.contains(f"[{decimal}%eEn]").any() or (numbers.abs() > 2**53).any():
        return numbers
    return numbers.cast(pl.Int64)


def are_codes(text: pl.Series, numbers: pl.Series) -> bool:
    """Digits that would be damaged as numbers: a leading zero, or too many to hold exactly."""
    if numbers.dtype == pl.Int64:
        return bool(text.filter(text.str.starts_with("0")).str.contains(LEADING_ZERO).any())
    long = (numbers.abs() >= 2.0**63).any() and text.str.contains("^[0-9]+$").all()
    return bool(long)
