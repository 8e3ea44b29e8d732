import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

OPTIONS = "-t ward --classes north,west --positive north --json"


@pytest.fixture
def parts(patients, tmp_path):
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(patients.iter_slices(60)):
        part.write_csv(tmp_path / "parts" / f"{number}.csv")


def figures(result):
    return [each[name]["value"] for each in result.json["results"] for name in ("log_loss", "auc")]


@pytest.mark.parametrize("source", ["patients.csv --stream", "parts", "'parts/*.csv'"])
def test_streaming_gives_the_same_figures(cli, parts, source):
    expected = cli(f"evaluate patients.csv {OPTIONS} --test patients.csv")
    streamed = cli(f"evaluate {source} {OPTIONS} --test parts")
    assert "streamed" in streamed.codes - expected.codes
    assert streamed.json["rows"] == expected.json["rows"]
    np.testing.assert_allclose(figures(streamed), figures(expected), atol=1e-6)


def test_streamed_predictions_keep_their_order(cli, parts):
    cli("fit parts -t ill -o model.json")
    expected = pl.read_csv(io.StringIO(cli("predict model.json patients.csv --carry heat").out))
    cli("predict model.json parts --carry heat -o scored.csv")
    cli("predict model.json parts --carry heat -o scored.parquet")
    for scored in (pl.read_csv("scored.csv"), pl.read_parquet("scored.parquet")):
        np.testing.assert_allclose(scored["p_yes"], expected["p_yes"])
        assert scored["heat"].cast(float).equals(expected["heat"])


def test_a_bad_later_file_leaves_no_partial_output(cli, parts):
    cli("fit parts -t ill -o model.json")
    Path("parts/3.csv").write_text("id,age,heat,ward,ill\n1,50,37,west,no\n2,old,37,west,no\n")
    assert "old" in cli("predict model.json parts -o scored.csv", status=2).err
    assert {path.name for path in Path().iterdir()} == {"model.json", "parts", "patients.csv"}
    assert "--overwrite" in cli("predict model.json parts -o parts/0.csv", status=2).err


def test_what_cannot_be_streamed_says_so(cli, parts):
    assert "lasso" in cli("evaluate parts -t ill --l1-ratio 1", status=2).err
