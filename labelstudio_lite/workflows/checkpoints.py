"""Scoring a model as it is trained, and keeping the best one so far on disk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np

from labelstudio_lite import locks
from labelstudio_lite.compare.evaluation import Evaluation
from labelstudio_lite.errors import InputError
from labelstudio_lite.labels import Dataset, LabelClass, Shapes
from labelstudio_lite.models.taught.reports import Score, Snapshot
from labelstudio_lite.models.taught.spec import Spec, write_model
from labelstudio_lite.workflows.evaluate import compare
from labelstudio_lite.workflows.validation import scorable

WATCHED_PIXELS = 12e6
"""At the network's scale. Checkpoints are scored on no more than this, so that the time goes into learning."""
CHANCE = 0.3
"""AP on N objects wavers by about this over √N. A later checkpoint has learnt more, and wins unless clearly worse."""
TRUSTED_OBJECTS = 100
"""With this many validation objects, the suggested threshold lies halfway from 0.5 to that of their best F1."""


class Busy(InputError):
    """Another training is writing this model."""


class Unwritable(InputError):
    pass


@contextmanager
def claimed(model_file: Path) -> Iterator[None]:
    """Keep other trainings away from a model file. The system frees it after a crash."""
    lock_file = model_file.with_name(f".{model_file.name}.lock")
    try:
        lock = locks.take(lock_file)
    except OSError as error:
        raise Unwritable(model_file, f"its folder cannot be made or written to ({error.strerror})") from error
    if not lock:
        raise Busy(model_file, "another training is writing this model; wait for it, or choose another name")
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            lock_file.unlink()


class Checkpoints:
    def __init__(self, file: Path, held_out: Dataset | None, spec: Spec) -> None:
        self.file, self.kept, self._best = file, False, 0.0
        self.watched = held_out and _sample(held_out, spec.scales[1])

    def offer(self, snapshot: Snapshot) -> Score | None:
        spec, score = snapshot.spec, None
        if self.watched:
            result = scored(self.watched, snapshot.found, spec.classes)
            rows = [(each["objects"], each["AP"] + each["AP50"]) for each in result.per_class.values()]
            # By objects, or one lucky find of a rare class would decide.
            objects = sum(count for count, _ in rows)
            merit = sum(count * figure for count, figure in rows) / (2 * objects)
            self._best = max(self._best, merit)
            score = Score(snapshot.seconds, result.ap50, merit >= self._best - CHANCE / objects**0.5)
            shift = (np.clip(result.min_score, 0.3, 0.7) - 0.5) * objects / (objects + TRUSTED_OBJECTS)
            spec = msgspec.structs.replace(spec, threshold=round(0.5 + float(shift), 2))
        if score is None or score.kept:
            write_model(self.file, spec, snapshot.weights)
            self.kept = True
        return score


def scored(truth: Dataset, found: Sequence[Shapes], classes: Sequence[str]) -> Evaluation:
    predictions = Dataset.from_images(zip(truth.images, found, strict=True), map(LabelClass, classes))
    return compare(truth, predictions, protocol="coco")


def _sample(held_out: Dataset, scale: float) -> Dataset:
    """Pictures with objects, spread evenly over the set."""
    filled = np.unique(held_out.image_index[scorable(held_out)])
    pixels = np.mean([np.prod(image.size or 0) for image in held_out.images]) * scale**2
    count = int(np.clip(WATCHED_PIXELS / pixels, 1, len(filled)))
    chosen = filled[np.linspace(0, len(filled) - 1, count).round().astype(int)]
    return held_out.keep_images(np.isin(np.arange(len(held_out.images)), chosen))
