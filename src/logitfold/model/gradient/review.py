"""Whether gradient steps ended well, and if not, why."""

import math

import numpy as np

from logitfold.arrays import Ints
from logitfold.model.gradient.sample import Sample
from logitfold.model.gradient.trainer import Trainer
from logitfold.notes import Note, listed
from logitfold.solve.gradient.counts import EPOCHS, STEPS, TOTAL
from logitfold.solve.gradient.scaling import MEANS, SPREADS

_LARGE, _SMALL = 10.0, 0.01  # typical sizes of a column that suit no usual step
_STILL_FALLING, _NEGLIGIBLE = 0.03, 1e-3
_DIVERGED = 100  # a loss this many times a row's squared length comes from the step alone


def review(trainer: Trainer, sample: Sample) -> list[Note]:
    """Refuse a run that diverged, and say why one is poor."""
    loss, guessing = sample.losses(trainer.in_units()[None])[0], math.log(len(trainer.classes))
    if not loss < _DIVERGED * max(trainer.length, 1.0):
        raise trainer.diverged(f"the training log loss reached {loss:.3g}")
    outcome = f"the training log loss is {loss:.3g}, where guessing gives {guessing:.3g}"
    if not trainer.scaled and len(unscaled := _unscaled(trainer, loss / guessing)):
        names = tuple(map(trainer.encoding.schema.number_name, unscaled.tolist()))
        message = (
            f"Unscaled columns upset the gradient steps: {outcome}. No one step size suits both "
            f"values near 1 and those of {listed(names)}. Standardise the columns "
            "(standardize=True, or --standardize)."
        )
        return [Note("unscaled", message, names)]
    if loss > 1.5 * guessing:
        message = (
            f"The gradient steps have not settled: {outcome}. Use a step smaller than "
            f"{trainer.steps.step_size:g}, or more epochs."
        )
        return [Note("unsettled", message)]
    return []


def review_epochs(trainer: Trainer, sample: Sample) -> list[Note]:
    """Say so where the epochs that nobody chose were too few."""
    if trainer.steps.epochs is not None:
        return []
    recorder, counts = trainer.recorder, trainer.state.counts
    halfway = recorder.records[int(counts[STEPS]) // recorder.stride // 2]
    before, after = sample.losses(np.array([halfway, trainer.in_units()]))
    if before - after < max(_STILL_FALLING * after, _NEGLIGIBLE):
        return []
    message = (
        f"The gradient steps have not settled: the training log loss fell from {before:.3g} to "
        f"{after:.3g} in the second half of {counts[EPOCHS]:,.0f} epochs. Give more epochs or a "
        "smaller C, or solve exactly with LogitClassifier."
    )
    return [Note("unsettled", message)]


def _unscaled(trainer: Trainer, ratio: float) -> Ints:
    """The numbers whose size explains a loss of `ratio` times that of guessing, worst first."""
    moments, total = trainer.state.moments, trainer.state.counts[TOTAL]
    sizes = np.sqrt(moments[MEANS] ** 2 + moments[SPREADS] / total)
    order = np.argsort(-sizes, kind="stable")
    large = order[: np.count_nonzero(sizes > _LARGE)]
    # A fixed step overshoots on a large column. An adaptive one shrinks, and starves the others.
    if len(large) and ratio > (0.1 if trainer.steps.schedule == "adaptive" else 1.1):
        return large
    small = (sizes > 0) & (sizes < _SMALL) & (ratio > 0.9)
    return order[small[order]][::-1]
