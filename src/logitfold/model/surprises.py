"""Values in new rows that training did not prepare the model for."""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints, frozen
from logitfold.compiled import compiled
from logitfold.design.encoding import Encoding
from logitfold.design.matrix import gaps_error
from logitfold.design.summary import LARGEST_VALUE, refuse_huge_values
from logitfold.notes import Note, counted
from logitfold.tables.columns import GAP, UNSEEN, Columns, Source

_UNSEEN, _OUTSIDE, _REFUSED = range(3)


@dataclass(frozen=True)
class Expectations:
    encoding: Encoding
    floors: Floats
    ceilings: Floats
    refuse_gaps: bool

    def check(self, columns: Columns) -> tuple[bool, Ints | None]:
        """Whether any number is a gap; and surprises by kind and column, if there are any."""
        if columns.is_sparse:
            matrix = columns.numbers
            values, places = matrix.data, matrix.indices
            gaps = int(np.isnan(values).sum())
            outside = int(((values < self.floors[places]) | (values > self.ceilings[places])).sum())
        else:
            gaps, outside = _count(frozen(columns.numbers), self.floors, self.ceilings)
        codes = columns.codes
        usual = not outside and not (gaps and self.refuse_gaps)
        if usual and not (codes.size and codes.min() < 0):
            return gaps > 0, None
        surprises = np.zeros((3, columns.schema.width), int)
        no_flag = (codes == GAP) & ~np.array(self.encoding.gap_levels, bool)
        categories = np.array([*columns.schema.levels], int)
        surprises[_UNSEEN, categories] = ((codes == UNSEEN) | no_flag).sum(axis=0)
        surprises[_REFUSED, categories] = no_flag.sum(axis=0) * self.refuse_gaps
        if not usual:
            self._count_numbers(columns, surprises)
        return gaps > 0, surprises

    def _count_numbers(self, columns: Columns, surprises: Ints) -> None:
        numbers, count = columns.numbers, self.encoding.numbers
        values = numbers.data if columns.is_sparse else numbers.ravel()
        places = numbers.indices if columns.is_sparse else np.tile(np.arange(count), len(columns))
        values = values.astype(float, copy=False)
        outside = (values < self.floors[places]) | (values > self.ceilings[places])
        refused = (np.abs(values) > LARGEST_VALUE) | (np.isnan(values) & self.refuse_gaps)
        for kind, found in ((_OUTSIDE, outside), (_REFUSED, refused)):
            surprises[kind, columns.schema.number_positions] = np.bincount(
                places[found], minlength=count
            )

    def report(self, source: Source, surprises: Ints) -> list[Note]:
        """Turn the counts into notes, or into an error for values that cannot be scored."""
        if surprises[_REFUSED].any():
            refuse_huge_values(source)
            raise gaps_error(source, np.flatnonzero(surprises[_REFUSED]).tolist())
        remarks = {
            (_UNSEEN, "unseen-levels"): "Levels that training did not see add nothing to the score",
            (
                _OUTSIDE,
                "out-of-range",
            ): "Some values are far outside the training range, so check their units",
        }
        notes = []
        for (kind, code), remark in remarks.items():
            if len(positions := np.flatnonzero(surprises[kind]).tolist()):
                names = tuple(source.schema.name(position) for position in positions)
                counts = [
                    f'{counted(surprises[kind, p], "row")} in "{n}"'
                    for p, n in zip(positions[:5], names, strict=False)
                ]
                more = f", and more in {counted(len(names) - 5, 'other column')}" * (len(names) > 5)
                notes.append(Note(code, f"{remark}: {', '.join(counts)}{more}.", names))
        return notes


def expectations_of(encoding: Encoding, lows: Floats, highs: Floats, missing: str) -> Expectations:
    """A value is far out when it is beyond the training range by twice that range's width."""
    room = np.where(highs > lows, 2 * (highs - lows), np.inf)
    floors, ceilings = (
        np.maximum(lows - room, -LARGEST_VALUE),
        np.minimum(highs + room, LARGEST_VALUE),
    )
    return Expectations(encoding, floors, ceilings, missing == "error")


@compiled
def _count(numbers: Floats, floors: Floats, ceilings: Floats) -> tuple[int, int]:
    gaps = outside = 0
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            value = numbers[row, column]
            gaps += value != value
            outside += (value < floors[column]) | (value > ceilings[column])
    return gaps, outside
