"""Odds ratios that can be published: unpenalised, in the data's units, with the method named."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from logitfold.arrays import Floats
from logitfold.errors import LogitfoldError
from logitfold.infer import inference, remarks
from logitfold.infer.options import Errors, Intervals, Method, OddsOptions
from logitfold.infer.profile import HigherPeak, Profiles
from logitfold.infer.result import OddsRatios
from logitfold.infer.sandwich import at_least, sandwich
from logitfold.infer.terms import Terms, choose_terms, reference_terms
from logitfold.limits import MAX_ODDS_COEFFICIENTS
from logitfold.model.dataset import Dataset, as_dataset
from logitfold.model.posing import pose
from logitfold.model.settings import Missing, Settings
from logitfold.notes import counted, listed
from logitfold.solve.problem import Problem
from logitfold.solve.unpenalised.firth import FirthLikelihood, firth_peaks
from logitfold.solve.unpenalised.likelihood import Likelihood
from logitfold.solve.unpenalised.redundancy import held_at_zero
from logitfold.solve.unpenalised.separation import Separation, maximise
from logitfold.tables.labels import find_class
from logitfold.tables.lazy import is_lazy
from logitfold.threads import using_threads

__all__ = ["OddsOptions", "OddsRatios", "odds_of_dataset", "odds_ratios"]


def odds_ratios(
    X: Any,
    y: Any,
    *,
    categorical: Iterable[str | int] | None = None,
    positive: Any = None,
    reference: Mapping[str | int, Any] | None = None,
    reference_class: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    errors: Errors = "auto",
    intervals: Intervals = "auto",
    method: Method = "auto",
    missing: Missing = "indicator",
    fit_intercept: bool = True,
    level: float = 0.95,
    n_jobs: int | None = None,
) -> OddsRatios:
    """Fit with no penalty, and give each term's odds ratio with its interval and p-value.

    Parameters
    ----------
    X, y : the table and its labels. Rows with no label are left out and counted in a note.
    categorical : columns of numbers to treat as categories, by name or by position from 0.
    positive : the event, with two classes. By default, the second in sorted order.
    reference : the level that each category's others are compared with. By default, its first.
    reference_class : the class that the others are compared with. By default, the first.
    sample_weight : how many rows each row stands for.
    groups : each row's cluster, such as a patient.
    errors : "classical" or "robust". Robust errors are clustered by `groups`, and are the default
        when there are groups.
    intervals : "profile" or "wald". Profile intervals are the default with classical errors on a
        table in memory.
    method : "ml" or "firth". By default, Firth's method is used if the classes are separated.
    missing : "indicator", "zero" or "error", as for `LogitClassifier`.
    level : the confidence level of the intervals.
    """
    options = OddsOptions(
        positive=positive,
        reference=reference,
        reference_class=reference_class,
        errors=errors,
        intervals=intervals,
        method=method,
        missing=missing,
        fit_intercept=fit_intercept,
        level=level,
        n_jobs=n_jobs,
    )
    options = options.settled(is_lazy(X), groups is not None)  # refuses before any pass
    with using_threads(_settings(options).n_jobs):
        return odds_of_dataset(as_dataset(X, y, sample_weight, groups, categorical), options)


def odds_of_dataset(dataset: Dataset, options: OddsOptions | None = None) -> OddsRatios:
    """`odds_ratios`, on data that is already checked."""
    options = (options or OddsOptions()).settled(
        is_lazy(dataset.columns), dataset.groups is not None
    )
    settings = _settings(options)
    with using_threads(settings.n_jobs):
        dataset = _with_reference_first(dataset.compacted(), options)
        if options.errors == "robust" and dataset.groups is not None and not dataset.groups.any():
            raise LogitfoldError(
                "Every row is in the same group, and clustered errors need several. Check the "
                "groups, or leave them out."
            )
        problem = pose(settings, dataset).at(np.inf)
        references = reference_terms(problem.design, options.reference or {})
        _refuse_too_many_terms(problem, len(references))
        problem, terms = choose_terms(problem, references)
        profiles, separation = _fit(problem, terms, options)
        while True:
            try:
                return _summarise(dataset, options, terms, profiles, separation)
            except HigherPeak as peak:
                (search,) = firth_peaks(profiles.likelihood, [peak.point.coefs])
                profiles = Profiles(search.likelihood, search.point, search.inverse, True)


def _settings(options: OddsOptions) -> Settings:
    return Settings(
        C=np.inf,
        fit_intercept=options.fit_intercept,
        missing=options.missing,
        n_jobs=options.n_jobs,
    )


def _with_reference_first(dataset: Dataset, options: OddsOptions) -> Dataset:
    """The solvers set every class against the first. Classes that no row has are left out."""
    present = np.flatnonzero(dataset.class_totals())
    classes, first = dataset.classes[present], 0
    if len(classes) < 2:
        raise LogitfoldError(f"The target has one class, {listed(classes)}, and odds need two.")
    if options.reference_class is not None:
        first = find_class(classes, options.reference_class, "reference_class")
    if options.positive is not None:
        event = find_class(classes, options.positive)
        if len(classes) > 2:
            raise LogitfoldError(
                f'positive is "{options.positive}", but there are {len(classes)} classes. To set '
                "it against the rest, merge the others first; to compare each class with one, "
                "name that one as reference_class."
            )
        if options.reference_class is not None and event == first:
            raise LogitfoldError(
                f'positive and reference_class both name "{options.positive}". Give only one.'
            )
        first = 1 - event
    order = np.append(present[first], np.delete(present, first))
    places = np.zeros(len(dataset.classes), np.int32)
    places[order] = np.arange(len(order))
    return replace(dataset, labels=places[dataset.labels], classes=dataset.classes[order])


def _refuse_too_many_terms(problem: Problem, references: int) -> None:
    design, encoding = problem.design, problem.design.encoding
    terms, rows = encoding.width - references, max(len(design), round(design.summary.total))
    if problem.size > MAX_ODDS_COEFFICIENTS:
        reason = f"{problem.size:,} coefficients, and the limit for odds ratios is "
        reason += f"{MAX_ODDS_COEFFICIENTS:,}"
    elif terms > rows:
        reason = f"{terms:,} terms, which {counted(rows, 'row')} cannot tell apart"
    else:
        return
    sizes = np.bincount(encoding.term_columns, minlength=1)
    widest = f' ("{encoding.schema.name(int(sizes.argmax()))}" makes {sizes.max():,} terms)'
    raise LogitfoldError(
        f"The model has {reason}. Leave out columns or merge rare levels"
        f"{widest * bool(sizes.max() > 2)}; or, to predict, fit a model with a penalty."
    )


def _fit(
    problem: Problem, terms: Terms, options: OddsOptions
) -> tuple[Profiles, Separation | None]:
    found = maximise(held_at_zero(problem, terms.free), thorough=True)
    separation = found if isinstance(found, Separation) else None
    if separation and not problem.design.blocks.in_memory:
        raise separation.error(
            "Firth's method needs the table in memory: load it or a sample of it, or leave out "
            "the columns or rare levels to blame."
        )
    if separation and options.method == "ml":
        raise separation.error('Use method="firth", or leave out those columns.')
    if isinstance(found, Separation) or options.method == "firth":
        search, *others = firth_peaks(FirthLikelihood(problem, terms.free))
        return Profiles(search.likelihood, search.point, search.inverse, bool(others)), separation
    likelihood, coefs = Likelihood(problem, terms.free), (found * terms.free).ravel()
    return Profiles(likelihood, likelihood.at(coefs), likelihood.covariance(coefs)), None


def _summarise(
    dataset: Dataset,
    options: OddsOptions,
    terms: Terms,
    profiles: Profiles,
    separation: Separation | None,
) -> OddsRatios:
    problem, optimum = profiles.likelihood.problem, profiles.optimum
    firth, robust = isinstance(profiles.likelihood, FirthLikelihood), options.errors == "robust"
    coefs = terms.combinations @ optimum.coefs
    on_design = _covariance(dataset, profiles, robust)
    covariance = terms.combinations @ on_design @ terms.combinations.T
    errors, by_profile = (
        np.sqrt(np.maximum(covariance.diagonal(), 0)),
        options.intervals == "profile",
    )
    if by_profile:
        limits = inference.profile_limits(profiles, terms, options.level)
    else:
        limits = inference.wald_limits(coefs, errors, options.level)
    # A likelihood ratio trusts the model as classical errors do, and takes passes for each column.
    if by_ratio := not robust and problem.design.blocks.in_memory:
        known = limits.statistics if by_profile else None
        statistics = inference.ratio_statistics(profiles, terms, known)
    else:
        statistics = inference.wald_statistics(terms, optimum.coefs, on_design)
    loss = Likelihood.at(profiles.likelihood, optimum.coefs).value if firth else optimum.value
    kind: Any = "clustered" if robust and dataset.groups is not None else options.errors
    classes = dataset.classes.tolist()
    return OddsRatios(
        table=inference.term_table(terms, classes[1:], coefs, errors, limits),
        tests=inference.column_table(terms, statistics),
        method="Firth" if firth else "maximum likelihood",
        errors=kind,
        intervals="profile" if by_profile else "wald",
        column_test="likelihood-ratio" if by_ratio else "Wald",
        level=float(options.level),
        rows=len(dataset),
        classes=tuple(classes),
        event=classes[1] if len(classes) == 2 else None,
        reference_class=classes[0],
        reference_levels=terms.reference_levels,
        dropped=tuple(terms.dropped),
        separated=separation.columns if separation else (),
        deviance=2 * float(loss),
        null_deviance=_null_deviance(dataset, options.fit_intercept),
        aic=2 * float(loss + len(coefs)),
        covariance=covariance,
        notes=(
            *(note for note in dataset.notes if note.code != "small-weights"),
            *remarks.about_separation(separation),
            *remarks.about_terms(terms),
            *remarks.about_gaps(problem.design, options.missing),
            *remarks.about_errors(dataset, kind, firth),
            *remarks.about_limits(terms, limits, options.level, profiles.several_peaks),
        ),
    )


def _covariance(dataset: Dataset, profiles: Profiles, robust: bool) -> Floats:
    """That of the design's coefficients."""
    likelihood, coefs = profiles.likelihood, profiles.optimum.coefs
    firth = isinstance(likelihood, FirthLikelihood)
    classical = likelihood.covariance(coefs) if firth else profiles.inverse
    if not robust:
        return classical
    covariance = sandwich(likelihood.problem, coefs, classical, dataset.groups)
    if firth:
        free = np.ix_(*[np.flatnonzero(classical.diagonal())] * 2)
        covariance[free] = at_least(covariance[free], classical[free])
    return covariance


def _null_deviance(dataset: Dataset, intercept: bool) -> float:
    totals = dataset.class_totals()
    shares = totals / totals.sum() if intercept else 1 / len(totals)
    return float(-2 * (totals * np.log(shares)).sum())
