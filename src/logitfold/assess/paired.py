"""The difference between two evaluations of the same rows.

Both meet the same easy and hard rows, so their difference is known far better than either.
"""

import math
from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.assess.evaluation import Evaluation
from logitfold.assess.intervals import UNDEFINED, Estimate
from logitfold.assess.losses import METRICS
from logitfold.assess.spread import by_unit, sum_of_squares

Key = tuple[str, str]


@dataclass(frozen=True)
class Difference:
    """Each figure of `first` less that of `second`. Both are `(model, method)`."""

    first: Key
    second: Key
    error: Estimate
    log_loss: Estimate
    brier: Estimate
    auc: Estimate

    def reversed(self) -> Difference:
        figures: list[Estimate] = [getattr(self, name) for name in METRICS]
        negated = (Estimate(-each.value, -each.high, -each.low) for each in figures)
        return Difference(self.second, self.first, *negated)


def difference(
    evaluations: dict[Key, Evaluation], first: Key, second: Key, rows: int, groups: Ints | None
) -> Difference:
    ours, theirs = evaluations[first], evaluations[second]
    first_runs = ours.runs[0], theirs.runs[0]

    def gap(name: str) -> Estimate:
        value = ours.repeats[name].mean - theirs.repeats[name].mean
        if not math.isfinite(value):
            return Estimate(value, value, value) if math.isinf(value) else UNDEFINED
        parts = by_unit(_influence(ours, name, rows) - _influence(theirs, name, rows), groups)
        variance = sum_of_squares(parts)
        variance += (_one_more(name, ours) / first_runs[0].sizes[1]) ** 2
        half = max(run.difference_reach(name) for run in first_runs) * math.sqrt(variance)
        doubt = first_runs[0].doubt(name) - first_runs[1].doubt(name)
        return Estimate(value, value + min(doubt, 0) - half, value + max(doubt, 0) + half)

    return Difference(first, second, *map(gap, METRICS))


def _one_more(name: str, evaluation: Evaluation) -> float:
    """What one more row might add, since agreement on the rows seen does not rule that out."""
    if name != "auc":
        return 1.0 if name == "error" else 0.0
    totals = evaluation.runs[0].run.class_totals()
    return float(totals.sum() / totals[totals > 0].min()) / 10


def _influence(evaluation: Evaluation, name: str, rows: int) -> Floats:
    total = np.zeros(rows)
    for scores in evaluation.runs:
        influence = scores.influence(name)
        total[: len(influence)] += influence
    return total / len(evaluation.runs)
