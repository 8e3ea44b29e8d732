"""The result of `evaluate`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
lazy import polars as pl

from logitfold.arrays import Floats, Ints
from logitfold.assess import rendering
from logitfold.assess.bootstrap import Bootstrap, BootstrapScores
from logitfold.assess.calibration import Calibration
from logitfold.assess.cautions import balance_note, is_distorted, run_notes
from logitfold.assess.decisions import Rates, confusion_table
from logitfold.assess.intervals import UNDEFINED, Estimate, average
from logitfold.assess.losses import METRICS
from logitfold.assess.scores import Metrics, Scores
from logitfold.notes import Note


@dataclass(frozen=True)
class Repeats:
    """One figure in each repeat. Its spread shows the luck of the seed, not of the sample."""

    values: tuple[float, ...]

    @property
    def mean(self) -> float:
        return sum(self.values) / len(self.values)

    @property
    def deviation(self) -> float:
        """The standard deviation, or NaN for a single run."""
        is_defined = len(self.values) > 1 and np.isfinite(self.values).all()
        return float(np.std(self.values, ddof=1)) if is_defined else float("nan")

    @property
    def lowest(self) -> float:
        return min(self.values)

    @property
    def highest(self) -> float:
        return max(self.values)


class Evaluation:
    """How well a model predicted rows that it had not seen.

    Figures are means over the repeats; per-row results come from the first. Each is worked out
    when it is first asked for.

    Attributes
    ----------
    method : "<k>-fold", "leave-one-out", "bootstrap", "test", or "<k>-split" for other splits.
    classes : the classes, in the order of `probabilities` and `confusion`.
    positive : the class that counts as the event, or None.
    threshold : the probability above which the event is predicted.
    grouped : whether whole groups were held out and counted.
    counts : how the solver dealt with the rows or folds: accepted, refined or refitted.
    """

    def __init__(
        self,
        method: str,
        runs: Sequence[Scores],
        *,
        classes: Any,
        kept: Ints | None,
        input_rows: int,
        training_totals: Floats,
        grouped: bool,
        table_notes: Callable[[], Iterable[Note]],
    ) -> None:
        self.method, self.runs, self.classes, self.grouped = method, tuple(runs), classes, grouped
        self._first, self._rule = runs[0].run, runs[0].rule
        self.positive_index, self.threshold = self._rule.positive, self._rule.threshold
        self.positive = (
            None if self.positive_index is None else classes.tolist()[self.positive_index]
        )
        self.counts = self._first.counts
        self._kept, self._input_rows = kept, input_rows
        self._training_totals = training_totals
        self._table_notes: Callable[[], Iterable[Note]] = table_notes

    @cached_property
    def error(self) -> Estimate:
        """The share of rows misclassified. For the bootstrap, the .632+ estimate."""
        return self._mean("error")

    @cached_property
    def log_loss(self) -> Estimate:
        return self._mean("log_loss")

    @cached_property
    def brier(self) -> Estimate:
        """The squared miss in probability; summed over the classes if there are three or more."""
        return self._mean("brier")

    @cached_property
    def auc(self) -> Estimate:
        """The chance that an event outranks a non-event; the mean over three or more classes."""
        return self._mean("auc")

    @property
    def auc_folds(self) -> int | None:
        """The number of stratified folds that gave the AUC, where this method's own could not."""
        stand_in = self.runs[0].stratified
        return None if stand_in is None else stand_in.run.fold_count

    @property
    def accuracy(self) -> Estimate:
        return Estimate(1 - self.error.value, 1 - self.error.high, 1 - self.error.low)

    @cached_property
    def baseline(self) -> Metrics:
        """The figures of a model with no predictors, which gives every row the class shares."""
        scores = self.runs[0].baseline(self._training_totals)
        error, log_loss, brier = map(scores.estimate, METRICS[:3])
        return Metrics(error, log_loss, brier, Estimate(0.5, 0.5, 0.5))

    @cached_property
    def balanced(self) -> Metrics | None:
        """Figures from class-balanced folds, where leave-one-out's error is distorted."""
        first = self.runs[0]
        return first.stratified.metrics() if first.stratified and is_distorted(first) else None

    @cached_property
    def rates(self) -> tuple[Rates, ...]:
        """Sensitivity, specificity, precision and F1 for each class against the rest."""
        return tuple(self._rates(label) for label in range(len(self.classes)))

    @property
    def sensitivity(self) -> Estimate:
        return self._event_rates.sensitivity

    @property
    def specificity(self) -> Estimate:
        return self._event_rates.specificity

    @property
    def precision(self) -> Estimate:
        return self._event_rates.precision

    @property
    def f1(self) -> Estimate:
        return self._event_rates.f1

    @cached_property
    def calibration(self) -> Calibration:
        """The event's calibration `intercept` and `slope`."""
        return _average_fields([scores.calibration() for scores in self.runs])

    @cached_property
    def confusion(self) -> Floats | Ints:
        """Rows, or their weight, by true class (down) and predicted class (across)."""
        return confusion_table(self._first, self._rule.predict(self._first.log_probabilities))

    @cached_property
    def repeats(self) -> dict[str, Repeats]:
        """Each headline figure in each repeat."""
        return {name: Repeats(tuple(run.value(name) for run in self.runs)) for name in METRICS}

    @property
    def bootstrap(self) -> Bootstrap | None:
        """The apparent, corrected and out-of-bag figures, and the count of failed draws."""
        first = self.runs[0]
        return first.summary if isinstance(first, BootstrapScores) else None

    @cached_property
    def rows(self) -> int:
        """How many rows were scored."""
        rows = self._first.rows
        return len(self._first) if rows is None else int(np.count_nonzero(np.bincount(rows)))

    @cached_property
    def probabilities(self) -> Floats:
        """Rows by classes, in input order. NaN for a row that was never held out."""
        return self._by_input_row(np.exp(self._first.log_probabilities), np.nan)

    @cached_property
    def labels(self) -> Ints:
        """Each input row's place in `classes`, or -1 if it was not scored."""
        return self._by_input_row(self._first.labels, -1)

    @cached_property
    def weights(self) -> Floats:
        """Each input row's weight in the figures: 0 if it was not scored."""
        return self._by_input_row(self._first.row_weights(), 0)

    @cached_property
    def fold_of_row(self) -> Ints | None:
        """The fold that held out each input row, or -1. None for the bootstrap and a test set."""
        return None if self._first.folds is None else self._by_input_row(self._first.folds, -1)

    @property
    def chosen_C(self) -> Floats:
        """The C of each fold, row or draw. NaN for classifiers from elsewhere."""
        return np.asarray(self._first.C, dtype=float)

    @cached_property
    def fold_accuracy(self) -> Floats:
        """The accuracy of each fold of the first repeat."""
        return 1 - self.runs[0].by_fold("error")

    @cached_property
    def folds(self) -> pl.DataFrame:
        """A row for each fold of each repeat, or for each bootstrap draw, scored out of bag."""
        parts = []
        for repeat, scores in enumerate(self.runs):
            table = {name: scores.by_fold(name) for name in ("rows", *METRICS, "C")}
            count = len(table["rows"])
            start = {"repeat": np.full(count, repeat), "fold": np.arange(count)}
            table = {**start, "rows": table["rows"], "accuracy": 1 - table["error"], **table}
            parts.append(pl.DataFrame(table, nan_to_null=True))
        return pl.concat(parts)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """What to know before trusting the figures."""
        found = tuple(self._table_notes())
        self._table_notes = found.__iter__  # lets go of the table
        found += tuple(run_notes(self.runs, self.classes, self.method))
        if self.balanced:
            found += (balance_note(self.error, self.balanced.error),)
        return tuple(dict.fromkeys(found))

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON. An undefined or infinite one is None."""
        return rendering.evaluation_dict(self)

    def __repr__(self) -> str:
        return rendering.evaluation_page(self).text()

    def _repr_html_(self) -> str:
        return rendering.evaluation_page(self).html()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the notes on the table, and never the table."""
        return {"notes": self.notes, **self.__dict__, "_table_notes": tuple}

    def _mean(self, name: str) -> Estimate:
        return average([scores.estimate(name) for scores in self.runs])

    def _rates(self, label: int) -> Rates:
        return _average_fields([scores.rates(label) for scores in self.runs])

    @cached_property
    def _event_rates(self) -> Rates:
        if self.positive_index is None:
            return Rates(UNDEFINED, UNDEFINED, UNDEFINED, UNDEFINED)
        return self._rates(self.positive_index)

    def _by_input_row(self, values: Any, filler: float) -> Any:
        rows = self._first.rows
        if rows is None and self._kept is None:
            return values
        if rows is None:
            rows = self._kept
        else:
            rows, first_time = np.unique(rows, return_index=True)
            rows, values = rows if self._kept is None else self._kept[rows], values[first_time]
        result = np.full((self._input_rows, *values.shape[1:]), filler, dtype=values.dtype)
        result[rows] = values
        return result


def _average_fields(results: Sequence[Any]) -> Any:
    names = [each.name for each in fields(results[0])]
    return type(results[0])(*(average([getattr(each, name) for each in results]) for name in names))
