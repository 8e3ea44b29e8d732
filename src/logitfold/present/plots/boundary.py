"""The rows by class, over the model's decision boundary and shaded probability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D

from logitfold.arrays import Floats, Ints, spread
from logitfold.errors import LogitfoldError
from logitfold.model.dataset import Dataset
from logitfold.model.fitted import FittedModel
from logitfold.model.train import fit_model
from logitfold.notes import counted, warn
from logitfold.present.curves import commonest
from logitfold.present.plane import Plane, chosen_pair, sample_of, score_plane
from logitfold.present.plots import canvas
from logitfold.present.plots.canvas import INK, short
from logitfold.present.subjects import dataset_of, fitted_of, own_settings
from logitfold.tables.frames import conform
from logitfold.tables.labels import encode_labels
from logitfold.tables.levels import level_text, match_levels

_MOST_POINTS = 3_000
_LEAST_OF_A_CLASS = 30
_ROOMY = 0.01  # of the plane: a smaller region cannot hold its name
_TINT = 0.35  # of a class's colour, where the model is sure of it


def boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    columns: Sequence[str | int] | None = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows and the model's decisions in the plane of two columns of numbers.

    `columns` holds two names, or positions from 0; by default, the two that matter most. Other
    columns are held at their median or commonest level. A model that is not fitted is fitted to
    these rows, with `sample_weight`, and is itself left unchanged.
    """
    fitted, dataset = _fit_and_rows(model, X, y, sample_weight)
    schema, sample = fitted.encoding.schema, sample_of(dataset.columns)
    pair, rows = chosen_pair(fitted, sample, columns), _thinned(dataset.labels)
    taken = dataset.columns.take(rows)
    points = taken.numbers[:, pair].toarray() if taken.is_sparse else taken.numbers[:, pair]
    names = [short(schema.number_name(index), 40) for index in pair]
    if not (complete := np.isfinite(points).all(axis=1)).any():
        raise LogitfoldError(
            f'No row has both "{names[0]}" and "{names[1]}". Choose other columns.'
        )
    points, labels = points[complete].astype(float), dataset.labels[rows][complete]
    plane = score_plane(fitted, sample, pair, points)

    ax = canvas.prepared(ax, (6.8, 5.4), grid=False)
    is_pair = len(fitted.classes) == 2
    (_shade_two if is_pair else _shade_many)(ax, fitted, plane)
    entries = _scatter(ax, points, labels, dataset.classes, fitted.classes)
    leads = _leads(fitted, plane)
    for lead in leads:
        ax.contour(plane.xs, plane.ys, lead, [0], colors=INK, linewidths=1.4, zorder=3)
    entries += [(Line2D([], [], color=INK, linewidth=1.4), "boundary")] * bool(leads)
    for axis, index in zip((ax.xaxis, ax.yaxis), pair, strict=True):
        if schema.number_positions[index] in schema.dates:
            axis.set_major_locator(locator := AutoDateLocator(maxticks=8))
            axis.set_major_formatter(ConciseDateFormatter(locator))
    remarks = _remarks(fitted, dataset, len(rows), len(points))
    remarks += ["The same class is predicted everywhere in view"] * (not leads)
    canvas.label(ax, names[0], names[1], "Decision boundary", "\n".join(remarks))
    canvas.legend(ax, entries, "below" if is_pair else "beside", ncols=3 if is_pair else 1)
    return ax


