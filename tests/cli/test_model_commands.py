import csv
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import logitfold as lf

FIT = "fit patients.csv --target ill -o model.json"
USED = ["age", "heat", "ward"]


def table(result):
    return pl.read_csv(io.StringIO(result.out), schema_overrides={"id": pl.String})


def test_fit_saves_the_model_that_python_fits(cli, patients):
    found = cli(f"{FIT} --json").json
    expected = lf.LogitClassifier().fit(patients[USED], patients["ill"])
    assert found["terms"] == list(expected.terms_)
    np.testing.assert_allclose(found["coef"], expected.coef_)
    np.testing.assert_allclose(found["intercept"], expected.intercept_)
    cli("predict model.json patients.csv -o scored.csv")
    scored = pl.read_csv("scored.csv")
    assert scored.columns == ["prediction", "p_no", "p_yes"]
    assert scored["prediction"].to_list() == list(expected.predict(patients[USED]))
    np.testing.assert_allclose(scored[:, 1:], expected.predict_proba(patients[USED]))
    np.testing.assert_allclose(scored[:, 1:], lf.load("model.json").predict_proba(patients[USED]))


def test_the_model_file_does_not_depend_on_jobs(cli, patients):
    cli(f"{FIT} --jobs 1")
    first = Path("model.json").read_bytes()
    cli(f"{FIT} --jobs 2")
    assert Path("model.json").read_bytes() == first


def test_predict_matches_by_name_needs_no_target_and_carries_columns(cli, patients):
    cli(FIT)
    expected = table(cli("predict model.json patients.csv"))
    patients.select("ward", "id", "heat", AGE="age").write_csv("new.csv")
    scored = table(cli("predict model.json new.csv --carry id"))
    assert scored["id"].to_list() == patients["id"].to_list()
    assert scored.drop("id").equals(expected)
    patients.drop("heat").write_csv("new.csv")
    assert '"heat"' in cli("predict model.json new.csv", status=2).err


def test_predict_keeps_every_row_and_counts_surprises(cli, patients):
    cli(FIT)
    Path("new.csv").write_text("age,heat,ward\n50,98.6,north\n,,\n50,37,east\n60,99.1,east\n")
    result = cli("predict model.json new.csv --json")
    assert result.json["rows"] == len(result.json["predictions"]) == 4
    assert {"unseen-levels", "out-of-range"} <= result.codes
    assert '2 rows in "heat"' in result.remarks


def test_types_come_from_the_model(cli, patients):
    coded = patients.with_columns(
        pl.col("ward").replace_strict({"north": 1, "south": 2, "west": 3})
    )
    coded.write_csv("patients.csv")
    cli(f"{FIT} --categorical ward")
    coded.with_columns(pl.col("ward").cast(float)).write_csv("floats.csv")
    assert cli("predict model.json floats.csv").out == cli("predict model.json patients.csv").out
    assert "ward=3" in lf.load("model.json").terms_


def test_a_file_with_no_header_may_lack_only_the_target(cli, patients):
    frame = patients.select("ill", *USED)
    frame.write_csv("train.data", include_header=False)
    frame.drop("ill").write_csv("bare.data", include_header=False)
    frame.drop("ill", "age").write_csv("narrow.data", include_header=False)
    cli("fit train.data --target first -o model.json")
    assert cli("predict model.json bare.data").out == cli("predict model.json train.data").out
    assert "training file had 4, or 3" in cli("predict model.json narrow.data", status=2).err


def test_blanks_and_letter_width_do_not_split_classes_or_levels(cli, patients):
    cli(FIT)
    expected = table(cli("predict model.json patients.csv"))
    labels = patients["ill"].replace("yes", "very ill").scatter(range(75), None)
    labels = labels.fill_null(patients["ill"].replace("yes", "very  ill"))
    patients.with_columns(labels).write_csv("patients.csv")
    assert cli(f"{FIT} --json").json["classes"] == ["no", "very ill"]
    patients.with_columns(pl.col("ward").replace("west", "\uff57est")).write_csv("wide.csv")
    np.testing.assert_allclose(table(cli("predict model.json wide.csv"))[:, 1:], expected[:, 1:])


def test_gap_markers_and_the_threshold_are_remembered(cli, patients):
    patients.write_csv("patients.csv", null_value="-999")
    patients.write_csv("blank.csv")
    cli(f"{FIT} --na -999 --threshold 0.2 --positive no")
    scored = table(cli("predict model.json patients.csv"))
    assert scored.equals(table(cli("predict model.json blank.csv")))
    assert (scored["prediction"] == "no").equals(scored["p_no"] > 0.2)
    scored = table(cli("predict model.json patients.csv --threshold 0.7"))
    assert (scored["prediction"] == "no").equals(scored["p_no"] > 0.7)


def test_a_model_from_python_predicts_a_file(cli, patients):
    X = patients.select("age", "heat")
    X.write_csv("numbers.csv")
    for predictors in (X, X.to_numpy()):
        model = lf.LogitClassifier().fit(predictors, patients["ill"])
        model.save("model.json")
        scored = table(cli("predict model.json numbers.csv"))
        np.testing.assert_allclose(scored[:, 1:], model.predict_proba(predictors))


