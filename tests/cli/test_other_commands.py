from pathlib import Path

import numpy as np
import pytest

import logitfold as lf

DATA = "patients.csv --target ill"
USED = ["age", "heat", "ward"]


def test_inspect_shows_every_column_and_the_likely_targets(cli, patients):
    result = cli("inspect patients.csv")
    assert "left out: identifier" in result.out
    assert 'Likely targets: "ill"' in result.out
    found = cli(f"inspect {DATA} --json").json
    roles = ["identifier", "number", "number", "category", "target"]
    assert [column["role"] for column in found["columns"]] == roles
    assert (found["rows"], found["layout"]["separator"], found["used"]) == (150, ",", USED)


def test_odds_are_the_library_s(cli, patients):
    options = "--reference Ward=west --intervals wald --errors robust --level 0.9"
    found = cli(f"odds {DATA} {options} --json").json
    arguments = {"reference": {"ward": "west"}, "intervals": "wald", "errors": "robust"}
    expected = lf.odds_ratios(patients[USED], patients["ill"], level=0.9, **arguments).table
    assert [row["term"] for row in found["table"]] == expected["term"].to_list()
    for name in ("odds_ratio", "low", "p"):
        np.testing.assert_allclose([row[name] for row in found["table"]], expected[name])


def test_odds_name_the_event_and_follow_positive(cli, patients):
    assert 'Odds ratios for "yes" against "no"' in cli(f"odds {DATA}").text
    usual, flipped = (cli(f"odds {DATA} --json {o}").json for o in ("", "--positive no"))
    assert (usual["event"], flipped["event"]) == ("yes", "no")
    assert usual["table"][1]["coef"] == pytest.approx(-flipped["table"][1]["coef"])


@pytest.mark.parametrize(
    ("kind", "options", "label"),
    [
        ("boundary", "--columns heat,2", "heat"),
        ("weights", "--trainer stochastic --term ward=west", "ward=west"),
        ("loss", "--trainer batch --epochs 20", "loss"),
        ("epochs", "--trainer annealed --epochs 1,3 --test patients.csv", "epochs"),
        ("folds", "", "leave-one-out"),
        ("path", "", "heat"),
        ("penalty", "", "c"),
        ("roc", "", "auc"),
        ("precision-recall", "--cv loo", "precision"),
        ("calibration", "--test patients.csv", "predicted"),
        ("confusion", "", "yes"),
        ("odds", "--intervals wald", "ward=west"),
    ],
)
def test_each_plot_is_drawn(cli, patients, kind, options, label):
    assert "Saved plot.svg" in cli(f"plot {kind} {DATA} {options} -o plot.svg").text
    assert label in Path("plot.svg").read_text().lower()


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(cli, suffix, start):
    cli(f"plot sigmoid -o curve.{suffix}")
    assert Path(f"curve.{suffix}").read_bytes().startswith(start)


def test_the_report_holds_the_figures_and_its_command(cli, patients):
    cli(f"report {DATA} --title Wards -o report.html")
    page = Path("report.html").read_text()
    error = cli(f"evaluate {DATA} --json").method("10-fold")["error"]["value"]
    for text in (f"{error:.1%}", "Wards", f"logitfold report {DATA}"):
        assert text in page
