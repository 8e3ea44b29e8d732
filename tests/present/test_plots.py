import subprocess
import sys
import warnings
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import sparse
from sklearn.svm import LinearSVC

import logitfold as lf
from logitfold import plot
from logitfold.model.dataset import as_dataset
from logitfold.model.inner_folds import inner_folds
from logitfold.present.plots import fonts

NAMES = ["_cost in $ or $", "<b>年龄</b>", r"é\$x^{"]
CLASSES = np.array(["_no", r"$\yes$", "或许"])


def table(rows=150, classes=2):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=rows)
    numbers = random.normal(size=(rows, 3)) + np.c_[y, 2 * (y == 1), 0 * y] + [0, 100, 5]
    X = pl.DataFrame(numbers, NAMES).with_columns(kind=random.choice(["a", "b", "b"], rows))
    return X, CLASSES[y]


@pytest.fixture(scope="module")
def drawings():
    (X, y), model = table(), lf.LogitClassifier()
    compared, stepped = lf.compare(model, X, y, seeds=1), lf.GradientClassifier(epochs=3).fit(X, y)
    return {
        "boundary": (model, X, y),
        "weights": (stepped,),
        "loss": (stepped,),
        "sigmoid": (),
        "epochs": ({3: lf.evaluate(stepped, X, y, repeats=2), 30: compared["10-fold"]},),
        **dict.fromkeys(["folds", "roc", "precision_recall", "calibration"], (compared,)),
        "confusion": (compared,),
        "odds": (lf.odds_ratios(X, y),),
        "choice_of_C": (model, X, y),
        "path": (lf.LogitClassifier(l1_ratio=1), X, y),
    }


def words(ax):
    return " ".join(text.get_text() for text in ax.figure.findobj(Text))


def boundary_points(ax):
    return np.concatenate([path.vertices for each in ax.collections for path in each.get_paths()])


@pytest.mark.parametrize("name", sorted(set(plot.__all__) - {"save", "check_path"}))
def test_each_plot_draws_on_the_given_axes_and_keeps_names_as_text(name, drawings, tmp_path):
    ax = Figure().add_subplot()
    assert getattr(plot, name)(*drawings[name], ax=ax) is ax
    assert ax.get_xlabel()
    plot.save(ax, tmp_path / "plot.svg")
    text = "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    expected = {
        "boundary": [*NAMES[:2], *CLASSES[:2]],
        "confusion": CLASSES[:2],
        **dict.fromkeys(["weights", "odds", "path"], NAMES[:2]),
        **dict.fromkeys(["roc", "precision_recall", "calibration"], ("_no",)),
    }
    assert all(each in text for each in expected.get(name, []))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_boundary_lies_where_the_model_is_undecided(classes):
    X, y = table(classes=classes)
    model = lf.LogitClassifier().fit(X, y)
    ax = plot.boundary(model, X, y, columns=[NAMES[1], 0])
    points = boundary_points(ax)
    rows = pl.DataFrame(points, [NAMES[1], NAMES[0]]).with_columns(
        pl.lit(X[NAMES[2]].median()).alias(NAMES[2]), kind=pl.lit("b")
    )
    top = np.sort(model.predict_proba(rows), axis=1)
    assert np.quantile(top[:, -1] - top[:, -2], 0.95) < 1e-6
    assert "2 other columns are held at their median or commonest level" in words(ax)


def test_a_large_table_is_thinned_without_losing_a_rare_class():
    X = np.random.default_rng(0).normal(size=(40_000, 2))
    ax = plot.boundary(lf.LogitClassifier(C=1), X, np.arange(len(X)) < 7)
    assert [len(line.get_xdata()) for line in ax.lines] == [2_999, 7]
    assert "A sample of 3,006 of 40,000 rows" in words(ax)
    assert "The same class is predicted everywhere in view" in words(ax)


def test_sparse_rows_give_the_same_boundary():
    X, y = table()
    X, model = X.select(NAMES).to_numpy(), lf.LogitClassifier(C=1)
    dense, stored = (boundary_points(plot.boundary(model, x, y)) for x in (X, sparse.csr_array(X)))
    assert stored == pytest.approx(dense, abs=1e-4)


def test_training_plots_draw_the_history(drawings):
    (model,) = drawings["weights"]
    (line,) = plot.weights(model, terms=[NAMES[1]]).lines
    assert line.get_ydata() == pytest.approx(model.history_.weights[:, 1])
    assert plot.loss(model).lines[0].get_ydata() == pytest.approx(model.history_.losses)


