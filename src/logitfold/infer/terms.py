"""The reported terms: against reference levels, free of redundancy, in the data's units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from logitfold.arrays import Bools, Floats, Ints
from logitfold.design.encoding import Encoding
from logitfold.design.matrix import Design, by_category
from logitfold.errors import LogitfoldError
from logitfold.infer.result import INTERCEPT
from logitfold.notes import listed
from logitfold.solve.problem import Problem
from logitfold.solve.unpenalised.redundancy import free_terms, unseen_directions
from logitfold.tables.columns import Schema
from logitfold.tables.levels import level_text, match_levels

GAP_LEVEL = "(missing)"


@dataclass(frozen=True)
class Terms:
    free: Bools
    """For each term of the design, whether it is reported."""
    names: list[str]
    columns: list[str | None]
    sources: Ints
    """For each reported coefficient, the place of its term among a fit's flattened ones."""
    combinations: Floats
    """Turns a fit's flattened coefficients into the reported ones, class by class."""
    reference_levels: dict[str, str]
    dropped: dict[str, str]
    """Each redundant term, with its column."""

    def by_column(self) -> dict[str, Ints]:
        """Where each column's coefficients stand among the reported ones."""
        places: dict[str, list[int]] = {}
        for place in range(len(self.combinations)):
            if (column := self.columns[place % len(self.columns)]) is not None:
                places.setdefault(column, []).append(place)
        return {column: np.array(found) for column, found in places.items()}


def choose_terms(problem: Problem, references: Mapping[int, int]) -> tuple[Problem, Terms]:
    """The terms to report, and the problem to fit them on.

    The design fills gaps with a median, which an outlier cannot move, and each gap flag makes up
    the distance to the mean. Where a flag is redundant, the design has to hold the means itself.
    """
    design, encoding = problem.design, problem.design.encoding
    terms = _terms(problem, references)
    if terms.free[encoding.numbers : encoding.level_starts[0]].all():
        return problem, terms
    encoding = replace(encoding, fills=_means(design))
    problem = replace(problem, design=replace(design, encoding=encoding))
    return problem, _terms(problem, references)


def _terms(problem: Problem, references: Mapping[int, int]) -> Terms:
    """Keep terms in the table's order, dropping each that those before it determine."""
    design, encoding = problem.design, problem.design.encoding
    schema, positions = encoding.schema, encoding.term_columns
    is_reference = np.isin(np.arange(len(positions)), list(references.values()))
    # With an intercept every reference is redundant; without, the first category keeps its own.
    order = np.lexsort((is_reference, positions, is_reference & encoding.intercept))
    order = np.append(len(positions), order) if encoding.intercept else order
    free = free_terms(problem, unseen_directions(problem), order)
    if not free.any():
        raise LogitfoldError("Every column is 0 throughout. Fit an intercept, or give others.")
    names = [*encoding.term_names(), INTERCEPT]
    columns = [*map(schema.name, positions.tolist()), None]
    kept = np.array(sorted(np.flatnonzero(free), key=np.append(positions, -1).__getitem__))
    unused = (design.squares == 0) & (np.arange(encoding.width) >= encoding.numbers)
    lost = [t for t in order[~free[order]] if not (is_reference[t] or unused[t])]
    return Terms(
        free,
        [names[term] for term in kept],
        [columns[term] for term in kept],
        (encoding.width * np.arange(problem.shape[0])[:, None] + kept).ravel(),
        np.kron(np.eye(problem.shape[0]), _in_data_units(design)[kept] * free),
        {
            schema.name(position): _level(encoding, position, term)
            for position, term in references.items()
            if not free[term]
        },
        {names[term]: schema.name(positions[term]) for term in lost},
    )


def reference_terms(design: Design, chosen: Mapping[str | int, object]) -> dict[int, int]:
    """The term of each category's reference level: the chosen one, or else its first."""
    schema, starts = design.encoding.schema, design.encoding.level_starts
    wanted = {_category(schema, column): level for column, level in chosen.items()}
    weights = by_category(design.source, design.summary.level_weights)
    terms = {}
    for index, (position, levels) in enumerate(schema.levels.items()):
        seen = np.flatnonzero(np.roll(weights[index], -1))  # gaps come last
        place = 0
        if position in wanted:
            texts = [(*levels, GAP_LEVEL)[level] for level in seen]
            place = _find_level(schema.name(position), texts, wanted[position])
        terms[position] = int(starts[index] + seen[place])
    return terms


def _category(schema: Schema, column: str | int) -> int:
    for position in schema.levels:
        if column in (schema.name(position), position):
            return position
    known = f"Choose from {listed(map(schema.name, schema.levels), 10)}, or list"
    raise LogitfoldError(
        f'reference names "{column}", which is not a column of categories. '
        f"{known if schema.levels else 'List'} it as categorical."
    )


def _find_level(column: str, levels: list[str], wanted: object) -> int:
    (place,), _ = match_levels([level_text(wanted)], levels)
    if place is None:
        raise LogitfoldError(
            f'reference gives "{wanted}" for column "{column}", but no row has that level. '
            f"Choose from {listed(levels, 10)}."
        )
    return place


def _level(encoding: Encoding, position: int, term: int) -> str:
    levels = encoding.schema.levels
    return (*levels[position], GAP_LEVEL)[term - encoding.level_starts[[*levels].index(position)]]


def _means(design: Design) -> Floats:
    return design.encoding.centres + design.moments.means[0]


def _in_data_units(design: Design) -> Floats:
    """The intercept is the score where every number is 0; a gap is compared with the mean."""
    encoding, gapped = design.encoding, design.encoding.gapped
    combinations, flags = np.eye(encoding.width), encoding.numbers + np.arange(len(gapped))
    combinations[flags, gapped] = (encoding.fills - _means(design))[gapped]
    if encoding.intercept:
        combinations[-1, : encoding.numbers] = -encoding.centres
    return combinations
