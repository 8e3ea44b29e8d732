"""Odds ratios as a result: frames to compute with, plain values for JSON, and a printed page."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

import polars as pl

from logitfold.arrays import Floats
from logitfold.assess.page import Page, Table
from logitfold.assess.rendering import plain
from logitfold.notes import Note, counted

INTERCEPT = "(Intercept)"


@dataclass(frozen=True, repr=False, eq=False)
class OddsRatios:
    """An unpenalised fit in the data's units, with its errors, intervals and tests."""

    table: pl.DataFrame
    """A row for each term, the intercept first: `term`, `coef`, `se`, `odds_ratio`, its limits
    `low` and `high`, and `p`; then `coef_low`, `coef_high`, `z`, `wald_p` and the term's `column`.
    With three or more classes, `class` comes first. `p` is from the test that the interval inverts.
    """
    tests: pl.DataFrame
    """A row for each column, testing all its terms at once: `column`, `df`, `statistic`, `p`."""
    method: Literal["maximum likelihood", "Firth"]
    errors: Literal["classical", "robust", "clustered"]
    intervals: Literal["profile", "wald"]
    column_test: Literal["likelihood-ratio", "Wald"]
    """The test behind `tests`."""
    level: float
    rows: int
    classes: tuple[Any, ...]
    event: Any
    """The class whose odds are modelled. None with three or more classes."""
    reference_class: Any
    reference_levels: Mapping[str, str]
    """The level of each category that its other levels are compared with."""
    dropped: tuple[str, ...]
    """The terms that were left out as redundant."""
    separated: tuple[str, ...]
    """The columns that separate the classes, if any do."""
    deviance: float
    null_deviance: float
    aic: float
    covariance: Floats
    """Of the coefficients, in the order of `table`."""
    notes: tuple[Note, ...]

    @property
    def term_test(self) -> str:
        """The test behind `table["p"]`."""
        return "likelihood-ratio" if self.intervals == "profile" else "Wald"

    @property
    def title(self) -> str:
        """Which odds these are."""
        event = "each class" if self.event is None else f'"{self.event}"'
        return f'Odds ratios for {event} against "{self.reference_class}"'

    @property
    def description(self) -> str:
        """How the figures were made, in a sentence or two."""
        firth = self.method == "Firth"
        method = "Firth's penalised likelihood" if firth else "maximum likelihood with no penalty"
        kind = "profile-likelihood" if self.intervals == "profile" else "Wald"
        return (
            f"Fitted to {counted(self.rows, 'row')} by {method}, in the data's units. Standard "
            f"errors are {self.errors}, intervals are {kind}, and p is from the {self.term_test} "
            "test."
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything but the covariance, as plain values for JSON. An infinite figure is None."""
        found = {each.name: getattr(self, each.name) for each in fields(self)}
        del found["covariance"]
        frames = {"table": self.table.to_dicts(), "tests": self.tests.to_dicts()}
        return plain(found | frames | {"term_test": self.term_test})

    def page(self, notes: bool = True) -> Page:
        """The result as it is printed."""
        parts: list[str | Table] = [self.description, list(self._term_rows())]
        if self.reference_levels:
            levels = (f"{column}={level}" for column, level in self.reference_levels.items())
            parts.append(f"Reference levels: {', '.join(levels)}.")
        if len(self.tests):
            parts.append(list(self._test_rows()))
        parts.append(
            f"Deviance {self.deviance:,.2f}, against {self.null_deviance:,.2f} with no "
            f"predictors. AIC {self.aic:,.2f}."
        )
        parts += (f"Note: {note.message}" for note in self.notes if notes)
        return Page(self.title, parts)

    def __repr__(self) -> str:
        return self.page().text()

    def _repr_html_(self) -> str:
        return self.page().html()

    def _term_rows(self) -> Iterator[list[str]]:
        names = ["class", "term"] if self.event is None else ["term"]
        yield [*names, "coef", "se", "odds ratio", f"{100 * self.level:g}% interval", "p"]
        for row in self.table.iter_rows(named=True):
            yield [
                *(str(row[name]) for name in names),
                f"{row['coef']: .4g}",
                f"{row['se']:.4g}",
                shown_ratio(row["coef"]),
                f"{shown_ratio(row['coef_low'])} to {shown_ratio(row['coef_high'])}",
                shown_p(row["p"]),
            ]

    def _test_rows(self) -> Iterator[list[str]]:
        yield ["column", "df", f"{self.column_test} chi-square", "p"]
        for column, df, statistic, p in self.tests.iter_rows():
            yield [column, str(df), f"{statistic:.2f}", shown_p(p)]


def shown_ratio(coef: float) -> str:
    """The odds ratio of a coefficient, with enough digits to show how far it is from 1."""
    if math.isnan(coef):
        return "unknown"
    if abs(coef) > 700:
        return f"exp({coef:.4g})"
    zeros = -math.floor(math.log10(abs(coef))) if 0 < abs(coef) < 0.01 else 0
    if zeros:
        return f"{math.exp(coef):.{min(zeros + 1, 12)}f}"
    return f"{math.exp(coef):#.4g}".removesuffix(".")


def shown_p(p: float) -> str:
    return "unknown" if math.isnan(p) else "<1e-300" if p < 1e-300 else f"{p:#.3g}"
