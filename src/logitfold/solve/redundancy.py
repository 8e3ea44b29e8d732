"""Unpenalised fits with redundant terms, settled as ridge would settle them when C grows.

The data cannot see a direction in which no row's score changes. A pin holds the fit still in those
directions, which changes no prediction for the table. Sliding along them to the least ridge penalty
then gives the limit, which decides the predictions for new rows.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.block import Block
from logitfold.errors import LogitfoldError
from logitfold.solve.problem import Problem, Weigher

MAX_UNPENALISED = 5_000  # coefficients: every step factorises their Hessian
_REDUNDANT = 1e-12  # an eigenvalue of the terms' correlation matrix that is only rounding
_INVOLVED = 1e-5  # a smaller part in a direction of length 1 is only rounding


def unseen_directions(problem: Problem) -> Floats:
    """Terms by directions: a basis of the null space, orthonormal once terms are scaled."""
    if problem.size > MAX_UNPENALISED:
        raise LogitfoldError(
            f"The model has {problem.size:,} coefficients, and without a penalty the limit is "
            f"{MAX_UNPENALISED:,}. Give C a finite value, leave out columns, or merge rare levels."
        )
    (gram,) = problem.design.blocks.sum(partial(_gram, problem.weigher()), *problem.row_vectors)
    sizes = _sizes(problem)
    values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    return vectors[:, values <= _REDUNDANT * max(values[-1], 1e-3)] / sizes[:, None]


def free_terms(problem: Problem, directions: Floats, order: Ints) -> Bools:
    """Which terms are not redundant. Of a dependent set, the last in `order` is."""
    free, left = np.ones(len(directions), bool), directions * _sizes(problem)[:, None]
    for term in order[::-1]:
        if (length := np.linalg.norm(left[term])) > _INVOLVED:
            free[term], removed = False, left[term] / length
            left -= np.outer(left @ removed, removed)
    return free


def held_at_zero(problem: Problem, free: Bools) -> Problem:
    """The problem with no penalty, and with every redundant term pinned to 0."""
    return pinned(problem, np.eye(len(free))[:, ~free] / _sizes(problem)[:, None])


def pinned(problem: Problem, directions: Floats) -> Problem:
    """The problem with no penalty but a pin in `directions`."""
    held = directions * _sizes(problem)[:, None] ** 2
    pin = held @ held.T / 10 if directions.size else None
    return replace(problem, penalty=replace(problem.penalty.at(np.inf), pin=pin))


def least_penalised(problem: Problem, directions: Floats, coefs: Floats) -> Floats:
    """Of the coefficients that give the table the same scores, those that ridge prefers."""
    if not directions.size:
        return coefs
    pulls = replace(problem.penalty.at(1.0), pin=None).matrix() @ directions
    return coefs - (directions @ np.linalg.solve(directions.T @ pulls, pulls.T @ coefs.T)).T


def _sizes(problem: Problem) -> Floats:
    squares = problem.design.squares
    return np.sqrt(np.where(squares > 0, squares, 1.0))


def _gram(
    weigher: Weigher, block: Block, labels: Ints, weights: Floats | None, parts: Ints | None
) -> tuple[Floats]:
    return (block.gram(weigher(labels, weights, parts)),)
