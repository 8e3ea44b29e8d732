"""How well a model predicts rows that it has not seen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from logitfold.assess.cautions import shared_groups, table_notes
from logitfold.assess.evaluation import Evaluation
from logitfold.assess.learners import learner_for, require_offered, settings_of
from logitfold.assess.losses import Rule
from logitfold.assess.runs import Runner
from logitfold.assess.scores import Scores
from logitfold.assess.splits import Method, Source, as_method, row_count, source_of
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset, as_dataset, as_test_dataset
from logitfold.model.settings import require
from logitfold.progress import tracked
from logitfold.tables.labels import find_class

DRAWS = 200


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    repeats: int = 1,
    groups: Any = None,
    sample_weight: Any = None,
    test: tuple[Any, Any] | None = None,
    positive: Any = None,
    threshold: float = 0.5,
    random_state: int | None = 0,
    draws: int = DRAWS,
    test_groups: Any = None,
    test_weight: Any = None,
) -> Evaluation:
    """Estimate a model's error, log loss, Brier score and AUC on new rows, with 95% intervals.

    Parameters
    ----------
    model : a logitfold model, or any scikit-learn classifier or pipeline. It is never changed.
    X, y : the table and its labels. Rows with no label are left out and counted in a note.
    cv : a number of stratified, shuffled folds; "loo" for exact leave-one-out; "bootstrap"; a
        scikit-learn splitter; or `(train, test)` pairs of row numbers.
    repeats : how many times to run the method, reseeding the folds and the trainer each time.
    groups : each row's group, such as a patient. A group is held out, drawn and counted whole.
    sample_weight : how many rows each row stands for.
    test : a separate `(X, y)` to score in place of `cv`.
    test_groups, test_weight : the groups and weights of the test rows.
    positive : the class that counts as the event. By default, the second of two.
    threshold : the event is predicted where its probability is above this.
    random_state : the seed of the folds and of the bootstrap.
    draws : the number of bootstrap draws.
    """
    source = source_of(X, groups, test)
    require_offered(model, cv if test is None else None, X, source.test_X)
    dataset, test_set = prepare(model, X, y, sample_weight, groups, test, test_weight, test_groups)
    runner = runner_for(model, dataset, source, positive, threshold, random_state)
    return evaluation_of(runner, as_method(cv), repeats, draws, test_set)


def evaluate_dataset(
    model: Any,
    dataset: Dataset,
    *,
    cv: Any = 10,
    repeats: int = 1,
    test: Dataset | None = None,
    positive: Any = None,
    threshold: float = 0.5,
    random_state: int | None = 0,
    draws: int = DRAWS,
) -> Evaluation:
    """`evaluate`, for one of our models or its `Settings`, on data that is already checked."""
    require_offered(model, cv if test is None else None, dataset.columns)
    runner = runner_for(model, dataset, None, positive, threshold, random_state)
    return evaluation_of(runner, as_method(cv), repeats, draws, test)


def prepare(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    test: Any,
    test_weight: Any,
    test_groups: Any,
) -> tuple[Dataset, Dataset | None]:
    """The user's table and test set, checked."""
    if test is None and (test_weight is not None or test_groups is not None):
        raise LogitfoldError("test_weight and test_groups need a test set. Pass test=(X, y).")
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise LogitfoldError(f"test must be a pair (X, y), but it is a {type(test).__name__}.")
    settings = settings_of(model)

    def read(view: Callable[[Any], Any]) -> tuple[Dataset, Dataset | None]:
        categorical = settings.categorical if settings else None
        dataset = _with_own_weights(as_dataset(view(X), y, sample_weight, groups, categorical))
        if test is None:
            return dataset, None
        test_set = as_test_dataset(dataset, view(test[0]), test[1], test_weight, test_groups)
        notes = (*test_set.notes, *shared_groups(groups, test_groups))
        return dataset, _with_own_weights(replace(test_set, notes=notes))

    try:
        return read(lambda table: table)
    except LogitfoldError:
        if settings or not hasattr(X, "__len__"):
            raise
        # A pipeline may take what is no table to us, such as documents. Only its length matters.
        return read(lambda table: np.zeros((row_count(table), 1)))


def runner_for(
    model: Any,
    dataset: Dataset,
    source: Source | None,
    positive: Any,
    threshold: float,
    random_state: int | None,
) -> Runner:
    """Check the options that every method shares."""
    is_share = isinstance(threshold, Real) and 0 < float(threshold) < 1
    require(is_share, "threshold", threshold, "a probability between 0 and 1")
    seed = fixed_seed(random_state)
    two_classes = len(dataset.classes) == 2
    event = 1 if two_classes else None
    if positive is not None:
        event = find_class(dataset.classes, positive)
    if event is None and threshold != 0.5:
        raise LogitfoldError(
            f"threshold is {threshold}, but with {len(dataset.classes)} classes it is not clear "
            "whose probability it applies to. Name that class with positive."
        )
    if dataset.groups is not None and dataset.groups.min() == dataset.groups.max():
        raise LogitfoldError(
            "Every row is in the same group, so none can be held out. Check the groups, or "
            "leave them out."
        )
    rule = Rule(event, float(threshold), two_classes)
    return Runner(learner_for(model, dataset, source), dataset, source, rule, seed)


def fixed_seed(random_state: int | None) -> int:
    """The seed, or a fresh one for None."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    require_count("random_state", random_state, 0)
    return int(random_state)


def require_count(argument: str, value: Any, least: int) -> None:
    is_count = isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
    require(is_count, argument, value, f"a whole number from {least}")


def evaluation_of(
    runner: Runner, method: Method, repeats: int, draws: int, test: Dataset | None
) -> Evaluation:
    """Run a method `repeats` times, or score `test` in its place."""
    require_count("repeats", repeats, 1)
    require_count("draws", draws, 1)
    if test is None:
        is_fixed = method == "loo" or isinstance(method, list)
        runs = _repeated(
            lambda repeat: runner.run(method, repeat, draws), repeats, runner, is_fixed
        )
    else:
        runs = _repeated(lambda repeat: [runner.test(test, repeat)], repeats, runner, True)
    dataset = runner.dataset
    scored = dataset if test is None else test
    return Evaluation(
        "test" if test is not None else _method_name(method, runs[0]),
        runs,
        classes=scored.classes,
        kept=scored.kept,
        input_rows=scored.input_rows,
        training_totals=dataset.class_totals(),
        grouped=scored.groups is not None,
        table_notes=partial(table_notes, dataset, test),
    )


def _repeated(
    run: Callable[[int], list[Scores]], repeats: int, runner: Runner, is_fixed: bool
) -> list[Scores]:
    if repeats == 1 or (is_fixed and not runner.learner.is_random):
        return run(0) * repeats
    rounds = tracked("Repeats", runner.learner.each(run, repeats), repeats)
    return [each for runs in rounds for each in runs]


def _method_name(method: Method, first: Scores) -> str:
    if isinstance(method, str):
        return "leave-one-out" if method == "loo" else method
    return f"{first.run.fold_count}-{'fold' if first.run.rows is None else 'split'}"


def _with_own_weights(dataset: Dataset) -> Dataset:
    """Figures are worked out on demand, by when the caller may have reused the array."""
    return dataset if dataset.weights is None else replace(dataset, weights=dataset.weights.copy())
