"""`logitfold inspect`."""

from typing import Any

from logitfold.cli import console
from logitfold.cli.options import DataOptions, ReadingOptions, RunningOptions
from logitfold.cli.surveying import survey
from logitfold.cli.working import working
from logitfold.present.terminal.data import inspection_page
from logitfold.tables.files.libsvm import SparseTable
from logitfold.tables.survey.inspection import Inspection

_LAYOUT = ("format", "separator", "header", "skip", "decimal", "dates", "encoding", "sheet")


def inspect(data: DataOptions, reading: ReadingOptions, *, json: bool) -> None:
    with working(RunningOptions(), may_be_light=True) as place:
        found = survey(data, reading, place)
    if json:
        console.show_json(_as_dict(found.read), found.notes)
    else:
        console.show(inspection_page(found.read), found.notes)


def _as_dict(read: Inspection | SparseTable) -> dict[str, Any]:
    if isinstance(read, SparseTable):
        rows, width = read.matrix.shape
        layout = {"format": "LIBSVM", "first_index": read.first_index}
        return {"file": read.name, "rows": rows, "width": width, "layout": layout}
    return {
        "file": read.layout.name,
        "rows": read.layout.rows,
        "width": len(read.columns),
        "layout": {name: getattr(read.layout, name) for name in _LAYOUT},
        "target": read.target,
        "likely_targets": read.likely_targets,
        "used": read.used,
        "columns": read.columns,
    }
