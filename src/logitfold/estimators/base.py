"""What the estimators share: scikit-learn's conventions over a `FittedModel`."""

import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self, cast

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state

from logitfold.arrays import Floats
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import as_dataset
from logitfold.model.fitted import SMALL_TABLE, FittedModel, to_probabilities
from logitfold.model.settings import Missing, Settings
from logitfold.model.storage.file import save_model
from logitfold.model.train import fit_model
from logitfold.notes import Note, counted, warn
from logitfold.solve.loss import log_softmax
from logitfold.tables.columns import GAP
from logitfold.tables.frames import conform
from logitfold.tables.labels import check_weights, encode_labels
from logitfold.tables.lazy import is_lazy, require_memory
from logitfold.tables.levels import level_text, match_levels
from logitfold.threads import using_threads


class NotFittedError(LogitfoldError, exceptions.NotFittedError):
    """A model was used before it was fitted."""


class Classifier(ClassifierMixin, BaseEstimator):
    """The methods and fitted attributes of both estimators."""

    C: Any
    fit_intercept: bool
    standardize: bool
    missing: Missing
    categorical: Any
    class_weight: Any
    random_state: Any
    n_jobs: int | None
    _model: FittedModel | None = None

    def settings(self) -> Settings:
        """The estimator's arguments, checked and frozen."""
        raise NotImplementedError

    def _shared_settings(self, **own: Any) -> Settings:
        seed, categorical = self.random_state, self.categorical
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31))
        if categorical is not None:
            is_list = isinstance(categorical, Iterable) and not isinstance(categorical, str)
            categorical = tuple(categorical) if is_list else (categorical,)
        return Settings(
            C=self.C,
            fit_intercept=self.fit_intercept,
            standardize=self.standardize,
            missing=self.missing,
            categorical=categorical,
            class_weight=self.class_weight,
            random_state=cast(int, seed),
            n_jobs=self.n_jobs,
            **own,
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the preprocessing and the coefficients.

        `sample_weight` counts rows. `groups` marks rows that are not independent, which the choice
        of C then keeps together. Rows with no label are left out and counted in `notes_`.
        """
        settings = self.settings()
        if settings.steps is not None or settings.l1_ratio > 0:
            require_memory(X, "Training by gradient steps" if settings.steps else "The lasso")
        if len(getattr(y, "shape", ())) == 2 or (isinstance(y, list) and np.ndim(y[:1]) == 2):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, exceptions.DataConversionWarning, stacklevel=2)
        with _reading(X, settings):
            dataset = as_dataset(X, y, sample_weight, groups, settings.categorical)
        self.model_ = fit_model(settings, dataset)
        warn(self.model_.notes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        probabilities, notes = self._apply(X, to_probabilities)
        warn(notes)
        return probabilities

    def predict_log_proba(self, X: Any) -> Floats:
        """The logs of `predict_proba`, which stay finite where that rounds to 0."""
        logs, notes = self._apply(X, log_softmax)
        warn(notes)
        return logs

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second class; or, with more classes, a score for each."""
        scores, notes = self._apply(X, np.asarray)
        warn(notes)
        return scores[:, 1].copy() if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Any:
        """Each row's most likely class, or the class that a saved threshold picks."""
        probabilities, notes = self._apply(X, to_probabilities)
        warn(notes)
        return self.classes_[self.model_.decide(probabilities)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labelled rows that `predict` gets right."""
        # scikit-learn's own refuses gaps and many types of label, which `fit` accepts.
        probabilities, notes = self._apply(X, to_probabilities)
        labels, found = encode_labels(y, rows := len(probabilities))
        weights, labelled = check_weights(sample_weight, rows), labels != GAP
        weights = labelled if weights is None else weights * labelled
        if not weights.any():
            raise LogitfoldError("No row has both a label and a weight. Give some that do.")
        if unlabelled := rows - int(labelled.sum()):
            message = f"Left out {counted(unlabelled, 'row')} with no label."
            notes.append(Note("unlabelled", message))
        warn(notes)
        known = [*map(level_text, self.classes_.tolist())]
        places, _ = match_levels(map(level_text, found.tolist()), known)
        truth = np.array([GAP if place is None else place for place in places])[labels]
        return float(np.average(truth == self.model_.decide(probabilities), weights=weights))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its preprocessing, as JSON. `logitfold.load` reads it."""
        save_model(self.model_, path)

    def _apply(self, X: Any, finish: Callable[[Floats], Floats]) -> tuple[Floats, list[Note]]:
        model = self.model_
        is_small = type(X) is np.ndarray and X.size <= SMALL_TABLE
        if is_small and (values := model.apply_plainly(X, finish)) is not None:
            return np.ascontiguousarray(values), []
        with _reading(X, model.settings):
            columns, notes = conform(X, model.encoding.schema, type(self).__name__)
        values, surprises = model.apply(columns, finish)
        return values, notes + surprises

    def _current(self) -> FittedModel | None:
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return self._current() is not None

    @property
    def model_(self) -> FittedModel:
        if (model := self._current()) is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return model

    @model_.setter
    def model_(self, model: FittedModel) -> None:
        self._model = model

    @property
    def classes_(self) -> Any:
        return self.model_.classes

    @property
    def coef_(self) -> Floats:
        """A coefficient for each of `terms_`, in the data's units. Two classes share one row."""
        return self.model_.slopes

    @property
    def intercept_(self) -> Floats:
        return self.model_.intercepts

    @property
    def terms_(self) -> list[str]:
        """The numbers, then their gap flags, then the levels of each category."""
        return self.model_.encoding.term_names()

    @property
    def C_(self) -> float:
        return self.model_.C

    @property
    def notes_(self) -> list[Note]:
        return list(self.model_.notes)

    @property
    def n_features_in_(self) -> int:
        return self.model_.encoding.schema.width

    @property
    def feature_names_in_(self) -> Any:
        if (names := self.model_.encoding.schema.names) is None:
            raise AttributeError("The model was fitted to a table without column names.")
        return np.array(names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "error"
        return tags


def _reading(X: Any, settings: Settings) -> AbstractContextManager[None]:
    """Only a lazy table is read by threads."""
    return using_threads(settings.n_jobs) if is_lazy(X) else nullcontext()
