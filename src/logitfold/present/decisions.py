"""The report's confusion table, written out for every stop of its slider."""

from dataclasses import dataclass

import numpy as np

from logitfold.arrays import Floats, Ints
from logitfold.assess.evaluation import Evaluation
from logitfold.assess.losses import Rule
from logitfold.present import curves
from logitfold.present.curves import amount
from logitfold.tables.files.records import shortened
from logitfold.tables.levels import level_text

_MOST_CLASSES = 12
_RARE = 0.05  # an event this rare needs thresholds finer than hundredths


@dataclass(frozen=True)
class Contest:
    """One class against the rest. A state is the threshold, four counts and four rates, as text."""

    event: str
    rest: str
    start: list[str]
    states: list[list[str]]


@dataclass(frozen=True)
class Decisions:
    threshold: float
    stops: int
    """The slider moves from 0 to 1 in this many steps."""
    contests: list[Contest]
    classes: list[str]
    counts: list[list[str]]
    """The table of likeliest classes, which two classes do not need if they have a slider."""
    hidden_classes: int
    weighted: bool


def decisions(result: Evaluation) -> Decisions:
    run = curves.held_out(result)
    totals, labels = run.class_totals(), curves.event_classes(result) * run.are_probabilities
    is_rare = len(labels) == 1 and not _RARE < totals[labels[0]] / totals.sum() < 1 - _RARE
    stops = 1000 if is_rare else 100
    contests = [_contest(result, label, stops) for label in labels]
    shown = curves.commonest(totals, 0 if contests and len(totals) == 2 else _MOST_CLASSES)
    counts = [[*map(amount, row)] for row in result.confusion[np.ix_(shown, shown)]]
    names = [_name(result, label) for label in shown]
    hidden = len(totals) - len(shown)
    return Decisions(
        result.threshold, stops, contests, names, counts, hidden, run.weights is not None
    )


def _contest(result: Evaluation, label: int, stops: int) -> Contest:
    run, thresholds = curves.held_out(result), np.arange(stops + 1) / stops
    # The evaluation's own rule settles ties, so that the first table agrees with the estimates.
    rule = result.runs[0].rule
    rule = rule if rule.positive is not None else Rule(label, result.threshold, False)
    cells = 2 * (run.labels == label) + rule.flags(run.log_probabilities)
    start = _state(f"{result.threshold:g}", np.bincount(cells, run.weights, 4))
    tables = curves.decision_counts(run, label, thresholds)
    states = [
        start if threshold == result.threshold else _state(f"{threshold:g}", table)
        for threshold, table in zip(thresholds, tables, strict=True)
    ]
    rest = _name(result, 1 - label) if len(result.classes) == 2 else "another"
    return Contest(_name(result, label), rest, start, states)


def _state(threshold: str, table: Floats | Ints) -> list[str]:
    cleared, alarms, misses, hits = counts = table.ravel().tolist()
    shares = (
        (hits, hits + misses),
        (cleared, cleared + alarms),
        (hits, hits + alarms),
        (alarms + misses, sum(counts)),
    )
    rates = (f"{part / whole:.1%}" if whole else "none" for part, whole in shares)
    return [threshold, *map(amount, counts), *rates]


def _name(result: Evaluation, label: int) -> str:
    return shortened(level_text(result.classes[label]), 40)
