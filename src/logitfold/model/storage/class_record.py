"""A model's classes, as a model file holds them: JSON values, and the name of their type."""

from datetime import date, datetime
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from logitfold.errors import LogitfoldError

Label = str | bool | int | float
ClassType = Annotated[
    str, Meta(pattern=r"^(object|str|bool|u?int\d+|float\d+|date|datetime|datetime64\[\w+\])$")
]

_DATES: dict[str, Any] = {"datetime": datetime, "date": date}


def plain_label(value: Any) -> Label:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, date):
        return value.isoformat()
    if not isinstance(value, Label):
        raise LogitfoldError(
            f"A model file cannot hold the class {value!r}, of type {type(value).__name__}. "
            "Convert the labels to text or numbers, and fit again."
        )
    return value


def write_classes(classes: Any) -> tuple[list[Label], str]:
    kind = classes.dtype.kind
    dates = (name for name, type_ in _DATES.items() if isinstance(classes[0], type_))
    labels = [plain_label(label) for label in (classes.astype(str) if kind == "M" else classes)]
    return labels, "str" if kind in "UT" else next(dates, str(classes.dtype))


def read_classes(labels: list[Label], class_type: str) -> Any:
    if class_type in _DATES:
        classes = np.array([_DATES[class_type].fromisoformat(label) for label in labels], object)
    else:
        with np.errstate(all="ignore"):
            classes = np.array(labels, class_type)
    if write_classes(classes)[0] != labels:
        raise ValueError(f"the classes are not of type {class_type}")
    if len(set(labels)) < len(labels):
        raise ValueError("a class is listed twice")
    return classes
