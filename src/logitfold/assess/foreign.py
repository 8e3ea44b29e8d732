"""Any other scikit-learn classifier or pipeline: cloned and refitted for every training set."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from inspect import Parameter, signature
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing, indexable

from logitfold.arrays import Floats, Ints
from logitfold.assess.ranking import fold_members
from logitfold.assess.splits import Source, row_count
from logitfold.errors import LogitfoldError, LogitfoldTypeError, SeparationError
from logitfold.model.dataset import Dataset
from logitfold.model.resampling.held_out import Draws, HeldOut
from logitfold.notes import Note
from logitfold.progress import tracked


@dataclass(frozen=True, eq=False)
class ForeignLearner:
    """Refits `model` on rows of the user's own `X`, so that pipelines see what they expect."""

    model: Any
    dataset: Dataset
    source: Source
    follows_class_shares = True
    n_jobs = 1

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.model, "predict_proba")

    @property
    def is_random(self) -> bool:
        return bool(self._seeds())

    def reseeded(self, repeat: int) -> ForeignLearner:
        seeds = {
            name: seed + repeat
            for name, seed in self._seeds().items()
            if isinstance(seed, Integral)
        }
        return replace(self, model=clone(self.model).set_params(**seeds))

    def each[T](self, work: Callable[[int], T], count: int) -> Iterator[T]:
        return map(work, range(count))

    def folds(self, folds: Ints) -> HeldOut:
        result = np.empty((len(folds), len(self.dataset.classes)))
        members = fold_members(folds)
        for fold, test in enumerate(tracked("Refitting", members, len(members))):
            result[test] = self._refit(np.flatnonzero(folds != fold), self._features(test))
        return self._held_out(result, len(members))

    def rows(self) -> HeldOut:
        return self.folds(np.arange(len(self.dataset.labels)))

    def split(self, train: Ints | None, test: Ints | None) -> HeldOut:
        return self._held_out(self._refit(train, self._features(test)), 1)

    def test(self, test: Dataset) -> HeldOut:
        X = self.source.test_X
        X = X if test.kept is None else _safe_indexing(indexable(X)[0], test.kept)
        return self._held_out(self._refit(None, X), 1)

    def draws(self, counts: Ints) -> Draws:
        rows, draws = counts.shape
        result = np.zeros((draws, rows, len(self.dataset.classes)))
        failed, everything = np.zeros(draws, dtype=bool), self._features(None)
        for draw in range(draws):
            try:
                result[draw] = self._refit(np.repeat(np.arange(rows), counts[:, draw]), everything)
            except SeparationError:
                failed[draw] = True
        return Draws(log_probabilities=result, C=np.full(draws, np.nan), failed=failed, notes=())

    def _seeds(self) -> dict[str, Any]:
        parameters = self.model.get_params(deep=True)
        return {name: seed for name, seed in parameters.items() if name.endswith("random_state")}

    def _features(self, rows: Any) -> Any:
        if self.dataset.kept is not None:
            rows = self.dataset.kept if rows is None else self.dataset.kept[rows]
        return self.source.X if rows is None else _safe_indexing(self.source.X, rows)

    def _refit(self, train: Ints | None, X: Any) -> Floats:
        dataset, rows = self.dataset, slice(None) if train is None else train
        present = np.unique(dataset.labels[rows])
        result = np.full((row_count(X), len(dataset.classes)), -np.inf)
        if len(present) == 1:
            result[:, present] = 0
            return result
        extras = {
            name: values[rows]
            for argument, values in (("sample_weight", dataset.weights), ("groups", dataset.groups))
            if values is not None and (name := _fit_argument(self.model, argument))
        }
        classes = np.array(dataset.classes.tolist())
        fitted = clone(self.model).fit(
            self._features(train), classes[dataset.labels[rows]], **extras
        )
        index = {value: label for label, value in enumerate(classes.tolist())}
        columns = [index[value] for value in np.asarray(fitted.classes_).tolist()]
        result[:, columns] = _log_probabilities(fitted, X)
        return result

    def _held_out(self, log_probabilities: Floats, fits: int) -> HeldOut:
        notes = () if self.gives_probabilities else (_no_probabilities(self.model),)
        return HeldOut(
            log_probabilities=log_probabilities,
            C=np.full(fits, np.nan),
            notes=notes,
            counts={"refitted": fits},
        )


def foreign_learner(model: Any, dataset: Dataset, source: Source | None) -> ForeignLearner:
    """Check that `model` is a classifier that can be evaluated on `dataset`."""
    is_estimator = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    if source is None or not (is_estimator and is_classifier(model)):
        raise LogitfoldTypeError(
            f"model is {model!r}, which is not a classifier. Pass LogitClassifier(), or any "
            "scikit-learn classifier or pipeline that ends in one."
        )
    if dataset.weights is not None and not _fit_argument(model, "sample_weight"):
        raise LogitfoldError(
            f"sample_weight was given, but {type(model).__name__} cannot be fitted with weights. "
            "Leave sample_weight out, or use a classifier whose fit takes it."
        )
    return ForeignLearner(model, dataset, replace(source, X=indexable(source.X)[0]))


def _fit_argument(model: Any, argument: str) -> str | None:
    """The keyword by which `argument` reaches the classifier, through pipelines and searches."""
    if hasattr(model, "steps") and isinstance(model.steps, list):
        step, last = model.steps[-1]
        inner = _fit_argument(last, argument)
        return inner and f"{step}__{inner}"
    parameters = signature(model.fit).parameters
    if argument in parameters:
        return argument
    if not any(each.kind is Parameter.VAR_KEYWORD for each in parameters.values()):
        return None
    if argument == "groups":
        return argument if "Group" in type(getattr(model, "cv", None)).__name__ else None
    return _fit_argument(model.estimator, argument) if hasattr(model, "estimator") else None


def _log_probabilities(fitted: Any, X: Any) -> Floats:
    if hasattr(fitted, "predict_proba"):
        chances = np.asarray(fitted.predict_proba(X), dtype=float)
        # A probability may have been rounded to 0, though the model's log-odds say otherwise.
        if not chances.all() and (exact := _from_log_odds(fitted, X, chances)) is not None:
            return exact
        with np.errstate(divide="ignore"):
            return np.log(chances)
    if hasattr(fitted, "decision_function"):
        return _log_softmax(fitted.decision_function(X))
    return _log_softmax(np.asarray(fitted.predict(X))[:, None] == fitted.classes_)


def _from_log_odds(fitted: Any, X: Any, chances: Floats) -> Floats | None:
    if not hasattr(fitted, "decision_function"):
        return None
    exact = _log_softmax(fitted.decision_function(X))
    agrees = exact.shape == chances.shape and np.abs(np.exp(exact) - chances).max() < 1e-6
    return exact if agrees else None


def _log_softmax(scores: Any) -> Floats:
    scores = np.asarray(scores, dtype=float)
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


def _no_probabilities(model: Any) -> Note:
    return Note(
        "no-probabilities",
        f"{type(model).__name__} gives no probabilities, so log loss, the Brier score and "
        "calibration are undefined. Its scores stand in for them in the error and the AUC.",
    )
