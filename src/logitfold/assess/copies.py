"""Rows that are copies of each other, told from rows that are alike by chance.

A table of a few categories is full of identical rows, and they are honest data. Identical rows
count as copies only on two grounds together: their values are too rare to coincide, and their
labels agree, as those of unrelated rows often would not.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.model.dataset import Dataset
from logitfold.tables.columns import Columns, Source
from logitfold.tables.labels import renumbered

_MOST_EXPECTED_MATCHES = 1e-3
_MOST_DISAGREEMENT = 0.25  # as a share of the disagreement between unrelated rows
_FREQUENCY_SAMPLE = 4_000
_SCREEN_ABOVE_ROWS = 200_000
_GATHERED_ROWS = 50_000
_MANY_COPIES = 0.1


@dataclass(frozen=True, eq=False)
class Copies:
    """`count` rows repeat an earlier one. In `groups`, each row shares a code with its copies."""

    count: int
    groups: Ints

    @property
    def share(self) -> float:
        return self.count / len(self.groups)

    @property
    def are_many(self) -> bool:
        """Whether there are enough to distort an estimate, so that they should be grouped."""
        return self.share > _MANY_COPIES


def find_copies(dataset: Dataset) -> Copies | None:
    """The copies that cannot be chance, leaving aside any that already share a group."""
    rows = len(dataset)
    if rows > _SCREEN_ABOVE_ROWS:
        # If one row in a hundred is a copy, a sample of this size holds about nine pairs.
        size = min(30 * math.isqrt(rows), _SCREEN_ABOVE_ROWS)
        sample = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
        if _copies_in(dataset.take(sample)) is None:
            return None
    return _copies_in(dataset)


def rows_also_in(test: Dataset, training: Dataset) -> int:
    """How many test rows are copies of training rows."""
    prints, first = np.unique(_fingerprints(training.columns), return_index=True)
    wanted = _fingerprints(test.columns)
    places = np.searchsorted(prints, wanted).clip(max=len(prints) - 1)
    found = np.flatnonzero(prints[places] == wanted)
    originals = first[places[found]]
    agree = test.labels[found] == training.labels[originals]
    return int(_are_copies(training, first, originals, agree).sum())


def _copies_in(dataset: Dataset) -> Copies | None:
    prints = _fingerprints(dataset.columns)
    if np.diff(np.sort(prints)).all():
        return None
    _, first, pattern = np.unique(prints, return_index=True, return_inverse=True)
    original, own = first[pattern], np.arange(len(dataset))
    groups = own if dataset.groups is None else dataset.groups
    later = np.flatnonzero(groups[original] != groups)
    agree = dataset.labels[later] == dataset.labels[original[later]]
    copies = later[_are_copies(dataset, first, original[later], agree)]
    if not len(copies):
        return None
    own[copies] = original[copies]
    return Copies(len(copies), renumbered(own))


def _are_copies(dataset: Dataset, distinct: Ints, originals: Ints, agree: Bools) -> Bools:
    """Judge matches to the rows `originals`, given whether the labels of each `agree`."""
    if not len(originals):
        return agree
    candidates, place = np.unique(originals, return_inverse=True)
    sample = np.sort(distinct[:: max(1, len(distinct) // _FREQUENCY_SAMPLE)])
    others, log_chance = dataset.columns.take(sample), np.zeros(len(candidates))
    for first in range(0, len(candidates), _GATHERED_ROWS):  # the table may not fit in memory
        some = slice(first, first + _GATHERED_ROWS)
        rows, in_sample = dataset.columns.take(candidates[some]), np.isin(candidates[some], sample)
        log_chance[some] = sum(_log_frequencies(rows, others, in_sample))
    too_rare = (log_chance + math.log(len(dataset)) < math.log(_MOST_EXPECTED_MATCHES))[place]
    shares = np.bincount(dataset.labels) / len(dataset)
    # Columns that depend on each other make chance matches look rare, but cannot make them agree.
    if (too_rare & ~agree).sum() > 1 + _MOST_DISAGREEMENT * (1 - shares @ shares) * too_rare.sum():
        return np.zeros_like(agree)
    return too_rare & agree


def _log_frequencies(rows: Columns, sample: Columns, in_sample: Bools) -> Iterator[Floats]:
    """For each column, the log of the share of other distinct rows that have each row's value."""

    def log_share(values: Floats | Ints, others: Floats | Ints, own: Bools) -> Floats:
        ordered = np.sort(others)
        matches = ordered.searchsorted(values, "right") - ordered.searchsorted(values) - own
        return np.log((matches + 0.1) / len(sample))

    for values, others in zip(rows.codes.T, sample.codes.T, strict=True):
        yield log_share(values, others, in_sample)
    if rows.is_sparse:  # zeros are taken to be common
        owner = np.repeat(np.arange(len(rows)), np.diff(rows.numbers.indptr))
        logs = log_share(_stored_prints(rows), _stored_prints(sample), in_sample[owner])
        yield np.bincount(owner, logs * (rows.numbers.data != 0), len(rows)).astype(float)
    else:
        for values, others in zip(rows.numbers.T, sample.numbers.T, strict=True):
            yield log_share(values, others, in_sample)


def _fingerprints(columns: Source) -> Ints:
    """A 64-bit hash of each row."""
    return columns.blocks().stack(_block_fingerprints)[0]


def _block_fingerprints(block: Columns) -> tuple[Ints]:
    count = block.numbers.shape[1]
    code_keys = _keys(np.arange(count, block.schema.width))
    prints = np.einsum("rc,c->r", _scrambled(block.codes), code_keys)
    if not block.is_sparse:
        return (prints + np.einsum("rc,c->r", _scrambled(block.numbers), _keys(np.arange(count))),)
    totals = np.zeros(len(block.numbers.data) + 1, dtype=np.uint64)
    np.cumsum(_stored_prints(block), out=totals[1:])
    return (prints + np.diff(totals[block.numbers.indptr]),)


def _stored_prints(sparse: Columns) -> Ints:
    """A hash of each stored value with its column."""
    return _scrambled(sparse.numbers.data) * _keys(sparse.numbers.indices)


def _keys(columns: Ints) -> Ints:
    """An odd multiplier for each column."""
    return _scrambled(np.sqrt(columns + np.pi)) | 1


def _scrambled(values: Floats | Ints) -> Ints:
    """Well-mixed bits for each value, the same for every NaN, and 0 for either zero."""
    floats = np.add(values, 0.0, dtype=float)
    floats[np.isnan(floats)] = np.nan
    bits = floats.view(np.uint64)
    bits ^= bits >> 32
    bits *= 0x9E3779B97F4A7C15
    bits ^= bits >> 29
    return bits
