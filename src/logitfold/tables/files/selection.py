"""Choosing columns: by name in any letter case, by number from 1, by range, or first and last."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from numbers import Integral

from logitfold.errors import LogitfoldError, LogitfoldTypeError
from logitfold.notes import counted, listed
from logitfold.tables.files.names import tidy_name

type Columns = str | int | Sequence[str | int] | None


def select_columns(columns: Columns, names: Sequence[str], option: str) -> tuple[str, ...]:
    """The names that `columns`, such as "age,3,7-last", stands for. `option` is for messages."""
    if columns is None:
        return ()
    finder = _Finder(names, option)
    items = [columns] if isinstance(columns, str | Integral | float) else columns
    return tuple(dict.fromkeys(name for item in items for name in finder.expand(item)))  # type: ignore[union-attr]


def select_column(column: str | int, names: Sequence[str], option: str) -> str:
    """The one name that `column` stands for."""
    chosen = select_columns(column, names, option)
    if len(chosen) != 1:
        raise LogitfoldError(f'{option} takes one column, but "{column}" gives {len(chosen)}.')
    return chosen[0]


class _Finder:
    def __init__(self, names: Sequence[str], option: str) -> None:
        self.names, self.option = list(names), option
        self.positions = {name: position for position, name in enumerate(names)}
        self.folded: dict[str, list[str]] = {}
        for name in names:
            self.folded.setdefault(name.casefold(), []).append(name)

    def expand(self, item: object) -> list[str]:
        if isinstance(item, Integral) and not isinstance(item, bool):
            return [self.names[self._numbered(int(item))]]
        if not isinstance(item, str):
            raise LogitfoldTypeError(f"{self.option} takes names or numbers, not {item!r}.")
        parts, chosen = item.split(","), []
        while parts:
            # A name may hold commas, so the longest run of parts that is a name wins.
            runs = range(min(len(parts), 10), 1, -1)
            size = next((size for size in runs if self._named(",".join(parts[:size]))), 1)
            text, parts = ",".join(parts[:size]), parts[size:]
            chosen += self._stretch(text.strip()) if text.strip() else []
        return chosen

    def _stretch(self, text: str) -> list[str]:
        if (position := self._position(text)) is not None:
            return [self.names[position]]
        for dash in re.finditer("-", text):
            start, end = self._position(text[: dash.start()]), self._position(text[dash.end() :])
            if start is not None and end is not None:
                if start > end:
                    raise LogitfoldError(
                        f'{self.option}: the range "{text}" runs backwards. Swap its ends.'
                    )
                return self.names[start : end + 1]
        close = get_close_matches(text.casefold(), self.folded, n=1)
        hint = f'Did you mean "{self.folded[close[0]][0]}"? ' if close else ""
        raise LogitfoldError(
            f'{self.option}: there is no column "{text}". {hint}'
            f"The columns are {listed(self.names, 15)}."
        )

    def _named(self, text: str) -> list[str]:
        text = tidy_name(text)
        return [text] if text in self.positions else self.folded.get(text.casefold(), [])

    def _position(self, text: str) -> int | None:
        matches, word = self._named(text), text.strip().lower()
        if len(matches) > 1:
            raise LogitfoldError(
                f'{self.option}: "{text}" fits {listed(matches)}. Use the exact letter case.'
            )
        if matches:
            return self.positions[matches[0]]
        if re.fullmatch("[0-9]{1,18}", word):
            return self._numbered(int(word))
        return {"first": 0, "last": len(self.names) - 1}.get(word)

    def _numbered(self, number: int) -> int:
        if not 1 <= number <= len(self.names):
            raise LogitfoldError(
                f"{self.option}: there is no column {number}. The table has "
                f"{counted(len(self.names), 'column')}, numbered from 1."
            )
        return number - 1
