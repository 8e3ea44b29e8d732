"""The difference between two evaluations of the same rows.

Both meet the same easy and hard rows, so their difference is known far better than either.
"""

import math
from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.assess.evaluation import Evaluation
from logitfold.assess.intervals import UNDEFINED, Estimate, normal_interval
from logitfold.assess.losses import METRICS
from logitfold.assess.spread import by_unit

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

    def reversed(self) -> "Difference":
        figures: list[Estimate] = [getattr(self, name) for name in METRICS]
        negated = (Estimate(-each.value, -each.high, -each.low) for each in figures)
        return Difference(self.second, self.first, *negated)


def difference(
    evaluations: dict[Key, Evaluation], first: Key, second: Key, rows: int, groups: Ints | None
) -> Difference:
    ours, theirs = evaluations[first], evaluations[second]
    scores = ours.runs[0]

    def gap(name: str) -> Estimate:
        value = ours.repeats[name].mean - theirs.repeats[name].mean
        if not math.isfinite(value):
            return Estimate(value, value, value) if math.isinf(value) else UNDEFINED
        parts = by_unit(_influence(ours, name, rows) - _influence(theirs, name, rows), groups)
        variance = float(parts @ parts)
        if name == "error":
            # Agreement on every row seen does not rule out disagreement on one more.
            variance += 1 / scores.sizes[1] ** 2
        return normal_interval(value, variance, scores.widened_reach)

    return Difference(first, second, *map(gap, METRICS))


def _influence(evaluation: Evaluation, name: str, rows: int) -> Floats:
    total = np.zeros(rows)
    for scores in evaluation.runs:
        influence = scores.influence(name)
        total[: len(influence)] += influence
    return total / len(evaluation.runs)
