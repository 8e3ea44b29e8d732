"""A model in the course of training by gradient steps.

Weights are kept in the units of the steps. When new rows move a mean or a deviation, a weight keeps
its meaning of "per deviation from the mean", which is what makes the first few rows harmless.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast, get_args

import numpy as np

from logitfold.arrays import Floats, Ints, frozen
from logitfold.design.block import Block
from logitfold.design.encoding import Encoding
from logitfold.design.matrix import Design, build_design
from logitfold.errors import ConvergenceError
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel, is_distant
from logitfold.model.gradient.checkpoint import LARGEST_WEIGHT, Checkpoint
from logitfold.model.gradient.growth import joined_terms
from logitfold.model.gradient.history import Recorder
from logitfold.model.gradient.sample import Sample, sample_of
from logitfold.model.gradient.sorted_rows import (
    add_by_class,
    count_changes,
    intercepts_from_means,
    is_sorted,
)
from logitfold.model.posing import class_weights
from logitfold.model.settings import Order, Schedule, Settings, Steps
from logitfold.notes import Note
from logitfold.progress import tracked
from logitfold.solve.gradient.counts import (
    COUNTS,
    LOSS,
    LOSS_MASS,
    MASS,
    ROWS,
    SQUARES,
    STEPS,
    TOTAL,
    VISITS,
)
from logitfold.solve.gradient.scaling import (
    FACTORS,
    HIGHS,
    LOWS,
    MEANS,
    OFFSETS,
    absorb,
    unit_scaling,
)
from logitfold.solve.gradient.steps import Plan, take_steps
from logitfold.tables.columns import Columns

_ORDERS, _SCHEDULES = get_args(Order), get_args(Schedule)
_LEAST_PERIOD = 64
_VALUES_PER_CALL = 1 << 26  # the loop returns this often, for progress and for Ctrl-C
NO_WEIGHTS = frozen([])


class Trainer:
    """Holds a checkpoint and moves it on. It starts from `model`, or else from nothing."""

    def __init__(self, settings: Settings, classes: Any, model: FittedModel | None = None) -> None:
        self.settings, self.classes, self.steps = settings, classes, settings.steps or Steps()
        self.scaled = bool(settings.standardize)
        self.centred = self.scaled and bool(settings.fit_intercept)
        self.is_new = model is None
        if model is not None and model.checkpoint is not None:
            self.encoding, self.state = model.encoding, model.checkpoint.copy()
            shape, steps = self.state.weights.shape[1:], int(self.state.counts[STEPS])
            self.recorder = Recorder.blank(shape, steps + 1)
            if model.history is not None:
                self.recorder = Recorder.continuing(model.history)
            self._rescale(np.zeros_like(self.state.moments))

    def learn(self, dataset: Dataset, epochs: int, tracks_loss: bool) -> Sample:
        """Take in the rows' terms and moments, step through the rows, and return a few of them."""
        settings, rows = self.settings, len(dataset)
        design = build_design(
            dataset.columns, dataset.weights, settings.missing, settings.fit_intercept
        )
        if self.is_new:
            self._start(design, len(dataset.classes))
        plan = self._make_room(design, epochs, tracks_loss)
        row_weights = self._count(dataset)
        self._rescale(_moments_of(design))
        block, centres = self._block(dataset, design)
        scaling, labels = self.scaling.copy(), frozen(dataset.labels, np.int32)
        scaling[OFFSETS, : len(centres)] -= centres
        self._add_by_class(block, centres, dataset)
        records, first = self.recorder.records, int(self.state.counts[STEPS]) // plan.stride + 1
        if self.is_new:
            self.is_new, self.recorder.since = False, int(tracks_loss)
            records[0] = self.in_units()
        together = max(_VALUES_PER_CALL // (block.dense.size + block.values.size + 20 * rows), 1)
        calls = range(0, epochs, together)
        for done in calls if len(calls) == 1 else tracked("Training", calls, len(calls)):
            self.run(block, labels, row_weights, plan, min(together, epochs - done), scaling)
            if not np.abs(self.state.weights).max() < LARGEST_WEIGHT:
                raise self.diverged("the weights grew too large to compute with")
        if centres.any():
            new = records[first : int(self.state.counts[STEPS]) // plan.stride + 1]
            new[..., -1] -= new[..., : len(centres)] @ centres
        return sample_of(block, centres, labels, row_weights)

    def count_rows_once(self, epochs: int) -> None:
        """After many epochs, the average and an adaptive step would all but ignore new rows."""
        weights, counts = self.state.weights, self.state.counts
        if self.steps.schedule == "adaptive":
            weights[0], counts[VISITS] = weights[1], counts[ROWS]
            counts[SQUARES] /= epochs

    def run(
        self, block: Block, labels: Ints, weights: Floats, plan: Plan, epochs: int, scaling: Floats
    ) -> None:
        state, recorder = self.state, self.recorder
        moving = state.weights, state.counts, recorder.records, recorder.losses
        take_steps(block, labels, weights, plan, epochs, self.length, scaling, *moving)

    def in_units(self, centres: Floats | None = None) -> Floats:
        """The weights on the columns as they are, or less `centres`."""
        coefs, offsets = self.state.weights[1] * self.scaling[FACTORS], self.scaling[OFFSETS]
        if self.encoding.intercept:
            count = self.encoding.numbers
            offsets = offsets[:count]
            if self.steps.is_averaged and is_sorted(self.state):
                coefs[:, -1] = intercepts_from_means(coefs, self.state, self._class_weights())
                offsets = np.zeros(count)
            distances = offsets if centres is None else offsets - centres
            coefs[:, -1] -= coefs[:, :count] @ distances
        return coefs

    def model(
        self, notes: tuple[Note, ...] = (), losses: Callable[[Floats], Floats] | None = None
    ) -> FittedModel:
        """The model as it stands. Later steps do not change it."""
        state = self.state.copy()
        means, lows, highs = state.moments[MEANS], state.moments[LOWS], state.moments[HIGHS]
        centres = means * (is_distant(means, lows, highs) & self.centred)
        encoding, counts = self._encoding_at(centres, means), state.counts.tolist()
        latest = counts[LOSS] / (counts[LOSS_MASS] or np.nan)
        history = self.recorder.history(
            int(counts[STEPS]), self.in_units(), encoding, losses or latest
        )
        fitted = encoding, self.classes, self.in_units(centres), float(self.settings.C), lows, highs
        return FittedModel(self.settings, *fitted, notes, checkpoint=state, history=history)

    def diverged(self, symptom: str) -> ConvergenceError:
        return ConvergenceError(
            f"The gradient steps diverged with a step size of {self.steps.step_size:g}: {symptom}. "
            "Use a smaller step, and standardise the columns."
        )

    def _start(self, design: Design, classes: int) -> None:
        self.encoding = encoding = design.encoding
        weights = np.zeros((2, 1 if classes == 2 else classes, encoding.width))
        if self.steps.start == "ones":
            weights += _is_used(design)
        moments = np.zeros((5, encoding.numbers))
        by_class = np.zeros(classes), np.zeros((classes, encoding.width))
        self.state = Checkpoint(weights, moments, *by_class, np.zeros(len(COUNTS)))
        self.recorder = Recorder.blank(weights.shape[1:])

    def _make_room(self, design: Design, epochs: int, tracks_loss: bool) -> Plan:
        """Add the design's new terms, at a weight of 0, and plan its epochs."""
        self.encoding, places = joined_terms(self.encoding, design.encoding)
        width = self.encoding.width
        self.state = self.state.widened(width, places)
        terms = width if width < 8 * _LEAST_PERIOD else int(_is_used(design).sum())
        plan = plan_of(self.settings, len(design), terms, self.recorder.stride, tracks_loss)
        done = int(self.state.counts[STEPS])
        end = done + epochs * -(-len(design) // plan.batch)
        self.recorder = self.recorder.refitted(done, end, width, places)
        return plan._replace(stride=self.recorder.stride)

    def _count(self, dataset: Dataset) -> Floats:
        """Count the rows in, and return their weights in the loss."""
        totals, counts, weights = self.state.class_totals, self.state.counts, dataset.weights
        totals += dataset.class_totals()
        if self.settings.class_weight is not None:
            each = self._class_weights()[dataset.labels]
            weights = each if weights is None else each * weights
        count_changes(counts, dataset.labels, dataset.class_totals())
        counts[ROWS] += len(dataset)
        counts[TOTAL] += dataset.class_totals().sum()
        counts[MASS] += len(dataset) if weights is None else weights.sum()
        return NO_WEIGHTS if weights is None else frozen(weights)

    def _class_weights(self) -> Floats:
        no_rows = Dataset(cast(Columns, None), np.arange(0), self.classes)
        return class_weights(self.settings, no_rows, self.state.class_totals[:, None])[:, 0]

    def _add_by_class(self, block: Block, centres: Floats, dataset: Dataset) -> None:
        sums, labels = self.state.class_sums, frozen(dataset.labels, np.int32)
        weights = NO_WEIGHTS if dataset.weights is None else frozen(dataset.weights)
        add_by_class(block, labels, weights, unit_scaling(block.width), sums)
        sums[:, : len(centres)] += dataset.class_totals()[:, None] * centres

    def _rescale(self, more: Floats) -> None:
        encoding, state = self.encoding, self.state
        self.scaling = unit_scaling(encoding.width)
        self.length = len(encoding.gap_levels) + encoding.intercept + 0.0
        self.length += absorb(
            state.moments, more, state.counts[TOTAL], self.scaled, self.centred, self.scaling
        )

    def _block(self, dataset: Dataset, design: Design) -> tuple[Block, Floats]:
        """The rows, copied only to fill gaps or add flags; and what was subtracted from them."""
        columns, means = cast(Columns, dataset.columns), self.state.moments[MEANS]
        centres = np.zeros(len(means))
        if columns.is_sparse and self.centred:  # putting off a distant offset would lose digits
            centres = np.where(design.summary.centres != 0, means, 0.0)
        return self._encoding_at(centres, means).block(columns, design.has_gaps), centres

    def _encoding_at(self, centres: Floats, means: Floats) -> Encoding:
        fills = np.zeros(len(means)) if self.settings.missing == "zero" else means
        return replace(self.encoding, centres=centres, fills=fills)


def plan_of(settings: Settings, rows: int, terms: int, stride: int, tracks_loss: bool) -> Plan:
    steps = settings.steps or Steps()
    return Plan(
        batch=rows if steps.batch_size == "all" else min(int(steps.batch_size), rows),
        order=_ORDERS.index(steps.order),
        seed=int(settings.random_state) % 2**63,
        step=steps.step_size,
        schedule=_SCHEDULES.index(steps.schedule),
        C=float(settings.C),
        averaged=steps.is_averaged,
        period=max(terms // 8, _LEAST_PERIOD),  # a settlement touches every term
        stride=stride,
        tracks_loss=tracks_loss,
    )


def _moments_of(design: Design) -> Floats:
    moments, summary = design.moments, design.summary
    means = moments.means[0] + design.encoding.centres
    return np.array([moments.observed[0], moments.spreads[0], means, summary.lows, summary.highs])


def _is_used(design: Design) -> Floats:
    """1 for every term but the levels that only held-out rows have, which must change nothing."""
    used = np.ones(design.encoding.width)
    if design.encoding.gap_levels:
        used[design.encoding.numbers :] = design.squares[design.encoding.numbers :] > 0
    return used
