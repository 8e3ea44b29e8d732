"""Model files: round trips, damage, and the formats that must always load."""

import copy
import datetime
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import logitfold as lf
from logitfold.model.storage.file import VERSION

pytestmark = pytest.mark.filterwarnings("ignore::logitfold.LogitfoldWarning")

FIXTURES = Path(__file__).parent / "fixtures"
DAYS = [datetime.date(2020, 1, 1), datetime.date(2021, 5, 6)]


def table(classes=2, rows=400):
    generator = np.random.default_rng(0)
    size = generator.normal(size=rows)
    y = np.digitize(size + generator.logistic(size=rows), np.linspace(-1, 1, classes + 1)[1:-1])
    size[::9] = np.nan
    columns = {
        "size": size,
        "kind": generator.choice(["a", "missing", '"é"\\', ""], rows),
        "day": np.datetime64("2020-01-01") + generator.integers(0, 900, rows),
        "code": generator.integers(1, 4, rows),
        "stamp": 1.7e9 + generator.normal(size=rows),
    }
    return pl.DataFrame(columns), y


def round_trip(model, X, folder):
    model.save(folder / "model.json")
    loaded = lf.load(folder / "model.json")
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.classes_.dtype.kind == model.classes_.dtype.kind
    assert (loaded.terms_, loaded.notes_, loaded.C_) == (model.terms_, model.notes_, model.C_)
    loaded.save(folder / "again.json")
    assert (folder / "again.json").read_bytes() == (folder / "model.json").read_bytes()
    return loaded


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", [lf.LogitClassifier, lf.GradientClassifier])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": np.inf},
        {"categorical": ["code"], "class_weight": {1: 2.5}},
        {"categorical": [np.int64(3)], "C": np.float32(0.5), "random_state": np.int64(4)},
        {"missing": "zero", "class_weight": "balanced", "fit_intercept": np.False_},
    ],
)
def test_round_trip(tmp_path, kind, options, classes):
    X, y = table(classes)
    X = X if options.get("fit_intercept", True) else X.drop("stamp")
    model = kind(**options).fit(X, y)
    assert round_trip(model, X, tmp_path).get_params() == model.get_params()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["batch", "online"])
def test_round_trip_of_a_recipe_on_a_matrix(tmp_path, name, storage):
    X, y = table()
    X = storage(X.select("size", "code").to_numpy())
    model = lf.textbook(name).fit(X, y)
    loaded = round_trip(model, X, tmp_path)
    assert loaded.get_params() == model.get_params()
    assert not hasattr(loaded, "history_")


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-1, 7], np.int8),
        np.array([0, 2**63 + 1], np.uint64),
        np.array([1, 2], np.float32),
        np.array(["1", "01"]),
        np.array(["ja", "nein"], object),
        np.array(DAYS, "M8[D]"),
        np.array(DAYS, "M8[ns]"),
        pl.Series(DAYS),
        pl.Series(DAYS).cast(pl.Datetime),
        pl.Series(["x", "y"], dtype=pl.Categorical),
        pd.Series(pd.to_datetime(DAYS)),
        pd.Series(pd.to_datetime(DAYS, utc=True)),
        pd.Series([3, 4], dtype="Int64"),
        pd.Series(["x", "y"], dtype="category"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(tmp_path, labels):
    X, y = table()
    round_trip(lf.LogitClassifier(1.0).fit(X, labels[y]), X, tmp_path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    X, y = table()
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(lf.LogitfoldError, match="cannot hold the class b'a'"):
        lf.LogitClassifier(1.0).fit(X, np.array([b"a", b"b"])[y]).save(path)

    def fill_the_disk(self, content):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(lf.LogitfoldError, match="No space left"):
        lf.LogitClassifier(1.0).fit(X, y).save(path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.json"
    lf.GradientClassifier(epochs=3, class_weight={0: 2}).fit(*table(3)).save(path)
    return json.loads(path.read_text())


def load_content(folder, content):
    path = folder / "changed.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return lf.load(path)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\x80\x04K.", b"[" * 10_000, b"a,b\n1,2"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    with pytest.raises(lf.LogitfoldError, match=r"changed\.json is damaged, or is not"):
        load_content(tmp_path, content)


def test_absent_cut_and_newer_files_are_refused(tmp_path, saved):
    with pytest.raises(lf.LogitfoldError, match="Cannot read"):
        lf.load(tmp_path / "absent.json")
    with pytest.raises(lf.LogitfoldError, match="damaged"):
        load_content(tmp_path, json.dumps(saved).encode()[:-40])
    with pytest.raises(lf.LogitfoldError, match=f"format {VERSION + 1}.*Upgrade"):
        load_content(tmp_path, saved | {"version": VERSION + 1, "novelty": 1})


def places_in(node, path=()):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield (*path, key)
        yield from places_in(node[key], (*path, key))


def parent_of(content, place):
    for key in place[:-1]:
        content = content[key]
    return content


@pytest.mark.parametrize(
    ("place", "value", "fault"),
    [
        (("coefficients", 1), [0.0], "coefficients do not match"),
        (("classes", 1), 0, "listed twice"),
        (("classes", 1), 1.5, "not of type int64"),
        (("numbers", "gap_flags"), [40], "out of place"),
        (("checkpoint",), None, "checkpoint must come with"),
        (("checkpoint", "latest", 0), [0.0], "checkpoint does not match"),
        (("checkpoint", "counts", "steps"), 0.5, "counts are impossible"),
        (("settings", "steps", "step"), -1, "step must be"),
    ],
)
def test_damage_is_named(tmp_path, saved, place, value, fault):
    content = copy.deepcopy(saved)
    parent_of(content, place)[place[-1]] = value
    with pytest.raises(lf.LogitfoldError, match=fault):
        load_content(tmp_path, content)


def test_no_damage_gets_past_the_loader_as_another_error(tmp_path, saved):
    X, y = table(3, rows=12)
    values = [None, True, -1, 0, 1, 2, 7, 0.5, 1e-320, 1e99, 1e149, 1e308, 2**52, 10**30, "", "inf"]
    values += ["auto", "all", "date", "bool", "float16", "int3", "datetime64[x]", [], [0], [[]], {}]
    generator, places, loaded = random.Random(0), list(places_in(saved)), 0
    # Long lists of numbers would otherwise take nearly all of the damage.
    chances = [0.2 if isinstance(place[-1], int) and len(place) > 2 else 1 for place in places]
    for place in generator.choices(places, chances, k=2500):
        content = copy.deepcopy(saved)
        if generator.random() < 0.1:
            del parent_of(content, place)[place[-1]]
        else:
            parent_of(content, place)[place[-1]] = generator.choice(values)
        try:
            model = load_content(tmp_path, content)
            loaded += 1
            np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
            assert len(model.predict(X)) == 12
            assert np.isfinite(model.partial_fit(X, y).predict_proba(X)).all()
        except lf.LogitfoldError:
            continue
    assert 100 < loaded < 1500


@pytest.mark.parametrize("name", ["exact", "gradient"])
def test_format_1_still_loads(name):
    """These files are never written again: a change of format adds new ones beside them."""
    expected = json.loads((FIXTURES / "format-1-expected.json").read_text())
    X, model = pl.DataFrame(expected["rows"]), lf.load(FIXTURES / f"format-1-{name}.json")
    np.testing.assert_allclose(model.predict_proba(X), expected[name], atol=1e-12)
    if name == "gradient":
        model.partial_fit(X, expected["labels"])
        np.testing.assert_allclose(model.predict_proba(X), expected["updated"], atol=1e-9)
