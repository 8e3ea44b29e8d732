"""Solving with a Hessian that rounding may have left just short of positive definite."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf, dpotri

from logitfold.arrays import Floats


class Cholesky(NamedTuple):
    lower: Floats
    independence: float
    """The least share of any term that earlier terms do not explain; 0 for a singular matrix."""

    def solve(self, vector: Floats) -> Floats:
        # LAPACK's dpotrs is several times slower for one vector.
        half = dtrsv(self.lower, vector.ravel(), lower=True)
        return dtrsv(self.lower, half, lower=True, trans=True).reshape(vector.shape)

    def inverse(self) -> Floats:
        half = dpotri(self.lower, lower=True)[0]
        inverse = half + half.T
        inverse.flat[:: len(half) + 1] = half.diagonal()
        return inverse


def factorise(matrix: Floats) -> Cholesky:
    """Factorise a symmetric matrix, raising its diagonal by as little as it takes."""
    diagonal = matrix.diagonal()
    lower, failed = dpotrf(matrix.T, lower=True)
    if not failed:
        return Cholesky(lower, float((lower.diagonal() ** 2 / diagonal).min()))
    for share in np.logspace(-14, 0, 8):
        lift = np.diag(np.where(diagonal > 0, share * diagonal, 1.0))
        lower, failed = dpotrf(matrix + lift, lower=True)
        if not failed:
            break
    return Cholesky(lower, 0.0)
