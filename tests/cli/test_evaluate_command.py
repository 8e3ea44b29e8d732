import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import logitfold as lf

PATIENTS = "evaluate patients.csv --target ill"


def write(name, X, y, **more):
    columns = {f"v{place}": column for place, column in enumerate(X.T)}
    pl.DataFrame({**more, **columns, "y": y}).write_csv(name)


def noise(rows, columns):
    rng = np.random.default_rng(1)
    return rng.normal(size=(rows, columns)), rng.permutation(np.arange(rows) % 2)


def test_json_has_the_library_s_figures(cli, patients):
    result = cli(f"{PATIENTS} --json --seed 3 --threshold 0.4")
    found = result.json
    assert (found["rows"], found["target"], found["classes"]) == (150, "ill", ["no", "yes"])
    assert found["used"] == ["age", "heat", "ward"]
    assert [each["method"] for each in found["results"]] == ["10-fold", "leave-one-out"]
    X, y = patients.select(found["used"]), patients["ill"]
    for cv, each in zip((10, "loo"), found["results"], strict=True):
        expected = lf.evaluate(lf.LogitClassifier(), X, y, cv=cv, random_state=3, threshold=0.4)
        assert each["rows"] == 150
        for name in ("error", "log_loss", "brier", "auc"):
            assert each[name] == pytest.approx(vars(getattr(expected, name)))


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--C 0.01 --no-standardize", {"C": 0.01, "standardize": False}),
        ("--C inf --missing zero", {"C": np.inf, "missing": "zero"}),
        ("--C 0.1 --l1-ratio 1", {"C": 0.1, "l1_ratio": 1.0}),
        (
            "--no-intercept --class-weight yes=3",
            {"fit_intercept": False, "class_weight": {"yes": 3}},
        ),
        ("--class-weight balanced", {"class_weight": "balanced"}),
    ],
)
def test_model_options_reach_the_model(cli, patients, options, arguments):
    found = cli(f"{PATIENTS} --cv 5 --json {options}").method("5-fold")
    X, y = patients.select("age", "heat", "ward"), patients["ill"]
    expected = lf.evaluate(lf.LogitClassifier(**arguments), X, y, cv=5)
    assert found["log_loss"]["value"] == pytest.approx(expected.log_loss.value)


def test_summary_fits_one_screen_and_says_what_was_decided(cli, patients):
    result = cli(PATIENTS)
    lines = (result.out + result.err).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    for words in ("comma-separated, header", 'the event is "yes"', "id (identifier", "ridge"):
        assert words in result.text
    assert [line.split("  ")[0] for line in lines if "%" in line][1:4] == [
        "10-fold",
        "leave-one-out",
        "no predictors",
    ]


def test_details_add_folds_and_the_confusion_table(cli, patients):
    text = cli(f"{PATIENTS} --cv 5,bootstrap --draws 20 --details").text
    for words in ("in each fold", "truly yes", "Brier score", "calibration slope", ".632+"):
        assert words in text


def test_columns_are_chosen_by_name_number_and_range(cli, patients):
    found = cli("evaluate patients.csv -t last --drop 2-3 --keep ID --cv 3 --json").json
    assert (found["target"], found["used"]) == ("ill", ["id", "ward"])
    assert cli(f"{PATIENTS} --drop age --drop ward --cv 3 --json").json["used"] == ["heat"]


def test_positive_sets_one_class_against_the_rest(cli):
    found = cli("evaluate example:iris --positive versicolor --cv 3 --json").json
    assert (found["classes"], found["class_counts"]) == (["other", "versicolor"], [100, 50])
    assert found["results"][0]["positive"] == "versicolor"


def test_positive_keeps_the_name_of_a_single_other_class(cli, patients):
    usual, flipped = (cli(f"{PATIENTS} --cv loo --json {o}") for o in ("", "--positive no"))
    assert flipped.json["classes"] == ["yes", "no"]
    first, second = usual.method("leave-one-out"), flipped.method("leave-one-out")
    assert first["sensitivity"]["value"] == pytest.approx(second["specificity"]["value"])


