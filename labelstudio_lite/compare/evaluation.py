"""Everything that is reported about one run. Each part is worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from labelstudio_lite.compare.comparison import Comparison, Counts, Outcome, Status
from labelstudio_lite.compare.findings import Findings, Verdict, find
from labelstudio_lite.compare.precision import RECALL_CAPS, SIZES, ClassScores, F1Curve, Scorer, f1_curve
from labelstudio_lite.compare.rankings import (
    Confusion,
    ImageCounts,
    Mistake,
    ranked_confusions,
    ranked_images,
    ranked_mistakes,
)
from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Bools, Floats

Figures = dict[str, Any]
"""Named values. One that is undefined, such as the AP of a class without objects, is None."""


class Evaluation:
    """AP takes every prediction. Counts and errors are taken at `iou` and from `min_score` up."""

    def __init__(
        self, comparison: Comparison, iou: float = 0.5, min_score: float | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.comparison, self.iou, self.notes = comparison, iou, tuple(notes)
        self._min_score = min_score
        self._by_size: dict[str | None, dict[float, ClassScores]] = {}

    def __repr__(self) -> str:
        return f"<Evaluation AP {self.ap:.4f}, AP50 {self.ap50:.4f} ({self.comparison.protocol})>"

    @property
    def protocol(self) -> str:
        return self.comparison.protocol.name

    @property
    def ap(self) -> float:
        """The protocol's headline figure."""
        return self._mean(self._per_class()["AP"]) or 0.0

    @property
    def ap50(self) -> float:
        return self._mean(self._per_class()["AP50"]) or 0.0

    @property
    def ap75(self) -> float:
        return self._mean(self._per_class()["AP75"]) or 0.0

    @cached_property
    def overall(self) -> Figures:
        """AP, AP50, AP75 and AR, the mean recall; and recall within 1, 10 and 100 detections."""
        scores = self.scores()
        capped = np.mean([scores[iou].capped_recall for iou in self.comparison.protocol.thresholds], axis=0)
        recalls = {f"AR{cap}": self._mean(column) for cap, column in zip(RECALL_CAPS, capped.T, strict=True)}
        return self._summary(None) | recalls

    @cached_property
    def per_class(self) -> dict[str, Figures]:
        """For each class that has objects: their number, AP, AP50, AP75, AR, and precision, recall and F1."""
        columns, objects = self._per_class(), self.scores()[0.5].objects
        comparison, outcome, count = self.comparison, self.outcome, len(objects)
        matches = np.bincount(comparison.truth_class[outcome.matches.truth], minlength=count)
        false = comparison.prediction_class[outcome.prediction_status == Status.FALSE_POSITIVE]
        counts = np.column_stack([matches, np.bincount(false, minlength=count), objects - matches]).tolist()
        return {
            name: {"objects": int(objects[index])}
            | {key: float(column[index]) for key, column in columns.items()}
            | _rates(Counts(*counts[index]))
            for index, name in enumerate(comparison.classes)
            if objects[index]
        }

    @cached_property
    def per_size(self) -> dict[str, Figures]:
        """Empty where the pictures' sizes are unknown."""
        return {} if self.comparison.truth.normalised else {size: self._summary(size) for size in SIZES}

    @cached_property
    def f1_curve(self) -> F1Curve:
        return f1_curve(self.comparison, self.iou)

    @property
    def min_score(self) -> float:
        """As given, or else the one with the best F1."""
        return self.f1_curve.best_score if self._min_score is None else self._min_score

    @cached_property
    def outcome(self) -> Outcome:
        return self.comparison.outcome(self.iou, self.min_score)

    @property
    def counts(self) -> Counts:
        return self.outcome.counts

    @cached_property
    def findings(self) -> Findings:
        return find(self.comparison, self.outcome)

    @property
    def errors(self) -> dict[str, int]:
        return self.findings.errors()

    @cached_property
    def worst_images(self) -> list[ImageCounts]:
        """The images that have errors, the one with the most first."""
        return ranked_images(self.comparison, self.outcome)

    @cached_property
    def confusions(self) -> list[Confusion]:
        """Which class is taken for which other, the commonest first."""
        return ranked_confusions(self.comparison, self.findings)

    def mistakes(self, confusion: Confusion | None = None) -> list[Mistake]:
        """Every false positive and miss, or those of one confusion. Confident and large ones come first."""
        return ranked_mistakes(self.comparison, self.findings, confusion)

    @property
    def operating_point(self) -> str:
        if not self.comparison.scored:
            return f"IoU {self.iou:g}"
        best = " (best F1)" if self._min_score is None else ""
        return f"IoU {self.iou:g} and scores from {self.min_score:.3g}{best}"

    def at(self, iou: float, min_score: float | None) -> Evaluation:
        """At another operating point, with the AP that is already known."""
        moved = Evaluation(self.comparison, iou, min_score, self.notes)
        moved._by_size = self._by_size
        return moved

    def scores(self, size: str | None = None) -> dict[float, ClassScores]:
        """At the protocol's thresholds, 0.5 and 0.75."""
        if size not in self._by_size:
            thresholds = sorted({*self.comparison.protocol.thresholds, 0.5, 0.75})
            self._by_size[size] = self._scorer.scores(thresholds, size)
        return self._by_size[size]

    @cached_property
    def curves(self) -> ClassScores:
        """At `iou`."""
        return self.scores().get(self.iou) or self._scorer.scores([self.iou])[self.iou]

    def versus(self, other: Evaluation) -> dict[str, int]:
        """How many objects `both` runs find, `only_this`, `only_other` and `neither`."""
        if not np.array_equal(self.comparison.counted, other.comparison.counted):
            raise Error("Two runs can be set side by side only on the same ground truth and protocol.")
        if (ours := self.comparison.protocol.shape) != (theirs := other.comparison.protocol.shape):
            raise Error(f"One run was compared as {ours} and the other as {theirs}. Evaluate both with one shape.")
        first, second = (run.outcome.truth_status[run.comparison.counted] == Status.MATCH for run in (self, other))
        counts = np.bincount(first + 2 * second, minlength=4).tolist()
        return dict(zip(("neither", "only_this", "only_other", "both"), counts, strict=True))

    def found_only(self, other: Evaluation) -> Bools:
        """Which of `findings` are matches of objects that the other run misses."""
        matched = self.findings.verdict == Verdict.MATCH
        matched[matched] = other.outcome.truth_status[self.findings.truth[matched]] == Status.MISS
        return matched

    def as_dict(self) -> Figures:
        """What `evaluate --json` prints."""
        rules, images, counts = self.comparison.protocol, self.comparison.truth.images, self.counts
        scored = self.comparison.scored
        return {
            "protocol": rules.name,
            "shape": rules.shape,
            "iou_thresholds": [round(iou, 10) for iou in rules.thresholds],
            "interpolation": rules.interpolation,
            "max_dets": rules.max_dets,
            "images": len(images),
            "predictions": len(self.comparison.by_score),
            **self.overall,
            "per_class": self.per_class,
            "per_size": self.per_size,
            "iou": self.iou,
            "min_score": self.min_score if scored else None,
            "best_score": self.f1_curve.best_score if scored else None,
            **vars(counts),
            **_rates(counts),
            "errors": self.errors,
            "worst_images": [image._asdict() for image in self.worst_images[:10]],
            "confusions": [confusion._asdict() for confusion in self.confusions[:10]],
            "notes": self.notes,
        }

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.comparison)

    @cached_property
    def _weights(self) -> Floats:
        comparison, count = self.comparison, len(self.comparison.classes)
        if not comparison.protocol.weighted_by_images:
            return np.ones(count)
        held = np.unique((comparison.truth.image_index * count + comparison.truth_class)[comparison.truth_kept])
        return np.bincount(held % max(1, count), minlength=count).astype(np.float64)

    def _per_class(self, size: str | None = None) -> dict[str, Floats]:
        scores = self.scores(size)
        own = [scores[iou] for iou in self.comparison.protocol.thresholds]
        return {
            "AP": np.mean([at.ap for at in own], axis=0),
            "AP50": scores[0.5].ap,
            "AP75": scores[0.75].ap,
            "AR": np.mean([at.recall for at in own], axis=0),
        }

    def _summary(self, size: str | None) -> Figures:
        means = {key: self._mean(column) for key, column in self._per_class(size).items()}
        return {"objects": int(self.scores(size)[0.5].objects.sum())} | means

    def _mean(self, per_class: Floats) -> float | None:
        defined = ~np.isnan(per_class)
        return float(np.average(per_class[defined], weights=self._weights[defined])) if defined.any() else None


def _rates(counts: Counts) -> Figures:
    return {"precision": counts.precision, "recall": counts.recall, "F1": counts.f1}
