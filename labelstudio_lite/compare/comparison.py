"""Two sets of shapes on the same images, ready to be matched at any threshold."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from labelstudio_lite.compare.footprints import Footprints, footprints, with_room_for_masks
from labelstudio_lite.compare.matching import Links, assign, run_starts, stable_order
from labelstudio_lite.compare.protocols import Protocol
from labelstudio_lite.compare.regions import left_out
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints
from labelstudio_lite.geometry.overlap import candidate_pairs
from labelstudio_lite.labels import Dataset, Shapes
from labelstudio_lite.progress import Progress, silent

LOWEST_IOU = 0.05
_BATCH = 50_000  # predictions between two reports of progress
_SLOW_BATCH = 2_000


class Status(IntEnum):
    MATCH = 0
    FALSE_POSITIVE = 1
    MISS = 2
    IGNORED = 3
    """Counts neither way."""
    BELOW_SCORE = 4


@dataclass(frozen=True)
class Counts:
    matches: int
    false_positives: int
    misses: int

    @property
    def precision(self) -> float:
        return self.matches / max(1, self.matches + self.false_positives)

    @property
    def recall(self) -> float:
        return self.matches / max(1, self.matches + self.misses)

    @property
    def f1(self) -> float:
        return 2 * self.matches / max(1, 2 * self.matches + self.false_positives + self.misses)


@dataclass(frozen=True, eq=False)
class Outcome:
    """What became of every shape at one IoU threshold and one least score."""

    iou: float
    min_score: float
    matches: Links
    prediction_status: Ints
    truth_status: Ints
    per_image: Ints
    """(images, 3) matches, false positives and misses."""

    @property
    def counts(self) -> Counts:
        return Counts(*self.per_image.sum(axis=0).tolist())


class Comparison:
    """`predictions` must have the images and class names of `truth`, as `alignment.align` gives them.

    Overlaps are measured once, here, and serve every threshold from `floor` up. Those of shapes that are the same as
    in `previous`, a comparison of the same single image under the same protocol, are not measured again.
    """

    def __init__(
        self,
        truth: Dataset,
        predictions: Dataset,
        protocol: Protocol,
        floor: float = LOWEST_IOU,
        previous: Comparison | None = None,
        progress: Progress = silent,
    ) -> None:
        if protocol.rasterised and protocol.shape == "polygon":
            truth, predictions = with_room_for_masks(truth, predictions)
        self.truth, self.predictions, self.protocol, self.floor = truth, predictions, protocol, floor
        self.classes = [name for name in truth.class_names if name not in protocol.unscored_classes]
        self.truth_class = truth.shapes.label_index(self.classes)
        self.prediction_class = predictions.shapes.label_index(self.classes)
        known_true = known_predicted = None
        if previous:
            known_true = previous.truth_prints, _carried(previous.truth.shapes, truth.shapes)
            known_predicted = previous.prediction_prints, _carried(previous.predictions.shapes, predictions.shapes)
        self.truth_prints: Footprints = footprints(truth, protocol, truth=True, known=known_true)
        self.prediction_prints: Footprints = footprints(predictions, protocol, truth=False, known=known_predicted)
        self.score: Floats = np.nan_to_num(predictions.shapes.score, nan=1.0)
        self.crowd = truth.shapes.has(protocol.crowds)
        self.ignored = truth.shapes.has(protocol.ignored)
        self.truth_kept = (self.truth_class >= 0) & ~left_out(truth, truth, protocol)
        self.counted = self.truth_kept & ~self.ignored
        """The truth that is missed if nothing matches it."""
        self.by_score, self.rank = self._ranked(~left_out(predictions, truth, protocol))
        """The predictions that are scored, best first; and each one's place among those that a cap counts together."""
        self.place = np.full(len(self.score), -1)
        self.place[self.by_score] = np.arange(len(self.by_score))
        self._measured: Links
        if previous and known_true and known_predicted:
            self._measured = self._updated(previous._measured, known_predicted[1], known_true[1])
        else:
            rows = np.arange(len(predictions.shapes)), np.arange(len(truth.shapes))
            self._measured = self.overlaps(*rows, floor, progress=progress)
        self.links = self._in_order(self._measured)

    def match(self, iou: float, also_ignored: Bools | None = None) -> Links:
        """Who takes whom, best score first. `also_ignored` truth is taken last, as that of another size is."""
        links = self.links.take(self.protocol.passes(self.links.iou, iou))
        if self.protocol.second_choice:
            last = (self.ignored if also_ignored is None else self.ignored | also_ignored)[links.truth]
            if last.any():
                links = links.take(np.argsort(2 * self.place[links.prediction] + last, kind="stable"))
        return assign(links, self.ignored)

    def outcome(self, iou: float, min_score: float = -np.inf) -> Outcome:
        # A prediction never depends on one with a lower score, so the least score can be applied after matching.
        taken = self.match(iou)
        taken = taken.take(self.score[taken.prediction] >= min_score)
        matches = taken.take(self.counted[taken.truth])
        predicted = np.where(self.place >= 0, np.uint8(Status.FALSE_POSITIVE), np.uint8(Status.IGNORED))
        predicted[taken.prediction] = Status.IGNORED
        predicted[matches.prediction] = Status.MATCH
        predicted[self.score < min_score] = Status.BELOW_SCORE
        true = np.where(self.counted, np.uint8(Status.MISS), np.uint8(Status.IGNORED))
        true[matches.truth] = Status.MATCH
        images = (
            self.truth.image_index[matches.truth],
            self.predictions.image_index[predicted == Status.FALSE_POSITIVE],
            self.truth.image_index[true == Status.MISS],
        )
        per_image = np.column_stack([np.bincount(index, minlength=len(self.truth.images)) for index in images])
        return Outcome(iou, min_score, matches, predicted, true, per_image)

    def overlaps(
        self, predicted: Ints, true: Ints, floor: float, *, same_class: bool = True, progress: Progress = silent
    ) -> Links:
        """The pairs among these rising rows that are on one image and reach `floor`."""
        images = self.predictions.image_index[predicted], self.truth.image_index[true]
        groups = list(images)
        if same_class:
            classes = self.prediction_class[predicted], self.truth_class[true]
            groups = [image * (len(self.classes) + 1) + 1 + label for image, label in zip(images, classes, strict=True)]
        step = _SLOW_BATCH if self.protocol.shape == "polygon" else _BATCH
        parts = [Links(predicted[:0], true[:0], np.empty(0))]
        for start in range(0, len(predicted), step):
            progress(start, len(predicted), "Measuring overlaps")
            ours = slice(start, start + step)
            theirs = slice(*images[1].searchsorted([images[0][start], images[0][ours][-1] + 1]))
            bounds = self.prediction_prints.bounds[predicted[ours]], self.truth_prints.bounds[true[theirs]]
            i, j = candidate_pairs(*bounds, groups[0][ours], groups[1][theirs])
            i, j = predicted[ours][i], true[theirs][j]
            iou = self.prediction_prints.iou(i, self.truth_prints, j, self.crowd[j], floor)
            parts.append(Links(i, j, iou).take((iou > 0) & (iou >= min(floor, 1 - 1e-10))))
        return Links.concat(parts)

    @cached_property
    def scored(self) -> bool:
        return not np.isnan(self.predictions.shapes.score).all()

    def _ranked(self, kept: Bools) -> tuple[Ints, Ints]:
        order = self._tie_order()
        order = order[(kept & ((self.prediction_class >= 0) | (not self.protocol.cap_per_class)))[order]]
        order = order[np.argsort(-self.score[order], kind="stable")]
        grouped = order[stable_order(self.prediction_class[order])] if self.protocol.cap_per_class else order
        grouped = grouped[stable_order(self.predictions.image_index[grouped])]
        group = self.predictions.image_index[grouped]
        if self.protocol.cap_per_class:
            group = group * len(self.classes) + self.prediction_class[grouped]
        starts, rank = run_starts(group), np.zeros(len(kept), dtype=np.intp)
        rank[grouped] = np.arange(len(group)) - np.repeat(starts, np.diff(starts, append=len(group)))
        allowed = (self.prediction_class >= 0) & (rank < (self.protocol.max_dets or len(kept)))
        return order[allowed[order]], rank

    def _tie_order(self) -> Ints:
        """Equal scores keep their file order. pycocotools and VisDrone go image by image, the former by image id."""
        ids, image = self.predictions.shapes.id, self.predictions.image_index
        order = np.argsort(ids, kind="stable")
        if not self.protocol.second_choice and np.diff(ids[order]).all():
            return order
        numbers = [record.source_id for record in self.truth.images]
        if None not in numbers:
            image = np.argsort(np.argsort(np.array(numbers), kind="stable"))[image]
        return order[stable_order(image[order])]

    def _updated(self, old: Links, predicted: Ints, true: Ints) -> Links:
        """From earlier links, and where the earlier rows of each side are now."""
        new_predicted, new_true = (
            np.delete(np.arange(len(side.shapes)), places[places >= 0])
            for side, places in ((self.predictions, predicted), (self.truth, true))
        )
        kept = Links(predicted[old.prediction], true[old.truth], old.iou)
        parts = (
            kept.take((kept.prediction >= 0) & (kept.truth >= 0)),
            self.overlaps(new_predicted, np.arange(len(self.truth.shapes)), self.floor),
            self.overlaps(predicted[predicted >= 0], new_true, self.floor),
        )
        return Links.concat(parts)

    def _in_order(self, links: Links) -> Links:
        """By falling score, then falling overlap. Of equal overlaps pycocotools takes the last, and VOC the first."""
        links = links.take((self.place[links.prediction] >= 0) & self.truth_kept[links.truth])
        ties = self.truth.shapes.id[links.truth] * (-1 if self.protocol.second_choice else 1)
        links = links.take(np.lexsort((ties, -links.iou, self.place[links.prediction])))
        return links if self.protocol.second_choice else links.firsts()


def _carried(old: Shapes, new: Shapes) -> Ints:
    """Each old row's new place, or -1 if it is gone or changed."""
    if old is new:
        return np.arange(len(old))
    _, before, after = np.intersect1d(old.id, new.id, assume_unique=True, return_indices=True)
    same = (old.corners[before] == new.corners[after]).all(axis=(1, 2))
    for column in ("kind", "label", "flags"):
        same &= getattr(old, column)[before] == getattr(new, column)[after]
    same &= np.isnan(old.stated[before, 0]) == np.isnan(new.stated[after, 0])
    outlines = zip(old.outline[before].tolist(), new.outline[after].tolist(), strict=True)
    same &= np.array([a is b for a, b in outlines], dtype=bool)
    places = np.full(len(old), -1)
    places[before[same]] = after[same]
    return places