def test_classes_keeps_only_those_named_in_both_files(cli):
    result = cli("evaluate example:wine --classes class_0,class_2 --test example:wine --json")
    assert (result.json["rows"], result.json["classes"]) == (107, ["class_0", "class_2"])
    assert result.method("test")["rows"] == 107
    assert "Left out 71 rows of other classes" in result.remarks


def test_test_labels_are_matched_before_they_are_joined(cli, patients):
    patients.with_columns(pl.col("ward") + ".").write_csv("dotted.csv")
    command = "evaluate patients.csv -t ward --positive west --cv none --json --test"
    same, dotted = cli(f"{command} patients.csv"), cli(f"{command} dotted.csv")
    assert dotted.method("test")["confusion"] == same.method("test")["confusion"]
    patients.with_columns(ward=pl.lit("elsewhere")).write_csv("alien.csv")
    assert "share no class" in cli(f"{command} alien.csv", status=2).err


def test_rows_with_no_label_are_counted(cli, patients):
    patients.with_columns(ill=patients["ill"].scatter([3, 7], None)).write_csv("patients.csv")
    result = cli(f"{PATIENTS} --cv 3 --json")
    assert result.json["rows"] == 148
    assert result.remarks.count("Left out 2 rows with no label") == 1


def test_weights_equal_repeated_rows(cli, patients):
    counts = np.arange(150) % 3 + 1
    patients.with_columns(n=counts).write_csv("counted.csv")
    patients[np.repeat(np.arange(150), counts)].write_csv("repeated.csv")
    command = "-t ill --drop id --C 1 --cv none --test patients.csv --json"
    weighted = cli(f"evaluate counted.csv --weights n {command}")
    repeated = cli(f"evaluate repeated.csv {command}")
    assert weighted.method("test")["log_loss"] == pytest.approx(repeated.method("test")["log_loss"])
    assert "no-weights" in weighted.codes


