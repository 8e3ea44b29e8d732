"""Quick counts over a file's bytes, to check what a fast parser does not report."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitfold.arrays import Bools
from logitfold.tables.files.cells import BLANK_BYTES, GAPS

_BLOCK = 1 << 18
_LONGEST_NUMBER = 20
_ZERO = np.uint8(ord("0"))


class Tally(NamedTuple):
    line_ends: int
    separators: int
    """Those outside quotes."""
    late_quote: bool
    """Some quote opens after a blank."""
    leading_zero: bool
    absent: frozenset[bytes]
    """The first bytes of gap markers and of blanks that occur nowhere."""


def tally(data: bytes, separator: str, start: int) -> Tally:
    """All the counts, from the offset `start`."""
    if data.find(b'"', start) < 0:
        unquoted = count(data, separator, start), False
    else:
        unquoted = _outside_quotes(data, separator, start)
    line_ends, leading_zero = count(data, "\n", start), has_leading_zero(data, separator)
    return Tally(line_ends, *unquoted, leading_zero, _absent(data, start))


def _absent(data: bytes, start: int) -> frozenset[bytes]:
    absent = [*BLANK_BYTES, *(gap[:1].encode() for gap in GAPS)]
    for offset in range(start, len(data), _BLOCK):
        absent = [byte for byte in absent if data.find(byte, offset, offset + _BLOCK) < 0]
    return frozenset(absent)


def _blocks(data: bytes, start: int) -> Iterator[NDArray[np.uint8]]:
    """The bytes in pieces that stay in the cache while they are compared."""
    array = np.frombuffer(data, dtype=np.uint8)
    for offset in range(start, len(array), _BLOCK):
        yield array[offset : offset + _BLOCK]


def count(data: bytes, mark: str, start: int) -> int:
    return sum(int(np.count_nonzero(block == ord(mark))) for block in _blocks(data, start))


def _outside_quotes(data: bytes, separator: str, start: int) -> tuple[int, bool]:
    """A byte is outside if an even number of quotes precede it. Works on 64 bytes at a time."""
    total, late, carry, last = 0, False, np.uint64(0), 0
    for block in _blocks(data, start):
        quotes = _bits(block == ord('"'))
        quoted = quotes.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            quoted ^= quoted << np.uint64(shift)
        odd = quoted >> np.uint64(63)
        through = np.bitwise_xor.accumulate(odd) ^ carry
        quoted ^= -(through ^ odd)  # invert each word that starts inside quotes
        total += int(np.bitwise_count(_bits(block == ord(separator)) & ~quoted).sum())
        after_blank = np.empty(len(block), bool)
        after_blank[0] = last == ord(" ")
        np.equal(block[:-1], ord(" "), out=after_blank[1:])
        late |= bool((_bits(after_blank) & quotes & quoted).any())
        carry, last = through[-1], block[-1]
    return total, late and separator != " "


def _bits(flags: Bools) -> NDArray[np.uint64]:
    packed = np.packbits(flags, bitorder="little")
    return (np.pad(packed, (0, -len(packed) % 8)) if len(packed) % 8 else packed).view("<u8")


def count_empty_lines(data: bytes, start: int) -> int:
    array = np.frombuffer(data, dtype=np.uint8)[start:]
    ends = np.flatnonzero(array == ord("\n"))
    lengths = np.diff(ends, prepend=-1) - 1
    return int(np.count_nonzero(lengths == (array[ends - 1] == ord("\r"))))


def has_leading_zero(data: bytes, separator: str) -> bool:
    """Some field may be a run of digits that starts with a zero, like 01234."""
    array = np.frombuffer(data, dtype=np.uint8)

    def bounds(values: NDArray[np.uint8]) -> Bools:
        # Line ends, blanks and the quote come first in ASCII.
        return (values == ord(separator)) | (values <= ord('"'))

    for offset in range(0, len(array), _BLOCK):
        block = array[offset : offset + _BLOCK + 2]
        found = block[1:-1] == _ZERO
        found &= block[2:] - _ZERO < 10
        found &= bounds(block[:-2])
        if not found.any():
            continue
        # Dates and times start this way too, but they go on with some other mark.
        places = np.flatnonzero(found) + offset + 2
        for _ in range(_LONGEST_NUMBER):
            places = places[array[places] - _ZERO < 10] + 1
            if (places == len(array)).any() or bounds(array[places]).any():
                return True
    return False
