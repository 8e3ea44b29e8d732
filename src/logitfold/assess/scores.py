"""The figures of one run. Each is worked out when it is first asked for."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from logitfold.arrays import Floats
from logitfold.assess import intervals
from logitfold.assess.calibration import Calibration, calibration
from logitfold.assess.decisions import Rates, rates
from logitfold.assess.intervals import UNDEFINED, Estimate
from logitfold.assess.losses import METRICS, Rule, log_odds, row_losses, weighted_mean
from logitfold.assess.predictions import Predictions
from logitfold.assess.ranking import RankSummary, fold_aucs, has_pairs, rank
from logitfold.assess.spread import Spread, by_unit, effective_sizes, influence_of, spread_of
from logitfold.threads import using_threads


@dataclass(frozen=True)
class Metrics:
    """The four headline figures."""

    error: Estimate
    log_loss: Estimate
    brier: Estimate
    auc: Estimate


class Scores:
    """Estimates and intervals from one set of held-out predictions.

    `resampled` is false for a separate test set, whose rows are independent of the fit.
    `stratified` holds a run on mixed folds, for when this run's own folds cannot give a fair AUC.
    """

    def __init__(
        self,
        run: Predictions,
        rule: Rule,
        *,
        resampled: bool = True,
        stratified: Scores | None = None,
    ) -> None:
        self.run, self.rule, self.resampled, self.stratified = run, rule, resampled, stratified
        self._spreads: dict[str, Spread] = {}

    def value(self, name: str) -> float:
        """One of the headline figures, without its interval."""
        if name != "auc":
            return self._spread(name).mean
        if self.stratified:
            return self.stratified.value(name)
        return self._ranks.auc if self._ranks else math.nan

    def estimate(self, name: str) -> Estimate:
        own = self.interval_around(name, self.value(name))
        if self.stratified is None or name == "auc" or not math.isfinite(own.value):
            return own
        # Where signal is weak, one row sways the intercept and the choice of C against itself.
        return intervals.stretched(own, self.stratified.estimate(name))

    def metrics(self) -> Metrics:
        return Metrics(*(self.estimate(name) for name in METRICS))

    def interval_around(self, name: str, value: float) -> Estimate:
        """The interval that this run's spread puts around `value`."""
        if math.isnan(value):
            return UNDEFINED
        if name == "auc":
            return self._auc_interval(value)
        spread = self._spread(name)
        if name == "error":
            return intervals.wilson(value, intervals.trials(spread), self.widened_reach)
        if name == "log_loss":
            return intervals.log_loss_interval(value, spread, self._reach, self._loss_widening)
        most = 1 if self.run.class_count == 2 else 2
        return intervals.brier_interval(value, spread, self._reach * self._loss_widening, most)

    def baseline(self, totals: Floats) -> Scores:
        """The same rows, each given the class shares in `totals`. Later classes get none."""
        run, shares = self.run, np.zeros(self.run.class_count)
        shares[: len(totals)] = totals / totals.sum()
        with np.errstate(divide="ignore"):
            logs = np.broadcast_to(np.log(shares), run.log_probabilities.shape)
        flat = Predictions(logs, run.labels, run.weights, run.units)
        return Scores(flat, self.rule, resampled=False)

    def doubt(self, name: str) -> float:
        """How far the method itself may be off, and in which direction."""
        return 0.0

    def difference_reach(self, name: str) -> float:
        """The standard errors to allow on a paired difference from this run."""
        if name in ("error", "auc") or not self.resampled:
            return self.widened_reach
        # Pairing cancels the luck of the rows, and leaves mostly that of the training sets.
        return self._reach * (self._loss_widening + intervals.PAIRED_WIDENING)

    def losses(self, name: str) -> Floats:
        if name != "error" and not self.run.are_probabilities:
            return np.full(len(self.run), np.nan)
        return row_losses(name, self.run.log_probabilities, self.run.labels, self.rule)

    def influence(self, name: str) -> Floats:
        """Each row's share in the figure's deviation from its true value."""
        if name != "auc":
            influence = influence_of(self.losses(name), self.run.weights)
        elif self.stratified:
            return self.stratified.influence(name)
        else:
            influence = self._ranked()[1]
        return by_unit(influence, self.run.rows)

    def rates(self, label: int) -> Rates:
        """Rates for one class: at the threshold if it is the event, else as the likeliest."""
        run, rule = self.run, self.rule
        if label == rule.positive:
            flagged = rule.flags(run.log_probabilities)
        else:
            flagged = rule.predict(run.log_probabilities) == label
        return rates(run, run.labels == label, flagged, self.widened_reach)

    def calibration(self) -> Calibration:
        run, event = self.run, self.rule.positive
        if event is None or not run.are_probabilities:
            return Calibration()
        scores = log_odds(run.log_probabilities, event)
        is_event = run.labels == event
        return calibration(scores, is_event, run.row_weights(), run.units, self.widened_reach)

    def by_fold(self, name: str) -> Any:
        """Each fold's "rows", "C" or headline figure. A fold that lacks a class has no AUC."""
        run = self.run
        folds = np.zeros(len(run), dtype=np.int8) if run.folds is None else run.folds
        if name == "rows":
            return np.bincount(folds)
        if name == "C":
            return np.full(run.fold_count, np.nan if run.C is None else run.C)
        if name == "auc":
            return fold_aucs(run) if run.fold_count < len(run) else np.full(len(run), np.nan)
        weights = run.row_weights()
        losses = np.where(weights > 0, self.losses(name), 0) * weights
        with np.errstate(invalid="ignore"):
            return np.bincount(folds, losses) / np.bincount(folds, weights)

    @property
    def widened_reach(self) -> float:
        return self._reach * (intervals.WIDENING if self.resampled else 1.0)

    @cached_property
    def sizes(self) -> tuple[float, float]:
        """The effective numbers of rows and of independent units."""
        return effective_sizes(len(self.run), self.run.weights, self.run.units)

    @cached_property
    def _reach(self) -> float:
        if self.run.units is None:
            return intervals.NORMAL_REACH
        return intervals.student_reach(self.sizes[1])

    def _spread(self, name: str) -> Spread:
        if name not in self._spreads:
            self._spreads[name] = spread_of(self.losses(name), self.run.weights, self.run.units)
        return self._spreads[name]

    @cached_property
    def _loss_widening(self) -> float:
        if not self.resampled:
            return 1.0
        expected = 0.0
        for column in self.run.log_probabilities.T:
            finite = np.maximum(column, -1e300)
            expected -= float(weighted_mean(np.exp(finite) * finite, self.run.weights))
        return intervals.loss_widening(self._spread("log_loss").mean, expected)

    def _auc_interval(self, value: float) -> Estimate:
        if self.stratified:
            return self.stratified.interval_around("auc", value)
        if self._ranks is None:
            return UNDEFINED
        return intervals.auc_interval(value, self._ranks, self._reach, self.resampled)

    @cached_property
    def _ranks(self) -> RankSummary | None:
        return self._ranked()[0]

    def _ranked(self) -> tuple[RankSummary | None, Floats]:
        within_folds = not self.run.one_unit_each and has_pairs(self.run)
        with using_threads(self.run.n_jobs):
            return rank(self.run if within_folds else replace(self.run, folds=None))
