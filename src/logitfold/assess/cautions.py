"""Notes on whatever could make an estimate mislead."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from logitfold.assess.copies import find_copies, rows_also_in
from logitfold.assess.intervals import Estimate
from logitfold.assess.losses import weighted_mean
from logitfold.assess.scores import Scores
from logitfold.assess.splits import Split
from logitfold.model.dataset import Dataset
from logitfold.notes import Note, counted, listed
from logitfold.tables.levels import level_text
from logitfold.tables.series import as_series, factorise

_FEW_COPIES = 3  # one or two may be twins or a coincidence, and cannot move an estimate


def table_notes(dataset: Dataset, test: Dataset | None) -> Iterator[Note]:
    """Notes on the data, whatever the model."""
    yield from dataset.notes
    if test is not None:
        yield from test.notes
        if shared := rows_also_in(test, dataset):
            yield Note(
                "shared-rows",
                f"The training rows hold copies of {counted(shared, 'test row')}, too alike to be "
                "chance. Those rows are not new to the model; remove them from one side.",
            )
    elif (copies := find_copies(dataset)) and copies.count >= _FEW_COPIES:
        yield Note(
            "copies",
            f"{copies.count:,} rows ({copies.share:.1%}) are copies of other rows, too alike to be "
            "chance. A held-out row with a copy in training flatters the estimate. Remove the "
            "copies, or give them one group.",
        )


def shared_groups(training: Any, test: Any) -> Iterator[Note]:
    """Note groups on both sides, given each side's groups as the user wrote them."""
    if training is None or test is None:
        return
    known, found = ([*map(level_text, factorise(as_series(side))[1])] for side in (training, test))
    if shared := sorted(set(known).intersection(found)):
        yield Note(
            "shared-groups",
            f"The training rows include {len(shared):,} of the {counted(len(found), 'test group')} "
            f"({listed(shared, 3)}), so the test may flatter the model on new groups.",
        )


def split_notes(splits: Sequence[Split], dataset: Dataset) -> Iterator[Note]:
    """Note splits of the user's own that train on the rows or groups that they score."""
    groups = dataset.groups
    for split in splits:
        if split.train is not None and np.isin(split.test, split.train).any():
            message = "cv trains on some of the rows that it scores, which flatters the estimate."
            yield Note("split-overlap", message)
            return
        if groups is None:
            continue
        if np.isin(groups[split.test], groups[split.training_rows(len(dataset))]).any():
            yield Note(
                "split-groups",
                "cv puts rows of one group on both sides of a split, which flatters the estimate "
                "for new groups. Give a number of folds, or a splitter that keeps groups whole.",
            )
            return


def too_few_groups(groups: int, folds: int) -> Note:
    message = f"There are only {groups:,} groups, so each is a fold, in place of {folds:,} folds."
    return Note("few-groups", message)


def run_notes(runs: Sequence[Scores], classes: Any, method: str) -> Iterator[Note]:
    """The solver's notes, once for each kind and column, and notes on rare classes."""
    first_of_kind: dict[tuple[str, tuple[str, ...]], Note] = {}
    for scores in runs:
        for note in scores.run.notes:
            first_of_kind.setdefault((note.code, note.columns), note)
    yield from first_of_kind.values()
    if method.endswith("-fold") and not runs[0].stratified:
        yield from _rare_classes(runs[0], classes)
    for scores in runs:
        if impossible := _impossible_rows(scores, classes):
            yield impossible
            break


def _rare_classes(scores: Scores, classes: Any) -> Iterator[Note]:
    run = scores.run
    folds, sizes = run.fold_count, np.bincount(run.labels, minlength=len(classes))
    if len(rare := classes[(sizes > 0) & (sizes < folds)]):
        yield Note(
            "rare-class",
            f"{'Class' if len(rare) == 1 else 'Classes'} {listed(rare)} "
            f"{'has' if len(rare) == 1 else 'each have'} fewer rows than the {folds:,} folds, so "
            "some folds lack them. Figures that rest on so few rows are rough.",
        )


def _impossible_rows(scores: Scores, classes: Any) -> Note | None:
    run = scores.run
    if scores.value("log_loss") != np.inf:
        return None
    losses, weights = scores.losses("log_loss"), run.row_weights()
    impossible = np.isinf(losses) & (weights > 0)
    if not impossible.any():
        return Note("zero-probability", "Log loss is infinite: a true class got probability 0.")
    rest = weights * ~impossible
    return Note(
        "zero-probability",
        f"Log loss is infinite, because {counted(int(impossible.sum()), 'row')} of class "
        f"{listed(classes[np.unique(run.labels[impossible])])} got probability 0, as a class does "
        "when a training set lacks it."
        + (f" On the other rows it is {weighted_mean(losses, rest):.3f}." if rest.any() else ""),
    )


def is_distorted(scores: Scores) -> bool:
    """Whether holding out one class at a time has raised the error by more than a trifle.

    That takes two signs: undoing the shift in class shares lowers the error, and so do folds
    that keep the shares.
    """
    run, stratified = scores.run, scores.stratified
    if stratified is None or run.folds is None or not run.follows_class_shares:
        return False
    totals, logs = run.class_totals(), run.log_probabilities.copy()
    for label in np.flatnonzero(totals):
        held_out = np.bincount(run.folds, run.row_weights() * (run.labels == label))
        share_left = 1 - held_out[run.folds] / totals[label]
        # A little more than the shift, so that rounding does not settle exact ties.
        logs[:, label] -= 1.1 * np.log(np.maximum(share_left, 1e-300))
    logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
    restored = float(weighted_mean(1.0 * (scores.rule.predict(logs) != run.labels), run.weights))
    error, units = scores.value("error"), scores.sizes[1]
    trifle = max(np.sqrt(error * (1 - error) / units) / 2, 1.5 / units)
    return bool(error - max(restored, stratified.value("error")) > trifle)


def balance_note(error: Estimate, balanced: Estimate) -> Note:
    return Note(
        "class-balance",
        f"The error of {error.value:.1%} is too high: leaving a row out tilts the class shares "
        f"against it, and this model leans on those shares. Folds that keep the classes in "
        f"balance give {balanced.value:.1%}.",
    )
