import html
import re
import shutil

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import logitfold as lf
from logitfold.assess.compare import compare_dataset
from logitfold.model.dataset import as_dataset
from logitfold.model.settings import Settings
from logitfold.present.report import write_report

MARKUP = "</script><img src=x>"
CLASSES = np.array(["_否 $a$", MARKUP, "é&'\""])


def table(rows=200, classes=2, signal=1.5):
    random = np.random.default_rng(1)
    y = random.integers(classes, size=rows)
    columns = {
        "<i>年龄</i>": random.normal(size=rows) + signal * y,
        "a" * 120: random.normal(size=rows),
        "{{ kind }}": random.choice(["<!--", "b", "<svg onload=x>"], rows),
    }
    return pl.DataFrame(columns), CLASSES[y]


def text_of(path, section=None):
    page = path.read_text("utf-8")
    if section:
        page = re.search(f'<section id="{section}">.*?</section>', page, re.S)[0]
    return html.unescape(" ".join(re.sub("<[^>]*>", " ", page).split()))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def test_the_page_renders_the_comparison_and_is_repeatable(path):
    result = lf.report(lf.LogitClassifier(), *table(), path)
    first, folds = path.read_bytes(), result["10-fold"]
    assert result.verdict in text_of(path, "verdict")
    assert "clearly makes fewer mistakes" in text_of(path, "verdict")
    assert f"{folds.error.low:.1%} to {folds.error.high:.1%}" in text_of(path, "estimates")
    assert f"no predictors {folds.baseline.error.value:.1%}" in text_of(path, "estimates")
    assert "LogitClassifier()" in text_of(path, "reproduce")
    assert first.count(b"<svg ") == 5
    lf.report(lf.LogitClassifier(), *table(), path)
    assert path.read_bytes() == first


def test_noise_is_not_praised(path):
    lf.report(lf.LogitClassifier(), *table(signal=0), path, cv=10)
    assert "is not clearly better" in text_of(path, "verdict")


def test_the_worst_row_is_named_by_its_line_and_identifiers_stay_out(path, tmp_path):
    x = np.random.default_rng(0).normal(size=120).round(3)
    y = np.where(x > 0, "yes", "no").astype(object)
    y[3], x[50], y[50] = None, 3.5, "no"
    frame = pl.DataFrame(
        {"name": [f"person{i}" for i in range(120)], "x": x, "pay": 7654321 + x, "y": y.tolist()}
    )
    frame.write_csv(tmp_path / "t.csv")
    found = lf.inspect_table(tmp_path / "t.csv", target="y", drop=["pay"])
    dataset = as_dataset(found.frame.select(found.used), found.frame["y"])
    comparison = compare_dataset(Settings(), dataset, cv=5)
    write_report(path, Settings(), dataset, comparison, inspection=found, command="run <it>")
    assert re.search(r"Line .* x 52 no yes [^y]*% 3\.5 ", text_of(path, "worst"))
    assert "name identifier left out" in text_of(path, "data")
    assert not re.search("person5|7.65432", text_of(path))
    assert "Left out 1 row with no label" in text_of(path, "notes")
    assert "run <it>" in text_of(path, "reproduce")