def test_libsvm_files_are_evaluated_fitted_and_predicted(cli, patients):
    X, y = patients.select("age", "heat").fill_null(0).to_numpy(), patients["ill"] == "yes"
    lines = [f"{2 * k - 1:+} 1:{a} 3:{b}\n" for (a, b), k in zip(X, y, strict=True)]
    Path("train.svm").write_text("".join(lines))
    found = cli("evaluate train.svm --test train.svm --positive +1 --json").json
    assert (found["classes"], found["used"]) == (["-1", "1"], ["x1", "x2", "x3"])
    cli("fit train.svm --C 1 -o model.json")
    scored = table(cli("predict model.json train.svm"))
    assert set(scored["prediction"]) == {-1, 1}
    expected = lf.LogitClassifier(C=1).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(scored[:, 1:], expected, atol=1e-6)
    assert "Remove --drop" in cli("evaluate train.svm --drop 2", status=2).err
    assert "--carry" in cli("predict model.json train.svm --carry 1", status=2).err


def test_formulas_stay_text_in_csv_but_not_in_parquet(cli, patients):
    patients.with_columns(pl.col("ill").replace({"yes": "=1+1", "no": "-1"})).write_csv("odd.csv")
    cli("fit odd.csv -t ill -o model.json")
    notes = ["@SUM(A1)", "-2+3", "+cmd", "-2.5", "a=b", None]
    patients.head(6).with_columns(pl.Series("=note", notes)).write_csv("new.csv")
    header, *rows = csv.reader(io.StringIO(cli("predict model.json new.csv --carry =note").out))
    assert header == ["'=note", "prediction", "p_-1", "p_=1+1"]
    assert [row[0] for row in rows] == ["'@SUM(A1)", "'-2+3", "'+cmd", "-2.5", "a=b", ""]
    assert set(table(cli("predict model.json patients.csv"))["prediction"]) == {"-1", "'=1+1"}
    cli("predict model.json new.csv --carry =note -o scored.parquet")
    assert pl.read_parquet("scored.parquet")["=note"].to_list() == notes


@pytest.mark.parametrize(
    "command",
    [
        "predict model.json patients.csv -o ./patients.csv",
        "predict model.json patients.csv -o link.csv",
        "fit patients.csv -t ill -o patients.csv",
        "report patients.csv -t ill -o patients.csv",
    ],
)
def test_an_input_is_not_overwritten_unasked(cli, patients, command):
    cli(FIT)
    Path("link.csv").symlink_to("patients.csv")
    before = Path("patients.csv").read_bytes()
    assert "--overwrite" in cli(command, status=2).err
    assert Path("patients.csv").read_bytes() == before


def test_overwrite_replaces_an_input(cli, patients):
    cli(FIT)
    cli("predict model.json patients.csv -o patients.csv --overwrite")
    assert pl.read_csv("patients.csv").shape == (150, 3)


def test_a_failure_leaves_the_output_as_it_was(cli, patients):
    cli(FIT)
    Path("scored.csv").write_text("earlier")
    Path("bad.csv").write_text("age,heat,ward\n50,37,north\nabout 30,37,west\n")
    assert "line 3" in cli("predict model.json bad.csv -o scored.csv", status=2).err
    assert Path("scored.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))


def test_update_continues_as_partial_fit_does(cli, patients):
    patients.head(100).write_csv("first.csv")
    more = patients.tail(50).with_columns(pl.col("ward").replace("north", "east"))
    more.write_csv("more.csv")
    cli("fit first.csv -t ill --trainer gradient --epochs 3 -o model.json")
    expected = lf.load("model.json").partial_fit(more[USED], more["ill"])
    cli("update model.json more.csv -o model.json")
    newer = lf.load("model.json")
    assert "ward=east" in newer.terms_
    np.testing.assert_allclose(newer.coef_, expected.coef_)
    assert table(cli("predict model.json more.csv")).height == 50


def test_update_applies_the_training_file_s_classes(cli):
    options = "--classes versicolor,virginica --positive versicolor"
    cli(f"fit example:iris {options} --trainer online --epochs 2 -o model.json")
    iris = lf.read_table("example:iris").tail(100)
    expected = lf.load("model.json").partial_fit(iris.drop("species"), iris["species"])
    found = cli("update model.json example:iris -o newer.json --json").json
    assert (found["rows"], found["classes"]) == (100, ["virginica", "versicolor"])
    np.testing.assert_allclose(found["coef"], expected.coef_)


def test_update_refuses_an_exact_fit_and_new_classes(cli, patients):
    cli(FIT)
    assert "--trainer gradient" in cli("update model.json patients.csv -o new.json", status=2).err
    cli(f"{FIT} --trainer stochastic")
    patients.with_columns(pl.col("ill").replace("no", "maybe")).write_csv("more.csv")
    assert '"maybe"' in cli("update model.json more.csv -o new.json", status=2).err
    assert not Path("new.json").exists()
