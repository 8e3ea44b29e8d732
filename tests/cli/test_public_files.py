"""What the command line must reach on public tables, with no cleaning."""

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("public_files")


@pytest.mark.parametrize(
    ("arguments", "rows", "columns"),
    [
        ("testSet.txt -t last", 100, 2),
        ("iris.data -t last", 150, 4),
        ("processed.cleveland.data -t last", 303, 13),
        ("breast-cancer-wisconsin.data -t last", 699, 9),
        ("spambase.data -t last", 4601, 57),
        ("sonar.all-data -t last", 208, 60),
        ("ionosphere.data -t last", 351, 33),
        ("SAheart.data -t chd", 462, 9),
        ("endometrial.csv -t HG", 79, 3),
        ("heart_scale", 270, 13),
        ("a1a", 1605, 119),
    ],
)
def test_each_file_is_read_as_it_is_and_beats_no_predictors(cli, arguments, rows, columns):
    found = cli(f"evaluate {arguments} --cv 10 --json").json
    assert (found["rows"], len(found["used"])) == (rows, columns)
    (result,) = found["results"]
    assert result["log_loss"]["value"] < result["baseline"]["log_loss"]["value"]


def test_wine(cli):
    result = cli("evaluate wine.data --target 1 --classes 1,2 --json")
    assert result.json["rows"] == 130
    assert result.method("leave-one-out")["error"]["value"] <= 0.03


def test_the_book_s_horse_colic(cli):
    result = cli("evaluate horseColicTraining.txt --target last --test horseColicTest.txt --json")
    assert round(67 * result.method("test")["error"]["value"]) <= 19


def test_raw_horse_colic(cli):
    result = cli(
        "evaluate horse-colic.data --target 23 --positive 1 --group 3 --drop 1,24-28 "
        "--categorical 2,7-15,17,18,21 --test horse-colic.test --json"
    )
    found = result.json
    assert (found["rows"], found["target"], found["classes"]) == (299, "c23", ["other", "1"])
    assert result.method("10-fold")["log_loss"]["value"] <= 0.56
    assert result.method("test")["rows"] == 67
    assert {"unlabelled", "shared-groups"} <= result.codes


def test_titanic(cli):
    result = cli("evaluate titanic.csv --target Survived --json")
    assert {"PassengerId", "Name"} <= {column["name"] for column in result.json["left_out"]}
    assert result.method("10-fold")["log_loss"]["value"] <= 0.46


def test_adult(cli):
    result = cli("evaluate adult.data --target last --test adult.test --cv none --json")
    assert result.method("test")["rows"] == 16_281
    assert result.method("test")["error"]["value"] <= 0.15
    assert {"matched-loosely", "skipped-lines"} <= result.codes


def test_bank(cli):
    result = cli("evaluate bank-additional.csv --target y --cv 10")
    assert '"duration" predicts very well alone' in result.remarks
    assert "no predictors 10.9%" in result.text


def test_the_batch_trainer_gives_the_published_weights(cli):
    found = cli("fit testSet.txt --target last --trainer batch --json").json
    weights = [*found["intercept"], *found["coef"][0]]
    np.testing.assert_allclose(weights, [4.12414349, 0.48007329, -0.6168482], atol=1e-7)
    assert "4 of the 100 training rows" in cli("fit testSet.txt -t last --trainer batch").text


def test_odds_name_the_column_that_separates(cli):
    found = cli("odds endometrial.csv --target HG --json").json
    assert (found["method"], found["separated"]) == ("Firth", ["NV"])
