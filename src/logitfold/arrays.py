"""Names for the array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]


def frozen(values: Any, dtype: Any = np.float64) -> NDArray[Any]:
    """A contiguous read-only view, so that a compiled loop needs one version for all input."""
    view = np.ascontiguousarray(values, dtype).view()
    view.setflags(write=False)
    return view


def spread(count: int, most: int) -> Ints:
    """At most `most` of `count` rows, one from each of equal stretches. Always the same ones."""
    if count <= most:
        return np.arange(count)
    places = np.arange(most + 1)
    edges, offsets = places * count // most, places[:-1] * 0.6180339887 % 1
    # Irregular offsets avoid falling into step with a table whose rows follow a cycle.
    return edges[:-1] + (offsets * (edges[1:] - edges[:-1])).astype(np.intp)
