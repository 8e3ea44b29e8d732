"""Rows whose blocks lie outside this process's memory, in a scratch file or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from logitfold.tables.rows import Rows, added, sliced


class Visit(NamedTuple):
    """A call on one stored block."""

    place: int
    arguments: tuple[Any, ...]


class Store(Protocol):
    """Keeps numbered blocks. Visits come in the order of their blocks."""

    def visit[R](
        self, work: Callable[..., R], visits: Iterable[Visit], adding: bool = False
    ) -> Iterator[R]:
        """Yield each `work(block, *arguments)`. With `adding`, neighbours may be added up."""

    def converted(self, convert: Callable[..., Any], visits: Iterable[Visit]) -> Store | None:
        """A store of each `convert(block, *arguments)`, or `None` if it is best not kept."""


class Part(NamedTuple):
    place: int
    rows: int
    keys: tuple[Any, ...] = ()
    """What opening this block takes, besides the stored block itself."""


@dataclass(frozen=True)
class StoredRows[T](Rows[T]):
    """Block i is `opener(stored block, *parts[i].keys)`, made where the stored block lies."""

    store: Store
    parts: Sequence[Part]
    opener: Callable[..., T]

    def map[R](self, work: Callable[..., R], *vectors: Any) -> Iterator[R]:
        return self.store.visit(self._opening(work), self._visits(vectors))

    def sum(self, work: Callable[..., tuple[Any, ...]], *vectors: Any) -> tuple[Any, ...]:
        return added(self.store.visit(self._opening(work), self._visits(vectors), adding=True))

    def stack(self, work: Callable[..., tuple[Any, ...]], *vectors: Any) -> tuple[Any, ...]:
        """Fill the results in as they come. Joining them afterwards would take twice the memory."""
        most, filled, arrays = sum(part.rows for part in self.parts), 0, list[Any]()
        for result in self.map(work, *vectors):
            arrays = arrays or [np.empty((most, *part.shape[1:]), part.dtype) for part in result]
            for array, part in zip(arrays, result, strict=True):
                array[filled : filled + len(part)] = part
            filled += len(result[0])
        return tuple(array[:filled] for array in arrays)

    def derive[U](self, convert: Callable[[T], U], keep: bool) -> Rows[U]:
        opener = self._opening(convert)
        if keep and (store := self.store.converted(opener, self._visits(()))):
            parts = [Part(place, part.rows) for place, part in enumerate(self.parts)]
            return StoredRows(store, parts, _as_stored)
        return replace(self, opener=opener)  # type: ignore[arg-type, return-value]

    def _opening[R](self, work: Callable[..., R]) -> Callable[..., R]:
        keys = len(self.parts[0].keys) if self.parts else 0
        return partial(_open_and_work, self.opener, keys, work)

    def _visits(self, vectors: Sequence[Any]) -> Iterator[Visit]:
        first = 0
        for part in self.parts:
            yield Visit(part.place, (*part.keys, *sliced(vectors, slice(first, first + part.rows))))
            first += part.rows


def _open_and_work[R](
    opener: Callable[..., Any], keys: int, work: Callable[..., R], stored: Any, *arguments: Any
) -> R:
    return work(opener(stored, *arguments[:keys]), *arguments[keys:])


def _as_stored(block: Any) -> Any:
    return block
