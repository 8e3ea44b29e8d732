import io
import json
import os
import shlex
import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from logitfold.cli.app import run


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def codes(self):
        return {note["code"] for note in self.json["notes"]}

    @property
    def text(self):
        """Standard output, with its wrapping and alignment undone."""
        return " ".join(self.out.split())

    @property
    def remarks(self):
        return " ".join(self.err.split())

    def method(self, name, model=None):
        results = self.json["results"]
        return next(r for r in results if r["method"] == name and model in (None, r["model"]))


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLARS_MAX_THREADS", os.environ.get("POLARS_MAX_THREADS", "2"))

    def call(command, status=0, stdin=None):
        if stdin is not None:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capfd.readouterr()
        result = Result(run(shlex.split(command)), *capfd.readouterr())
        assert result.status == status, result.err
        return result

    return call


@pytest.fixture
def public_files(data, tmp_path):
    """The public tables, under their own names in the working folder."""
    for file in data.iterdir():
        (tmp_path / file.name).symlink_to(file)


@pytest.fixture
def patients(tmp_path):
    """A small table with an identifier, numbers with gaps, a category and two targets."""
    rng = np.random.default_rng(0)
    rows = 150
    age, heat = rng.normal(55, 12, rows).round(1), rng.normal(37, 0.6, rows).round(2)
    ward = rng.choice(["north", "south", "west"], rows)
    score = (age - 55) / 12 + (heat - 37) + (ward == "west") + rng.logistic(size=rows)
    frame = pl.DataFrame(
        {
            "id": [f"{number:04}" for number in range(rows)],
            "age": pl.Series(np.where(rng.random(rows) < 0.1, np.nan, age), nan_to_null=True),
            "heat": heat,
            "ward": ward,
            "ill": np.where(score > 0.5, "yes", "no"),
        }
    )
    frame.write_csv(tmp_path / "patients.csv")
    return frame
