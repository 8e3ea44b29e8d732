"""A gradient trainer's weights and loss along the way, in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.design.encoding import Encoding


@dataclass(frozen=True, eq=False)
class History:
    """Evenly spaced records of a run, and then its end."""

    steps: Ints
    """How many steps had been taken at each record."""
    _records: Floats = field(repr=False)
    _encoding: Encoding = field(repr=False)
    _losses: Floats | Callable[[], Floats] = field(repr=False)

    @cached_property
    def terms(self) -> list[str]:
        """The model's terms, and last the intercept if there is one."""
        return self._encoding.term_names() + ["(intercept)"] * self._encoding.intercept

    @property
    def weights(self) -> Floats:
        """Records by terms, in the data's units. With more classes, records by classes by terms."""
        return self._records[:, 0] if self._records.shape[1] == 1 else self._records

    @cached_property
    def losses(self) -> Floats:
        """The mean log loss at each record, without the penalty. It is worked out on first use."""
        return np.asarray(self._losses() if callable(self._losses) else self._losses)

    def __getstate__(self) -> dict[str, Any]:
        # Losses still to be worked out hold training rows, which do not belong in a pickle.
        return {**vars(self), "_losses": self.losses}
