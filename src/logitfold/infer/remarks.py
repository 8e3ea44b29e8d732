"""What a reader of odds ratios has to be told."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from scipy.special import chdtri

from logitfold.arrays import Bools
from logitfold.design.matrix import Design
from logitfold.infer.inference import Limits
from logitfold.infer.terms import Terms
from logitfold.model.dataset import Dataset
from logitfold.notes import Note, counted, listed
from logitfold.solve.unpenalised.separation import Separation

_ENOUGH_GROUPS = 30


def about_separation(separation: Separation | None) -> Iterator[Note]:
    if separation:
        message = (
            f"{separation} Firth's method was used instead. An odds ratio that the separation "
            "drives has one informative limit: the data show its direction, but not its size."
        )
        yield Note("separated", message, separation.columns)


def about_terms(terms: Terms) -> Iterator[Note]:
    if terms.dropped:
        message = (
            f"Dropped {listed(terms.dropped, 10)} as redundant: constant, or fixed by the terms "
            "before. Those terms carry any effect of what was dropped."
        )
        yield Note("redundant", message, tuple(dict.fromkeys(terms.dropped.values())))


def about_gaps(design: Design, missing: str) -> Iterator[Note]:
    schema = design.encoding.schema
    numbers = list(map(schema.number_name, np.flatnonzero(design.summary.gap_rows).tolist()))
    pairs = zip(schema.levels, design.encoding.gap_levels, strict=True)
    categories = [schema.name(position) for position, has_gaps in pairs if has_gaps]
    ways = []
    if numbers and missing == "zero":
        ways.append(f"Gaps in {listed(numbers)} count as 0, which assumes that a gap means 0.")
    elif numbers:
        ways.append(f'Gaps in {listed(numbers)} take the mean, with a "(missing)" term.')
    if categories:
        ways.append(f"Gaps in {listed(categories)} are a level of their own.")
    if categories or (numbers and missing != "zero"):
        ways.append(
            "No row is lost, but rows with a gap are not adjusted for that column. This assumes "
            "that it confounds no other column in those rows; if it does, odds ratios are biased "
            "even when gaps fall at random, and multiple imputation is the remedy."
        )
    if ways:
        yield Note("gaps", " ".join(ways), (*numbers, *categories))


def about_errors(dataset: Dataset, errors: str, firth: bool) -> Iterator[Note]:
    if dataset.weights is not None and errors != "clustered" and (dataset.weights % 1).any():
        message = (
            f"Weights count rows, so the errors are those of {dataset.weights.sum():,.6g} rows. "
            "For sampling weights, give groups: the sampling units, or each row's own number."
        )
        yield Note("fractional-weights", message)
    if dataset.groups is not None and errors == "classical":
        message = "The errors are classical, as asked, so they treat rows in a group as unrelated."
        yield Note("groups-ignored", message)
    elif dataset.groups is not None and (count := int(dataset.groups.max()) + 1) < _ENOUGH_GROUPS:
        message = f"With only {counted(count, 'group')}, clustered errors tend to be too small."
        yield Note("few-groups", message)
    if firth and errors != "classical":
        message = (
            f"Separated rows leave almost no residual, so with Firth's method the {errors} errors "
            "are raised to the classical ones wherever they would be smaller."
        )
        yield Note("raised-errors", message)


def about_limits(terms: Terms, limits: Limits, level: float, several_peaks: bool) -> Iterator[Note]:
    def named(flags: Bools) -> list[str]:
        return list(compress(terms.names, flags.reshape(-1, len(terms.names)).max(axis=0)))

    excess = limits.statistics - chdtri(1, 1 - level)
    holds_zero = (limits.low <= 0) & (limits.high >= 0)
    known = ~np.isnan(limits.low + limits.high)
    names = named((np.abs(excess) > 0.01) & ((excess > 0) == holds_zero) & known)
    if names or several_peaks:
        message = (
            "Firth's likelihood has several peaks here, as it can with few rows for each term or "
            "with extreme values. The highest that was found is reported: treat it as rough."
        )
        if names:
            message += f" The interval and the test disagree for {listed(names)}."
        yield Note("several-peaks", message)
    if names := named(np.isnan(limits)):
        message = (
            f"A limit or a test could not be computed for {listed(names)}, and is left as NaN."
        )
        yield Note("unsettled", message)
