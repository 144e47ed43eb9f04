"""Average precision and recall, and F1 against score."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelstudio_lite.compare.comparison import Comparison, Status
from labelstudio_lite.compare.matching import stable_order
from labelstudio_lite.compare.protocols import Interpolation
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints

SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
"""COCO's ranges of area. Both ends belong to a range."""
RECALLS = np.linspace(0, 1, 101)
RECALL_CAPS = (1, 10, 100)
_POINTS = {"101": RECALLS, "11": np.linspace(0, 1, 11)}


@dataclass(frozen=True, eq=False)
class ClassScores:
    """At one IoU threshold, a row for each class. A class without objects has NaN."""

    objects: Ints
    ap: Floats
    recall: Floats
    capped_recall: Floats
    """(classes, 3), within each of `RECALL_CAPS` detections."""
    curve: Floats
    """(classes, 101), the best precision at or beyond each of `RECALLS`."""


class F1Curve(NamedTuple):
    """All classes together, at each score that occurs, from the highest."""

    score: Floats
    precision: Floats
    recall: Floats
    f1: Floats

    @property
    def best_score(self) -> float:
        return float(self.score[self.f1.argmax()]) if self.f1.any() else float(self.score.min(initial=0))


class Scorer:
    """Only matched predictions are visited at each threshold: the false positives before one are a difference of
    running counts that are made once."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        by_score = comparison.by_score
        self._order = by_score[stable_order(comparison.prediction_class[by_score])]
        self._place = np.zeros(len(comparison.score), dtype=np.intp)
        self._place[self._order] = np.arange(len(self._order))
        classes = np.arange(len(comparison.classes) + 1)
        self._starts = comparison.prediction_class[self._order].searchsorted(classes)

    def scores(self, thresholds: list[float], size: str | None = None) -> dict[float, ClassScores]:
        truth_outside, liable = None, np.ones(len(self._order), dtype=bool)
        if size:
            low, high = SIZES[size]
            true, predicted = areas(self._comparison)
            truth_outside, liable = (
                (true < low) | (true > high),
                ((predicted >= low) & (predicted <= high))[self._order],
            )
        liable_before = np.append(0, np.cumsum(liable))
        return {iou: self._at(iou, truth_outside, liable, liable_before) for iou in thresholds}

    def _at(self, iou: float, truth_outside: Bools | None, liable: Bools, liable_before: Ints) -> ClassScores:
        """`liable` predictions are false positives unless they match."""
        comparison, count = self._comparison, len(self._comparison.classes)
        counted = comparison.counted if truth_outside is None else comparison.counted & ~truth_outside
        objects = np.bincount(comparison.truth_class[counted], minlength=count)
        taken = comparison.match(iou, truth_outside)
        taken = taken.take(stable_order(comparison.prediction_class[taken.prediction]))
        place, hit = self._place[taken.prediction], counted[taken.truth]
        spared_before = np.append(0, np.cumsum(liable[place]))
        false_at_start = liable_before[self._starts] - spared_before[place.searchsorted(self._starts)]
        label = comparison.truth_class[taken.truth[hit]]
        false = (liable_before[place] - spared_before[:-1])[hit] - false_at_start[label]
        first = label.searchsorted(np.arange(count + 1))
        true = np.arange(1, len(label) + 1) - first[label]
        precision, recall = true / (true + false), true / objects[label]

        ap, curve = np.where(objects > 0, 0.0, np.nan), np.zeros((count, len(RECALLS)))
        for index in np.flatnonzero(np.diff(first)):
            rows = slice(first[index], first[index + 1])
            ap[index], curve[index] = _average(precision[rows], recall[rows], comparison.protocol.interpolation)
        rank, whole = comparison.rank[taken.prediction[hit]], np.where(objects > 0, objects, np.nan)
        capped = np.column_stack([np.bincount(label[rank < cap], minlength=count) / whole for cap in RECALL_CAPS])
        return ClassScores(objects, ap, np.diff(first) / whole, capped, curve)


def _average(precision: Floats, recall: Floats, interpolation: Interpolation) -> tuple[float, Floats]:
    """From the precision and recall at each match of one class."""
    best = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    curve = best[recall.searchsorted(RECALLS)]
    if interpolation == "all":
        return best.sum() * recall[0], curve  # each match adds the same step of recall
    return best[recall.searchsorted(_POINTS[interpolation])].mean(), curve


def areas(comparison: Comparison) -> tuple[Floats, Floats]:
    """The areas that decide size, as in pycocotools: a truth's stated `area`, and that of a prediction's `bbox`."""
    truth, predicted = comparison.truth.shapes, comparison.predictions.shapes
    stated = [truth.stated[:, 4], predicted.stated[:, 2] * predicted.stated[:, 3]]
    if comparison.protocol.shape == "rotated":
        stated[1] = predicted.area
    true, found = (
        np.where(np.isnan(given), shapes.area, given) if np.isnan(given).any() else given
        for given, shapes in zip(stated, (truth, predicted), strict=True)
    )
    return true, found


def f1_curve(comparison: Comparison, iou: float) -> F1Curve:
    status = comparison.outcome(iou).prediction_status[comparison.by_score]
    counts = status != Status.IGNORED
    score, true = comparison.score[comparison.by_score[counts]], np.cumsum(status[counts] == Status.MATCH)
    last = np.flatnonzero(np.diff(score, append=-np.inf))  # a threshold cannot part equal scores
    true, shown, objects = true[last], last + 1, int(comparison.counted.sum())
    return F1Curve(score[last], true / shown, true / max(1, objects), 2 * true / (shown + objects))
