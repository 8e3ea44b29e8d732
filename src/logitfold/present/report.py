"""One self-contained HTML page on how well a model predicts."""

import os
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import logitfold
from logitfold.assess.compare import Comparison, compare
from logitfold.assess.evaluate import fixed_seed, prepare
from logitfold.assess.learners import settings_of
from logitfold.files import replacing
from logitfold.model.dataset import Dataset
from logitfold.notes import Note, counted
from logitfold.present import decisions, figures, opening, rows
from logitfold.present.subjects import first_evaluation, method_title
lazy from logitfold.tables.survey.inspection import Inspection

_LIBRARIES = ("numpy", "scipy", "numba", "polars", "matplotlib")
# Notes that could undo the verdict, and so are repeated beside it.
_DOUBTS = {
    "dominant-column",
    "copies",
    "shared-rows",
    "shared-groups",
    "repeated-identifier",
    "split-overlap",
    "split-groups",
}


def report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    cv: Any = (10, "loo"),
    repeats: int = 1,
    groups: Any = None,
    sample_weight: Any = None,
    test: tuple[Any, Any] | None = None,
    positive: Any = None,
    threshold: float = 0.5,
    random_state: int | None = 0,
    test_groups: Any = None,
    test_weight: Any = None,
    title: str | None = None,
) -> Comparison:
    """Evaluate a model, write the result to `path` as one HTML page, and return the comparison.

    The arguments are those of `compare`. Given a dict of models, the page is about the first, and
    the others stand beside it in the verdict and the estimates.
    """
    options = {"cv": cv, "repeats": repeats, "positive": positive, "threshold": threshold}
    options["random_state"] = fixed_seed(random_state)
    tables = {"groups": groups, "sample_weight": sample_weight, "test": test}
    tables |= {"test_weight": test_weight, "test_groups": test_groups}
    with replacing(path) as scratch:  # entered first, so that a bad path is refused before the work
        comparison = compare(model, X, y, **options, **tables)
        subject = _first(model)
        dataset, test_set = prepare(subject, X, y, **tables)
        arguments = [repr(model), "X", "y", repr(os.path.basename(path))]
        arguments += [f"{name}={name}" for name, given in tables.items() if given is not None]
        arguments += [f"{name}={_written(name, given)}" for name, given in options.items()]
        command = "logitfold.report(\n    " + ",\n    ".join(arguments) + ",\n)"
        target = name if isinstance(name := getattr(y, "name", None), str) and name else None
        page = _page(subject, dataset, comparison, test_set, None, command, title, (), target)
        scratch.write_bytes(page)
    return comparison


def write_report(
    path: str | os.PathLike[str],
    model: Any,
    dataset: Dataset,
    comparison: Comparison,
    *,
    test: Dataset | None = None,
    inspection: Inspection | None = None,
    command: str | None = None,
    title: str | None = None,
    notes: Iterable[Note] = (),
) -> None:
    """Write the page for a finished comparison, whose first model is `model`."""
    target = inspection.target if inspection else None
    with replacing(path) as scratch:
        page = _page(model, dataset, comparison, test, inspection, command, title, notes, target)
        scratch.write_bytes(page)


def _first(models: Any) -> Any:
    if isinstance(models, Mapping):
        return next(iter(models.values()))
    return models[0] if isinstance(models, list | tuple) else models


def _written(name: str, value: Any) -> str:
    """An argument as Python, or by name where it holds row numbers."""
    text = repr(value)
    return text if len(text) <= 200 and "array(" not in text else name


def _page(
    model: Any,
    dataset: Dataset,
    comparison: Comparison,
    test: Dataset | None,
    inspection: Inspection | None,
    command: str | None,
    title: str | None,
    notes: Iterable[Note],
    target: str | None,
) -> bytes:
    settings, result = settings_of(model), first_evaluation(comparison)
    scored = test if result.method == "test" and test is not None else dataset
    found = (*(inspection.notes if inspection else ()), *notes, *comparison.notes)
    distinct = list({note.message: note for note in found}.values())
    environment = Environment(
        loader=PackageLoader("logitfold.present"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        title=title or f"How well the model predicts {target or 'the class'}",
        source=os.path.basename(inspection.layout.name) if inspection else None,
        size=counted(len(dataset), "row"),
        model=opening.model_title(model, settings),
        method=method_title(result),
        verdict=opening.verdict(comparison),
        doubts=[note for note in distinct if note.code in _DOUBTS],
        estimates=opening.estimates(comparison),
        data=rows.data_summary(dataset, result, inspection),
        curves=figures.curves(result),
        decisions=decisions.decisions(result),
        odds=figures.odds(settings, dataset, result),
        penalty=figures.penalty(settings, dataset, result),
        worst=rows.worst_rows(result, scored, inspection if scored is dataset else None),
        notes=distinct,
        command=command,
        versions={"logitfold": logitfold.__version__, "Python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES + ("scikit-learn",) * (settings is None)},
    )
    return page.encode(errors="replace")
