"""From a fit to each coefficient's limits and p-value, and each column's test."""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import chdtrc

from logitfold.arrays import Floats, Ints
from logitfold.infer.profile import Profiles
from logitfold.infer.terms import Terms
from logitfold.progress import tracked
from logitfold.threads import in_parallel

_WORTH_THREADS = 5_000  # rows: with fewer, a refit is mostly Python, which threads only slow down


class Limits(NamedTuple):
    """For each coefficient, its interval and the chi-square of the test that it is 0."""

    low: Floats
    high: Floats
    statistics: Floats


def wald_limits(coefs: Floats, errors: Floats, level: float) -> Limits:
    margins = _quantile(level) * errors
    return Limits(coefs - margins, coefs + margins, _z(coefs, errors) ** 2)


def profile_limits(profiles: Profiles, terms: Terms, level: float) -> Limits:
    quantile = _quantile(level)

    def profile(combination: Floats) -> tuple[float, float, float]:
        low, high = (sign * profiles.limit(sign * combination, quantile) for sign in (-1, 1))
        statistic = profiles.statistic(combination[None])
        # A huge value makes a cliff at 0, and only the test can tell which side the limit is on.
        if statistic < quantile**2 and min(abs(low), abs(high)) < 1e-6 * (high - low):
            low, high = min(low, 0.0), max(high, 0.0)
        return low, high, statistic

    found = _each(profiles, "Profile intervals", profile, list(terms.combinations))
    return Limits(*np.array(found).T)


def wald_statistics(terms: Terms, coefs: Floats, covariance: Floats) -> list[float]:
    """From the design's coefficients. NaN where too few groups leave the covariance singular."""
    errors, found = np.sqrt(np.maximum(covariance.diagonal(), 0)), []
    for places in map(terms.sources.take, terms.by_column().values()):
        z, scales = _z(coefs[places], errors[places]), np.where(errors > 0, errors, 1.0)[places]
        values, vectors = np.linalg.eigh(
            covariance[np.ix_(places, places)] / np.outer(scales, scales)
        )
        found.append(((z @ vectors) ** 2 / values).sum() if values[0] > 1e-10 else np.nan)
    return found


def ratio_statistics(profiles: Profiles, terms: Terms, known: Floats | None) -> list[float]:
    """`known` has the statistic of each coefficient alone, if those have been found."""

    def test(places: Ints) -> float:
        if known is not None and len(places) == 1:
            return known[places[0]]
        # The column's own terms make the same hypothesis as the reported ones, with less rounding.
        held = terms.sources[places, None] == np.arange(len(profiles.optimum.coefs))
        return profiles.statistic(held * 1.0)

    return _each(profiles, "Testing columns", test, list(terms.by_column().values()))


def term_table(
    terms: Terms, classes: list[object], coefs: Floats, errors: Floats, limits: Limits
) -> pl.DataFrame:
    """`classes` are those that are set against the reference."""
    z = _z(coefs, errors)
    with np.errstate(over="ignore"):
        ratios = np.exp([coefs, limits.low, limits.high])
    table = {
        "term": terms.names * len(classes),
        "coef": coefs,
        "se": errors,
        **dict(zip(("odds_ratio", "low", "high"), ratios, strict=True)),
        "p": chdtrc(1, limits.statistics),
        "coef_low": limits.low,
        "coef_high": limits.high,
        "z": z,
        "wald_p": chdtrc(1, z**2),
        "column": pl.Series(terms.columns * len(classes), dtype=pl.String),
    }
    labels = [label for label in classes for _ in terms.names]
    return pl.DataFrame(table if len(classes) == 1 else {"class": labels, **table}, strict=False)


def column_table(terms: Terms, statistics: list[float]) -> pl.DataFrame:
    places = terms.by_column()
    degrees = np.array([len(each) for each in places.values()], int)
    columns, values = pl.Series(list(places), dtype=pl.String), np.array(statistics, float)
    return pl.DataFrame(
        {"column": columns, "df": degrees, "statistic": values, "p": chdtrc(degrees, values)}
    )


def _each[T, R](profiles: Profiles, task: str, work: Callable[[T], R], items: list[T]) -> list[R]:
    large = len(profiles.likelihood.problem.design) >= _WORTH_THREADS
    return list(tracked(task, (in_parallel if large else map)(work, items), len(items)))


def _quantile(level: float) -> float:
    return -NormalDist().inv_cdf((1 - level) / 2)


def _z(coefs: Floats, errors: Floats) -> Floats:
    return coefs / np.where(errors > 0, errors, np.nan)
