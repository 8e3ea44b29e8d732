"""The arguments of `odds_ratios`, checked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

from logitfold.errors import LogitfoldError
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

    def settled(self, lazy: bool, grouped: bool) -> OddsOptions:
        """With errors and intervals decided, for a table that may be on disk or have groups."""
        errors = self.errors if self.errors != "auto" else "robust" if grouped else "classical"
        if lazy and (self.intervals == "profile" or self.method == "firth"):
            asked = "Firth's method" if self.method == "firth" else "A profile interval"
            raise LogitfoldError(
                f"{asked} needs the table in memory, but this one is read in batches. Use maximum "
                "likelihood with Wald intervals, the default here, or load the table or a sample."
            )
        if errors == "robust" and self.intervals == "profile":
            raise LogitfoldError(
                "Profile intervals take the model to be right and the rows to be independent, so "
                "they cannot go with robust or clustered errors. Use Wald intervals, or classical "
                "errors."
            )
        usual: Intervals = "wald" if lazy or errors == "robust" else "profile"
        intervals = usual if self.intervals == "auto" else self.intervals
        return replace(self, errors=errors, intervals=intervals)
