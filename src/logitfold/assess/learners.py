"""The one seam between evaluation and whatever is being evaluated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

from logitfold.arrays import Ints
from logitfold.assess.splits import Source
from logitfold.model.dataset import Dataset
from logitfold.model.resampling import held_out as resample
from logitfold.model.resampling.cost import is_wide_table
from logitfold.model.resampling.held_out import Draws, HeldOut
from logitfold.model.settings import Settings
from logitfold.tables.columns import subset
from logitfold.tables.lazy import require_memory
from logitfold.threads import in_parallel, using_threads
lazy from logitfold.assess.foreign import foreign_learner  # imports scikit-learn


class Learner(Protocol):
    """A model and a table: trains on some of the rows and scores others."""

    @property
    def gives_probabilities(self) -> bool: ...

    @property
    def is_random(self) -> bool:
        """Whether another seed could give another fit."""

    @property
    def follows_class_shares(self) -> bool:
        """Whether a class may be favoured for being common in the training rows."""

    @property
    def n_jobs(self) -> int | None: ...

    def reseeded(self, repeat: int) -> Learner:
        """The learner for a later repeat. Repeat 0 keeps the model's own seed."""

    def each[T](self, work: Callable[[int], T], count: int) -> Iterator[T]:
        """Yield `work(0)`, `work(1)` and so on, side by side if one fit cannot use the threads."""

    def folds(self, folds: Ints) -> HeldOut: ...

    def rows(self) -> HeldOut: ...

    def split(self, train: Ints | None, test: Ints | None) -> HeldOut:
        """Train on some rows and score others. None stands for every row."""

    def test(self, test: Dataset) -> HeldOut: ...

    def draws(self, counts: Ints) -> Draws: ...


@dataclass(frozen=True, eq=False)
class OwnLearner:
    """Our own models, whose fits share their work."""

    settings: Settings
    dataset: Dataset
    gives_probabilities = True

    @property
    def is_random(self) -> bool:
        settings = self.settings
        has_inner_folds = settings.l1_ratio > 0 or self.dataset.groups is not None
        has_inner_folds |= is_wide_table(self.dataset)
        return settings.steps is not None or (settings.C == "auto" and has_inner_folds)

    @property
    def follows_class_shares(self) -> bool:
        has_levels = bool(self.dataset.columns.schema.levels)  # which can serve as an intercept
        return self.settings.class_weight != "balanced" and (
            self.settings.fit_intercept or has_levels
        )

    @property
    def n_jobs(self) -> int | None:
        return self.settings.n_jobs

    def reseeded(self, repeat: int) -> OwnLearner:
        seed = self.settings.random_state + repeat
        return replace(self, settings=replace(self.settings, random_state=seed)) if repeat else self

    def each[T](self, work: Callable[[int], T], count: int) -> Iterator[T]:
        with using_threads(self.settings.n_jobs):
            yield from (in_parallel if self.settings.steps else map)(work, range(count))

    def folds(self, folds: Ints) -> HeldOut:
        return resample.hold_out_folds(self.settings, self.dataset, folds)

    def rows(self) -> HeldOut:
        return resample.hold_out_rows(self.settings, self.dataset)

    def split(self, train: Ints | None, test: Ints | None) -> HeldOut:
        training = self.dataset if train is None else self.dataset.take(train)
        columns = self.dataset.columns if test is None else subset(self.dataset.columns, test)
        return resample.hold_out_test(self.settings, training, columns)

    def test(self, test: Dataset) -> HeldOut:
        return resample.hold_out_test(self.settings, self.dataset, test.columns)

    def draws(self, counts: Ints) -> Draws:
        return resample.fit_draws(self.settings, self.dataset, counts.astype(float))


def settings_of(model: Any) -> Settings | None:
    """The settings of one of our models, or None for any other classifier."""
    if isinstance(model, Settings):
        return model
    # A subclass from elsewhere may fit in its own way, so it is refitted like any classifier.
    if type(model).__module__.startswith("logitfold.") and hasattr(model, "settings"):
        return model.settings()
    return None


def require_offered(model: Any, cv: Any, table: Any, test: Any = None) -> None:
    """Refuse what a lazy table does not allow, before any pass over it."""
    if (settings := settings_of(model)) is None:
        for each in (table, test):
            require_memory(each, "Evaluating another library's estimator")
    elif settings.steps is not None:
        require_memory(table, "Training by gradient steps")
    elif settings.l1_ratio > 0:
        require_memory(table, "The lasso")
    for method in cv if isinstance(cv, tuple | list) else [cv]:
        if isinstance(method, str) and method.lower() == "bootstrap":
            require_memory(table, "The bootstrap")


def learner_for(model: Any, dataset: Dataset, source: Source | None) -> Learner:
    if settings := settings_of(model):
        return OwnLearner(settings, dataset)
    return foreign_learner(model, dataset, source)
