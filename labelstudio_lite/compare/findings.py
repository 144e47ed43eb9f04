"""Why each error is one: a table of every match, false positive and miss, and what is counted from it."""

from __future__ import annotations

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from labelstudio_lite.compare.comparison import Comparison, Outcome, Status
from labelstudio_lite.compare.matching import Links, assign
from labelstudio_lite.compare.measures import angle_between
from labelstudio_lite.geometry import boxes, overlap
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints

NEAR = 0.1
"""A false positive that overlaps no object by this much is on the background."""
NOWHERE = -1
_GROWN = np.array([-2, -2, 2, 2])  # as masks and inclusive pixels reach past a shape


class Verdict(IntEnum):
    WRONG_CLASS = 0
    BADLY_PLACED = 1
    WRONG_ANGLE = 2
    DUPLICATE = 3
    BACKGROUND = 4
    MISSED = 5
    MATCH = 6

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")

    @property
    def status(self) -> Status:
        return {Verdict.MATCH: Status.MATCH, Verdict.MISSED: Status.MISS}.get(self, Status.FALSE_POSITIVE)


ERRORS = tuple(Verdict)[:-1]


@dataclass(frozen=True, eq=False)
class Findings:
    """Columns with a row for each match, false positive and miss."""

    verdict: Ints
    image: Ints
    label: Ints
    """The class of the prediction, or of the missed object."""
    prediction: Ints
    """The prediction's row. A miss has that of a false positive that was blamed on it, or `NOWHERE`."""
    truth: Ints
    """The object's row. A false positive has that of the object that explains it, or `NOWHERE`."""
    iou: Floats
    score: Floats
    """NaN for a miss."""
    angle: Floats
    """Degrees between the two shapes; NaN without both, or where bounding boxes are compared."""
    area: Floats
    cell: Ints
    """(N, 2) true and predicted class in the confusion matrix, whose last class is the background. An object that was
    taken for another class is counted by that prediction, so its miss has `NOWHERE`."""

    def __len__(self) -> int:
        return len(self.verdict)

    def __getitem__(self, rows: Ints | Bools | slice) -> Findings:
        return Findings(*(getattr(self, field.name)[rows] for field in fields(self)))

    def errors(self) -> dict[str, int]:
        counts = np.bincount(self.verdict, minlength=len(Verdict))
        return {verdict.text: int(counts[verdict]) for verdict in ERRORS}

    def blamed_misses(self) -> Findings:
        """The misses that a false positive lies on, which `prediction` names."""
        return self[(self.verdict == Verdict.MISSED) & (self.prediction >= 0)]

    def confusion(self, classes: int) -> Ints:
        """Rows are true classes, and columns predicted ones."""
        true, predicted = self.cell[self.cell[:, 0] >= 0].T
        return np.bincount(true * (classes + 1) + predicted, minlength=(classes + 1) ** 2).reshape(classes + 1, -1)

    def worst_first(self) -> Ints:
        """Confident false positives take turns with large misses. Then come the misses that one of those false
        positives already shows, and last the matches, the loosest first."""
        missed, matched = self.verdict == Verdict.MISSED, self.verdict == Verdict.MATCH
        shown, turn = missed & (self.prediction >= 0), self.iou.copy()
        for rows, key in ((~missed & ~matched, self.score), (missed & ~shown, self.area), (shown, self.area)):
            turn[rows] = np.argsort(np.argsort(-key[rows], kind="stable"))
        return np.lexsort((turn, shown, matched))


def find(comparison: Comparison, outcome: Outcome, only: tuple[Bools, Bools] | None = None) -> Findings:
    """`only` says which predictions and which objects to take; a match needs just one of its two."""
    matches, background = outcome.matches, len(comparison.classes)
    false = np.flatnonzero(outcome.prediction_status == Status.FALSE_POSITIVE)
    missed = np.flatnonzero(outcome.truth_status == Status.MISS)
    if only:
        matches = matches.take(only[0][matches.prediction] | only[1][matches.truth])
        false, missed = false[only[0][false]], missed[only[1][missed]]
    near = comparison.overlaps(false, np.flatnonzero(comparison.counted), 0, same_class=False)
    reasons, verdicts, confused = _explained(comparison, outcome, near)

    blamed = _spread(reasons, reasons.prediction, len(comparison.score)).take(false)
    false_verdict = np.full(len(comparison.score), Verdict.BACKGROUND)
    false_verdict[reasons.prediction] = verdicts
    by_overlap = reasons.take(np.argsort(reasons.iou))  # the last one written stands
    tried = _spread(by_overlap, by_overlap.truth, len(comparison.counted)).take(missed)
    mistaken_for = np.full(len(comparison.score), background)
    mistaken_for[confused.prediction] = comparison.truth_class[confused.truth]

    predicted = np.concatenate([matches.prediction, false])
    prediction, truth = np.append(predicted, tried.prediction), np.concatenate([matches.truth, blamed.truth, missed])
    label = np.append(comparison.prediction_class[predicted], comparison.truth_class[missed])
    uncounted = np.isin(missed, confused.truth)
    true_class = (label[: len(matches.iou)], mistaken_for[false], np.where(uncounted, NOWHERE, label[len(predicted) :]))
    predicted_class = (label[: len(predicted)], np.where(uncounted, NOWHERE, background))
    angle = np.full(len(truth), np.nan)
    if comparison.protocol.shape != "box" and not comparison.truth.normalised:
        both = (prediction >= 0) & (truth >= 0)
        angle[both] = np.abs(angle_between(*_boxes(comparison, prediction[both], truth[both])))
    return Findings(
        verdict=np.concatenate(
            [np.full(len(matches.iou), Verdict.MATCH), false_verdict[false], np.full(len(missed), Verdict.MISSED)]
        ),
        image=np.append(comparison.predictions.image_index[predicted], comparison.truth.image_index[missed]),
        label=label,
        prediction=prediction,
        truth=truth,
        iou=np.concatenate([matches.iou, blamed.iou, tried.iou]),
        score=np.append(comparison.predictions.shapes.score[predicted], np.full(len(missed), np.nan)),
        angle=angle,
        area=np.append(comparison.predictions.shapes[predicted].area, comparison.truth.shapes[missed].area),
        cell=np.column_stack([np.concatenate(true_class), np.concatenate(predicted_class)]),
    )


