"""The tables of an evaluation as text, for the terminal, the report and the window alike."""

from typing import NamedTuple

import numpy as np

from labelstudio_lite.compare.evaluation import Evaluation, Figures
from labelstudio_lite.geometry.arrays import Floats, Ints
from labelstudio_lite.wording import counted

_AVERAGES = ("AP", "AP50", "AP75", "AR")
_RATES = ("precision", "recall", "F1")
_TITLES = {"objects": "Objects", "precision": "Prec.", "recall": "Recall"}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def figure(value: float | int | None) -> str:
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def extent(result: Evaluation) -> str:
    comparison = result.comparison
    sizes = len(comparison.truth.images), result.overall["objects"], len(comparison.by_score)
    return ", ".join(map(counted, sizes, ("image", "object", "prediction")))


def rival_notes(result: Evaluation, other: Evaluation | None, name: str) -> tuple[str, ...]:
    """What holds for the second run alone."""
    return tuple(f"{name}: {note}" for note in (other.notes if other else ()) if note not in result.notes)


def class_table(result: Evaluation) -> Table:
    """In the last row AP and AR are means over the classes, while precision, recall and F1 pool all objects."""
    counts = result.counts
    total = result.overall | dict(zip(_RATES, (counts.precision, counts.recall, counts.f1), strict=True))
    return _table("Class", [*result.per_class.items(), ("All", total)], _AVERAGES + _RATES)


def size_table(result: Evaluation) -> Table:
    return _table("Size", [(size.capitalize(), figures) for size, figures in result.per_size.items()], _AVERAGES)


def error_table(result: Evaluation) -> Table:
    return Table(["Error", "Count"], [[name.capitalize(), figure(count)] for name, count in result.errors.items()])


def image_table(result: Evaluation, limit: int | None = None) -> Table:
    rows = [[image.name, *map(figure, image[1:])] for image in result.worst_images[:limit]]
    return Table(["Worst images", "Matches", "False positives", "Misses"], rows)


def confusion_table(result: Evaluation, limit: int | None = None) -> Table:
    rows = [[f"{true} as {predicted}", figure(count)] for true, predicted, count in result.confusions[:limit]]
    return Table(["Commonest confusions", "Objects"], rows)


def versus_table(result: Evaluation, other: Evaluation, names: tuple[str, str]) -> Table:
    found = result.versus(other)

    def column(run: Evaluation, alone: int) -> list[str]:
        counts = run.counts
        least = run.min_score if run.comparison.scored else None
        return [figure(v) for v in (run.ap, run.ap50, least, counts.f1, counts.false_positives, counts.matches, alone)]

    titles = ["AP", "AP50", "Least score", "F1", "False positives", "Objects found", "Only this finds"]
    rows = zip(titles, column(result, found["only_this"]), column(other, found["only_other"]), strict=True)
    return Table(["Run", *names], [*map(list, rows), ["Neither finds", *[figure(found["neither"])] * 2]])


def matrix_classes(matrix: Ints, limit: int) -> list[int]:
    """The rows of a confusion matrix worth showing: the classes with the most errors, and then the background."""
    involved = (matrix.sum(axis=0) + matrix.sum(axis=1))[:-1]
    worst = np.lexsort((-involved, 2 * matrix.diagonal()[:-1] - involved))[:limit]
    return [*np.sort(worst[involved[worst] > 0]).tolist(), len(matrix) - 1]


def matrix_strength(matrix: Ints) -> Floats:
    """How opaque each cell's colour is: by its share of the row, with rare cells still visible."""
    return np.where(matrix > 0, 0.12 + 0.55 * matrix / np.maximum(1, matrix.sum(axis=1, keepdims=True)), 0)


def _table(title: str, groups: list[tuple[str, Figures]], keys: tuple[str, ...]) -> Table:
    keys = ("objects", *keys)
    header = [title, *(_TITLES.get(key, key) for key in keys)]
    return Table(header, [[name, *(figure(figures[key]) for key in keys)] for name, figures in groups])