X, y = table()
CASES = {
    "groups": ({"groups": np.arange(200) // 4}, "estimates", "Whole groups"),
    "weights": ({"sample_weight": np.linspace(0, 2, 200)}, "decisions", "Weights of the rows"),
    "bootstrap": ({"cv": "bootstrap"}, "estimates", ".632+"),
    "test alone": ({"cv": (), "test": table(90, 3)}, "verdict", "On the test rows"),
    "one test class": ({"cv": (), "test": (X[:2], y[[0, 0]])}, "curves", "Curves need"),
    "lasso": ({"model": lf.LogitClassifier(l1_ratio=1)}, "penalty", "The lasso path"),
    "no penalty": ({"model": lf.LogitClassifier(C=np.inf)}, "penalty", "no C to choose"),
    "two models": (
        {"model": {"steps": lf.GradientClassifier(epochs=2), "exact": lf.LogitClassifier()}},
        "estimates",
        "exact, 5-fold",
    ),
    "documents": (
        {"model": make_pipeline(CountVectorizer(), LinearSVC()), "X": ["aa bb", "cc"] * 100},
        "odds",
        "not one of logitfold's",
    ),
    "wide": ({"X": sparse.random_array((200, 500), rng=0).tocsr()}, "odds", "would be slow"),
    "copies": ({"X": pl.concat([X, X]), "y": np.r_[y, y]}, "verdict", "Check first"),
}


@pytest.mark.parametrize(("arguments", "section", "words"), CASES.values(), ids=CASES)
def test_every_kind_of_evaluation_gets_a_page(arguments, section, words, path):
    lf.report(**{"model": lf.LogitClassifier(), "X": X, "y": y, "cv": 5, **arguments}, path=path)
    assert words in text_of(path, section)
    assert not re.search(r"\bnan\b", text_of(path))


def test_the_page_does_not_grow_with_the_rows(path):
    lf.report(lf.LogitClassifier(C=1), *table(120_000), path, cv=3)
    assert path.stat().st_size < 200_000


def test_a_failure_leaves_the_old_page(path):
    path.write_text("old")
    with pytest.raises(lf.LogitfoldError, match="threshold"):
        lf.report(lf.LogitClassifier(), X, y, path, threshold=2)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture(scope="module")
def browser(lacking):
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        lacking("Chromium is not on PATH")
    with api.sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def page(browser, path):
    """A phone's screen. Anything on the console, and any request but the page's, fails the test."""
    page, messages, requests = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert messages == []
    assert requests == [path.as_uri()]


def shown_counts(page):
    return [int(cell) for cell in page.locator("#confusion tbody td").all_inner_texts()]


def counted_afresh(result, label, threshold):
    cells = 2 * (result.labels == label) + (result.probabilities[:, label] > threshold)
    return np.bincount(cells, minlength=4).tolist()


def test_the_slider_changes_the_table(page, path):
    result = lf.report(lf.LogitClassifier(), X, y, path, cv=5, positive=MARKUP, threshold=1 / 3)
    result = result["5-fold"]
    page.goto(path.as_uri())
    assert shown_counts(page) == counted_afresh(result, result.positive_index, 1 / 3)
    for threshold in ("0.07", "0.8", "1"):
        before = shown_counts(page)
        page.fill("#threshold", threshold)
        after = shown_counts(page)
        assert before != after == counted_afresh(result, result.positive_index, float(threshold))
        assert page.inner_text("output") == threshold


def test_names_stay_text_and_the_page_fits_a_phone(page, path):
    result = lf.report(lf.LogitClassifier(), *table(classes=3), path, cv=5, title=MARKUP)["5-fold"]
    page.goto(path.as_uri())
    assert page.title() == page.inner_text("h1") == MARKUP
    assert page.locator("img, i, [onload]").count() == 0
    assert "<i>年龄</i>" in page.text_content("#odds svg")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for label, name in enumerate(result.classes):
        page.select_option("#contest", index=label)
        assert page.inner_text("#confusion tbody tr:last-child th") == f"Truly {name}"
        assert shown_counts(page) == counted_afresh(result, label, 0.5)
    page.emulate_media(media="print")
    assert page.is_hidden("#threshold")


def test_odds_ratios_are_against_the_commonest_level_that_is_not_a_gap(path):
    wards = ["east"] * 20 + ["north"] * 30 + ["west"] * 60 + [None] * 90
    frame = pl.DataFrame({"ward": wards, "empty": pl.Series([None] * 200, dtype=pl.String)})
    lf.report(lf.LogitClassifier(), frame, y, path, cv=3)
    assert "ward=west." in text_of(path, "odds")
    weights = np.where(frame["ward"].to_numpy() == "north", 3, 1)
    lf.report(lf.LogitClassifier(), frame, y, path, cv=3, sample_weight=weights)
    assert "ward=north." in text_of(path, "odds")
