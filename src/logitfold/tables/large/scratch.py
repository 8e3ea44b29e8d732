"""Blocks in a scratch file, so that a stream is parsed once and any row can be reached cheaply.

The file has no name, so it vanishes with the process however that ends. Only the blocks being
worked on are mapped into memory.
"""

import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from logitfold.errors import LogitfoldError
from logitfold.tables.large.parts import Visit
from logitfold.threads import in_parallel

_ALIGNMENT = 64
_ON_DISK = "/var/tmp"  # /tmp is often held in memory


def scratch_folder() -> str:
    on_disk = "TMPDIR" not in os.environ and os.access(_ON_DISK, os.W_OK)
    return _ON_DISK if on_disk else tempfile.gettempdir()


@contextmanager
def writing_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LogitfoldError(
            f"Cannot write a scratch file in {scratch_folder()}: {error.strerror or error}. "
            "Set TMPDIR to a folder with room for 8 bytes for each value in the table."
        ) from error


class Slot(NamedTuple):
    """Where a block's arrays lie in the file."""

    offset: int
    length: int
    arrays: list[tuple[int, tuple[int, ...], Any]]  # each one's start, shape and type


class Scratch:
    """A `Store` whose blocks are tuples of contiguous arrays."""

    def __init__(self) -> None:
        with writing_scratch():
            self._file = tempfile.TemporaryFile(dir=scratch_folder())  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._lock = threading.Lock()
        self._end = 0
        self.slots: list[Slot] = []
        """In row order, which need not be the order of writing."""

    def write(self, arrays: Sequence[Any]) -> Slot:
        """Append a block. Any thread may call this."""
        with self._lock, writing_scratch():
            offset, places = _rounded_up(self._end, mmap.ALLOCATIONGRANULARITY), []
            end = offset
            for array in arrays:
                start = _rounded_up(end, _ALIGNMENT) if array.size else end
                self._file.seek(start)
                end = start + self._file.write(array.reshape(-1).view(np.uint8).data)
                places.append((start - offset, array.shape, array.dtype))
            self._file.flush()
            self._end = end
            return Slot(offset, end - offset, places)

    def visit[R](
        self, work: Callable[..., R], visits: Iterable[Visit], adding: bool = False
    ) -> Iterator[R]:
        return in_parallel(lambda each: work(self._read(each.place), *each.arguments), [*visits])

    def converted(self, convert: Callable[..., Any], visits: Iterable[Visit]) -> None:
        """Encoding a block afresh is cheap, and a second copy would double the disk used."""

    def _read(self, place: int) -> tuple[Any, ...]:
        offset, length, arrays = self.slots[place]
        memory = mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=offset)
        return tuple(np.ndarray(shape, dtype, memory, start) for start, shape, dtype in arrays)


def _discard(file: Any) -> None:
    with suppress(OSError):  # on a full disk, closing fails as the last write did
        file.close()


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
