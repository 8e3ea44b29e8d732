"""AUC from pairs of rows that one and the same fit scored.

Pooling the scores of different fits is biased, because a fit that lacks a row leans against that
row's class. So a pair counts only if both rows are in one fold. With three or more classes the AUC
is the mean over classes of each against the rest.
"""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats, Ints, frozen
from logitfold.assess.losses import log_odds
from logitfold.assess.predictions import Predictions
from logitfold.assess.spread import by_unit, effective_count, effective_sizes, sum_of_squares
from logitfold.compiled import compiled
from logitfold.threads import in_parallel

_LARGE_FOLD = 10_000  # rows: enough to repay a thread
_CROWDING_SAMPLE = 4_000
_HARMLESS_CROWDING = 0.005


class Ranking:
    """Scores sorted once along their last axis, to be counted under any weights."""

    def __init__(self, scores: Floats) -> None:
        self._shape = scores.shape
        self._scores = frozen(scores.reshape(-1, scores.shape[-1]))
        self._order = np.argsort(self._scores, axis=1)

    def wins(self, is_event: Bools, weights: Floats) -> Floats:
        """The weight of each row's pairs in which the event scores higher. A tie counts half."""
        weights = frozen(np.broadcast_to(weights, self._shape)).reshape(self._scores.shape)
        return _wins(self._order, self._scores, frozen(is_event, bool), weights).reshape(
            self._shape
        )

    def auc(self, is_event: Bools, weights: Floats) -> Floats:
        """The AUC of each set of scores; NaN where the weights leave only one side."""
        pairs = (weights * is_event).sum(axis=-1) * (weights * ~is_event).sum(axis=-1)
        with np.errstate(invalid="ignore"):
            return self.wins(is_event, weights).sum(axis=-1) / (2 * pairs)


@compiled
def _wins(order: Ints, scores: Floats, is_event: Bools, weights: Floats) -> Floats:
    sets, rows = scores.shape
    wins = np.empty((sets, rows))
    for index in range(sets):
        places, score, weight = order[index], scores[index], weights[index]
        events_above = others_below = 0.0
        for row in range(rows):
            events_above += weight[row] * is_event[row]
        first = 0
        while first < rows:
            last, events, others = first, 0.0, 0.0
            while last == first or (last < rows and score[places[last]] == score[places[first]]):
                row = places[last]
                events += weight[row] * is_event[row]
                others += weight[row] * (not is_event[row])
                last += 1
            beaten, beating = others_below + others / 2, events_above - events / 2
            for place in range(first, last):
                row = places[place]
                wins[index, row] = weight[row] * (beaten if is_event[row] else beating)
            first, events_above, others_below = last, events_above - events, others_below + others
    return wins


@dataclass(frozen=True)
class RankSummary:
    """An AUC and what its interval needs. Counts are effective ones, averaged over the classes."""

    auc: float
    pairs: float
    rows_a_side: float
    fewest: float
    """The rows on the smaller side."""
    variance: float
    """DeLong's variance for one class, if rows are independent."""
    design_effect: float
    """How groups raise that variance, and averaging over classes lowers it."""


def rank(run: Predictions) -> tuple[RankSummary | None, Floats]:
    """The AUC over the classes that meet another within some fold, and each row's influence."""
    members, weights = fold_members(run.folds), run.row_weights()
    if run.weights is not None and weights.any():
        weights = weights / weights.max()  # products of tiny weights would underflow
    influence, contests = np.zeros(len(run)), []
    for label in contested_classes(run.class_count):
        is_event = run.labels == label
        if found := _contest(log_odds(run.log_probabilities, label), is_event, weights, members):
            auc, pairs, own = found
            sides = effective_count(weights[is_event]), effective_count(weights[~is_event])
            contests.append(
                (auc, sum_of_squares(own), min(sides), 1 / pairs, 1 / sides[0] + 1 / sides[1])
            )
            influence += own
    if not contests:
        return None, influence
    influence /= len(contests)
    auc, variance, fewest, per_pair, per_row = np.array(contests).mean(axis=0).tolist()
    rows, units = effective_sizes(len(run), run.weights, run.units)
    effect, parts = rows / units, by_unit(influence, run.units)
    if variance > 1e-24:
        effect = min(max(sum_of_squares(parts) / variance, 1 / len(contests)), effect)
    return RankSummary(auc, 1 / per_pair, 2 / per_row, fewest, variance, effect), influence


