"""The three tables that scikit-learn ships, read without the cost of importing it."""

from importlib.util import find_spec
from pathlib import Path

from logitfold.errors import LogitfoldError
from logitfold.notes import listed
from logitfold.tables.files.source import Source

PREFIX = "example:"

_IRIS = "sepal_length sepal_width petal_length petal_width"
_WINE = (
    "alcohol malic_acid ash alcalinity_of_ash magnesium total_phenols flavanoids "
    "nonflavanoid_phenols proanthocyanins color_intensity hue od280_od315 proline"
)
_NUCLEI = (
    "radius texture perimeter area smoothness compactness concavity concave_points symmetry "
    "fractal_dimension"
)
_CANCER = " ".join(
    form.format(name) for form in ("mean_{}", "{}_error", "worst_{}") for name in _NUCLEI.split()
)
_EXAMPLES = {
    "iris": ("iris.csv", _IRIS, "species"),
    "wine": ("wine_data.csv", _WINE, "cultivar"),
    "breast-cancer": ("breast_cancer.csv", _CANCER, "diagnosis"),
}


def load_example(path: str) -> tuple[Source, str]:
    """An example as CSV text with named columns and classes, and the name of its target."""
    key = path.removeprefix(PREFIX).lower().replace("_", "-")
    if key not in _EXAMPLES:
        known = listed(PREFIX + name for name in _EXAMPLES)
        raise LogitfoldError(f'There is no "{path}". The examples are {known}.')
    package = find_spec("sklearn")
    if package is None or package.origin is None:
        raise LogitfoldError(f"{path} comes with scikit-learn. Run: pip install scikit-learn")
    file, names, target = _EXAMPLES[key]
    # The first line has the numbers of rows and columns, then the classes; rows end in an index.
    first, *rows = (Path(package.origin).parent / "datasets/data" / file).read_text().split()
    classes = first.split(",")[2:]
    lines = [",".join([*names.split(), target])]
    lines += [f"{row[:-1]}{classes[int(row[-1])]}" for row in rows]
    return Source(path, "\n".join(lines).encode(), "delimited"), target
