"""The bootstrap: Harrell's optimism correction, and Efron and Tibshirani's .632+ error.

Each draw is fitted, and scored on the rows that it drew, on every row, and on those that it missed
(out of bag). The gap between the first two estimates how much the full fit flatters itself.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.assess.calibration import Calibration
from logitfold.assess.intervals import UNDEFINED, Estimate, stretched
from logitfold.assess.learners import Learner
from logitfold.assess.losses import LOSSES, METRICS, Rule
from logitfold.assess.predictions import Predictions
from logitfold.assess.scores import Scores
from logitfold.assess.tally import Tally
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.notes import Note, counted
from logitfold.progress import listening, tell

_CELLS_FITTED_AT_ONCE = 1 << 22
_IN_BAG_SHARE = 0.632
_LARGE_AUC_GAP = 0.08


@dataclass(frozen=True)
class Bootstrap:
    """The parts of the bootstrap's figures, each by metric name.

    `corrected` is `apparent` less `optimism`; with an event class, these three also have the
    calibration "intercept" and "slope". `failed` of the `draws` had no fit and were left out.
    """

    draws: int
    failed: int
    apparent: dict[str, float]
    optimism: dict[str, float]
    corrected: dict[str, float]
    out_of_bag: dict[str, float]
    error_632_plus: float

    @property
    def overfitting(self) -> float:
        """The share of the apparent AUC's lead over chance that is lost out of bag."""
        return _share_lost(-self.apparent["auc"], -self.out_of_bag["auc"], -0.5)


class BootstrapScores(Scores):
    """Corrected figures, with intervals from the spread of the out-of-bag predictions."""

    def __init__(self, run: Predictions, tally: Tally, summary: Bootstrap) -> None:
        super().__init__(run, tally.rule)
        self.summary = summary
        self._row_losses = {name: tally.out_of_bag_losses(name) for name in LOSSES[1:]}
        figures = {name: tally.by_draw(name, "out") for name in METRICS}
        self._by_draw = {"rows": tally.rows_out(), **figures, "C": tally.chosen_C()}

    def value(self, name: str) -> float:
        # The optimism correction gives a model that memorises pure noise an error of 18%.
        return self.summary.error_632_plus if name == "error" else self.summary.corrected[name]

    def estimate(self, name: str) -> Estimate:
        value = self.value(name)
        centres = (value, value + self.doubt(name), self._if_all_noise(name))
        return reduce(stretched, (self.interval_around(name, centre) for centre in centres))

    def _if_all_noise(self, name: str) -> float:
        """The loss if the fit's whole gain were noise, which costs on new rows what it gained.

        Draws can overfit where the full fit, shrunk to nearly nothing, does not, and their
        optimism then overshoots this.
        """
        value, apparent = self.value(name), self.summary.apparent[name]
        if name not in LOSSES[1:] or not math.isfinite(value):
            return value
        return min(
            value, max(apparent, 2 * self.baseline(self.run.class_totals()).value(name) - apparent)
        )

    def doubt(self, name: str) -> float:
        """The correction falls short as overfitting grows, so allow for the out-of-bag figure."""
        gap = self.summary.out_of_bag[name] - self.value(name)
        return self.summary.overfitting * gap if name != "error" and math.isfinite(gap) else 0.0

    def losses(self, name: str) -> Floats:
        """Whichever does not smooth away the variance: whole errors, and the mean of the rest."""
        return super().losses(name) if name == "error" else self._row_losses[name]

    def calibration(self) -> Calibration:
        plain, corrected = super().calibration(), self.summary.corrected
        if "slope" not in corrected:
            return plain
        return Calibration(
            _moved(plain.intercept, corrected["intercept"]), _moved(plain.slope, corrected["slope"])
        )

    def by_fold(self, name: str) -> Any:
        return self._by_draw[name]


def bootstrap(
    learner: Learner, dataset: Dataset, rule: Rule, draws: int, seed: int
) -> BootstrapScores:
    """Resample rows, or whole groups, `draws` times."""
    whole = learner.split(None, None)
    tally = Tally(dataset, rule, learner.gives_probabilities)
    notes, done = list(whole.notes), 0
    tell("Bootstrap", 0, draws)
    for counts in _draw_counts(dataset, draws, seed):
        done += len(counts)
        counts = counts[_has_every_class(counts, dataset)]
        if len(counts):
            with listening(None):
                fitted = learner.draws(counts.T)
            tally.add(fitted.log_probabilities, counts, fitted.C, np.flatnonzero(~fitted.failed))
            notes += fitted.notes
        tell("Bootstrap", done, draws)
    if not tally.times_out.any():
        raise LogitfoldError(
            f"None of the {counted(draws, 'bootstrap draw')} could be used: each lacked a class, "
            "missed no row or had no fit. Merge rare classes, use a finite C, or use k-fold."
        )
    summary = _summary(tally, whole.log_probabilities, draws)
    run = tally.out_of_bag_predictions((*notes, *_cautions(summary)))
    return BootstrapScores(run, tally, summary)


