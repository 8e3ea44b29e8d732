import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def lacking():
    """Skips a test that lacks something, or fails it where everything must be there."""
    return pytest.fail if os.environ.get("LOGITFOLD_REQUIRE_DATA") else pytest.skip


@pytest.fixture(scope="session")
def public(lacking):
    """The folder whose `data/` has the public tables and whose `reference/` has R's results."""
    folder = Path(os.environ.get("LOGITFOLD_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        lacking("the public data sets are absent; set LOGITFOLD_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def data(public):
    return public / "data"


@pytest.fixture(scope="session")
def reference(public):
    return lambda name: json.loads((public / "reference" / f"{name}.json").read_text())
