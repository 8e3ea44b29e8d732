"""The ridge penalty of each training set, on the one fixed design.

Filling, centring and scaling are linear maps of the design, so they change only the penalty. If a
training set gives a shifted number the mean m and deviation s, and b and g are the coefficients of
that number and of its gap flag, their share of the penalty is (s b)^2 + (g - m b)^2.

Coefficients are `(fits, classes - 1, terms)`: each class against the first. The symmetric softmax
would centre them over all K classes, which `mix_classes` does for the penalty.
"""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.design.encoding import Encoding
from logitfold.design.moments import Moments


@dataclass(frozen=True)
class Penalty:
    """Half of `coefs . apply(coefs)`, for each of a batch of fits."""

    encoding: Encoding
    strengths: Floats
    """1/C for each fit."""
    diagonals: Floats
    """Fits by terms: a number's variance, 1 for a flag, 0 for the intercept."""
    gap_means: Floats
    """Fits by gap flags."""
    pin: Floats | None = None
    """Terms by terms: holds an unpenalised fit still in directions that the data cannot see."""

    def select(self, fits: Ints | slice) -> Penalty:
        parts = self.strengths[fits], self.diagonals[fits], self.gap_means[fits]
        return Penalty(self.encoding, *parts, self.pin)

    def at(self, C: float | Floats) -> Penalty:
        strengths = np.ones(len(self.diagonals)) / C
        return Penalty(self.encoding, strengths, self.diagonals, self.gap_means, self.pin)

    def apply(self, coefs: Floats) -> Floats:
        """The penalty's gradient."""
        gradients = coefs * self.diagonals[:, None, :]
        if len(numbers := self.encoding.gapped):
            means, flags = self.gap_means[:, None, :], self._flags
            gradients[..., flags] -= means * coefs[..., numbers]
            gradients[..., numbers] -= means * gradients[..., flags]
        gradients *= self.strengths[:, None, None]
        return mix_classes(gradients if self.pin is None else gradients + coefs @ self.pin)

    def matrix(self, contrasts: int = 1) -> Floats:
        """The first fit's Hessian, for coefficients flattened class by class."""
        matrix = np.diag(self.diagonals[0])
        if len(numbers := self.encoding.gapped):
            means, flags = self.gap_means[0], self.encoding.numbers + np.arange(len(numbers))
            matrix[numbers, numbers] += means**2
            matrix[numbers, flags] = matrix[flags, numbers] = -means
        matrix *= self.strengths[0]
        if self.pin is not None:
            matrix += self.pin
        return matrix if contrasts == 1 else np.kron(mix_classes(np.eye(contrasts)), matrix)

    def traces(self, matrix: Floats) -> Floats:
        """For each fit, the trace of its terms-by-terms penalty times a symmetric `matrix`."""
        numbers, means = self.encoding.gapped, self.gap_means
        own, crossed = matrix.diagonal(), matrix[numbers, self._flags].diagonal()
        return self.strengths * (
            self.diagonals @ own + means**2 @ own[numbers] - 2 * means @ crossed
        )

    def distances(self, base: Penalty) -> Floats:
        """For each fit, a bound on its penalty's relative change from `base`, in any direction."""
        count, numbers = self.encoding.numbers, self.encoding.gapped
        changes = np.abs(self.diagonals[:, :count] / base.diagonals[:, :count] - 1)
        if len(numbers):
            shifts = np.abs(self.gap_means - base.gap_means) / np.sqrt(base.diagonals[:, numbers])
            changes[:, numbers] += shifts + shifts**2
        return changes.max(axis=1, initial=0.0)

    @property
    def _flags(self) -> slice:
        return slice(self.encoding.numbers, self.encoding.numbers + len(self.encoding.gapped))


def mix_classes(coefs: Floats) -> Floats:
    """Centre over all the classes, of which the first is implicit. Two classes have one vector."""
    contrasts = coefs.shape[-2]
    return coefs if contrasts == 1 else coefs - coefs.sum(axis=-2, keepdims=True) / (contrasts + 1)


def ridge_penalty(encoding: Encoding, moments: Moments, standardize: bool) -> Penalty:
    """The penalty at C = 1 for each training set in `moments`."""
    diagonals = np.ones((len(moments.means), encoding.width))
    if standardize:
        diagonals[:, : encoding.numbers] = moments.variances
    if encoding.intercept:
        diagonals[:, -1] = 0.0
    return Penalty(encoding, np.ones(len(diagonals)), diagonals, moments.means[:, encoding.gapped])