def _fit_and_rows(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[FittedModel, Dataset]:
    settings, fitted = own_settings(model), fitted_of(model)
    if fitted is None or isinstance(X, Dataset) or y is None:
        dataset = dataset_of(settings, X, y, sample_weight)
        return fitted or fit_model(settings, dataset), dataset
    table, notes = conform(X, fitted.encoding.schema)
    warn(notes)
    dataset = Dataset(table, *encode_labels(y, len(table)))
    return fitted, dataset.take(np.flatnonzero(dataset.labels >= 0))


def _thinned(labels: Ints) -> Ints:
    """Rows in proportion to their classes, except that a rare class stays visible."""
    share = _MOST_POINTS / max(len(labels), 1)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    kept = (own[spread(len(own), max(int(share * len(own)), _LEAST_OF_A_CLASS))] for own in members)
    return np.sort(np.concatenate(list(kept)))


def _tinted(colours: Floats, strength: Floats | float) -> Floats:
    return 1 - (1 - colours) * _TINT * strength


def _show(ax: Axes, plane: Plane, image: Floats, **options: Any) -> Any:
    extent = (plane.xs[0], plane.xs[-1], plane.ys[0], plane.ys[-1])
    return ax.imshow(
        image, origin="lower", extent=extent, aspect="auto", interpolation="bilinear", **options
    )


def _leads(model: FittedModel, plane: Plane) -> list[Floats]:
    """How far each class is ahead, for those whose lead falls to 0 in view."""
    scores = plane.scores
    if len(scores) == 2:
        leads = [scores[1] - scores[0] - np.log(model.threshold / (1 - model.threshold))]
    else:
        winners, (second, best) = scores.argmax(axis=0), np.partition(scores, -2, axis=0)[-2:]
        leads = [scores[k] - np.where(winners == k, second, best) for k in np.unique(winners)]
    return [lead for lead in leads if lead.min() < 0 < lead.max()]


def _shade_two(ax: Axes, model: FittedModel, plane: Plane) -> None:
    first, second = (_tinted(np.array(to_rgb(canvas.colour(index))), 1.0) for index in (0, 1))
    shades = LinearSegmentedColormap.from_list("classes", np.array([first, np.ones(3), second]))
    image = _show(ax, plane, plane.probabilities()[1], cmap=shades, vmin=0, vmax=1)
    bar = ax.figure.colorbar(image, ax=ax, label=f'Probability of "{short(model.classes[1])}"')
    bar.ax.tick_params(labelsize="small")
    canvas.as_text([bar.ax.yaxis.label])


def _shade_many(ax: Axes, model: FittedModel, plane: Plane) -> None:
    count, winners = len(model.classes), plane.scores.argmax(axis=0)
    colours = np.array([to_rgb(canvas.colour(index)) for index in range(count)])
    sureness = (plane.probabilities().max(axis=0) - 1 / count) / (1 - 1 / count)
    _show(ax, plane, _tinted(colours[winners], sureness.clip(0, 1)[..., None]))
    if count > len(canvas.COLOURS):  # the colours repeat, so the regions need their names
        box = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1.5}
        for winner in np.flatnonzero(np.bincount(winners.ravel()) > _ROOMY * winners.size):
            rows, columns = np.nonzero(winners == winner)
            middle = float(plane.xs[columns].mean()), float(plane.ys[rows].mean())
            name = short(model.classes[winner], 12)
            canvas.as_text(
                [ax.text(*middle, name, size="x-small", ha="center", va="center", bbox=box)]
            )


def _scatter(
    ax: Axes, points: Floats, labels: Ints, classes: Any, known: Any
) -> list[tuple[Artist, str]]:
    """Draw each class in the colour of its region. Classes new to the model come after those."""
    places, _ = match_levels(map(level_text, classes), [*map(level_text, known)])
    sizes = np.bincount(labels, minlength=len(classes))
    named, entries = commonest(sizes, canvas.MOST_IN_LEGEND), {}
    size, alpha = (6.5, 0.95) if len(points) <= 300 else (4.5, 0.75)
    for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        style = len(known) + label if (place := places[label]) is None else place
        (dots,) = ax.plot(
            *points[labels == label].T,
            canvas.marker(style),
            color=canvas.colour(style),
            markersize=size,
            markeredgecolor="white",
            markeredgewidth=size / 14,
            alpha=alpha,
        )
        entries[label] = dots, short(classes[label], 22)
    return [entries[label] for label in named if label in entries]


def _remarks(model: FittedModel, dataset: Dataset, taken: int, drawn: int) -> list[str]:
    remarks, schema = [], model.encoding.schema
    if others := schema.width - 2:
        typical = "median or commonest level" if schema.levels else "median"
        verb = "is held at its" if others == 1 else "are held at their"
        remarks.append(f"{counted(others, 'other column')} {verb} {typical}")
    if drawn < len(dataset):
        count = f"{drawn:,} of {len(dataset):,} rows"
        remarks.append(
            f"A sample of {count}" if taken < len(dataset) else f"The {count} that have both values"
        )
    if len(model.classes) > 2:
        remarks.append("The deeper the shade, the likelier the predicted class")
    if len(dataset.classes) > canvas.MOST_IN_LEGEND:
        most = canvas.MOST_IN_LEGEND
        remarks.append(f"The legend has the {most} commonest of {len(dataset.classes):,} classes")
    return remarks
