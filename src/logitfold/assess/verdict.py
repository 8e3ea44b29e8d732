"""Comparisons in plain words."""

from dataclasses import dataclass
from typing import Literal

from logitfold.assess.evaluation import Evaluation, Repeats
from logitfold.assess.intervals import Estimate
from logitfold.assess.losses import TITLES
from logitfold.assess.paired import Difference
from logitfold.notes import listed


@dataclass(frozen=True)
class Finding:
    """One sentence or two of the verdict, on the "methods" for one model or on two "models"."""

    about: Literal["methods", "models"]
    models: tuple[str, ...]
    differs: bool
    message: str


def methods_finding(
    gap: Difference, k_fold: Evaluation, loo: Evaluation, seeds: Repeats | None, named: bool
) -> Finding:
    """Whether k-fold and leave-one-out differ by more than two seeds of k-fold can."""
    model, method = gap.first[0], k_fold.method
    both = f'For "{model}", {method} and leave-one-out' if named else f"{method} and leave-one-out"
    if seeds is None:
        differs = _is_clear(gap.error)
        message = (
            f"{both} {'differ' if differs else 'agree'}: leave-one-out's error is "
            f"{_higher_or_lower(gap.error)}. Other seeds were not tried."
        )
    else:
        one_row = 1 / loo.runs[0].sizes[0]
        swing = max(seeds.highest - seeds.lowest, one_row)
        differs = abs(loo.error.value - seeds.mean) > swing + 1e-12
        low, high, value = _percents(seeds.lowest, seeds.highest, loo.error.value)
        message = (
            f"{both} differ by {'more' if differs else 'no more'} than a change of seed does: "
            f"over {len(seeds.values)} seeds the {method} error "
            f"{f'is always {low}' if low == high else f'runs from {low} to {high}'}, and "
            f"leave-one-out gives {value}."
        )
        if not differs and seeds.highest - seeds.lowest < one_row / 2:
            message = (
                f"{both} agree to within one row: the {method} error is {low} for all "
                f"{len(seeds.values)} seeds, and leave-one-out gives {value}."
            )
    if loo.balanced:
        message += f" Trust {method}: each left-out row tilts this model against its class."
    elif differs and gap.error.value < 0:
        message += " Leave-one-out trains on more rows, so it is nearer to the final model."
    return Finding("methods", (model,), differs, message)


def models_finding(gap: Difference) -> Finding:
    """Which of two models predicts better, by the metrics whose interval leaves out zero."""
    (model, method), (other, _) = gap.first, gap.second
    leads: dict[str, list[str]] = {model: [], other: []}
    for name in ("error", "log_loss", "auc"):
        if _is_clear(figure := getattr(gap, name)):
            leads[model if (figure.value > 0) == (name == "auc") else other].append(TITLES[name])
    where = "On the test rows" if method == "test" else f"By {method}"
    if leads[model] and leads[other]:
        outcome = (
            f'"{model}" is better in {_joined(leads[model])}, '
            f'but "{other}" in {_joined(leads[other])}'
        )
    elif leads[model] or leads[other]:
        better, worse = (model, other) if leads[model] else (other, model)
        outcome = f'"{better}" is better than "{worse}" in {_joined(leads[better])}'
    else:
        outcome = f"{listed([other, model])} cannot be told apart"
    message = f'{where}, {outcome}. The error of "{model}" is {_higher_or_lower(gap.error)}.'
    return Finding("models", (model, other), bool(leads[model] or leads[other]), message)


def _is_clear(gap: Estimate) -> bool:
    """Whether the interval leaves out zero, by more than the solver's precision."""
    return gap.low > 1e-6 or gap.high < -1e-6


def _higher_or_lower(gap: Estimate) -> str:
    places = 1 if gap.high - gap.low > 0.004 else 3
    value, low, high = (100 * each for each in (gap.value, gap.low, gap.high))
    size = f"{abs(value):.{places}f} points {'higher' if value > 0 else 'lower'}"
    interval = f"(95% interval {low:+.{places}f} to {high:+.{places}f})"
    return f"{size if abs(value) > 1e-9 else 'the same'} {interval}"


def _percents(*shares: float) -> list[str]:
    places = 1 if max(shares) - min(shares) > 0.002 or max(shares) == min(shares) else 2
    return [f"{share:.{places}%}" for share in shares]


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
