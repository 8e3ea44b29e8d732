"""95% intervals for what the model fitted to every row would score on new rows.

Held-out rows are not independent, since each also trained the fits that scored the others. The
intervals therefore take a `reach`, the number of standard errors to allow, which resampling widens.
The forms and constants here were chosen by simulation; `benchmarks/interval_coverage.py` checks
them on other settings.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

lazy from scipy.special import stdtrit  # slow to import, and only groups need it

from logitfold.assess.ranking import RankSummary
from logitfold.assess.spread import Spread

NORMAL_REACH = 1.959963984540054
WIDENING = 1.25
PAIRED_WIDENING = 0.5


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. All three are NaN where the figure is undefined."""

    value: float
    low: float
    high: float

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        if math.isnan(self.value):
            return "undefined"
        if math.isinf(self.value):
            return "infinite"
        if not self.low < self.high:
            return f"{self.value:{spec}}"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The mean over repeats. It is no narrower than one run, since repeats add no new rows."""
    parts = zip(*((each.value, each.low, each.high) for each in estimates), strict=True)
    return Estimate(*(sum(part) / len(estimates) for part in parts))


def stretched(estimate: Estimate, other: Estimate) -> Estimate:
    """`estimate`, with an interval that takes in the other's too."""
    return Estimate(estimate.value, min(estimate.low, other.low), max(estimate.high, other.high))


def student_reach(groups: float) -> float:
    """The 97.5% point of Student's t, for a variance that was estimated from `groups`."""
    return float(stdtrit(max(groups - 1, 1), 0.975))


def loss_widening(observed: float, expected: float) -> float:
    """Widening for log loss and the Brier score, given the log loss that the model expected.

    A model that loses more than its own probabilities foretell is overfitted, and its score
    depends much more on which rows it saw.
    """
    overconfidence = 1 - expected / observed if expected < observed < math.inf else 0.0
    return 1.2 + overconfidence


def normal_interval(value: float, variance: float, reach: float) -> Estimate:
    half = reach * math.sqrt(variance)
    return Estimate(value, value - half, value + half)


def wilson(share: float, count: float, reach: float) -> Estimate:
    """Wilson's score interval for a share of `count` trials."""
    extra = reach**2 / count
    centre = (share + extra / 2) / (1 + extra)
    half = math.sqrt(max(extra * share * (1 - share), 0) + extra**2 / 4) / (1 + extra)
    return Estimate(share, min(max(centre - half, 0), share), max(min(centre + half, 1), share))


def trials(spread: Spread) -> float:
    """How many independent trials a share is worth: between its groups and its rows."""
    if spread.units >= spread.rows or spread.mean * (1 - spread.mean) <= 0:
        return spread.units
    implied = spread.mean * (1 - spread.mean) / max(spread.variance, 1e-300)
    return min(max(implied, spread.units), spread.rows)


def brier_interval(value: float, spread: Spread, reach: float, most: float) -> Estimate:
    """Wilson's interval with the number of trials that gives the observed variance."""
    share = spread.mean / most
    variance = spread.variance / most**2 + (0.2 / spread.units) ** 2
    scaled = wilson(value / most, max(share * (1 - share) / variance, spread.units), reach)
    return Estimate(value, scaled.low * most, scaled.high * most)


def log_loss_interval(value: float, spread: Spread, reach: float, widening: float) -> Estimate:
    """An interval that reaches further up than down.

    Log loss comes in rare, large lumps, and a sample that missed them looks both better and
    steadier than it is. So the upper limit is a score limit, whose variance grows with the loss
    at the rate that the skew suggests. The lower limit is on the log scale.
    """
    if not math.isfinite(value + spread.variance):
        return Estimate(value, value, value)
    variance = widening**2 * spread.variance + (0.5 / spread.units) ** 2
    lump = max(spread.third, 0) / spread.variance if spread.variance else 0.0
    lean = reach**2 * (lump + 0.5 / spread.units) / 4
    low = value * math.exp(-reach * math.sqrt(variance) / value) if value else 0.0
    return Estimate(value, low, value + lean + math.sqrt(lean**2 + reach**2 * variance))


def auc_interval(value: float, ranks: RankSummary, reach: float, resampled: bool) -> Estimate:
    """Newcombe's score interval, scaled towards DeLong's variance as the data allow.

    Newcombe's variance needs only counts, so it holds up with a handful of events or a perfect
    ranking. DeLong's is right in large samples, whatever the shape of the scores.
    """

    def newcombe(auc: float) -> float:
        shared = (1 - auc) / (2 - auc) + auc / (1 + auc)
        return auc * (1 - auc) * ((1 - shared) / ranks.pairs + shared / ranks.rows_a_side)

    evidence = 4 * ranks.auc * (1 - ranks.auc) * ranks.fewest / ranks.design_effect
    observed = ranks.variance / newcombe(ranks.auc) if evidence else 1.0
    scale = ranks.design_effect * (5 + evidence * observed) / (5 + evidence)

    def is_plausible(auc: float) -> bool:
        # Folds depend on each other most where there is no signal.
        widening = 1.1 + auc * (1 - auc) if resampled else 1.0
        return (auc - value) ** 2 <= (reach * widening) ** 2 * scale * newcombe(auc)

    return Estimate(value, _edge(is_plausible, value, 0.0), _edge(is_plausible, value, 1.0))


def _edge(is_inside: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(40):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
    return inside
