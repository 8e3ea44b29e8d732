"""The model file: versioned JSON that holds the preprocessing and the coefficients."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from logitfold import __version__
from logitfold.design.encoding import Encoding
from logitfold.errors import LogitfoldError
from logitfold.files import replacing
from logitfold.limits import MAX_CLASSES, MAX_TERMS
from logitfold.model.fitted import FittedModel
from logitfold.model.origin import Origin
from logitfold.model.settings import Missing, Settings, Steps
from logitfold.model.storage.checkpoint_record import CheckpointRecord, Value
from logitfold.model.storage.class_record import (
    ClassType,
    Label,
    plain_label,
    read_classes,
    write_classes,
)
from logitfold.notes import Note
from logitfold.tables.columns import Schema

FORMAT = "logitfold-model"
VERSION = 1
_LARGEST_COEFFICIENT = 1e190  # no score can overflow

Position = Annotated[int, Meta(ge=0, le=MAX_TERMS)]
Positive = Annotated[float, Meta(gt=0)]
Coefficient = Annotated[float, Meta(ge=-_LARGEST_COEFFICIENT, le=_LARGEST_COEFFICIENT)]


class _Header(Struct):
    format: Literal["logitfold-model"]
    version: Annotated[int, Meta(ge=1)]


class _Record(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class _Settings(_Record):
    C: Positive | Literal["auto", "inf"]
    l1_ratio: float
    fit_intercept: bool
    standardize: bool
    missing: Missing
    categorical: tuple[str | int, ...] | None
    class_weight: list[tuple[Label, float]] | Literal["balanced"] | None
    random_state: int
    n_jobs: int | None
    steps: Steps | None


class _Numbers(_Record):
    centres: list[Value]
    fills: list[Value]
    lows: list[Value]
    highs: list[Value]
    gap_flags: list[Position]
    dates: tuple[Position, ...]


class _Category(_Record):
    position: Position
    levels: tuple[str, ...]
    gap_flag: bool


class _Model(_Record):
    format: str
    version: int
    written_by: str
    settings: _Settings
    classes: Annotated[list[Label], Meta(min_length=2, max_length=MAX_CLASSES)]
    class_type: ClassType
    C: Positive | Literal["inf"]
    threshold: Annotated[float, Meta(ge=0, le=1)]
    names: tuple[str, ...] | None
    numbers: _Numbers
    categories: list[_Category]
    coefficients: list[list[Coefficient]]
    notes: tuple[Note, ...]
    origin: Origin | None
    checkpoint: CheckpointRecord | None


def save_model(model: FittedModel, path: str | os.PathLike[str]) -> None:
    text = msgspec.json.format(msgspec.json.encode(_to_record(model), enc_hook=_plain), indent=1)
    with replacing(path) as scratch:
        scratch.write_bytes(text + b"\n")


def load_model(path: str | os.PathLike[str]) -> FittedModel:
    try:
        text = Path(path).read_text("utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).version
        if version <= VERSION:
            return _from_record(msgspec.json.decode(text, type=_Model))
    except OSError as error:
        raise LogitfoldError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, TypeError, OverflowError, RecursionError, msgspec.DecodeError) as error:
        raise LogitfoldError(
            f"{path} is damaged, or is not a logitfold model: {str(error).rstrip('.')}. "
            "Restore it from a copy, or fit the model again."
        ) from error
    raise LogitfoldError(
        f"{path} has model format {version}, and this logitfold ({__version__}) reads formats up "
        f"to {VERSION}. Upgrade logitfold."
    )


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy's arrays and scalars


def _to_record(model: FittedModel) -> _Model:
    encoding, schema, classes = model.encoding, model.encoding.schema, model.classes
    settings = {name: getattr(model.settings, name) for name in _Settings.__struct_fields__}
    settings["C"] = "inf" if model.settings.unpenalised else model.settings.C
    if isinstance(weights := settings["class_weight"], Mapping):
        settings["class_weight"] = [
            (plain_label(label), weight) for label, weight in weights.items()
        ]
    labels, class_type = write_classes(classes)
    numbers = {
        "centres": encoding.centres,
        "fills": encoding.fills,
        "lows": model.lows,
        "highs": model.highs,
    }
    categories = zip(schema.levels.items(), encoding.gap_levels, strict=True)
    return _Model(
        format=FORMAT,
        version=VERSION,
        written_by=f"logitfold {__version__}",
        settings=_Settings(**settings),
        classes=labels,
        class_type=class_type,
        C="inf" if math.isinf(model.C) else model.C,
        threshold=model.threshold,
        names=schema.names,
        numbers=_Numbers(
            **{k: v.tolist() for k, v in numbers.items()},
            gap_flags=encoding.gapped.tolist(),
            dates=schema.dates,
        ),
        categories=[
            _Category(position=p, levels=levels, gap_flag=gap) for (p, levels), gap in categories
        ],
        coefficients=model.coefs.tolist(),
        notes=model.notes,
        origin=model.origin,
        checkpoint=None if model.checkpoint is None else CheckpointRecord.of(model.checkpoint),
    )


def _from_record(record: _Model) -> FittedModel:
    fields = msgspec.structs.asdict(record.settings)
    fields["C"] = math.inf if fields["C"] == "inf" else fields["C"]
    if isinstance(fields["class_weight"], list):
        fields["class_weight"] = dict(fields["class_weight"])
    settings = Settings(**fields)
    encoding = _encoding(record, settings.fit_intercept)
    classes = read_classes(record.classes, record.class_type)
    rows = 1 if len(classes) == 2 else len(classes)
    lengths = [len(row) for row in record.coefficients]
    _check(
        lengths == [encoding.width] * rows, "the coefficients do not match the columns and classes"
    )
    coefs, lows, highs = map(
        np.array, (record.coefficients, record.numbers.lows, record.numbers.highs)
    )
    parts = settings, encoding, classes, coefs, float(record.C), lows, highs, record.notes
    model = FittedModel(*parts, threshold=record.threshold, origin=record.origin)
    _check(
        (record.checkpoint is None) == (settings.steps is None),
        "a checkpoint must come with the gradient trainer's settings",
    )
    if record.checkpoint is None:
        return model
    return replace(model, checkpoint=record.checkpoint.checkpoint(model))


def _encoding(record: _Model, intercept: bool) -> Encoding:
    numbers, count = record.numbers, len(record.numbers.centres)
    width = count + len(record.categories)
    lists = numbers.fills, numbers.lows, numbers.highs
    _check(
        width and all(len(part) == count for part in lists),
        "the lists for numbers differ in length",
    )
    _check(
        record.names is None or len(set(record.names)) == len(record.names) == width,
        "the names do not match the columns",
    )
    positions = [category.position for category in record.categories]
    for places, end in (
        (positions, width),
        (numbers.gap_flags, count),
        (list(numbers.dates), width),
    ):
        _check(
            places == sorted({p for p in places if p < end}), "a column's position is out of place"
        )
    levels = {category.position: category.levels for category in record.categories}
    _check(
        all(len(set(texts)) == len(texts) for texts in levels.values()), "a level is listed twice"
    )
    schema = Schema(width, record.names, levels, numbers.dates)
    centres, fills, gapped = (
        np.array(numbers.centres),
        np.array(numbers.fills),
        np.array(numbers.gap_flags, np.intp),
    )
    return Encoding(
        schema, centres, fills, gapped, tuple(c.gap_flag for c in record.categories), intercept
    )


def _check(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
