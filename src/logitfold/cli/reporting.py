"""`logitfold report`."""

import shlex
from collections.abc import Sequence

from logitfold.cli import console
from logitfold.cli.evaluating import asked_methods, compared
from logitfold.cli.models import models_to_compare
from logitfold.cli.options import (
    DataOptions,
    ModelOptions,
    ReadingOptions,
    RunningOptions,
    ScoringOptions,
)
from logitfold.cli.outputs import check_output
from logitfold.cli.study import load_study, with_copies_grouped
from logitfold.cli.working import working
from logitfold.present.report import write_report
from logitfold.present.terminal import results as terminal_results
from logitfold.present.terminal.text import facts, page


def report(
    data: DataOptions,
    scoring: ScoringOptions,
    model: ModelOptions,
    reading: ReadingOptions,
    running: RunningOptions,
    output: str,
    title: str | None,
    arguments: Sequence[str],
    *,
    overwrite: bool,
) -> None:
    models, methods = models_to_compare(model), asked_methods(scoring)
    check_output(output, [data.file, scoring.test], overwrite)
    with working(running) as place:
        study = with_copies_grouped(load_study(data, reading, place, scoring.test))
        outcome = compared(study, models, methods, scoring)
        write_report(
            output,
            next(iter(models.values())),
            study.dataset,
            outcome.comparison,
            test=study.test,
            inspection=study.inspection,
            command=shlex.join(["logitfold", *arguments]),
            title=title,
            notes=outcome.notes,
        )
        lines = [*study.facts(), ("Saved", output)]
        estimates = terminal_results.estimates(outcome.comparison)
        console.show(page([facts(lines), estimates]), outcome.notes)
