"""A gradient trainer's weights and loss along the way, in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.design.encoding import Encoding

_MOST_RECORDS = 1024
_MOST_VALUES = 1 << 20  # a wide model keeps fewer records


@dataclass(frozen=True, eq=False)
class History:
    """Evenly spaced records of a run, and then its end."""

    _grid: range
    _end: int
    _parts: tuple[Floats, Floats] = field(repr=False)
    """The records on the grid, and the last one if it is off the grid."""
    _encoding: Encoding = field(repr=False)
    _losses: Floats | Callable[[Floats], Floats] = field(repr=False)

    @cached_property
    def steps(self) -> Ints:
        """How many steps had been taken at each record."""
        return np.array([*self._grid, *[self._end] * len(self._parts[1])])

    @cached_property
    def terms(self) -> list[str]:
        """The model's terms, and last the intercept if there is one."""
        return self._encoding.term_names() + ["(intercept)"] * self._encoding.intercept

    @cached_property
    def weights(self) -> Floats:
        """Records by terms, in the data's units. With more classes, records by classes by terms."""
        records = np.concatenate(self._parts)
        return records[:, 0] if records.shape[1] == 1 else records

    @cached_property
    def losses(self) -> Floats:
        """The mean log loss at each record, without the penalty. It is worked out on first use."""
        losses = self._losses
        return losses(np.concatenate(self._parts)) if callable(losses) else losses

    def __getstate__(self) -> dict[str, Any]:
        # Losses still to be worked out hold training rows, which do not belong in a pickle.
        return {**vars(self), "_losses": self.losses}


@dataclass
class Recorder:
    """Holds step `k * stride` in place `k`, and doubles the stride when it runs out of places.

    A filled place is never written again, so a `History` can share the arrays.
    """

    records: Floats
    losses: Floats
    stride: int = 1
    since: int = 0
    """The first step that could have been recorded."""

    @classmethod
    def blank(cls, shape: tuple[int, ...], since: int = 0) -> Recorder:
        places = min(max(_MOST_VALUES // (shape[0] * shape[1]), 2), _MOST_RECORDS)
        return cls(np.zeros((places, *shape)), np.zeros(places), since=since)

    @classmethod
    def continuing(cls, history: History) -> Recorder:
        grid, records = history._grid, history._parts[0]
        recorder = cls.blank(records.shape[1:], grid.start)
        recorder.stride, first = grid.step, grid.start // grid.step
        recorder.records[first : first + len(grid)] = records
        recorder.losses[first : first + len(grid)] = history.losses[: len(grid)]
        return recorder

    def has_room(self, steps: float) -> bool:
        return steps < self.stride * len(self.losses)

    def refitted(self, done: int, steps: int, width: int, places: Ints | slice) -> Recorder:
        """The first `done` steps' records, with room for `steps` and their terms at `places`."""
        if self.has_room(steps) and width == self.records.shape[2]:
            return self
        other = self.blank((self.records.shape[1], width), self.since)
        other.stride = self.stride
        while not other.has_room(steps):
            other.stride *= 2
        kept = slice(0, done // self.stride + 1, other.stride // self.stride)
        count = len(self.losses[kept])
        other.records[:count, :, places] = self.records[kept]
        other.losses[:count] = self.losses[kept]
        return other

    def history(
        self,
        steps: int,
        last: Floats,
        encoding: Encoding,
        loss: float | Callable[[Floats], Floats],
    ) -> History:
        """`loss` is that of the `last` weights, or a way to find that of any records."""
        filled = slice(-(-self.since // self.stride), steps // self.stride + 1)
        grid = range(filled.start * self.stride, steps + 1, self.stride)
        off_grid = int(steps not in grid)
        parts = self.records[filled], last[None][:off_grid]
        losses = loss if callable(loss) else np.append(self.losses[filled], [loss] * off_grid)
        return History(grid, steps, parts, encoding, losses)
