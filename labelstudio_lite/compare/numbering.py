"""Which class a predicted number stands for. Tools count differently, so the numbers are held against the objects."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from labelstudio_lite.geometry import overlap
from labelstudio_lite.geometry.arrays import Ints
from labelstudio_lite.labels import Dataset, Flag
from labelstudio_lite.labels.pairing import class_numbers, numbered_from
from labelstudio_lite.labels.shapes import REGION
from labelstudio_lite.wording import examples

_SAMPLE = 20_000
_LEAST_VOTES, _CLEAR_SHARE = 5, 0.75
Votes = Counter[tuple[str, str]]


@dataclass(frozen=True)
class Numbering:
    names: dict[str, str]
    """The true class of each number in use that has one."""
    seen: dict[str, str]
    """The numbers whose predictions plainly lie on the objects of one class, and that class."""
    stated: bool
    """Every number is one that the truth itself gives to a class."""
    by_id: bool

    @property
    def contradicted(self) -> dict[str, str]:
        return {number: name for number, name in self.seen.items() if self.names.get(number) != name}

    @property
    def fits(self) -> bool:
        """Stated numbers stand whatever the objects say, since the model may simply be wrong.

        An id that the truth lacks casts no doubt on the others.
        """
        return self.stated or not any(number in self.names or not self.by_id for number in self.contradicted)

    @property
    def doubt(self) -> str:
        places = [f"{number} lies on {name}" for number, name in self.contradicted.items()]
        return f"The predictions seem to number their classes in another way than the ground truth: {examples(places)}."

    @property
    def notes(self) -> list[str]:
        pairs = [f"{number}={name}" for number, name in self.names.items() if number != name]
        return [f"The predicted class numbers were read as {examples(pairs)}."] if pairs and not self.by_id else []


def read_numbers(truth: Dataset, predictions: Dataset, image: Ints) -> Numbering:
    """The usual reading, or else the one that counts from 0 or from 1 if the objects bear that out.

    Both are in the same units. `image` is each prediction's place in the truth's images, or -1.
    """
    present = set(predictions.shapes.label.tolist())
    used = [name for name in predictions.class_names if name in present]
    marked = truth.shapes.has(Flag.IGNORE)
    regions = set(truth.shapes.label[marked].tolist()) - set(truth.shapes.label[~marked].tolist())  # VisDrone's id 0
    votes = _votes(truth, predictions, image)

    def of_used(numbers: dict[str, str]) -> dict[str, str]:
        return {number: numbers[number] for number in used if number in numbers and numbers[number] not in regions}

    def agreement(names: dict[str, str]) -> int:
        return sum(votes[pair] for pair in names.items())

    usual = of_used(class_numbers(predictions, truth.classes))
    has_ids, complete = any(entry.source_id is not None for entry in truth.classes), len(usual) == len(used)
    by_id = has_ids and predictions.unnamed_classes == "source_id"
    own = by_id or (predictions.unnamed_classes == "position" and truth.format.startswith("yolo"))
    if not (own and complete):
        others = (of_used(numbered_from(first, truth.classes)) for first in (0, 1))
        best = max((names for names in others if len(names) == len(used)), key=agreement, default=usual)
        before = agreement(usual)
        if agreement(best) > (2 * before + _LEAST_VOTES if complete else before and before + _LEAST_VOTES):
            return Numbering(best, _plain(votes), stated=False, by_id=False)
    return Numbering(usual, _plain(votes), own and complete, by_id)


def _votes(truth: Dataset, predictions: Dataset, image: Ints) -> Votes:
    """How often each number is the surest prediction on an object of each class, going by bounding boxes."""
    score = np.nan_to_num(predictions.shapes.score, nan=1.0)
    rows = np.flatnonzero(image >= 0)
    if len(rows) > _SAMPLE:
        rows = rows[np.argpartition(-score[rows], _SAMPLE)[:_SAMPLE]]
    predicted, true = predictions.shapes[rows], truth.shapes
    i, j = overlap.candidate_pairs(predicted.bounds, true.bounds, image[rows], truth.image_index)
    a, b = predicted.bounds[i], true.bounds[j]
    shared, areas = overlap.box_intersection_area(a, b), ((box[:, 2:] - box[:, :2]).prod(axis=1) for box in (a, b))
    close = (3 * shared > sum(areas)) & ~true.has(REGION)[j]  # an IoU above 0.5
    order = np.flatnonzero(close)[np.argsort(-score[rows[i[close]]], kind="stable")]
    surest = order[np.unique(j[order], return_index=True)[1]]
    return Counter(zip(predicted.label[i[surest]].tolist(), true.label[j[surest]].tolist(), strict=True))


def _plain(votes: Votes) -> dict[str, str]:
    """Pairs that hold most of the number's votes and of the class's, which mere confusion does not."""
    numbers, classes = Counter[str](), Counter[str]()
    for (number, name), count in votes.items():
        numbers[number] += count
        classes[name] += count
    return {
        number: name
        for (number, name), count in votes.most_common()
        if count >= max(_LEAST_VOTES, _CLEAR_SHARE * numbers[number], _CLEAR_SHARE * classes[name])
    }
