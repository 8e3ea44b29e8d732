"""The loss, the bound and the rule for C, each against the slow and obvious way."""

import numpy as np
import pytest
from awkward import awkward_case
from scipy import special

import logitfold as lf
from logitfold.model.dataset import as_dataset
from logitfold.model.posing import pose
from logitfold.model.settings import Settings
from logitfold.solve.evidence import FLOOR
from logitfold.solve.leave_out.influence import fit_in_full
from logitfold.solve.leave_out.refine import without_each
from logitfold.solve.leave_out.second_step import measure_skew, second_step
from logitfold.solve.loss import log_softmax, probabilities_of
from logitfold.solve.newton import newton


def posed(classes, rows=300, C=1.0):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(rows, 4))
    y = (X[:, :classes] + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    X[:, 3] = rng.integers(0, 3, rows)
    X[rng.random(rows) < 0.2, 0] = np.nan
    dataset = as_dataset(X, y, rng.integers(1, 3, rows), categorical=[3])
    return pose(Settings(C), dataset).at(C)


@pytest.mark.parametrize("classes", [2, 5])
def test_softmax_is_accurate_at_every_scale(classes):
    scores = np.random.default_rng(0).normal(size=(classes, 999)) * np.geomspace(1e-3, 1e4, 999)
    np.testing.assert_allclose(
        probabilities_of(scores), special.softmax(scores, axis=0), rtol=1e-13, atol=1e-300
    )
    np.testing.assert_allclose(log_softmax(scores), special.log_softmax(scores, axis=0), atol=1e-14)


@pytest.mark.parametrize("classes", [2, 3])
def test_derivatives_match_differences(classes):
    problem = posed(classes)
    coefs, direction = np.random.default_rng(0).normal(size=(2, *problem.shape))
    here, ahead, behind = (problem.expand(coefs + step * direction) for step in (0, 1e-5, -1e-5))
    assert np.vdot(here.gradient, direction) == pytest.approx(
        (ahead.objective - behind.objective) / 2e-5
    )
    hessian = here.curvature + problem.penalty.matrix(classes - 1)
    change = (ahead.gradient - behind.gradient).ravel() / 2e-5
    np.testing.assert_allclose(hessian @ direction.ravel(), change, rtol=1e-6)
    np.testing.assert_allclose(problem.gradients(coefs[None])[0], here.gradient, atol=1e-10)


@pytest.mark.parametrize(("classes", "C"), [(2, 1.0), (2, 0.003), (3, 1.0), (3, 0.003)])
def test_both_bounds_hold_and_are_not_idle(classes, C):
    problem = posed(classes, C=C)
    full = fit_in_full(problem, True, problem.start()[0])
    removal, refits = without_each(problem, full, np.arange(150))
    exact = np.array(
        [newton(refits.one(row), full.coefs, 1e-9).coefs.ravel() for row in range(150)]
    )
    first = removal.moves(exact - full.coefs.ravel() - removal.steps)
    further, second_bounds = second_step(measure_skew(problem, full), removal)
    for misses, bounds in ((first, removal.bounds), (first - further, second_bounds)):
        errors = np.maximum(misses.max(axis=1), 0) - np.minimum(misses.min(axis=1), 0)
        assert (errors <= bounds).all()
        assert np.median(bounds) < 1e3 * np.median(errors)
    assert np.median(second_bounds) < np.median(removal.bounds) / 2


def tilt_by_hand(X, y, C):
    model = lf.LogitClassifier(C, standardize=False).fit(X, y)
    terms, chances = np.column_stack([X, np.ones(len(X))]), model.predict_proba(X)
    curvature = terms.T @ (terms * chances.prod(axis=1, keepdims=True))
    penalty = np.diag([*[1 / C] * X.shape[1], 0])
    parameters = np.trace(np.linalg.solve(curvature + penalty, curvature)) - 1
    return parameters - (model.coef_**2).sum() / C - FLOOR


@pytest.mark.parametrize("rows", [40, 400, 30_000])
@pytest.mark.parametrize("strength", [0.0, 0.2, 5.0])
def test_auto_follows_its_rule_point_by_point(rows, strength):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, 8))
    y = strength * X[:, :3].sum(axis=1) > rng.logistic(size=rows)
    point = 0
    if tilt_by_hand(X, y, 1.0) > 0:
        while tilt_by_hand(X, y, 10 ** ((point - 1) / 4)) > 0:
            point -= 1
    else:
        while tilt_by_hand(X, y, 10 ** (point / 4)) <= 0:
            point += 1
    assert pytest.approx(10 ** (point / 4)) == lf.LogitClassifier(standardize=False).fit(X, y).C_


def test_auto_does_not_depend_on_the_order_of_rows():
    case = awkward_case(5, rows=60)
    forward, backward = (lf.LogitClassifier().fit(case.X[::s], case.y[::s]) for s in (1, -1))
    assert forward.C_ == backward.C_