def _draw_counts(dataset: Dataset, draws: int, seed: int) -> Iterator[Ints]:
    """Batches of draws by rows: how often each row is drawn."""
    rows, groups = len(dataset.labels), dataset.groups
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
    units = rows if groups is None else int(groups.max()) + 1
    random = np.random.default_rng(seed)
    batch = max(1, _CELLS_FITTED_AT_ONCE // (rows * len(dataset.classes)))
    for start in range(0, draws, batch):
        size = min(batch, draws - start)
        picks = random.integers(units, size=(size, units))
        picks += np.arange(0, size * units, units)[:, None]
        counts = np.bincount(picks.ravel(), minlength=size * units).reshape(size, units)
        yield counts if groups is None else counts[:, groups]


def _has_every_class(counts: Ints, dataset: Dataset) -> Bools:
    usable = np.ones(len(counts), dtype=bool)
    for label in range(len(dataset.classes)):
        members = dataset.labels == label
        if dataset.weights is not None:
            members &= dataset.weights > 0
        if members.any():
            usable &= counts[:, members].any(axis=1)
    return usable


def _summary(tally: Tally, whole: Floats, draws: int) -> Bootstrap:
    dataset, rule = tally.dataset, tally.rule
    own = Predictions(
        whole, dataset.labels, dataset.weights, are_probabilities=tally.are_probabilities
    )
    apparent = {name: Scores(own, rule).value(name) for name in METRICS}
    optimism = {
        name: _mean(tally.by_draw(name, "in")) - _mean(tally.by_draw(name, "all"))
        for name in METRICS
    }
    for name, ideal in (("intercept", 0.0), ("slope", 1.0)) if tally.calibrates else ():
        # An unpenalised fit is calibrated on its own rows, and any fit is judged against that.
        apparent[name], optimism[name] = ideal, ideal - _mean(tally.by_draw(name, "all"))
    corrected = {name: apparent[name] - optimism[name] for name in apparent}
    for name, most in (("error", 1), ("log_loss", math.inf), ("brier", 2), ("auc", 1)):
        corrected[name] = float(np.clip(corrected[name], 0, most))
    out_of_bag = {name: tally.out_of_bag_loss(name) for name in LOSSES}
    out_of_bag["auc"] = _mean(tally.by_draw("auc", "out"))
    error = _error_632_plus(apparent["error"], out_of_bag["error"], _chance_error(own, rule))
    failed = draws - len(tally.chosen_C())
    return Bootstrap(draws, failed, apparent, optimism, corrected, out_of_bag, error)


def _chance_error(own: Predictions, rule: Rule) -> float:
    """The error if the same predictions were dealt to the rows at random."""
    actual = own.class_totals()
    predicted = np.bincount(rule.predict(own.log_probabilities), own.weights, own.class_count)
    return float(1 - (actual / actual.sum()) @ (predicted / actual.sum()))


def _error_632_plus(apparent: float, out_of_bag: float, chance: float) -> float:
    capped, rest = min(out_of_bag, chance), 1 - _IN_BAG_SHARE
    overfitting = _share_lost(apparent, capped, chance)
    extra = rest * _IN_BAG_SHARE * overfitting / (1 - rest * overfitting)
    return min(rest * apparent + _IN_BAG_SHARE * out_of_bag + extra * (capped - apparent), 1.0)


def _share_lost(apparent: float, out_of_bag: float, chance: float) -> float:
    if not (out_of_bag > apparent and chance > apparent):
        return 0.0
    return min((out_of_bag - apparent) / (chance - apparent), 1.0)


def _mean(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan


def _moved(estimate: Estimate, value: float) -> Estimate:
    if math.isnan(value):
        return UNDEFINED
    return Estimate(
        value, value + estimate.low - estimate.value, value + estimate.high - estimate.value
    )


def _cautions(summary: Bootstrap) -> Iterator[Note]:
    if summary.failed:
        yield Note(
            "failed-draws",
            f"Left out {summary.failed:,} of {counted(summary.draws, 'bootstrap draw')}, which "
            "lacked a class or could not be fitted.",
        )
    corrected, out_of_bag = summary.corrected["auc"], summary.out_of_bag["auc"]
    if corrected - out_of_bag > _LARGE_AUC_GAP:
        yield Note(
            "bootstrap-overfit",
            "The model fits its own rows so closely that the bootstrap corrects too little: the "
            f"AUC is {corrected:.3f} corrected, but {out_of_bag:.3f} on rows that a draw missed. "
            "Trust the .632+ error, or k-fold.",
        )
