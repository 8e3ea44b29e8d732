"""`logitfold odds`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from logitfold.cli import console
from logitfold.cli.options import DataOptions, InferenceOptions, ReadingOptions, RunningOptions
from logitfold.cli.study import Study, load_study, with_copies_grouped
from logitfold.cli.working import working
from logitfold.errors import LogitfoldError
from logitfold.infer.odds import odds_of_dataset
from logitfold.infer.options import OddsOptions
from logitfold.infer.result import OddsRatios
from logitfold.notes import Note
from logitfold.present.terminal.text import facts, page, paragraph, table

_MANY_LEVELS = 20
_ROWS_PER_LEVEL = 10


def odds(
    data: DataOptions,
    inference: InferenceOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    *,
    json: bool,
) -> None:
    with working(running) as place:
        study = with_copies_grouped(load_study(data, reading, place))
        result = odds_of(study, inference)
        notes = (*study.notes, *result.notes, *_crowding_notes(study))
        if json:
            summary = study.to_dict()
            console.show_json(summary | result.to_dict() | {"classes": summary["classes"]}, notes)
            return
        description, *parts = _without_repeated_tests(result).page(notes=False).parts
        lines = [*study.facts(), ("Model", f"{result.title}. {description}")]
        shown = (paragraph(part) if isinstance(part, str) else table(part) for part in parts)
        console.show(page([facts(lines), *shown]), notes)


def odds_of(study: Study, inference: InferenceOptions) -> OddsRatios:
    given: dict[str, Any] = dict(vars(inference))
    given["fit_intercept"] = given.pop("intercept")
    given["reference"] = dict(_reference(study, text) for text in inference.reference or ())
    return odds_of_dataset(study.dataset, OddsOptions(**given))


def _without_repeated_tests(result: OddsRatios) -> OddsRatios:
    """Where a column has one term, its test is the p that is printed beside that term."""
    if result.term_test != result.column_test:
        return result
    return replace(result, tests=result.tests.filter(result.tests["df"] != 1))


def _crowding_notes(study: Study) -> Iterator[Note]:
    schema, rows = study.dataset.columns.schema, len(study.dataset)
    for position, levels in schema.levels.items():
        if len(levels) > max(_MANY_LEVELS, rows / _ROWS_PER_LEVEL):
            name = schema.name(position)
            message = (
                f'"{name}" has {len(levels):,} levels in {rows:,} rows, so most of its odds ratios '
                "say little. Merge its levels, or leave it out with --drop."
            )
            yield Note("many-levels", message, (name,))


def _reference(study: Study, text: str) -> tuple[str, str]:
    column, equals, level = text.partition("=")
    if not equals:
        raise LogitfoldError(f'--reference must be like Sex=female, but it is "{text}".')
    (name,) = study.predictors([column], "--reference", count=1)
    return name, level
