"""Fitting with no penalty, as the limit of ridge."""

from dataclasses import replace

import numpy as np

from logitfold.arrays import Floats
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel, model_on_design, symmetric
from logitfold.model.settings import Settings
from logitfold.notes import Note, counted, listed
from logitfold.solve.cholesky import factorise
from logitfold.solve.problem import Problem
from logitfold.solve.unpenalised.firth import FirthLikelihood, firth_peaks
from logitfold.solve.unpenalised.redundancy import (
    free_terms,
    least_penalised,
    pinned,
    unseen_directions,
)
from logitfold.solve.unpenalised.separation import Separation, maximise

_USE_A_PENALTY = "Give C a finite value, or use odds_ratios, which turns to Firth's method."
_ON_DISK = "Give C a finite value: Firth's method needs the table in memory."
_MOST_ROWS_COMPARED = 2000


def train_unpenalised(
    settings: Settings, dataset: Dataset, problem: Problem, firth_if_separated: bool
) -> FittedModel:
    in_memory = problem.design.blocks.in_memory
    if not firth_if_separated and in_memory:
        _refuse_independent_rows(problem)
    directions = unseen_directions(problem)
    found, notes = maximise(pinned(problem, directions), not firth_if_separated), []
    if isinstance(found, Separation):
        if not (firth_if_separated and in_memory):
            raise found.error(_USE_A_PENALTY if in_memory else _ON_DISK)
        notes.append(_separated_note(found))
        found = _firth(problem, directions)
    coefs = symmetric(least_penalised(problem, directions, found))
    model = model_on_design(settings, problem.design, dataset.classes, coefs, np.inf)
    return replace(model, notes=tuple(notes))


def _firth(problem: Problem, directions: Floats) -> Floats:
    # The start sets the intercept, so that must stay free.
    order = np.roll(np.arange(len(directions)), 1)
    likelihood = FirthLikelihood(problem.at(np.inf), free_terms(problem, directions, order))
    return firth_peaks(likelihood)[0].point.coefs.reshape(problem.shape)


def _separated_note(separation: Separation) -> Note:
    return Note(
        "separated",
        f"In at least one training set the classes are separated by {listed(separation.columns)}, "
        "so no unpenalised fit exists. Such sets were fitted with Firth's method.",
        separation.columns,
    )


def _refuse_independent_rows(problem: Problem) -> None:
    """Rows that are linearly independent can be given any scores, and so are always separated."""
    design = problem.design
    rows, width = len(design), design.encoding.width
    if rows > min(width, _MOST_ROWS_COMPARED) or rows * width > 1 << 25 or width < 500:
        return  # a narrower table is quickly searched for the columns to blame
    terms = design.gather(np.arange(rows)).to_dense() / np.where(design.ranges, design.ranges, 1)
    if factorise(terms @ terms.T).independence > 1e-8:
        widest = np.argsort(-np.bincount(design.encoding.term_columns), kind="stable")
        raise Separation(tuple(map(design.encoding.schema.name, widest.tolist())), True).error(
            f"That is bound to happen with {counted(width, 'term')} for {counted(rows, 'row')}. "
            "Give C a finite value."
        )