@pytest.mark.parametrize("group", ["", "--group site"])
def test_many_copies_are_held_out_together(cli, group):
    X, y = noise(60, 40)
    site = {"site": np.arange(180) // 2} if group else {}
    X, y = np.repeat(X, 3, axis=0), np.repeat(y, 3)
    write("tripled.csv", X, y, **site)
    result = cli(f"evaluate tripled.csv -t y --cv 10 --json {group}")
    assert "copies-grouped" in result.codes
    assert result.method("10-fold")["error"]["value"] > 0.35
    assert lf.evaluate(lf.LogitClassifier(), X, y).error.value < 0.2


def test_groups_keep_similar_rows_together(cli):
    X, y = noise(40, 30)
    X = np.repeat(X, 5, axis=0) + np.random.default_rng(2).normal(0, 0.05, (200, 30))
    write("subjects.csv", X, np.repeat(y, 5), who=np.arange(200) // 5)
    command = "evaluate subjects.csv -t y --cv 10 --json"
    assert cli(f"{command} --group who").method("10-fold")["error"]["value"] > 0.3
    assert cli(f"{command} --drop who").method("10-fold")["error"]["value"] < 0.1


def test_row_numbers_of_a_sorted_file_are_left_out(cli):
    X, y = noise(200, 3)
    write("sorted.csv", X, np.sort(y), n=np.arange(1, 201))
    command = "evaluate sorted.csv -t y --cv 10 --json"
    result = cli(command)
    assert result.json["left_out"] == [{"name": "n", "role": "identifier", "reason": "row numbers"}]
    assert result.method("10-fold")["error"]["value"] > 0.35
    assert cli(f"{command} --keep n").method("10-fold")["error"]["value"] < 0.05


def test_slow_leave_one_out_is_skipped_unless_asked_for(cli, patients, monkeypatch):
    monkeypatch.setattr("logitfold.cli.evaluating.leave_one_out_seconds", lambda *_: 600)
    result = cli(f"{PATIENTS} --json")
    assert [each["method"] for each in result.json["results"]] == ["10-fold"]
    assert "10 minutes. To run it, pass --cv 10,loo" in result.remarks
    assert cli(f"{PATIENTS} --json --cv 10,loo").method("leave-one-out")["rows"] == 150


def test_slow_leave_one_out_is_not_repeated_unless_asked_for(cli, patients, monkeypatch):
    monkeypatch.setattr("logitfold.cli.evaluating.leave_one_out_seconds", lambda *_: 5)
    command = f"{PATIENTS} --trainer annealed --epochs 1 --repeats 2 --json"
    result = cli(command)
    assert "leave-one-out-once" in result.codes
    assert "repeats" in result.method("10-fold")
    assert "repeats" not in result.method("leave-one-out")
    assert "repeats" in cli(f"{command} --cv 10,loo").method("leave-one-out")


def test_a_table_with_fewer_rows_than_folds_is_evaluated(cli):
    Path("tiny.csv").write_text("x,y\n1.5,a\n2.5,a\n0.5,b\n4.5,b\n5.5,b\n0.1,a\n")
    assert cli("evaluate tiny.csv -t y --json").method("6-fold")["rows"] == 6


def test_repeats_show_each_run_with_the_mean_and_spread(cli, patients):
    command = f"{PATIENTS} --cv 5 --repeats 4"
    runs = cli(f"{command} --json").method("5-fold")["repeats"]["error"]
    each = " ".join(f"{100 * value:.1f}" for value in runs["values"])
    assert f"{runs['mean']:.1%} {100 * runs['deviation']:.1f} {each}" in cli(command).text


def test_a_teaching_trainer_stands_beside_the_default_model(cli, patients):
    command = f"{PATIENTS} --trainer annealed --epochs 2,5 --cv 5"
    result = cli(f"{command} --json")
    assert [r["model"] for r in result.json["results"]] == ["2 epochs", "5 epochs", "default model"]
    X, y = patients.select("age", "heat", "ward"), patients["ill"]
    expected = lf.evaluate(lf.textbook("annealed", epochs=5), X, y, cv=5)
    assert result.method("5-fold", "5 epochs")["error"]["value"] == expected.error.value
    alone = cli(f"{PATIENTS} --cv 5 --json").method("5-fold")
    assert result.method("5-fold", "default model")["error"] == alone["error"]
    assert "in each fold (%)" in cli(command.replace("2,5", "5")).out


def test_standard_input_gzip_and_reading_options_give_the_same_result(cli, patients):
    expected = cli(f"{PATIENTS} --cv 3 --json").json["results"]
    text = Path("patients.csv").read_bytes()
    piped = cli("evaluate - -t ill --cv 3 --json", stdin=gzip.compress(text))
    assert piped.json["results"] == expected
    odd = patients.write_csv(separator="|", null_value="-999").replace("west", "wést")
    Path("odd.txt").write_text(odd, "cp1252")
    options = "--encoding cp1252 --na -999 --separator bar --header"
    assert cli(f"evaluate odd.txt -t ill --cv 3 --json {options}").json["results"] == expected


def test_spellings_are_merged_only_on_request(cli, patients):
    patients.with_columns(ill=patients["ill"].clone().scatter([0, 1], "Yes")).write_csv("mixed.csv")
    command = "evaluate mixed.csv -t ill --cv 3 --json"
    assert "--merge-spellings" in cli(command).remarks
    assert cli(f"{command} --merge-spellings").json["classes"] == ["no", "yes"]


def test_output_does_not_depend_on_jobs(cli):
    write("tall.csv", *noise(12_000, 12))
    first, second = (cli(f"evaluate tall.csv -t y --json --jobs {jobs}").out for jobs in (1, 2))
    assert first == second


def test_names_stay_text_in_the_terminal(cli, patients):
    names = {"age": "[bold red]age", "heat": "体温", "ill": "ill"}
    frame = patients.rename(names).with_columns(pl.col("ill").replace("yes", "\x1b[2Jyes"))
    frame.write_csv("marked.csv")
    for command in ("evaluate marked.csv -t ill --cv 3 --details", "fit marked.csv -t ill"):
        result = cli(command)
        assert "[bold red]age" in result.out
        assert "\\x1b[2Jyes" in result.out
        assert "\x1b" not in result.out + result.err
    lines = cli("inspect marked.csv").out.splitlines()
    narrow, wide = (next(line for line in lines if name in line) for name in ("age", "体温"))
    assert narrow.index("number") == wide.index("number") + 2
