"""A column that predicts the target so well alone that it may have been recorded afterwards.

Each column is cut into bins, the bins are ranked by their event rate in four fifths of the rows,
and that ranking is scored by its AUC on the other fifth. Holding rows out keeps a column of many
levels from looking good by chance.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from logitfold.arrays import Floats, Ints
from logitfold.notes import Note, listed

_FOLDS = 5
_ROWS_PER_CLASS = 5_000
_MOST_CLASSES = 10
_MOST_COLUMNS = 100
_MOST_CELLS = 5_000_000
_STRONG, _VERY_STRONG, _PERFECT = 0.8, 0.95, 0.995
_LEAD = 0.04
_FEW_KINDS = 30


def dominant_note(frame: pl.DataFrame, names: Sequence[str], labels: pl.Series) -> Note | None:
    """A note on the one column (or few) far ahead of the rest. Silence shows nothing."""
    per_class = max(200, min(_ROWS_PER_CLASS, _MOST_CELLS // (2 * max(len(names), 1))))
    members = _class_rows(labels, per_class)
    if len(members) < 2 or not names:
        return None
    rows = np.concatenate(members)
    classes: Ints = np.repeat(np.arange(len(members)), [len(part) for part in members])
    sample = pl.DataFrame([frame.get_column(name) for name in names])[rows]
    sample, classes = _without_copies(sample, classes)
    if np.bincount(classes, minlength=len(members)).min() < _FOLDS:
        return None
    columns = sample.get_columns()
    scores = {column.name: _score(column, classes) for column in _shortlist(columns, classes)}
    ranked = sorted(scores, key=lambda name: -scores[name])
    leaders = ranked[: _count_leaders([scores[name] for name in ranked])]
    # The best of many useless columns is this far above 0.5 by luck.
    luck = (2 + np.sqrt(2 * np.log(len(names)))) / np.sqrt(6 * np.bincount(classes)[:2].min())
    if not leaders or scores[ranked[0]] < 0.5 + luck:
        return None
    verb, it = ("predicts", "it is") if len(leaders) == 1 else ("each predict", "they are")
    message = (
        f"{listed(leaders, 3)} {verb} very well alone (AUC {scores[ranked[0]]:.2f}). "
        f"If {it} known only after the outcome, pass --drop."
    )
    return Note("dominant-column", message, tuple(leaders))


def _without_copies(sample: pl.DataFrame, classes: Ints) -> tuple[pl.DataFrame, Ints]:
    """A row's copy in another fold would give its label away. Few kinds of row recur by chance."""
    hashes = sample.hash_rows().to_numpy() + classes.astype(np.uint64)
    firsts = np.sort(np.unique(hashes, return_index=True)[1])
    if len(firsts) < max(_FEW_KINDS, len(classes) / 10):
        return sample, classes
    return sample[firsts], classes[firsts]


def _count_leaders(scores: list[float]) -> int:
    if perfect := sum(score >= _PERFECT for score in scores):
        return perfect
    for count, least in ((1, _STRONG), (2, _VERY_STRONG), (3, _VERY_STRONG)):
        if len(scores) > 2 * count and scores[count - 1] >= max(least, scores[count] + _LEAD):
            return count
    return int(len(scores) == 2 and scores[0] >= max(_VERY_STRONG, scores[1] + _LEAD))


def _class_rows(labels: pl.Series, most: int) -> list[Ints]:
    """A shuffled sample of each of the commonest classes. An AUC ignores their proportions."""
    counts = labels.drop_nulls().alias("label").value_counts()
    counts = counts.filter(pl.col("count") >= _FOLDS).sort("count", "label", descending=True)
    random = np.random.default_rng(0)
    members = [(labels == label).arg_true().to_numpy() for label in counts["label"][:_MOST_CLASSES]]
    return [random.choice(rows, min(most, len(rows)), replace=False) for rows in members]


def _shortlist(columns: list[pl.Series], classes: Ints) -> list[pl.Series]:
    """Of very many columns of numbers, those whose class means differ most."""
    numbers = [column for column in columns if column.dtype.is_numeric()]
    if len(numbers) <= _MOST_COLUMNS:
        return columns
    values = np.column_stack([column.to_numpy() for column in numbers]).astype(np.float64)
    present = ~np.isnan(values)
    values = np.where(present, values - np.nansum(values, 0) / present.sum(0).clip(1), 0.0)
    values /= np.abs(values).max(axis=0).clip(1e-300)
    between = sum(
        values[classes == label].sum(axis=0) ** 2 / np.sum(classes == label)
        for label in range(classes.max() + 1)
    )
    best = np.argsort(-between / (values**2).sum(axis=0).clip(1e-300))[:_MOST_COLUMNS]
    others = [column for column in columns if not column.dtype.is_numeric()]
    return [numbers[index] for index in best] + others


def _score(column: pl.Series, classes: Ints) -> float:
    score = _held_out_auc(_bins(column), classes)
    if classes.max() == 1 and column.dtype.is_numeric() and not column.has_nulls():
        # A steady trend needs no bins, and loses a little to them.
        trend = _auc(column.to_numpy(), classes, 1 - classes)
        return max(score, trend, 1 - trend)
    return score


def _bins(column: pl.Series) -> Ints:
    """A bin for each level, or for each stretch of numbers, and bin 0 for the gaps."""
    ranks = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    count = int(np.clip(np.sqrt(len(column)), 4, 40))
    if not (column.dtype.is_numeric() or column.dtype.is_temporal()) or ranks.max() <= count:
        return ranks
    edges = np.quantile(ranks[ranks > 0], np.linspace(0, 1, count + 1)[1:-1])
    return np.searchsorted(np.concatenate([[0], edges]), ranks)


def _held_out_auc(bins: Ints, classes: Ints) -> float:
    """The mean AUC over folds, and over classes taken one against the rest."""
    shape = (_FOLDS, int(classes.max()) + 1, int(bins.max()) + 1)
    cells = np.ravel_multi_index((np.arange(len(bins)) % _FOLDS, classes, bins), shape)
    counts = np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)
    total = counts.sum(axis=0)
    aucs = []
    for held_out in counts:
        training = total - held_out
        for label in range(shape[1] if shape[1] > 2 else 1):
            share = training[label].sum() / training.sum()
            rates = (training[label] + share) / (training.sum(axis=0) + 1)
            aucs.append(_auc(rates, held_out[label], held_out.sum(axis=0) - held_out[label]))
    return float(np.mean(aucs))


def _auc(scores: Floats, events: Ints, others: Ints) -> float:
    _, tier = np.unique(scores, return_inverse=True)
    tier_events, tier_others = np.bincount(tier, events), np.bincount(tier, others)
    beaten = np.cumsum(tier_others) - tier_others / 2
    return float(tier_events @ beaten / (events.sum() * others.sum()))
