"""How often the 95% intervals of `evaluate` cover the final model's true figures.

    python benchmarks/interval_coverage.py [--cv 10|loo|bootstrap|test] [--tables 1000]

Each setting has a fixed population with known event probabilities. Tables are drawn from it, so
the true error, log loss and AUC of the model fitted to a table are exact sums over the population.
The intervals' constants were chosen on other settings. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit
from scipy.stats import norm, rankdata

import logitfold as lf

POPULATION = 20_000
METRICS = ("error", "log_loss", "auc")
LEAST_COVERAGE, LEAST_MEAN_COVERAGE, MOST_WIDTH = 0.90, 0.93, 1.6


@dataclass(frozen=True)
class Setting:
    rows: int
    columns: int
    events: float
    signal: float  # the standard deviation of the true log-odds
    skewed: bool = False


SETTINGS = [
    Setting(50, 3, 0.50, 0),
    Setting(50, 5, 0.30, 2),
    Setting(50, 10, 0.10, 1),
    Setting(50, 50, 0.50, 1.5),
    Setting(80, 20, 0.20, 0),
    Setting(100, 3, 0.05, 3),
    Setting(100, 10, 0.40, 1, skewed=True),
    Setting(200, 50, 0.35, 3),
    Setting(200, 5, 0.05, 0),
    Setting(250, 20, 0.50, 0.5),
    Setting(500, 10, 0.10, 2, skewed=True),
    Setting(1000, 30, 0.20, 1),
    Setting(2000, 3, 0.50, 0),
    Setting(2000, 10, 0.05, 4),
]


def population(setting, random):
    """Columns correlated 0.6 with their neighbours, and each row's chance of the event."""
    X = random.standard_normal((POPULATION, setting.columns))
    for column in range(1, setting.columns):
        X[:, column] = 0.6 * X[:, column - 1] + 0.8 * X[:, column]
    if setting.skewed:
        X = np.exp(0.7 * X)
    scores = X @ random.standard_normal(setting.columns)
    scores = setting.signal * (scores - scores.mean()) / scores.std()
    shift = brentq(lambda shift: expit(scores + shift).mean() - setting.events, -30, 30)
    return X, expit(scores + shift)


def draw_table(X, chance, rows, random):
    """A table with at least two rows of each class."""
    while True:
        chosen = random.integers(len(X), size=rows)
        y = random.random(rows) < chance[chosen]
        if 2 <= y.sum() <= rows - 2:
            return X[chosen], y


def true_figures(scores, chance):
    events = chance[np.argsort(scores)]
    others = 1 - events
    return (
        np.where(scores > 0, 1 - chance, chance).mean(),
        np.mean((1 - chance) * scores - log_expit(scores)),
        events @ (np.cumsum(others) - others / 2) / (events.sum() * others.sum()),
    )


def naive_widths(probabilities, y):
    """The widths from per-row standard errors, and from DeLong's for the AUC."""
    wrong = (probabilities[:, 1] > 0.5) != y
    losses = -np.log(probabilities[np.arange(len(y)), y.astype(int)])
    scores = probabilities[:, 1]
    ranks = rankdata(scores)
    placements = [(ranks[side] - rankdata(scores[side])) / (~side).sum() for side in (y, ~y)]
    variances = [each.var(ddof=1) / len(each) for each in (wrong, losses, *placements)]
    return 2 * norm.ppf(0.975) * np.sqrt([*variances[:2], sum(variances[2:])])


def simulate(setting, cv, tables, seed):
    """The coverage and the mean width over the mean naive width, for each metric."""
    random = np.random.default_rng(seed)
    everyone, chance = population(setting, random)
    model = lf.LogitClassifier(n_jobs=1)
    covered, width, naive = np.zeros((3, len(METRICS)))
    for table in range(tables):
        X, y = draw_table(everyone, chance, setting.rows, random)
        test = draw_table(everyone, chance, setting.rows, random) if cv == "test" else None
        options = {"test": test} if test else {"cv": int(cv) if cv.isdigit() else cv}
        result = lf.evaluate(model, X, y, random_state=table, **options)
        model.fit(X, y)
        truth = true_figures(everyone @ model.coef_[0] + model.intercept_[0], chance)
        low, high = np.array(
            [(getattr(result, name).low, getattr(result, name).high) for name in METRICS]
        ).T
        covered += (low <= truth) & (truth <= high)
        width += high - low
        naive += naive_widths(result.probabilities, test[1] if test else y)
    return covered / tables, width / naive


def print_row(labels, coverage, width):
    cells = (f"{share:.1%} | {ratio:.2f}" for share, ratio in zip(coverage, width, strict=True))
    print("|", " | ".join([*labels, *cells]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cv", default="10", help="a number of folds, loo, bootstrap or test")
    parser.add_argument("--tables", type=int, default=1000, help="tables drawn per setting")
    arguments = parser.parse_args()

    print("| Rows | Columns | Events | Signal | Error | Width | Log loss | Width | AUC | Width |")
    print("|" + " ---: |" * 10)
    results = []
    for seed, setting in enumerate(SETTINGS):
        results.append(simulate(setting, arguments.cv, arguments.tables, seed))
        columns = f"{setting.columns}{' skewed' if setting.skewed else ''}"
        labels = [f"{setting.rows:,}", columns, f"{setting.events:.0%}", f"{setting.signal:g}"]
        print_row(labels, *results[-1])
    coverage, width = np.array(results).transpose(1, 0, 2)
    print_row(["Mean", "", "", ""], coverage.mean(axis=0), width.mean(axis=0))
    print_row(["Worst", "", "", ""], coverage.min(axis=0), width.max(axis=0))

    targets = {
        f"coverage of {LEAST_COVERAGE:.0%} in every setting": coverage.min() >= LEAST_COVERAGE,
        f"mean coverage of {LEAST_MEAN_COVERAGE:.0%}": coverage.mean(0).min()
        >= LEAST_MEAN_COVERAGE,
        f"mean width within {MOST_WIDTH} of the naive": width.mean(axis=0).max() <= MOST_WIDTH,
    }
    print()
    for target, met in targets.items():
        print(f"{'Met' if met else 'MISSED'}: {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
