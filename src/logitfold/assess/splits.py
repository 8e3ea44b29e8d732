"""What `cv` asks for, checked and put into one of a few plain forms."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from logitfold.arrays import Ints
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.tables.lazy import is_lazy

_NAMES = {"loo": "loo", "leave-one-out": "loo", "bootstrap": "bootstrap"}


@dataclass(frozen=True, eq=False)
class Split:
    """Rows to train on and rows to score. `train` is None where it is all the other rows."""

    train: Ints | None
    test: Ints

    def training_rows(self, rows: int) -> Ints:
        return np.delete(np.arange(rows), self.test) if self.train is None else self.train


@dataclass(frozen=True, eq=False)
class Source:
    """The arguments as the user gave them, which splitters and other classifiers expect."""

    X: Any
    groups: Any = None
    test_X: Any = None


def source_of(X: Any, groups: Any, test: Any) -> Source:
    return Source(X, groups, test[0] if isinstance(test, tuple | list) and test else None)


type Method = Any  # a fold count, "loo", "bootstrap", a splitter or a list of index pairs


def row_count(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def as_method(cv: Any) -> Method:
    """Check `cv`. A generator of pairs is read here, so that it can be used more than once."""
    if isinstance(cv, str) and cv.lower() in _NAMES:
        return _NAMES[cv.lower()]
    if isinstance(cv, Integral) and int(cv) >= 2:
        return int(cv)
    if not isinstance(cv, str | bytes | type):
        if type(cv).__name__ == "LeaveOneOut":
            return "loo"  # listing its splits would take time in the square of the rows
        if hasattr(cv, "split"):
            return cv
        if isinstance(cv, Iterable):
            return list(cv)
    raise LogitfoldError(
        f'cv is {cv!r}. Give a number of folds from 2 up, "loo", "bootstrap", a scikit-learn '
        "splitter, or (train, test) pairs of row numbers."
    )


def as_methods(cv: Any, seed: int) -> list[Method]:
    """Check one method or several, and fix their splits so that every model meets the same."""
    several = isinstance(cv, tuple | list) and not (cv and _is_pair(cv[0]))
    methods: list[Method] = []
    for method in map(as_method, cv if several else [cv]):
        if getattr(method, "random_state", 0) is None and getattr(method, "shuffle", True):
            method = copy.deepcopy(method)
            method.random_state = seed
        if isinstance(method, list) or not any(method == known for known in methods):
            methods.append(method)
    return methods


def _is_pair(item: Any) -> bool:
    """Whether `item` is one `(train, test)` pair, and not a method or a list of pairs."""
    if not isinstance(item, tuple | list) or len(item) != 2:
        return False
    return all(
        isinstance(side, Iterable) and all(map(np.isscalar, islice(side, 1))) for side in item
    )


def splits_of(method: Method, dataset: Dataset, source: Source | None, repeat: int) -> list[Split]:
    """The splits of a splitter or of index pairs, whose numbers count every input row."""
    pairs = method if isinstance(method, list) else _run(method, dataset, source, repeat)
    position = np.arange(dataset.input_rows)
    if dataset.kept is not None:
        position[:] = -1
        position[dataset.kept] = np.arange(len(dataset.labels))
    splits = [_split(pair, number, position) for number, pair in enumerate(pairs, start=1)]
    splits = [split for split in splits if len(split.test)]
    if not splits:
        raise LogitfoldError("cv holds out no labelled row. Give at least one (train, test) pair.")
    return splits


def partitions(splits: list[Split], rows: int) -> list[Ints] | None:
    """Each row's fold in each round, if the splits are one or more rounds of plain k-fold."""
    rounds: list[Ints] = []
    fold = covered = 0
    for split in splits:
        if not covered:
            rounds.append(np.full(rows, -1, dtype=np.int32))
        if split.train is not None or (rounds[-1][split.test] >= 0).any():
            return None
        rounds[-1][split.test] = fold
        fold, covered = fold + 1, covered + len(split.test)
        if covered == rows:
            fold = covered = 0
    return None if covered else rounds


def _run(splitter: Any, dataset: Dataset, source: Source | None, repeat: int) -> Iterator[Any]:
    splitter = copy.deepcopy(splitter)
    if isinstance(getattr(splitter, "random_state", None), Integral):
        splitter.random_state += repeat
    if source and (is_lazy(source.X) or is_lazy(source.groups)):
        source = None  # a splitter needs only the number of rows, the labels and the groups
    X = source.X if source else np.empty((dataset.input_rows, 0))
    groups = None if dataset.groups is None else in_input_order(dataset, dataset.groups, -1)
    if source and dataset.kept is None:
        groups = source.groups
    try:
        yield from splitter.split(X, in_input_order(dataset, dataset.labels, -1), groups)
    except ValueError as error:
        raise LogitfoldError(f"cv={splitter!r} cannot split these rows: {error}") from error


def in_input_order(dataset: Dataset, values: Any, filler: float) -> Any:
    """Spread per-row values over the input's rows, with `filler` for those that had no label."""
    if dataset.kept is None:
        return values
    spread = np.full((dataset.input_rows, *values.shape[1:]), filler, dtype=values.dtype)
    spread[dataset.kept] = values
    return spread


def _split(pair: Any, number: int, position: Ints) -> Split:
    try:
        train, test = pair
    except TypeError, ValueError:
        raise LogitfoldError(
            f"Item {number} of cv is not a (train, test) pair of row numbers. "
            "To try several methods at once, use compare."
        ) from None
    train, test = (_rows(side, number, position) for side in (train, test))
    if not len(train):
        raise LogitfoldError(f"Split {number} of cv has no labelled row to train on. Remove it.")
    rows = int(position.max()) + 1
    is_complement = len(train) + len(test) == rows and np.bincount(np.r_[train, test]).max() == 1
    return Split(None if is_complement else train, test)


def _rows(side: Any, number: int, position: Ints) -> Ints:
    rows = np.asarray(side)
    if rows.dtype == bool and rows.shape == position.shape:
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise LogitfoldError(
            f"Split {number} of cv holds {rows.dtype} values of shape {rows.shape}. "
            "Give row numbers from 0, or one true or false for every row."
        )
    if len(outside := rows[(rows < 0) | (rows >= len(position))]):
        raise LogitfoldError(
            f"Split {number} of cv names row {outside[0]}, but the rows are numbered 0 to "
            f"{len(position) - 1}. Make the splits from the same table."
        )
    rows = position[rows.astype(np.intp)]
    return rows[rows >= 0]
