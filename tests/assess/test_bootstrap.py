import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import logitfold as lf
from logitfold.assess import bootstrap
from logitfold.model.settings import Settings

UNPENALISED = Settings(C=np.inf)


def plain_fit(X, y, weights):
    return LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10).fit(X, y, weights)


@pytest.mark.parametrize("classes", [2, 3])
def test_every_figure_matches_a_plain_loop(classes, monkeypatch):
    monkeypatch.setattr(bootstrap, "_CELLS_FITTED_AT_ONCE", 2000)
    random = np.random.default_rng(1)
    y, weights = np.arange(120) % classes, random.integers(1, 4, 120)
    X = random.standard_normal((120, 3)) + 0.5 * y[:, None]
    result = lf.evaluate(UNPENALISED, X, y, cv="bootstrap", draws=20, sample_weight=weights)

    def figures(chances, weight):
        ranked = chances[:, 1] if classes == 2 else chances
        return np.array(
            [
                metrics.zero_one_loss(y, chances.argmax(axis=1), sample_weight=weight),
                metrics.log_loss(y, chances, sample_weight=weight),
                metrics.brier_score_loss(y, ranked, sample_weight=weight),
                metrics.roc_auc_score(y, ranked, sample_weight=weight, multi_class="ovr"),
            ]
        )

    picks = np.random.default_rng(0).integers(120, size=(20, 120))
    counts = np.array([np.bincount(each, minlength=120) for each in picks])
    chances = np.array([plain_fit(X, y, weights * each).predict_proba(X) for each in counts])
    whole = plain_fit(X, y, weights).predict_proba(X)
    optimism = [
        figures(each, weights * count) - figures(each, weights)
        for each, count in zip(chances, counts, strict=True)
    ]
    corrected = figures(whole, weights) - np.mean(optimism, axis=0)
    found = result.bootstrap.corrected["error"], result.log_loss, result.brier, result.auc
    assert [*map(float, found)] == pytest.approx(corrected, abs=1e-5)

    missed = counts == 0
    bagged = (chances * missed[..., None]).sum(axis=0) / missed.sum(axis=0)[:, None]
    assert np.abs(result.probabilities - bagged).max() < 1e-6
    wrong = ((chances.argmax(axis=2) != y) * missed).sum(axis=0) / missed.sum(axis=0)
    out, apparent = np.average(wrong, weights=weights), figures(whole, weights)[0]
    chance = weights @ (y[:, None] != whole.argmax(axis=1)) @ weights / weights.sum() ** 2
    share = 0.632 / (1 - 0.368 * (out - apparent) / (chance - apparent))
    assert result.error.value == pytest.approx((1 - share) * apparent + share * out)


class NeedsFirstRow(LogisticRegression):
    def fit(self, X, y):
        if X.min() > 0:
            raise lf.SeparationError("No fit.")
        return super().fit(X, y)


@pytest.mark.parametrize("model", [Settings(C=1.0), NeedsFirstRow()])
def test_draws_that_lack_a_class_or_have_no_fit_are_counted(model):
    X, y = np.arange(20.0)[:, None], np.isin(np.arange(20), [12, 17])
    result = lf.evaluate(model, X, y, cv="bootstrap", draws=60)
    picks = np.random.default_rng(0).integers(20, size=(60, 20))
    usable = sum(y[rows].any() and (isinstance(model, Settings) or 0 in rows) for rows in picks)
    assert 0 < result.bootstrap.failed == 60 - usable
    assert len(result.folds) == usable
    assert any(f"Left out {60 - usable} of 60" in note.message for note in result.notes)


def test_it_is_an_error_if_no_draw_can_be_used():
    with pytest.raises(lf.LogitfoldError, match="None of the 5 bootstrap draws"):
        lf.evaluate(Settings(C=1.0), np.eye(20), np.arange(20), cv="bootstrap", draws=5)


def test_a_model_that_memorises_noise_is_not_flattered_in_silence():
    X, y = np.random.default_rng(0).standard_normal((50, 60)), np.arange(50) % 2
    result = lf.evaluate(Settings(C=10.0), X, y, cv="bootstrap", draws=50)
    assert result.bootstrap.corrected["error"] < 0.3
    assert result.error.low < 0.5 < result.error.high
    assert result.auc.low < 0.5 < result.auc.value
    assert "bootstrap-overfit" in {note.code for note in result.notes}


def test_corrected_figures_match_rms_validate(data, reference):
    expected = reference("saheart_validate")
    table = pd.read_csv(data / "SAheart.data", skipinitialspace=True)
    X = table[["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]]
    result = lf.evaluate(UNPENALISED, X, table["chd"], cv="bootstrap", draws=1000)
    index, second = expected["indexes"], expected["second_run"]
    assert 2 * result.bootstrap.apparent["auc"] - 1 == pytest.approx(index["Dxy"]["index.orig"])
    assert result.bootstrap.apparent["brier"] == pytest.approx(index["B"]["index.orig"], abs=1e-6)
    # Three standard errors of the difference between two runs of 1,000 draws.
    for name, value, error in [
        ("Dxy", 2 * result.auc.value - 1, second["monte_carlo_se_dxy"]),
        ("Slope", result.calibration.slope.value, second["monte_carlo_se_slope"]),
        ("Intercept", result.calibration.intercept.value, 0.004),
        ("B", result.brier.value, 0.0003),
    ]:
        assert value == pytest.approx(index[name]["index.corrected"], abs=3 * np.sqrt(2) * error)
