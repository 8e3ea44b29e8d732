"""What each row costs. Every function takes `(..., rows, classes)` log-probabilities."""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Bools, Floats, Ints

LOSSES = ("error", "log_loss", "brier")
METRICS = (*LOSSES, "auc")
TITLES = {"error": "error", "log_loss": "log loss", "brier": "Brier score", "auc": "AUC"}


@dataclass(frozen=True)
class Rule:
    """How probabilities become decisions. `positive` is the event's class, if there is one.

    `two_classes` describes the model: a test set may bring more.
    """

    positive: int | None = 1
    threshold: float = 0.5
    two_classes: bool = True

    def flags(self, log_probabilities: Floats) -> Bools:
        """Whether the event's probability is above the threshold."""
        assert self.positive is not None
        if self.two_classes and self.threshold == 0.5:
            # An exact tie goes to the first class, as it does in `predict`.
            second = log_probabilities[..., 1] > log_probabilities[..., 0]
            return second if self.positive else ~second
        return log_probabilities[..., self.positive] > np.log(self.threshold)

    def predict(self, log_probabilities: Floats) -> Ints:
        """The class on the right side of the threshold, or the likeliest of three or more."""
        if not self.two_classes:
            return log_probabilities.argmax(axis=-1)
        return (self.flags(log_probabilities) == bool(self.positive)).view(np.int8)


def row_losses(name: str, log_probabilities: Floats, labels: Ints, rule: Rule) -> Floats:
    """Each row's error (0 or 1), log loss or Brier score. Nothing is clipped."""
    if name == "error":
        return (rule.predict(log_probabilities) != labels).astype(float)
    if name == "log_loss":
        return -_of_true_class(log_probabilities, labels)
    miss = np.expm1(_of_true_class(log_probabilities, labels))
    if log_probabilities.shape[-1] == 2:
        return np.square(miss, out=miss)
    total = np.square(miss, out=miss)
    for label in range(log_probabilities.shape[-1]):
        total += np.exp(2 * log_probabilities[..., label]) * (labels != label)
    return total


def log_odds(log_probabilities: Floats, label: int) -> Floats:
    """The log-odds of one class against the rest, exact however near 0 or 1 its probability."""
    own = log_probabilities[..., label]
    if log_probabilities.shape[-1] == 2:
        return own - log_probabilities[..., 1 - label]
    with np.errstate(divide="ignore"):
        rest = np.log(-np.expm1(np.minimum(own, 0)))
    nearly_sure = own > -1e-3
    others = np.delete(log_probabilities[nearly_sure], label, axis=-1)
    rest[nearly_sure] = np.logaddexp.reduce(others, axis=-1)
    return own - rest


def weighted_mean(values: Floats, weights: Floats | None) -> Floats:
    """The mean along the last axis. A row of no weight counts for nothing, even if infinite."""
    if weights is None:
        return values.mean(axis=-1)
    if not np.isfinite(values).all():
        values = np.where(weights > 0, values, 0)
    return np.einsum("...i,...i->...", values, weights) / weights.sum(axis=-1)


def _of_true_class(log_probabilities: Floats, labels: Ints) -> Floats:
    if log_probabilities.shape[-1] == 2:
        return np.where(labels, log_probabilities[..., 1], log_probabilities[..., 0])
    return log_probabilities[..., np.arange(len(labels)), labels]
