"""A gradient trainer's checkpoint, as a model file holds it."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from logitfold.design.summary import LARGEST_VALUE
from logitfold.model.fitted import FittedModel
from logitfold.model.gradient.checkpoint import LARGEST_WEIGHT, Checkpoint
from logitfold.solve.gradient.counts import COUNTS
from logitfold.solve.gradient.scaling import MEANS, OBSERVED, SPREADS

Value = Annotated[float, Meta(ge=-2 * LARGEST_VALUE, le=2 * LARGEST_VALUE)]
_Weight = Annotated[float, Meta(ge=-LARGEST_WEIGHT, le=LARGEST_WEIGHT)]
_Size = Annotated[float, Meta(ge=0, le=1e300)]
_LARGEST_COUNT = 2**53


class CheckpointRecord(Struct, forbid_unknown_fields=True):
    latest: list[list[_Weight]]
    average: list[list[_Weight]]
    observed: list[_Size]
    means: list[Value]
    spreads: list[_Size]
    class_totals: list[_Size]
    class_sums: list[list[_Weight]]
    counts: dict[str, _Size]

    @classmethod
    def of(cls, state: Checkpoint) -> CheckpointRecord:
        latest, average = state.weights.tolist()
        observed, means, spreads = state.moments[[OBSERVED, MEANS, SPREADS]].tolist()
        counts = dict(zip(COUNTS, state.counts.tolist(), strict=True))
        by_class = state.class_totals.tolist(), state.class_sums.tolist()
        return cls(latest, average, observed, means, spreads, *by_class, counts)

    def checkpoint(self, model: FittedModel) -> Checkpoint:
        """Refuses a record that does not suit the model, for the trainer checks no bounds."""
        counts, moments = self.counts, [self.observed, self.spreads, self.means]
        if not (
            len(self.latest) == len(self.average) == len(model.coefs)
            and {*map(len, self.latest + self.average + self.class_sums)} == {model.encoding.width}
            and all(len(part) == model.encoding.numbers for part in moments)
            and len(self.class_totals) == len(self.class_sums) == len(model.classes)
        ):
            raise ValueError("the checkpoint does not match the columns and classes")
        if not (
            counts.keys() == set(COUNTS)
            and all(
                1 <= counts[name] < _LARGEST_COUNT and counts[name].is_integer()
                for name in ("rows", "epochs", "steps", "visits")
            )
            and min(counts["total"], counts["mass"], sum(self.class_totals)) > 0
        ):
            raise ValueError("the checkpoint's counts are impossible")
        return Checkpoint(
            np.array([self.latest, self.average], float),
            np.array([*moments, model.lows, model.highs], float),
            np.array(self.class_totals, float),
            np.array(self.class_sums, float),
            np.array([counts[name] for name in COUNTS], float),
        )
