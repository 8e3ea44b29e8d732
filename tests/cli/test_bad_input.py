from pathlib import Path

import pytest

from logitfold.cli.wording import in_options

EVALUATE = "evaluate patients.csv -t ill"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("evaluate patients.csv", 'Likely columns: "ill"'),
        ("evaluate absent.csv -t y", "Cannot read absent.csv"),
        ("evaluate empty.csv -t y", "empty.csv"),
        ("evaluate example:cars", "example:iris"),
        ("evaluate patients.csv -t il", 'Did you mean "ill"'),
        ("evaluate patients.csv -t heat", "continuous"),
        ("evaluate patients.csv -t id", "150 different values in 150 rows"),
        ("fit light.csv -t y --weights w --positive c", "positive weight"),
        ("evaluate one.csv -t y", "one class"),
        ("evaluate infinite.csv -t y", "line 3"),
        ("evaluate - --test - -t y", "only once"),
        ("evaluate example:iris --threshold 0.3", "--positive"),
        ("evaluate example:iris --classes setosa", "--positive"),
        ("evaluate example:iris --classes setosa,rose", '--classes names "rose"'),
        (f"{EVALUATE} --positive maybe", '--positive names "maybe"'),
        (f"{EVALUATE} --drop 1-4", "no column left"),
        (f"{EVALUATE} --cv 1", '--cv has "1"'),
        (f"{EVALUATE} --cv 500", "--cv asks for 500 folds"),
        (f"{EVALUATE} --cv none", "--test"),
        (f"{EVALUATE} --C big", "--C must be"),
        (f"{EVALUATE} --C -1", "--C must be"),
        (f"{EVALUATE} --C nan", "--C must be"),
        (f"{EVALUATE} --l1-ratio 2", "--l1-ratio must be"),
        (f"{EVALUATE} --missing error", "--missing"),
        (f"{EVALUATE} --missing drop", "--missing must be"),
        (f"{EVALUATE} --threshold 50", "--threshold must be"),
        (f"{EVALUATE} --class-weight 5", "--class-weight must be"),
        (f"{EVALUATE} --class-weight maybe=5", '--class-weight names "maybe"'),
        (f"{EVALUATE} --weights ward", '"ward"'),
        (f"{EVALUATE} --jobs 0", "--jobs"),
        (f"{EVALUATE} --repeats 0", "--repeats"),
        (f"{EVALUATE} --epochs 5", "--trainer"),
        (f"{EVALUATE} --trainer adam", "--trainer must be"),
        (f"{EVALUATE} --trainer batch --epochs 5,x", "--epochs must be"),
        (f"{EVALUATE} --trainer batch --order random", "--order must be"),
        (f"{EVALUATE} --colour", "No such option"),
        ("fit patients.csv -t ill --trainer batch --epochs 1,2", "one number"),
        ("fit patients.csv -t ill -o absent/model.json", "no folder absent"),
        ("fit example:iris --C inf", "petal"),
        ("predict patients.csv patients.csv", "not a logitfold model"),
        ("predict absent.json patients.csv", "Cannot read absent.json"),
        ("predict absent.json patients.csv -o scored.xlsx", ".parquet"),
        ("odds patients.csv -t ill --reference west", "Sex=female"),
        ("odds patients.csv -t ill --method exact", "--method must be"),
        ("plot roc patients.csv -t ill -o plot.bmp", ".png"),
        ("plot loss patients.csv -t ill -o plot.png", "--trainer"),
        ("plot boundary patients.csv -t ill --columns id,age -o plot.png", "does not use"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(cli, patients, command, words):
    Path("empty.csv").write_text("")
    Path("light.csv").write_text("x,w,y\n1.5,1,a\n2.5,2,b\n0.5,0,c\n")
    Path("one.csv").write_text("x,y\n1.5,a\n2.5,a\n")
    Path("infinite.csv").write_text("x,y\n1.5,a\ninf,b\n2.5,b\n")
    result = cli(command, status=2)
    assert words in result.remarks
    assert not result.out


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ('Pass missing="zero" or C=numpy.inf.', "Pass --missing zero or --C inf."),
        ("Try standardize=True, or fit_intercept=False.", "Try --standardize, or --no-intercept."),
        ("Name it in `categorical`.", "Name it in --categorical."),
        ("Scale them (standardize=True, or --standardize).", "Scale them (--standardize)."),
        ('Column "l1_ratio" has "C=1".', 'Column "l1_ratio" has "C=1".'),
        ("runs/C=1/l1_ratio/a.csv has no rows.", "runs/C=1/l1_ratio/a.csv has no rows."),
    ],
)
def test_python_arguments_become_options_but_users_text_stays(message, reworded):
    assert in_options(message) == reworded