def fold_aucs(run: Predictions) -> Floats:
    """The AUC of each fold alone."""
    weights = run.row_weights()
    summaries = (
        rank(Predictions(run.log_probabilities[rows], run.labels[rows], weights[rows]))[0]
        for rows in fold_members(run.folds)
    )
    return np.array([summary.auc if summary else np.nan for summary in summaries])


def contested_classes(class_count: int) -> range:
    """With two classes both contests are the same, so one will do."""
    return range(class_count == 2, class_count)


def fold_members(folds: Ints | None) -> list[Ints | slice]:
    """The entries of each fold."""
    if folds is None:
        return [slice(None)]
    # Short integers are sorted by radix, in linear time.
    order = np.argsort(folds.astype(np.min_scalar_type(folds.max())), kind="stable")
    return [*np.split(order, np.cumsum(np.bincount(folds))[:-1])]


def _contest(
    scores: Floats, is_event: Bools, weights: Floats, members: list[Ints | slice]
) -> tuple[float, float, Floats] | None:
    """One class against the rest: the AUC, the pairs compared, and each row's influence."""
    wins, games = np.zeros(len(scores)), np.zeros(len(scores))

    def play(rows: Ints | slice) -> float:
        side, weight = is_event[rows], weights[rows]
        events, others = weight * side, weight * ~side
        event_total, other_total = events.sum(), others.sum()
        if not (event_total and other_total):
            return 0.0
        wins[rows] = Ranking(scores[rows]).wins(side, weight)
        games[rows] = events * other_total + others * event_total
        return effective_count(events) * effective_count(others)

    each = in_parallel if len(scores) >= _LARGE_FOLD * len(members) else map
    if not (pairs := sum(each(play, members))):
        return None
    twice_played = games.sum()  # each pair is counted for both of its rows
    auc = float(np.clip(wins.sum() / twice_played, 0, 1))
    games *= auc
    wins -= games
    wins *= 2 / twice_played
    return auc, pairs, wins


def has_pairs(run: Predictions) -> bool:
    """Whether most rows outside the commonest class share a fold with another class."""
    if run.folds is None:
        return True
    lowest = np.full(run.fold_count, run.class_count, dtype=run.labels.dtype)
    highest = np.zeros_like(lowest)
    np.minimum.at(lowest, run.folds, run.labels)
    np.maximum.at(highest, run.folds, run.labels)
    mixed = lowest < highest
    if mixed.all():
        return True
    return bool(mixed[run.folds[run.labels != run.class_totals().argmax()]].mean() > 0.5)


def pooling_is_harmless(run: Predictions) -> bool:
    """Whether scores lie so far apart that the lean of leave-one-out reorders almost no pairs.

    Leaving out one of `n` units of a class moves its log-odds by about `1/n`. That shift cannot
    reorder rows of the same class, so their spacing shows how many pairs are within its reach.
    Small tables, weak signals and columns with few values all fail this test.
    """
    step = max(1, len(run) // _CROWDING_SAMPLE)
    labels, sample = run.labels[::step], run.log_probabilities[::step]
    units = np.array([_units_of(run, label) for label in range(run.class_count)])
    for label in contested_classes(run.class_count):
        if units[label] < 2 or units.sum() - units[label] < 2:
            return False
        reach = 4 / units[label] + 4 / (units.sum() - units[label])
        scores = log_odds(sample, label)
        for side in (labels == label, labels != label):
            if _crowding(scores[side], reach) > _HARMLESS_CROWDING:
                return False
    return True


def _units_of(run: Predictions, label: int) -> float:
    members = run.labels == label
    if run.units is None and run.weights is None:
        return float(np.count_nonzero(members))
    weights = run.row_weights()[members]
    return effective_count(
        weights if run.units is None else np.bincount(run.units[members], weights)
    )


def _crowding(scores: Floats, reach: float) -> float:
    """The share of pairs whose scores are within `reach` of each other."""
    size = len(scores)
    if size < 2:
        return 1.0
    ordered = np.sort(scores)
    near = np.searchsorted(ordered, ordered + reach, side="right") - np.arange(1, size + 1)
    return float(2 * near.sum() / (size * (size - 1)))
