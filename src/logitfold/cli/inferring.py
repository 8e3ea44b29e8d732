"""`logitfold odds`."""

from typing import Any

from logitfold.cli import console
from logitfold.cli.options import DataOptions, InferenceOptions, ReadingOptions, RunningOptions
from logitfold.cli.study import Study, load_study, with_copies_grouped
from logitfold.cli.working import working
from logitfold.errors import LogitfoldError
from logitfold.infer.odds import odds_of_dataset
from logitfold.infer.options import OddsOptions
from logitfold.infer.result import OddsRatios
from logitfold.present.terminal import facts, page, paragraph, table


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
        notes = (*study.notes, *result.notes)
        if json:
            summary = study.to_dict()
            console.show_json(summary | result.to_dict() | {"classes": summary["classes"]}, notes)
            return
        description, *parts = result.page(notes=False).parts
        lines = [*study.facts(), ("Model", f"{result.title}. {description}")]
        shown = (paragraph(part) if isinstance(part, str) else table(part) for part in parts)
        console.show(page([facts(lines), *shown]), notes)


def odds_of(study: Study, inference: InferenceOptions) -> OddsRatios:
    given: dict[str, Any] = dict(vars(inference))
    given["fit_intercept"] = given.pop("intercept")
    given["reference"] = dict(_reference(study, text) for text in inference.reference or ())
    return odds_of_dataset(study.dataset, OddsOptions(**given))


def _reference(study: Study, text: str) -> tuple[str, str]:
    column, equals, level = text.partition("=")
    if not equals:
        raise LogitfoldError(f'--reference must be like Sex=female, but it is "{text}".')
    (name,) = study.predictors([column], "--reference", count=1)
    return name, level
