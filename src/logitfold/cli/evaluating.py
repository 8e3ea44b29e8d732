"""`logitfold evaluate`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from logitfold.assess.compare import Comparison, compare_dataset
from logitfold.assess.learners import OwnLearner
from logitfold.cli import console
from logitfold.cli.models import DEFAULT_MODEL, checked_threshold, is_teaching, models_to_compare
from logitfold.cli.options import (
    DataOptions,
    ModelOptions,
    ReadingOptions,
    RunningOptions,
    ScoringOptions,
)
from logitfold.cli.study import Study, load_study, with_copies_grouped
from logitfold.cli.working import working
from logitfold.errors import LogitfoldError
from logitfold.model.resampling.cost import leave_one_out_seconds
from logitfold.model.settings import Settings
from logitfold.notes import Note
from logitfold.present.terminal import results as terminal_results
from logitfold.present.terminal.model import evaluated_model
from logitfold.present.terminal.text import facts, page
from logitfold.tables.levels import level_text

Method = int | str

FOLDS = 10

_MOST_DEFAULT_SECONDS = 30
_MOST_REPEATING_SECONDS = 2


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    notes: tuple[Note, ...]
    """The file's notes as well as the comparison's."""


def evaluate(
    data: DataOptions,
    scoring: ScoringOptions,
    model: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    *,
    details: bool,
    json: bool,
) -> None:
    models, methods = models_to_compare(model), asked_methods(scoring)
    with working(running) as place:
        study = with_copies_grouped(load_study(data, reading, place, scoring.test))
        outcome = compared(study, models, methods, scoring)
        comparison = outcome.comparison
        if json:
            console.show_json(_summary(study, comparison), outcome.notes)
            return
        subject = evaluated_model(models, comparison, model.trainer)
        asked_for = [name for name in models if name != DEFAULT_MODEL]
        is_one_lesson = is_teaching(model) and scoring.repeats == len(asked_for) == 1
        parts = [
            facts([*study.facts(), ("Model", subject)]),
            terminal_results.estimates(comparison),
            terminal_results.repeats(comparison, [*models] if details else asked_for),
            terminal_results.folds(comparison) if details or is_one_lesson else "",
            terminal_results.details(comparison) if details else "",
            terminal_results.verdict(comparison, in_full=details),
        ]
        console.show(page(parts), outcome.notes)


def _summary(study: Study, comparison: Comparison) -> dict[str, Any]:
    """The command line spells classes as text throughout."""
    summary = study.to_dict() | comparison.to_dict()
    for result in summary["results"]:
        result["classes"] = [level_text(label) for label in result["classes"]]
        if result.get("positive") is not None:
            result["positive"] = level_text(result["positive"])
    return summary


def asked_methods(scoring: ScoringOptions) -> list[Method] | None:
    """What --cv names, or None where it is left to the default."""
    if not scoring.cv:
        return None
    words = [word.strip().lower() for text in scoring.cv for word in text.split(",")]
    if words != ["none"]:
        return [_method(word) for word in words]
    if scoring.test is None:
        raise LogitfoldError("--cv none leaves nothing to score. Add --test, or name a method.")
    return []


def _method(word: str) -> Method:
    count = word.removesuffix("-fold")
    if count.isdecimal() and len(count) < 12 and int(count) >= 2:
        return int(count)
    if word in ("loo", "leave-one-out", "bootstrap"):
        return word
    raise LogitfoldError(
        f'--cv has "{word}". Give a number of folds from 2 up, loo or bootstrap, as in --cv 10,loo.'
    )


def compared(
    study: Study,
    models: Mapping[str, Settings],
    methods: list[Method] | None,
    scoring: ScoringOptions,
    seeds: int | None = None,
) -> Outcome:
    plan: dict[str, Any] = {"cv": methods}
    notes: list[Note] = []
    if methods is None:
        plan, notes = _affordable(study, models, scoring.repeats)
    comparison = compare_dataset(
        models,
        study.dataset,
        test=study.test,
        repeats=scoring.repeats,
        threshold=checked_threshold(scoring.threshold, len(study.dataset.classes)),
        random_state=next(iter(models.values())).random_state,
        draws=scoring.draws,
        seeds=seeds,
        **plan,
    )
    return Outcome(comparison, (*study.notes, *_without_echoes(comparison.notes), *notes))


def _without_echoes(notes: Iterable[Note]) -> Iterable[Note]:
    """Each fit finds the same unscaled columns, in an order and with figures of its own."""
    firsts: dict[object, Note] = {}
    for note in notes:
        firsts.setdefault(note.code if note.code == "unscaled" else note, note)
    return firsts.values()


def default_folds(study: Study) -> int:
    return min(FOLDS, len(study.dataset))


def _affordable(
    study: Study, models: Mapping[str, Settings], repeats: int
) -> tuple[dict[str, Any], list[Note]]:
    """The default plan, with as much leave-one-out as a cost formula allows."""
    costs = [(each, leave_one_out_seconds(each, study.dataset)) for each in models.values()]
    if (seconds := sum(cost for _, cost in costs)) > _MOST_DEFAULT_SECONDS:
        message = (
            f"Leave-one-out was skipped, as it would take roughly {_duration(seconds)}. "
            f"To run it, pass --cv {FOLDS},loo."
        )
        return {"cv": [default_folds(study)]}, [Note("leave-one-out-skipped", message)]
    plan = {"cv": [default_folds(study), "loo"]}
    dataset = study.dataset
    again = sum(cost for each, cost in costs if OwnLearner(each, dataset).is_random)
    if again * (repeats - 1) <= _MOST_REPEATING_SECONDS:
        return plan, []
    message = f"Leave-one-out was run once. To repeat it too, pass --cv {FOLDS},loo."
    return {**plan, "repeat_loo": False}, [Note("leave-one-out-once", message)]


def _duration(seconds: float) -> str:
    units = ((86_400, "days"), (3_600, "hours"), (60, "minutes"), (1, "seconds"))
    size, unit = next((size, unit) for size, unit in units if seconds >= 2 * size)
    return f"{seconds / size:,.0f} {unit}"
