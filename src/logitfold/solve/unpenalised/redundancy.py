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
from logitfold.limits import MAX_UNPENALISED
from logitfold.notes import counted
from logitfold.solve.problem import Problem
from logitfold.solve.unpenalised.margins import squared_lengths, typical_sizes

_MOST_TERMS_PAST_ROWS = 1_000
_REDUNDANT = 1e-12  # an eigenvalue of the terms' correlation matrix that is only rounding
_INVOLVED = 1e-5  # a smaller part in a direction of length 1 is only rounding


def unseen_directions(problem: Problem) -> Floats:
    """Terms by directions: a basis of the null space, orthonormal once terms are scaled."""
    _refuse_too_many_terms(problem)
    design, sizes = problem.design, _sizes(problem)
    directions = _null_space(problem.gram(), sizes)
    varying = np.flatnonzero(~design.summary.is_constant)
    if (np.abs(directions[varying]) > _INVOLVED).any():
        # Huge values in one row make columns look alike, until every row has the same length.
        (gram,) = design.blocks.sum(partial(_even_gram, typical_sizes(problem)))
        even_sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
        if (fewer := _null_space(gram, even_sizes)).shape[1] < directions.shape[1]:
            directions = np.linalg.qr(fewer * (sizes / even_sizes)[:, None])[0]
    return directions / sizes[:, None]


def free_terms(problem: Problem, directions: Floats, order: Ints) -> Bools:
    """Which terms are not redundant. Of a dependent set, the last in `order` is."""
    free, parts = np.ones(len(directions), bool), directions * _sizes(problem)[:, None]
    removed, count = np.zeros((parts.shape[1], parts.shape[1])), 0
    for term in order[::-1]:
        left = parts[term]
        for _ in range(2):  # the second time takes off the first one's rounding
            left = left - (removed[:count] @ left) @ removed[:count]
        if (length := np.linalg.norm(left)) > _INVOLVED:
            free[term], removed[count], count = False, left / length, count + 1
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


def _refuse_too_many_terms(problem: Problem) -> None:
    rows, width = len(problem.design), problem.shape[1]
    if problem.size > MAX_UNPENALISED:
        reason = f"{problem.size:,} coefficients, and the limit is {MAX_UNPENALISED:,}"
    elif width > max(rows, _MOST_TERMS_PAST_ROWS):
        reason = f"{width:,} terms, which {counted(rows, 'row')} cannot tell apart"
    else:
        return
    raise LogitfoldError(
        f"The unpenalised model has {reason}. Give C a finite value, leave out columns, or merge "
        "rare levels."
    )


def _null_space(gram: Floats, sizes: Floats) -> Floats:
    values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    return vectors[:, values <= _REDUNDANT * max(values[-1], 1e-3)]


def _sizes(problem: Problem) -> Floats:
    squares = problem.design.squares
    return np.sqrt(np.where(squares > 0, squares, 1.0))


def _even_gram(scales: Floats, block: Block) -> tuple[Floats]:
    (squares,) = squared_lengths(scales, block)
    return (block.gram(1 / np.where(squares > 0, squares, 1.0)),)
