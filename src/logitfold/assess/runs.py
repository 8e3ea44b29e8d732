"""Runs each method for one model on one table, and remembers the k-fold runs."""

from dataclasses import replace
from typing import Any

import numpy as np

from logitfold.arrays import Ints
from logitfold.assess.bootstrap import bootstrap
from logitfold.assess.cautions import split_notes, too_few_groups
from logitfold.assess.learners import Learner
from logitfold.assess.losses import Rule
from logitfold.assess.predictions import Predictions
from logitfold.assess.ranking import has_pairs, pooling_is_harmless
from logitfold.assess.scores import Scores
from logitfold.assess.splits import Method, Source, Split, partitions, splits_of
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.model.resampling.held_out import HeldOut
from logitfold.notes import counted
from logitfold.progress import listening, tracked
from logitfold.solve.folds import grouped_folds, stratified_folds

_STAND_IN_FOLDS = 10


class Runner:
    """Repeat `r` of a method adds `r` to the seed of the folds and to that of the trainer."""

    def __init__(
        self, learner: Learner, dataset: Dataset, source: Source | None, rule: Rule, seed: int
    ) -> None:
        self.learner, self.dataset, self.source = learner, dataset, source
        self.rule, self.seed = rule, seed
        self._k_folds: dict[tuple[int, int], Scores] = {}

    def run(self, method: Method, repeat: int, draws: int) -> list[Scores]:
        """One repeat of a method. A splitter that goes round several times gives several runs."""
        if isinstance(method, int):
            return [self.k_fold(method, repeat)]
        if method == "loo":
            return [self._leave_one_out(repeat)]
        if method == "bootstrap":
            learner = self.learner.reseeded(repeat)
            return [bootstrap(learner, self.dataset, self.rule, draws, self.seed + repeat)]
        splits = splits_of(method, self.dataset, self.source, repeat)
        if rounds := partitions(splits, len(self.dataset)):
            runs = [self._partition(folds, repeat) for folds in rounds]
        else:
            runs = [self._splits(splits, repeat)]
        notes = tuple(split_notes(splits, self.dataset))
        runs[0].run = replace(runs[0].run, notes=runs[0].run.notes + notes)
        return runs

    def test(self, test: Dataset, repeat: int) -> Scores:
        held = self.learner.reseeded(repeat).test(test)
        new_classes = len(test.classes) - len(self.dataset.classes)
        logs = np.pad(held.log_probabilities, [(0, 0), (0, new_classes)], constant_values=-np.inf)
        run = self._predictions(replace(held, log_probabilities=logs), test)
        return Scores(run, self.rule, resampled=False)

    def k_fold(self, count: int, repeat: int) -> Scores:
        if count > len(self.dataset):
            raise LogitfoldError(
                f"cv asks for {count:,} folds, but there are only "
                f'{counted(len(self.dataset), "labelled row")}. Use fewer folds, or "loo".'
            )
        if (count, repeat) not in self._k_folds:
            folds = self._deal(self.dataset.groups, count, repeat)
            scores = self._partition(folds, repeat)
            if (made := scores.run.fold_count) < count:
                scores.run = replace(
                    scores.run, notes=(*scores.run.notes, too_few_groups(made, count))
                )
            self._k_folds[count, repeat] = scores
        return self._k_folds[count, repeat]

    def _deal(self, groups: Ints | None, count: int, repeat: int) -> Ints:
        if groups is None:
            return stratified_folds(self.dataset.labels, count, self.seed + repeat)
        return grouped_folds(self.dataset.labels, groups, count, self.seed + repeat)

    def _leave_one_out(self, repeat: int) -> Scores:
        learner, groups = self.learner.reseeded(repeat), self.dataset.groups
        held = learner.rows() if groups is None else learner.folds(groups)
        folds = np.arange(len(self.dataset), dtype=np.int32) if groups is None else groups
        run = self._predictions(held, self.dataset, folds=folds, one_unit_each=True)
        return Scores(run, self.rule, stratified=self._stand_in(run, groups, repeat))

    def _partition(self, folds: Ints, repeat: int) -> Scores:
        run = self._on_folds(folds, repeat)
        stand_in = None if has_pairs(run) else self._stand_in(run, folds, repeat)
        return Scores(run, self.rule, stratified=stand_in)

    def _on_folds(self, folds: Ints, repeat: int) -> Predictions:
        held = self.learner.reseeded(repeat).folds(folds)
        return self._predictions(held, self.dataset, folds=folds)

    def _stand_in(self, run: Predictions, units: Ints | None, repeat: int) -> Scores | None:
        """A run on folds that mix the classes, where pooling this one would bias the AUC."""
        if pooling_is_harmless(run):
            return None
        labels = self.dataset.labels
        common = labels == np.bincount(labels).argmax()
        most = np.count_nonzero(common if units is None else np.bincount(units[common]))
        count = min(max(int(most), 2), _STAND_IN_FOLDS)
        if units is self.dataset.groups and (count, repeat) in self._k_folds:
            return self._k_folds[count, repeat]
        return Scores(self._on_folds(self._deal(units, count, repeat), repeat), self.rule)

    def _splits(self, splits: list[Split], repeat: int) -> Scores:
        learner, dataset, results = self.learner.reseeded(repeat), self.dataset, []
        for split in tracked("Refitting", splits, len(splits)):
            with listening(None):
                results.append(learner.split(split.training_rows(len(dataset)), split.test))
        rows = np.concatenate([split.test for split in splits])
        units = None if dataset.groups is None else dataset.groups[rows]
        run = Predictions(
            np.concatenate([held.log_probabilities for held in results]),
            dataset.labels[rows],
            None if dataset.weights is None else dataset.weights[rows],
            rows if units is None and np.bincount(rows).max() > 1 else units,
            np.repeat(np.arange(len(splits)), [len(split.test) for split in splits]),
            rows,
            C=np.concatenate([np.ravel(held.C) for held in results]),
            notes=tuple(note for held in results for note in held.notes),
            counts={"refitted": len(splits)},
            are_probabilities=learner.gives_probabilities,
        )
        if not run.class_totals().any():
            raise LogitfoldError("Every row that cv holds out has a weight of 0. Hold out others.")
        return Scores(run, self.rule)

    def _predictions(self, held: HeldOut, scored: Dataset, **layout: Any) -> Predictions:
        return Predictions(
            held.log_probabilities,
            scored.labels,
            scored.weights,
            scored.groups,
            C=np.ravel(held.C),
            notes=tuple(held.notes),
            counts=dict(held.counts),
            are_probabilities=self.learner.gives_probabilities,
            follows_class_shares=self.learner.follows_class_shares,
            n_jobs=self.learner.n_jobs,
            **layout,
        )
