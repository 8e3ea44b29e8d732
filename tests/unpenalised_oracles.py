"""Slow, obvious versions of Firth's method and of the test for separation."""

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import log_softmax


def with_intercept(X):
    return np.column_stack([np.ones(len(X)), X])


def objective(terms, y, firth):
    """Minus the log-likelihood of flattened contrasts, with Firth's penalty on request."""

    def value(coefs):
        scores = terms @ coefs.reshape(-1, terms.shape[1]).T
        logs = log_softmax(np.column_stack([np.zeros(len(terms)), scores]), axis=1)
        loss = -logs[np.arange(len(y)), y].sum()
        if not firth:
            return loss
        p = np.exp(logs[:, 1:])
        spreads = p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])
        information = np.einsum("ikl,ia,ib->kalb", spreads, terms, terms)
        return loss - np.linalg.slogdet(information.reshape(len(coefs), -1))[1] / 2

    return value


def least(function, start, held=()):
    """The minimum over the coefficients that are not `held` at their start."""
    moving = np.delete(np.arange(len(start)), held)

    def placed(values):
        coefs = np.array(start, float)
        coefs[moving] = values
        return coefs

    found = minimize(
        lambda values: function(placed(values)), start[moving], jac="3-point", tol=1e-9
    )
    return found.fun, placed(found.x)


def raised_margins(terms, y):
    """The share of all margins that can be raised together while none is lowered."""
    classes = np.eye(y.max() + 1)[:, 1:]
    margins = np.array(
        [
            np.kron(classes[own] - classes[rival], row)
            for row, own in zip(terms, y, strict=True)
            for rival in range(len(classes))
            if rival != own
        ]
    )
    count, size = margins.shape
    answer = linprog(
        np.append(np.zeros(size), -np.ones(count)),
        np.hstack([-margins, np.eye(count)]),
        np.zeros(count),
        bounds=[(None, None)] * size + [(0, 1)] * count,
    )
    return round(-answer.fun) / count