def test_folds_stand_beside_leave_one_out(drawings):
    (compared,) = drawings["folds"]
    dots, _, loo, _ = plot.folds(compared).lines
    assert dots.get_ydata() == pytest.approx(compared["10-fold"].fold_accuracy)
    assert loo.get_ydata()[0] == pytest.approx(compared["leave-one-out"].accuracy.value)


def test_leave_one_out_on_noise_does_not_draw_a_backward_roc_curve():
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2
    x, caught = (
        plot.roc(lf.evaluate(lf.LogitClassifier(C=1e-4), X, y, cv="loo")).lines[0].get_data()
    )
    assert np.trapezoid(caught, x) > 0.25  # pooling the rows' own fits gives 0


def test_the_curve_around_C_is_that_of_plain_evaluation():
    (X, y), model = table(), lf.LogitClassifier()
    curve, mark = plot.choice_of_C(model, X, y).lines
    assert mark.get_xdata()[0] == model.fit(X, y).C_
    folds = inner_folds(model.settings(), as_dataset(X, y))
    cv = [(folds != fold, folds == fold) for fold in range(5)]
    for C, loss in curve.get_xydata()[::4]:
        assert loss == pytest.approx(lf.evaluate(lf.LogitClassifier(C), X, y, cv=cv).log_loss.value)


def test_a_large_category_does_not_crowd_the_forest():
    X, y = table(800)
    ratios = lf.odds_ratios(X.with_columns(town=pl.arange(0, 800) % 40), y, categorical=["town"])
    labels = [label.get_text() for label in plot.odds(ratios, most=20).get_yticklabels()]
    clear = ratios.table.filter(pl.col("column") == "town", pl.col("p") < 0.05)["term"]
    assert labels == [*NAMES, "kind=b", *clear]


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")]
)
@pytest.mark.filterwarnings("ignore:No installed font")
def test_saving_gives_the_same_bytes_every_time(kind, start, drawings, tmp_path):
    first, second = (plot.boundary(*drawings["boundary"]) for _ in range(2))
    found = set()
    for ax in (first, first, second):
        plot.save(ax, tmp_path / f"plot.{kind}")
        found.add((tmp_path / f"plot.{kind}").read_bytes())
    assert len(found) == 1
    assert found.pop().startswith(start)


def test_chinese_is_drawn_with_an_installed_font(drawings, tmp_path):
    if fonts.unprintable("年龄"):
        pytest.skip("no Chinese font is installed")
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of every missing glyph
        plot.odds(*drawings["odds"]).figure.savefig(tmp_path / "plot.png")


def test_a_missing_font_gets_one_clear_note(drawings, tmp_path, monkeypatch):
    usual = [font for font in font_manager.fontManager.ttflist if "DejaVu" in font.name]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", usual)
    monkeypatch.setattr(fonts, "_family_for", fonts._family_for.__wrapped__)
    with pytest.warns(lf.LogitfoldWarning, match='No installed font has "年" and "龄"') as caught:
        plot.save(plot.odds(*drawings["odds"]), tmp_path / "plot.png")
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda m, X, y: plot.boundary(m, X, y, columns=["kind", 0]), "'kind', which is a categ"),
        (lambda m, X, y: plot.boundary(m, X, y, columns=["nope", 0]), "not a predictor"),
        (lambda m, X, y: plot.boundary(m, X, y, columns=[0, 0]), "two different columns"),
        (lambda m, X, y: plot.boundary(m, X[:, 2:], y), "needs two columns of numbers"),
        (lambda m, X, y: plot.boundary(m, X), "Pass y"),
        (lambda m, X, y: plot.boundary(LinearSVC(), X, y), "not a LinearSVC"),
        (lambda m, X, y: plot.weights(m.fit(X, y)), "no record of its training"),
        (lambda m, X, y: plot.roc(m), "result of evaluate or compare"),
        (lambda m, X, y: plot.folds(lf.evaluate(m, X, y, cv="loo")), "no folds"),
        (lambda m, X, y: plot.path(m, X, y), "l1_ratio is 0"),
        (lambda m, X, y: plot.choice_of_C(m.set_params(C=np.inf), X, y), "no penalty"),
        (lambda m, X, y: plot.save(plot.sigmoid(), "plot.bmp"), ".png, .svg or .pdf"),
    ],
)
def test_refusals_say_what_to_do(draw, message):
    with pytest.raises(lf.LogitfoldError, match=message):
        draw(lf.LogitClassifier(), *table())


def test_drawing_needs_neither_scikit_learn_nor_a_display(tmp_path):
    script = (
        "import sys; from logitfold import plot, report; plot.save(plot.sigmoid(), 'a.png');"
        "assert not {'sklearn', 'matplotlib.pyplot'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
