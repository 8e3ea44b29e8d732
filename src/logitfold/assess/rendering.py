"""Evaluations and comparisons as plain values and as printed pages."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from logitfold.assess.intervals import Estimate
from logitfold.assess.losses import METRICS, TITLES
from logitfold.assess.page import Page, Table
from logitfold.notes import counted
lazy from logitfold.assess.compare import Comparison
lazy from logitfold.assess.evaluation import Evaluation

_RATES = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "f1": "F1",
}
_HEADLINE = ("error", "log_loss", "auc")
_MOST_FOLDS_LISTED = 100


def plain(value: Any) -> Any:
    """`value` in the types of JSON, with None for what is undefined or infinite."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def shown(name: str, figure: Estimate | float) -> str:
    """A metric as it is printed: error as a percentage, the others to three places."""
    if isinstance(figure, float):
        figure = Estimate(figure, figure, figure)
    return format(figure, ".1%" if name == "error" else ".3f")


def evaluation_dict(result: Evaluation) -> dict[str, Any]:
    names = ["method", "rows", *METRICS, "baseline", "classes", "confusion", "notes"]
    if result.positive_index is not None:
        names += ("positive", "threshold", *_RATES, "calibration")
    found = {name: getattr(result, name) for name in names}
    found |= {
        name: part
        for name in ("auc_folds", "balanced", "bootstrap")
        if (part := getattr(result, name))
    }
    if len(result.runs) > 1:
        found["repeats"] = {
            name: {"values": each.values, "mean": each.mean, "deviation": each.deviation}
            for name, each in result.repeats.items()
        }
    if result.method.endswith(("-fold", "-split")) and len(result.chosen_C) <= _MOST_FOLDS_LISTED:
        found["fold_accuracy"] = result.fold_accuracy
    if len(chosen := result.chosen_C[np.isfinite(result.chosen_C)]):
        found["C"] = {"lowest": chosen.min(), "median": np.median(chosen), "highest": chosen.max()}
    return plain(found)


def evaluation_page(result: Evaluation) -> Page:
    table = [["", "estimate (95% interval)", "no predictors"]]
    for name in METRICS:
        baseline = getattr(result.baseline, name).value
        table.append([TITLES[name], shown(name, getattr(result, name)), shown(name, baseline)])
        if name == "error" and result.balanced:
            table.append(["balanced folds", shown(name, result.balanced.error), ""])
    parts: list[str | Table] = [table]
    if len(result.runs) > 1:
        errors = result.repeats["error"]
        parts.append(
            f"Over {len(result.runs):,} repeats the error ran from {errors.lowest:.1%} to "
            f"{errors.highest:.1%}, with a standard deviation of {errors.deviation:.1%}."
        )
    if result.auc_folds:
        parts.append(
            f"The AUC is from {result.auc_folds} stratified folds, as pooling would bias it."
        )
    if summary := result.bootstrap:
        parts.append(
            f"From {counted(summary.draws - summary.failed, 'draw')}. The error is the .632+ "
            "estimate; the other figures are corrected for optimism."
        )
    if result.positive_index is not None:
        parts.append(list(_event_rows(result)))
    parts += (f"Note: {note.message}" for note in result.notes)
    return Page(f"{_title(result)} on {counted(result.rows, 'row')}", parts)


def _title(result: Evaluation) -> str:
    if result.method == "leave-one-out":
        return "Leave-one-group-out" if result.grouped else "Leave-one-out"
    names = {"bootstrap": "Bootstrap", "test": "Test"}
    title = names.get(result.method, f"{result.method} cross-validation")
    return f"{title} by group" if result.grouped else title


def _event_rows(result: Evaluation) -> Iterator[list[str]]:
    yield [f'event "{result.positive}"', f"predicted above {result.threshold:g}"]
    for name, title in _RATES.items():
        yield [title, str(getattr(result, name))]
    yield ["calibration slope", f"{result.calibration.slope:.2f}"]
    yield ["calibration intercept", f"{result.calibration.intercept:.2f}"]


def comparison_page(result: Comparison) -> Page:
    table = [["model", "method", *(TITLES[name] for name in _HEADLINE)]]
    for (model, method), each in result.evaluations.items():
        table.append([model, method, *(shown(name, getattr(each, name)) for name in _HEADLINE)])
        if each.balanced:
            table.append([model, "balanced folds", shown("error", each.balanced.error), "", ""])
    first_model = result.models[0]
    for method in dict.fromkeys([result.methods[0], *(m for m in result.methods if m == "test")]):
        baseline = result[first_model, method].baseline
        figures = (shown(name, getattr(baseline, name).value) for name in _HEADLINE)
        table.append(["no predictors", method if method == "test" else "", *figures])
    if len(result.models) == 1:
        table = [[_without_model(row[0], row[1], first_model), *row[2:]] for row in table]
    notes = (f"Note: {note.message}" for note in result.notes)
    findings = (finding.message for finding in result.findings)
    return Page("Estimates, with 95% intervals", [table, *findings, *notes])


def _without_model(model: str, method: str, only: str) -> str:
    return method if model in (only, "model") else ", ".join(filter(None, (model, method)))
