"""Running totals over bootstrap draws, so that no draw's predictions need be kept."""

from collections import defaultdict

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.assess.calibration import calibration_lines
from logitfold.assess.losses import LOSSES, Rule, log_odds, row_losses, weighted_mean
from logitfold.assess.predictions import Predictions
from logitfold.assess.ranking import Ranking, contested_classes
from logitfold.model.dataset import Dataset
from logitfold.notes import Note

_CELLS_IN_CACHE = 1 << 15


class Tally:
    """Each draw's figures on the rows that it drew ("in"), on "all", and on the rest ("out")."""

    def __init__(self, dataset: Dataset, rule: Rule, are_probabilities: bool) -> None:
        self.dataset, self.rule, self.are_probabilities = dataset, rule, are_probabilities
        self.calibrates = are_probabilities and rule.positive is not None
        rows, weights = len(dataset), dataset.weights
        self.times_out = np.zeros(rows)
        self._weights = np.ones(rows) if weights is None else weights / weights.max()
        self._loss_out = {name: np.zeros(rows) for name in LOSSES}
        self._chance_out = np.zeros((rows, len(dataset.classes)))
        self._by_draw: dict[tuple[str, str], list[Floats]] = defaultdict(list)

    def add(self, log_probabilities: Floats, counts: Ints, C: Floats, chosen: Ints) -> None:
        """Count the `chosen` draws of a batch."""
        self._by_draw["C", "in"].append(np.broadcast_to(C, len(counts))[chosen])
        step = max(1, _CELLS_IN_CACHE // len(self.dataset))
        for start in range(0, len(chosen), step):
            part = chosen[start : start + step]
            self._add(log_probabilities[part], counts[part])

    def by_draw(self, name: str, part: str) -> Floats:
        return np.concatenate(self._by_draw[name, part])

    def chosen_C(self) -> Floats:
        return self.by_draw("C", "in")

    def rows_out(self) -> Ints:
        return self.by_draw("rows", "out").astype(int)

    def out_of_bag_losses(self, name: str) -> Floats:
        """Each row's mean loss in the draws that missed it, for the rows that any draw missed."""
        rows = self.times_out > 0
        return self._loss_out[name][rows] / self.times_out[rows]

    def out_of_bag_loss(self, name: str) -> float:
        return float(weighted_mean(self.out_of_bag_losses(name), self._weights[self.times_out > 0]))

    def out_of_bag_predictions(self, notes: tuple[Note, ...]) -> Predictions:
        """Each row's mean probabilities in the draws that missed it."""
        dataset, rows = self.dataset, np.flatnonzero(self.times_out)
        with np.errstate(divide="ignore"):
            logs = np.log(self._chance_out[rows] / self.times_out[rows, None])
        return Predictions(
            logs,
            dataset.labels[rows],
            None if dataset.weights is None else dataset.weights[rows],
            None if dataset.groups is None else dataset.groups[rows],
            rows=None if len(rows) == len(dataset) else rows,
            C=self.chosen_C(),
            notes=notes,
            are_probabilities=self.are_probabilities,
        )

    def _add(self, logs: Floats, counts: Ints) -> None:
        missed = (counts == 0).astype(float)
        parts = {"in": counts * self._weights, "all": self._weights, "out": missed * self._weights}
        self.times_out += missed.sum(axis=0)
        self._by_draw["rows", "out"].append(missed.sum(axis=1))
        for label in range(logs.shape[-1]):
            self._chance_out[:, label] += np.einsum("dr,dr->r", np.exp(logs[..., label]), missed)
        with np.errstate(invalid="ignore"):  # a small table's draw may miss no row
            self._add_losses(logs, parts, missed)
        self._add_aucs(logs, parts)
        if self.calibrates and (event := self.rule.positive) is not None:
            is_event = self.dataset.labels == event
            lines = calibration_lines(log_odds(logs, event), is_event, self._weights)
            self._by_draw["intercept", "all"].append(lines[:, 0])
            self._by_draw["slope", "all"].append(lines[:, 1])

    def _add_losses(self, logs: Floats, parts: dict[str, Floats], missed: Floats) -> None:
        for name in LOSSES:
            losses = row_losses(name, logs, self.dataset.labels, self.rule)
            if name != "error" and not self.are_probabilities:
                losses[:] = np.nan
            for part, weights in parts.items():
                self._by_draw[name, part].append(weighted_mean(losses, weights))
            self._loss_out[name] += losses.sum(axis=0, where=missed > 0)

    def _add_aucs(self, logs: Floats, parts: dict[str, Floats]) -> None:
        totals, counted = np.zeros((2, len(parts), len(logs)))
        for label in contested_classes(logs.shape[-1]):
            ranking, is_event = Ranking(log_odds(logs, label)), self.dataset.labels == label
            aucs = np.array([ranking.auc(is_event, weights) for weights in parts.values()])
            totals += np.where(np.isnan(aucs), 0, aucs)
            counted += ~np.isnan(aucs)
        for part, total, count in zip(parts, totals, counted, strict=True):
            self._by_draw["auc", part].append(total / np.where(count, count, np.nan))
