"""The arguments of `odds_ratios`, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from logitfold.model.settings import Missing, require

Errors = Literal["auto", "classical", "robust"]
Intervals = Literal["auto", "profile", "wald"]
Method = Literal["auto", "ml", "firth"]


@dataclass(frozen=True)
class OddsOptions:
    positive: Any = None
    reference: Mapping[str | int, Any] | None = None
    reference_class: Any = None
    errors: Errors = "auto"
    intervals: Intervals = "auto"
    method: Method = "auto"
    missing: Missing = "indicator"
    fit_intercept: bool = True
    level: float = 0.95
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        for name, first, second in (
            ("errors", "classical", "robust"),
            ("intervals", "profile", "wald"),
            ("method", "ml", "firth"),
        ):
            value = getattr(self, name)
            rule = f'"auto", "{first}" or "{second}"'
            require(value in ("auto", first, second), name, value, rule)
        level, reference = self.level, self.reference
        is_share = isinstance(level, Real) and 0 < level < 1
        require(is_share, "level", level, "between 0 and 1, such as 0.95")
        is_mapping = reference is None or isinstance(reference, Mapping)
        require(is_mapping, "reference", reference, "a dict from columns to levels")
