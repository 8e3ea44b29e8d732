"""Things that the user should know about a result, and the wording they share with errors."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from logitfold.errors import LogitfoldWarning


@dataclass(frozen=True)
class Note:
    """A remark for the user: a stable `code`, a sentence or two, and the columns concerned."""

    code: str
    message: str
    columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.message


def warn(notes: Iterable[Note]) -> None:
    """Issue notes as warnings that point at the caller of a public function."""
    for note in notes:
        warnings.warn(note.message, LogitfoldWarning, stacklevel=3)


def listed(values: Iterable[object], most: int = 5) -> str:
    """Quote values for a message: `"a", "b" and 3 more`."""
    everything = list(values)
    words = [f'"{value}"' for value in everything[:most]]
    if len(everything) > most:
        words.append(f"{len(everything) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,204 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
