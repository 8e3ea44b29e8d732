"""A comparison of models and methods, for the terminal."""

import math
from collections.abc import Iterator, Sequence

from logitfold.assess.compare import Comparison
from logitfold.assess.evaluation import Evaluation
from logitfold.assess.intervals import Estimate
from logitfold.present.terminal.data import quoted
from logitfold.present.terminal.text import clipped, page, paragraph, table

_HEADLINE = {"error": "error (95% interval)", "log_loss": "log loss", "auc": "AUC"}
_RATES = {"sensitivity": "sensitivity", "specificity": "specificity", "precision": "precision"}
_PER_LINE = 10
_MOST_FOLDS = 50
_MOST_CLASSES = 12


def estimates(comparison: Comparison) -> str:
    """Error, log loss and AUC by method, beside a model with no predictors."""
    rows = [["", *_HEADLINE.values()]]
    is_alone = len(comparison.models) == 1
    for method in comparison.methods:
        first = comparison[comparison.models[0], method]
        if not is_alone:
            rows.append([_title(method, first)])
        for model in comparison.models:
            label = _title(method, first) if is_alone else f"  {model}"
            rows += _estimate_rows(label, comparison[model, method])
        if method == "test" or method == [m for m in comparison.methods if m != "test"][-1]:
            baseline = [_figure(name, getattr(first.baseline, name).value) for name in _HEADLINE]
            rows.append(["no predictors" if is_alone else "  no predictors", *baseline])
    return table(rows)


def repeats(comparison: Comparison, models: Sequence[str]) -> str:
    """Each run's error, with their mean and spread, wherever the seed made a difference."""
    rows = []
    for method in comparison.methods:
        found = {model: comparison[model, method].repeats["error"] for model in models}
        varied = {model: runs for model, runs in found.items() if runs.lowest < runs.highest}
        for model, runs in varied.items():
            label = method if len(found) == 1 else f"  {model}"
            rows += [[method]] * (len(found) > 1 and model == next(iter(varied)))
            first, *rest = _lines_of(runs.values)
            rows.append([label, f"{runs.mean:.1%}", f"{100 * runs.deviation:.1f}", first])
            rows += [["", "", "", line] for line in rest]
    count = len(next(iter(comparison.evaluations.values())).runs)
    if not rows:
        return f"All {count:,} runs gave the same error." * (count > 1)
    title = models[0] if len(models) == 1 < len(comparison.models) else ""
    return table([[title, "mean", "sd", f"error in each of {count:,} runs (%)"], *rows], (1, 2))


def folds(comparison: Comparison) -> str:
    """The first model's accuracy in each fold, their mean, and that of leave-one-out."""
    rows = []
    for method in comparison.methods:
        result = comparison[comparison.models[0], method]
        if method == "leave-one-out":
            rows.append([method, f"{1 - result.repeats['error'].values[0]:.2%}", ""])
        elif method.endswith("-fold") and len(result.fold_accuracy) <= _MOST_FOLDS:
            first, *rest = _lines_of(tuple(result.fold_accuracy))
            rows.append([method, f"{result.fold_accuracy.mean():.2%}", first])
            rows += [["", "", line] for line in rest]
    if not any(row[2] for row in rows):
        return ""
    title = "first run" if len(_foremost(comparison).runs) > 1 else ""
    if len(comparison.models) > 1:
        title = title or comparison.models[0]
    return table([[title, "accuracy", "in each fold (%)"], *rows], (1,))


def details(comparison: Comparison) -> str:
    """The first model's other figures by method, and its confusion table."""
    results = [comparison[comparison.models[0], method] for method in comparison.methods]
    figures = {"Brier score": [each.brier for each in results]}
    if results[0].positive_index is not None:
        for name, title in {**_RATES, "f1": "F1"}.items():
            figures[title] = [getattr(each, name) for each in results]
        figures["calibration slope"] = [each.calibration.slope for each in results]
        figures["and its intercept"] = [each.calibration.intercept for each in results]
    rows = [[title, *(_interval(e, ".3f") for e in found)] for title, found in figures.items()]
    return page([table([["", *comparison.methods], *rows]), _confusion(_foremost(comparison))])


def verdict(comparison: Comparison, in_full: bool) -> str:
    """What the figures come to. In brief, that is for the first model and against the last."""
    findings = comparison.findings
    if not in_full:
        on_methods = [each for each in findings if each.about == "methods"]
        on_models = [each for each in findings if each.about == "models"]
        findings = (*on_methods[:1], *on_models[-1:])
    sentences = [*_remarks(comparison), *(finding.message for finding in findings)]
    return "\n".join(map(paragraph, sentences))


def _remarks(comparison: Comparison) -> Iterator[str]:
    result = _foremost(comparison)
    if result.positive_index is not None and len(comparison.models) == 1:
        where = "On the test rows" if result.method == "test" else f"By {result.method}"
        rates = (f"{title} {_share(getattr(result, name))}" for name, title in _RATES.items())
        yield (
            f"{where}, predicting {quoted(result.positive)} above {result.threshold:g}: "
            f"{', '.join(rates)}."
        )
    if "bootstrap" in comparison.methods:
        yield "The bootstrap's error is the .632+ estimate; the rest is corrected for optimism."


def _foremost(comparison: Comparison) -> Evaluation:
    method = "test" if "test" in comparison.methods else comparison.methods[0]
    return comparison[comparison.models[0], method]


def _title(method: str, result: Evaluation) -> str:
    return "leave-group-out" if method == "leave-one-out" and result.grouped else method


def _estimate_rows(label: str, result: Evaluation) -> Iterator[list[str]]:
    yield [label, *(_figure(name, getattr(result, name)) for name in _HEADLINE)]
    if result.balanced:
        yield ["  balanced folds", _figure("error", result.balanced.error), "", ""]


def _figure(name: str, figure: Estimate | float) -> str:
    if isinstance(figure, float):
        figure = Estimate(figure, figure, figure)
    if name != "error" or not math.isfinite(figure.value):
        return _interval(figure, ".3f" if figure.value < 10 else ".1f")
    limits = f" ({100 * figure.low:.1f}-{100 * figure.high:.1f})" * (figure.low < figure.high)
    return f"{figure.value:5.1%}{limits}"


def _interval(figure: Estimate, form: str) -> str:
    text = format(figure, form)
    return text if figure.low < 0 else text.replace(" to ", "-")


def _share(figure: Estimate) -> str:
    return "undefined" if math.isnan(figure.value) else f"{figure.value:.1%}"


def _lines_of(shares: tuple[float, ...]) -> list[str]:
    texts = [f"{100 * share:4.1f}".replace("100.0", " 100") for share in shares]
    return [" ".join(texts[i : i + _PER_LINE]) for i in range(0, len(texts), _PER_LINE)]


def _confusion(result: Evaluation) -> str:
    if len(result.classes) > _MOST_CLASSES:
        return ""
    names = [clipped(label, 16) for label in result.classes.tolist()]
    rows = [
        [f"truly {name}", *(f"{count:,.10g}" for count in counts)]
        for name, counts in zip(names, result.confusion.round(1).tolist(), strict=True)
    ]
    return table([[f"{result.method}: predicted as", *names], *rows], range(1, len(names) + 1))
