"""The names of a file's columns: tidy, distinct and not too many."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from logitfold.errors import LogitfoldError
from logitfold.limits import MAX_FILE_COLUMNS
from logitfold.notes import Note, listed


def check_width(name: str, width: int) -> None:
    if width > MAX_FILE_COLUMNS:
        raise LogitfoldError(
            f"{name} has {width:,} columns, and the limit is {MAX_FILE_COLUMNS:,}. "
            "Save a table this wide in LIBSVM format, or pass it in Python as a matrix."
        )


def tidy_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    # Polars would take these for patterns that select columns.
    pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return name + "_" if pattern else name


def unique_names(cells: Sequence[str]) -> tuple[str, ...]:
    """A blank name becomes c1, c2, ... by position, and a second `age` becomes `age_2`."""
    given = [tidy_name(cell) for cell in cells]
    taken, seen = set(given), set()
    uses: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(given, start=1):
        stem = name = cell or f"c{position}"
        if not cell or cell in seen:
            while name in taken:
                uses[stem] = max(uses[stem], 1) + 1
                name = f"{stem}_{uses[stem]}"
        seen.add(cell)
        taken.add(name)
        names.append(name)
    return tuple(names)


def renaming_notes(cells: Sequence[str]) -> tuple[Note, ...]:
    pairs = zip(map(tidy_name, cells), unique_names(cells), strict=True)
    renamed = tuple(name for cell, name in pairs if cell and name != cell)
    message = f"The header repeats a name, so later columns were renamed: {listed(renamed)}."
    return (Note("repeated-names", message, renamed),) if renamed else ()
