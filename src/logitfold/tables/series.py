"""One column from NumPy, pandas or Polars: its kind, its numbers, and its distinct values."""

import datetime
import numbers
from decimal import Decimal
from typing import Any

import numpy as np
lazy import polars as pl

from logitfold.arrays import Floats, Ints
from logitfold.errors import LogitfoldError, LogitfoldTypeError
from logitfold.tables.columns import GAP, Kind
from logitfold.tables.lazy import collected, is_lazy

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")
_NUMBERS = (numbers.Real, Decimal)


def library_of(value: Any) -> str:
    """The package that defines a value's type, found without importing any."""
    for kind in type(value).__mro__:
        if (library := kind.__module__.partition(".")[0]) in ("pandas", "polars", "pyarrow"):
            return library
    return ""


def as_series(values: Any) -> Any:
    """A Polars series, a pandas series or a NumPy array. A lazy column is read into memory."""
    if is_lazy(values):
        values = collected(values)
    library = library_of(values)
    if library == "pyarrow":
        values, library = pl.from_arrow(values), "polars"
    if library and len(values.shape) == 1:
        return values
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        mixed = np.asarray(values, dtype=object)  # NumPy would turn NaN beside text into "nan"
        return array if all(isinstance(value, str) for value in mixed.flat) else mixed
    return array


def kind_of(series: Any, name: str) -> Kind:
    """Text, booleans and categorical types are categories."""
    dtype = series.dtype
    if library_of(series) == "polars":
        if dtype.is_nested() or dtype.is_object():
            raise _unusable(name, dtype)
        if dtype.is_temporal():
            return "date"
        return "number" if dtype.is_numeric() or str(dtype) == "Null" else "category"
    if dtype.kind == "c":
        raise LogitfoldError(f'Complex data not supported: column "{name}" must hold real numbers.')
    if dtype.kind in "Mm":
        return "date"
    if dtype.kind in "iuf":
        return "number"
    return _kind_of_objects(np.asarray(series), name) if str(dtype) == "object" else "category"


def _kind_of_objects(values: Any, name: str) -> Kind:
    examples = dict(zip(map(type, values), values, strict=True))
    types = [kind for kind, value in examples.items() if not _is_gap(value)]
    for kind in types:
        if issubclass(kind, dict | list | set | complex | np.ndarray):
            raise _unusable(name, kind.__name__)
    if all(issubclass(kind, _NUMBERS) and kind is not bool for kind in types):
        return "number"
    return "date" if all(issubclass(kind, datetime.date) for kind in types) else "category"


def _unusable(name: str, kind: object) -> LogitfoldTypeError:
    return LogitfoldTypeError(
        f'Column "{name}" holds values of type {kind}, but each argument must be a string, a '
        "number, a boolean or a date. Convert the column or leave it out."
    )


def _is_gap(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating) and value != value


def to_numbers(series: Any, name: str, kind: Kind) -> Floats:
    """The column as floats, with NaN for gaps. Dates and durations count days."""
    library, dtype = library_of(series), series.dtype
    if library == "polars":
        if dtype.is_numeric():
            return series.cast(float).to_numpy()
        if str(dtype) == "Time":
            series = series.cast(int).to_numpy().astype("m8[ns]")
        elif dtype.is_temporal():
            series = series.to_numpy()
    elif dtype.kind in "iuf":
        return series.to_numpy(float, na_value=np.nan) if library else series.astype(float)
    elif library and dtype.kind in "Mm":
        series = series.to_numpy(f"{dtype.kind}8[us]")
    if isinstance(series, np.ndarray) and series.dtype.kind in "Mm":
        return (series - _EPOCH if series.dtype.kind == "M" else series) / _DAY
    codes, values = factorise(series)
    parsed = [_parse(value, name, kind, codes, code) for code, value in enumerate(values)]
    return np.array([*parsed, np.nan])[codes]


def _parse(value: Any, name: str, kind: Kind, codes: Ints, code: int) -> float:
    if isinstance(value, str) and not (value := value.strip()):
        return np.nan
    try:
        return float((np.datetime64(value) - _EPOCH) / _DAY if kind == "date" else value)
    except TypeError, ValueError:
        if isinstance(value, dict | list | set):
            raise _unusable(name, type(value).__name__) from None
        raise not_a_number(name, value, int(np.argmax(codes == code)), kind) from None


def not_a_number(name: str, value: object, row: int, kind: Kind = "number") -> LogitfoldError:
    return LogitfoldError(
        f'Column "{name}" holds {kind}s, but the value in row {row + 1:,} is "{value}". '
        "Correct it, or make it a gap. If the values are codes, name the column in `categorical`."
    )


def factorise(series: Any) -> tuple[Ints, list[Any]]:
    """Each row's place among the distinct values, or `GAP`; and those values, in no set order."""
    library = library_of(series)
    if library == "pandas" and not isinstance(series.dtype, np.dtypes.ObjectDType):
        codes, values = series.factorize()
        return codes, values.tolist()
    if library == "polars":
        return _factorise_polars(series)
    array = np.asarray(series)
    if array.dtype.kind != "O":
        return _factorise_array(array)
    places: dict[Any, int] = {}
    try:
        codes = [GAP if _is_gap(v) else places.setdefault(v, len(places)) for v in array.tolist()]
    except TypeError as error:
        raise _unusable(getattr(series, "name", None) or "?", "list or dict") from error
    return np.array(codes, np.intp), list(places)


def _factorise_polars(series: Any) -> tuple[Ints, list[Any]]:
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if series.dtype in (pl.Categorical, pl.Enum):
        series = series.cast(pl.String)
    values = series.unique().drop_nulls()
    if series.dtype == pl.String:
        codes = series.cast(pl.Enum(values)).to_physical().cast(pl.Int32)
    elif values.is_empty():
        return np.full(len(series), GAP), []
    else:
        codes = series.replace_strict(values, pl.int_range(len(values), eager=True), default=None)
    return codes.fill_null(GAP).to_numpy(), values.to_list()


def _factorise_array(array: Any) -> tuple[Ints, list[Any]]:
    if array.dtype.kind in "biuf" and len(array) and array.min() >= 0 and array.max() < 1 << 12:
        whole = array.astype(np.intp, copy=False)  # counting is far quicker than sorting
        if array.dtype.kind != "f" or (whole == array).all():
            present = np.bincount(whole) > 0
            codes = whole if present.all() else (present.cumsum() - 1)[whole]
            return codes, np.flatnonzero(present).astype(array.dtype).tolist()
    values, codes = np.unique(array, return_inverse=True)
    if len(values) and values[-1] != values[-1]:
        codes[codes == len(values) - 1] = GAP
        values = values[:-1]
    return codes, values.tolist()
