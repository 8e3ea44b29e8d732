"""Fits and leave-one-out against R, and the accuracy of the default model on public tables."""

import numpy as np
import pytest
from sklearn.datasets import load_wine

import logitfold as lf

HEART = ["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]


def public_table(data, name):
    if name == "saheart_glm":
        table = lf.read_table(data / "SAheart.data")
        table = table.with_columns((table["famhist"] == "Present").cast(float))
        return table.select(HEART).to_numpy(), table["chd"].to_numpy()
    values = np.loadtxt(
        data / ("testSet.txt" if name == "testset_glm" else "horseColicTraining.txt")
    )
    return values[:, :-1], values[:, -1]


@pytest.mark.parametrize(
    ("name", "errors"), [("saheart_glm", 130), ("horsecolic_glm", 92), ("testset_glm", 5)]
)
def test_glm_coefficients_and_leave_one_out(data, reference, name, errors):
    (X, y), expected = public_table(data, name), reference(name)
    model = lf.LogitClassifier(np.inf).fit(X, y)
    np.testing.assert_allclose([*model.intercept_, *model.coef_[0]], expected["coef"], atol=1e-6)
    result = lf.evaluate(model, X, y, cv="loo")
    np.testing.assert_allclose(
        result.probabilities[:, 1], expected["loo"]["probability"], rtol=0, atol=1e-6
    )
    assert round(result.error.value * len(y)) == errors


def test_multinomial_wine(data, reference):
    values, expected = (
        np.loadtxt(data / "wine.data", delimiter=","),
        reference("wine_multinom")["poisson_glm"],
    )
    model = lf.LogitClassifier(np.inf).fit(values[:, 1:3], values[:, 0])
    coefs = np.column_stack([model.intercept_, model.coef_])
    np.testing.assert_allclose(coefs[1:] - coefs[0], expected["coef"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(
        model.predict_proba(values[:, 1:3]), expected["probability"], rtol=0, atol=1e-6
    )


def test_default_model_on_two_wines():
    X, y = load_wine(return_X_y=True)
    assert lf.evaluate(lf.LogitClassifier(), X[y < 2], y[y < 2], cv="loo").error.value <= 0.03


def test_default_model_on_the_horse_colic_test_file(data):
    test = np.loadtxt(data / "horseColicTest.txt")
    model = lf.LogitClassifier().fit(*public_table(data, "horsecolic_glm"))
    assert (model.predict(test[:, :-1]) != test[:, -1]).sum() <= 19
