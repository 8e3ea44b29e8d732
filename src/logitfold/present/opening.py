"""The report's verdict and its table of estimates, which put a comparison into words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from logitfold.assess.compare import Comparison
from logitfold.assess.evaluation import Evaluation
from logitfold.assess.intervals import Estimate
from logitfold.assess.losses import METRICS, TITLES
from logitfold.assess.rendering import shown
from logitfold.model.settings import Settings
from logitfold.present.subjects import first_evaluation, method_title


@dataclass(frozen=True)
class Figure:
    """An estimate as it is printed. `interval` is empty where there is none."""

    value: str
    interval: str = ""


@dataclass(frozen=True)
class Verdict:
    headline: str
    sentences: list[str]
    cards: list[tuple[str, Figure, str]]
    """A metric's name, its estimate and the baseline's."""


@dataclass(frozen=True)
class Estimates:
    metrics: list[str]
    lines: list[tuple[str, list[Figure], bool]]
    """A label, a figure for each metric, and whether this is the baseline."""
    remarks: list[str]


def model_title(model: Any, settings: Settings | None) -> str:
    """What kind of model the page is about."""
    if settings is None:
        return type(model).__name__
    kind = {0.0: "ridge", 1.0: "lasso"}.get(settings.l1_ratio, "elastic-net")
    kind = "unpenalised" if settings.unpenalised else kind
    return f"{kind} logistic regression" + " by gradient steps" * (settings.steps is not None)


def verdict(comparison: Comparison) -> Verdict:
    result = first_evaluation(comparison)
    name = f'"{comparison.models[0]}"' if len(comparison.models) > 1 else "The model"
    methods = dict.fromkeys(m for m in comparison.methods if m in (comparison.methods[0], "test"))
    sentences = [_error_sentence(comparison[comparison.models[0], method]) for method in methods]
    cards = [
        (_heading(metric), _figure(metric, getattr(result, metric)), _baseline(result, metric))
        for metric in ("error", "log_loss", "auc")
    ]
    findings = [finding.message for finding in comparison.findings]
    return Verdict(f"{name} {_standing(result)}.", sentences + findings, cards)


def _standing(result: Evaluation) -> str:
    """Where the baseline lies against the model's intervals."""
    error, baseline = (result.balanced or result).error, result.baseline
    is_worse = error.low > baseline.error.value
    # Error alone is a coarse measure, which luck moves more easily than the probabilities.
    if not (result.auc.low > 0.5 or result.log_loss.high < baseline.log_loss.value):
        standing = "makes more mistakes" if is_worse else "is not clearly better"
    elif error.high < baseline.error.value:
        standing = "clearly makes fewer mistakes"
    else:
        mistakes = "makes more" if is_worse else "does not clearly make fewer"
        standing = f"seems to find a pattern, but {mistakes} mistakes"
    return f"{standing} than a model with no predictors"


def _error_sentence(result: Evaluation) -> str:
    error = _figure("error", result.error)
    interval = f" (95% interval {error.interval})" * bool(error.interval)
    rows = f"new {'groups' if result.grouped else 'rows'}, going by {method_title(result)},"
    rows = method_title(result) if result.method == "test" else rows
    return (
        f"On {rows} it is wrong {error.value} of the time{interval}. "
        f"Always giving the same answer is wrong {_baseline(result, 'error')} of the time."
    )


def estimates(comparison: Comparison) -> Estimates:
    lines = []
    # The baseline is the same under every method but a test set, which has other rows.
    for is_test in (False, True):
        keys = [key for key in comparison.evaluations if (key[1] == "test") == is_test]
        for model, method in keys:
            result = comparison[model, method]
            prefix = f"{model}, " * (len(comparison.models) > 1)
            figures = [_figure(name, getattr(result, name)) for name in METRICS]
            lines.append((prefix + method, figures, False))
            if result.balanced:
                figures = [_figure(name, getattr(result.balanced, name)) for name in METRICS]
                lines.append((prefix + "balanced folds", figures, False))
        if keys:
            figures = [Figure(_baseline(comparison[keys[0]], name)) for name in METRICS]
            lines.append(("no predictors" + ", test" * is_test, figures, True))
    remarks = (remark for each in comparison.evaluations.values() for remark in _remarks(each))
    return Estimates([*map(_heading, METRICS)], lines, list(dict.fromkeys(remarks)))


def _remarks(result: Evaluation) -> Iterator[str]:
    if result.grouped:
        yield "Whole groups were held out, and the intervals count groups."
    if len(result.runs) > 1:
        yield f"The {result.method} figures are means over {len(result.runs):,} repeats."
    if result.auc_folds:
        yield (
            f"The {result.method} AUC is from {result.auc_folds} stratified folds, as pooling "
            "would bias it."
        )
    if result.bootstrap:
        yield "The bootstrap's error is the .632+ estimate; its others are corrected for optimism."


def _heading(metric: str) -> str:
    return TITLES[metric][0].upper() + TITLES[metric][1:]


def _figure(metric: str, estimate: Estimate) -> Figure:
    has_interval = math.isfinite(estimate.value) and estimate.low < estimate.high
    interval = f"{shown(metric, estimate.low)} to {shown(metric, estimate.high)}"
    return Figure(shown(metric, estimate.value), interval * has_interval)


def _baseline(result: Evaluation, metric: str) -> str:
    return shown(metric, getattr(result.baseline, metric).value)
