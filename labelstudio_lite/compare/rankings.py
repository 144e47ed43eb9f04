"""The worst images, the commonest confusions and single errors, as plain records with names in place of rows."""

from typing import NamedTuple

import numpy as np

from labelstudio_lite.compare.comparison import Comparison, Outcome
from labelstudio_lite.compare.findings import Findings, Verdict, worst_images


class ImageCounts(NamedTuple):
    name: str
    matches: int
    false_positives: int
    misses: int


class Confusion(NamedTuple):
    true: str
    predicted: str
    objects: int


class Mistake(NamedTuple):
    """A false positive or a miss. What it lacks, such as the true class of one on the background, is None."""

    error: str
    """A key of `Evaluation.errors`."""
    image: str
    true: str | None
    predicted: str | None
    score: float | None
    iou: float
    truth_id: int | None
    prediction_id: int | None


def ranked_images(comparison: Comparison, outcome: Outcome) -> list[ImageCounts]:
    images, order = comparison.truth.images, worst_images(outcome)
    order = order[outcome.per_image[order, 1:].any(axis=1)]
    rows = zip(order.tolist(), outcome.per_image[order].tolist(), strict=True)
    return [ImageCounts(images[index].name, *counts) for index, counts in rows]


def ranked_confusions(comparison: Comparison, findings: Findings) -> list[Confusion]:
    names, (true, predicted) = comparison.classes, findings.cell.T
    confused = (true != predicted) & (true < len(names)) & (predicted < len(names))
    pairs, counts = np.unique(findings.cell[confused], axis=0, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return [Confusion(names[pairs[row, 0]], names[pairs[row, 1]], int(counts[row])) for row in order]


def ranked_mistakes(comparison: Comparison, findings: Findings, confusion: Confusion | None) -> list[Mistake]:
    keep = findings.verdict != Verdict.MATCH
    if confusion:
        places = {name: index for index, name in enumerate(comparison.classes)}
        keep &= (findings.cell == [places.get(name, -2) for name in confusion[:2]]).all(axis=1)
    kept = findings[keep]
    kept = kept[kept.worst_first()]
    truth, run = comparison.truth.shapes, comparison.predictions.shapes
    columns = (kept.verdict, kept.image, kept.truth, kept.prediction, kept.score, kept.iou)
    return [
        Mistake(
            error=Verdict(verdict).text,
            image=comparison.truth.images[image].name,
            true=truth.label[true] if true >= 0 else None,
            predicted=run.label[predicted] if predicted >= 0 else None,
            score=None if np.isnan(score) else score,
            iou=iou,
            truth_id=int(truth.id[true]) if true >= 0 else None,
            prediction_id=int(run.id[predicted]) if predicted >= 0 else None,
        )
        for verdict, image, true, predicted, score, iou in zip(*(column.tolist() for column in columns), strict=True)
    ]
