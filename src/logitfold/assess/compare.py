"""Models and methods side by side, on the same rows and folds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from logitfold.assess import rendering
from logitfold.assess.evaluate import (
    DRAWS,
    evaluation_of,
    fixed_seed,
    prepare,
    require_count,
    runner_for,
)
from logitfold.assess.evaluation import Evaluation, Repeats
from logitfold.assess.learners import require_offered, settings_of
from logitfold.assess.paired import Difference, Key, difference
from logitfold.assess.runs import Runner
from logitfold.assess.splits import Method, Source, as_methods, source_of
from logitfold.assess.verdict import Finding, methods_finding, models_finding
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.notes import Note
from logitfold.progress import tracked

# The default number of seeds, by rows times columns. Fewer than five would say little.
_SEEDS_UP_TO = ((30_000, 10), (1_000_000, 5))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Evaluations by `(model, method)`, their paired differences, and what they come to.

    `differences` sets each model against the first under every method, and each method against
    those before it for every model. `seeds` has, by model, the k-fold error under each seed tried.
    """

    models: tuple[str, ...]
    methods: tuple[str, ...]
    evaluations: dict[Key, Evaluation]
    differences: tuple[Difference, ...]
    seeds: dict[str, Repeats]
    findings: tuple[Finding, ...]

    def __getitem__(self, key: Key | str) -> Evaluation:
        """The evaluation for `(model, method)`; either will do where there is one of the other."""
        if isinstance(key, str) and len(self.models) == 1 and key in self.methods:
            return self.evaluations[self.models[0], key]
        if isinstance(key, str) and len(self.methods) == 1 and key in self.models:
            return self.evaluations[key, self.methods[0]]
        if isinstance(key, str) or key not in self.evaluations:
            raise KeyError(f"{key!r} is not one of {list(self.evaluations)}")
        return self.evaluations[key]

    @property
    def verdict(self) -> str:
        return " ".join(finding.message for finding in self.findings)

    @property
    def notes(self) -> tuple[Note, ...]:
        """The evaluations' notes, once for each kind and column."""
        first_of_kind: dict[tuple[str, tuple[str, ...]], Note] = {}
        for evaluation in self.evaluations.values():
            for note in evaluation.notes:
                first_of_kind.setdefault((note.code, note.columns), note)
        return tuple(first_of_kind.values())

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain values for JSON."""
        results = [{"model": key[0], **each.to_dict()} for key, each in self.evaluations.items()]
        rest = {"differences": self.differences, "verdict": self.verdict, "notes": self.notes}
        return {"results": results, **rendering.plain(rest)}

    def __repr__(self) -> str:
        return rendering.comparison_page(self).text()

    def _repr_html_(self) -> str:
        return rendering.comparison_page(self).html()


@dataclass(frozen=True)
class Plan:
    """The options of `compare`, apart from the data."""

    cv: Any = (10, "loo")
    repeats: int = 1
    positive: Any = None
    threshold: float = 0.5
    random_state: int | None = 0
    draws: int = DRAWS
    seeds: int | None = None
    repeat_loo: bool = True
    """Whether `repeats` applies to leave-one-out, which is slow for a trainer that shuffles."""


def compare(
    models: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = (10, "loo"),
    repeats: int = 1,
    groups: Any = None,
    sample_weight: Any = None,
    test: tuple[Any, Any] | None = None,
    positive: Any = None,
    threshold: float = 0.5,
    random_state: int | None = 0,
    draws: int = DRAWS,
    seeds: int | None = None,
    test_groups: Any = None,
    test_weight: Any = None,
) -> Comparison:
    """Evaluate one model, or a dict of them by name, under each method in `cv`.

    The arguments are those of `evaluate`, except that `test` is scored as well as `cv`. `seeds` is
    how many seeds of k-fold to try when judging it against leave-one-out: by default 10 on small
    tables, 5 on middling ones and no extra on large ones. 1 turns the extra runs off.
    """
    source, models = source_of(X, groups, test), _by_name(models)
    for model in models.values():
        require_offered(model, cv, X, source.test_X)
    entries, prepared = {}, {}
    for name, model in models.items():
        # Models that read the columns in the same way share one reading of the table.
        settings = settings_of(model)
        if (key := settings and repr(settings.categorical)) not in prepared:
            arguments = X, y, sample_weight, groups, test, test_weight, test_groups
            prepared[key] = prepare(model, *arguments)
        entries[name] = (model, *prepared[key])
    plan = Plan(cv, repeats, positive, threshold, random_state, draws, seeds)
    return _compared(entries, source, plan)


def compare_dataset(
    models: Any, dataset: Dataset, *, test: Dataset | None = None, **options: Any
) -> Comparison:
    """`compare`, for our models or their `Settings`, on data that is already checked.

    `options` are the fields of `Plan`.
    """
    entries = {name: (model, dataset, test) for name, model in _by_name(models).items()}
    plan = Plan(**options)
    for model, *_ in entries.values():
        require_offered(model, plan.cv, dataset.columns)
    return _compared(entries, None, plan)


def _by_name(models: Any) -> dict[str, Any]:
    if isinstance(models, list | tuple):
        models = {f"model {number}": model for number, model in enumerate(models, start=1)}
    if not isinstance(models, Mapping):
        return {"model": models}
    named = {str(name): model for name, model in models.items()}
    if not named or len(named) < len(models):
        raise LogitfoldError("models must be one model, or a dict of them with distinct names.")
    return named


def _compared(
    entries: dict[str, tuple[Any, Dataset, Dataset | None]], source: Source | None, plan: Plan
) -> Comparison:
    _, dataset, test = next(iter(entries.values()))
    seed = fixed_seed(plan.random_state)
    methods = as_methods(plan.cv, seed)
    if not methods and test is None:
        raise LogitfoldError('cv names no method. Give one or more, as in cv=(10, "loo").')
    if plan.seeds is not None:
        require_count("seeds", plan.seeds, 1)
    evaluations: dict[Key, Evaluation] = {}
    seeds: dict[str, Repeats] = {}
    folds = next((method for method in methods if isinstance(method, int)), None)
    for name, (model, own, own_test) in entries.items():
        runner = runner_for(model, own, source, plan.positive, plan.threshold, seed)
        for method, evaluation in _evaluations(runner, methods, own_test, plan).items():
            evaluations[name, method] = evaluation
        count = max(plan.repeats, plan.seeds or _default_seeds(own))
        if folds and "loo" in methods and count > 1:
            repeats = tracked("Other seeds", range(count), count)
            seeds[name] = Repeats(tuple(runner.k_fold(folds, r).value("error") for r in repeats))
    names, titles = tuple(entries), tuple(dict.fromkeys(method for _, method in evaluations))
    gaps = {}
    for first, second in _pairs(names, titles):
        scored = test if first[1] == "test" and test is not None else dataset
        gaps[first, second] = difference(evaluations, first, second, len(scored), scored.groups)
    k_fold = titles[methods.index(folds)] if folds and "loo" in methods else None
    findings = tuple(_findings(evaluations, gaps, seeds, names, titles, k_fold))
    return Comparison(names, titles, evaluations, tuple(gaps.values()), seeds, findings)


def _evaluations(
    runner: Runner, methods: list[Method], test: Dataset | None, plan: Plan
) -> dict[str, Evaluation]:
    results = []
    for method in methods:
        repeats = plan.repeats if plan.repeat_loo or method != "loo" else 1
        results.append(evaluation_of(runner, method, repeats, plan.draws, None))
    if test is not None:
        results.append(evaluation_of(runner, None, plan.repeats, plan.draws, test))
    by_title: dict[str, Evaluation] = {}
    for number, result in enumerate(results, start=1):
        by_title[f"{result.method} ({number})" if result.method in by_title else result.method] = (
            result
        )
    return by_title


def _default_seeds(dataset: Dataset) -> int:
    cells = len(dataset) * dataset.columns.schema.width
    return next((seeds for most, seeds in _SEEDS_UP_TO if cells <= most), 1)


def _pairs(models: tuple[str, ...], methods: tuple[str, ...]) -> Iterator[tuple[Key, Key]]:
    for model in models[1:]:
        for method in methods:
            yield (model, method), (models[0], method)
    resampled = [method for method in methods if method != "test"]
    for model in models:
        for place, method in enumerate(resampled):
            for earlier in resampled[:place]:
                yield (model, method), (model, earlier)


def _findings(
    evaluations: dict[Key, Evaluation],
    gaps: dict[tuple[Key, Key], Difference],
    seeds: dict[str, Repeats],
    models: tuple[str, ...],
    methods: tuple[str, ...],
    k_fold: str | None,
) -> Iterator[Finding]:
    for model in models if k_fold else ():
        loo, folded = (model, "leave-one-out"), (model, str(k_fold))
        gap = gaps[loo, folded] if (loo, folded) in gaps else gaps[folded, loo].reversed()
        yield methods_finding(
            gap, evaluations[folded], evaluations[loo], seeds.get(model), len(models) > 1
        )
    for model in models[1:]:
        for method in dict.fromkeys([methods[0], *(each for each in methods if each == "test")]):
            yield models_finding(gaps[(model, method), (models[0], method)])