def find_around(comparison: Comparison, outcome: Outcome, bounds: Floats) -> Findings:
    """For one shape of a very full image: itself, its neighbours and theirs, on which its verdict depends."""
    sides = comparison.predictions.shapes, comparison.truth.shapes
    for _ in range(2):
        reach = np.vstack([bounds, *(side.bounds[side.within(bounds + _GROWN)] for side in sides)])
        bounds = np.append(reach[:, :2].min(axis=0), reach[:, 2:].max(axis=0))
    return find(comparison, outcome, (sides[0].within(bounds), sides[1].within(bounds)))


def worst_images(outcome: Outcome) -> Ints:
    """Most errors first; of equals, the one with fewer matches."""
    matches, false, missed = outcome.per_image.T
    return np.lexsort((matches, -(false + missed)))


def _explained(comparison: Comparison, outcome: Outcome, near: Links) -> tuple[Links, Ints, Links]:
    """For each false positive that has one, the link that explains it and its verdict; and the confused pairs."""
    same = comparison.prediction_class[near.prediction] == comparison.truth_class[near.truth]
    enough = comparison.protocol.passes(near.iou, outcome.iou)
    order = np.lexsort((-near.iou, comparison.place[near.prediction]))
    near, same, enough = near.take(order), same[order], enough[order]
    free = outcome.truth_status[near.truth] == Status.MISS
    confused = assign(near.take(enough & ~same & free), comparison.ignored)
    partner = np.full(len(comparison.score), NOWHERE)
    partner[confused.prediction] = confused.truth

    turned = np.zeros(len(same), dtype=bool)
    if comparison.protocol.shape == "rotated" and not comparison.truth.normalised:
        rows = same & ~enough
        turned[rows] = _fits_if_turned(comparison, near.take(rows), outcome.iou)
    close = near.iou >= NEAR
    tests = [
        (partner[near.prediction] == near.truth, Verdict.WRONG_CLASS),
        (enough & same, Verdict.DUPLICATE),
        (enough, Verdict.WRONG_CLASS),
        (turned, Verdict.WRONG_ANGLE),
        (close & same, Verdict.BADLY_PLACED),
        (close, Verdict.BADLY_PLACED),
    ]
    first_met = np.select([met for met, _ in tests], range(len(tests)), len(tests))
    order = np.argsort(comparison.place[near.prediction] * (len(tests) + 1) + first_met, kind="stable")
    order = order[first_met[order] < len(tests)]
    best = order[np.unique(near.prediction[order], return_index=True)[1]]
    return near.take(best), np.array([verdict for _, verdict in tests])[first_met[best]], confused


def _fits_if_turned(comparison: Comparison, links: Links, iou: float) -> Bools:
    predicted, true = _boxes(comparison, links.prediction, links.truth)
    predicted[:, 4] += angle_between(predicted, true)
    return comparison.protocol.passes(overlap.iou(*map(boxes.corners_from_xywha, (predicted, true))), iou)


def _boxes(comparison: Comparison, predicted: Ints, true: Ints) -> tuple[Floats, Floats]:
    return comparison.prediction_prints.shapes(predicted).xywha, comparison.truth_prints.shapes(true).xywha


def _spread(links: Links, rows: Ints, count: int) -> Links:
    """`count` links that are empty, except at `rows`."""
    result = Links(np.full(count, NOWHERE), np.full(count, NOWHERE), np.zeros(count))
    result.prediction[rows], result.truth[rows], result.iou[rows] = links
    return result
