"""Training a detector on labelled pictures."""

import dataclasses
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from labelstudio_lite.errors import Cancelled, Error, InputError
from labelstudio_lite.labels import Dataset, Shapes
from labelstudio_lite.models import running
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.taught.lesson import Lesson, plan
from labelstudio_lite.models.taught.reports import Score, Snapshot, Step
from labelstudio_lite.models.taught.spec import Spec, read_spec
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.wording import counted, examples
from labelstudio_lite.workflows import lineage, validation
from labelstudio_lite.workflows.checkpoints import Checkpoints, claimed, scored
from labelstudio_lite.workflows.sources import PathArg, Source


@dataclass(frozen=True)
class Training:
    model_file: Path
    classes: tuple[str, ...]
    steps: int
    losses: tuple[float, ...]
    """One for each step."""
    ap50: float | None
    """On the validation pictures, if there were any."""
    notes: tuple[str, ...]
    scores: tuple[Score, ...]
    """One for each checkpoint, on a sample of the validation pictures."""
    taught_pictures: int
    scored_pictures: int
    in_areas: int
    """How many objects it learnt from, if all lay in done areas and none in a whole image, or else 0."""

    @property
    def verdict(self) -> str:
        """What it learnt from and how it scored, for a person."""
        part = f"{counted(self.in_areas, 'object')} in the done areas of " if self.in_areas else ""
        learnt = f"Learnt from {part}{counted(self.taught_pictures, 'image')}."
        if self.ap50 is None:
            return f"{learnt} There is no score, because no other finished image could be spared to test on."
        return f"{learnt} Validation AP50 {self.ap50:.3f} on {counted(self.scored_pictures, 'other image')}."


class _Stopped(Cancelled):
    pass


def train(
    sources: Source | Sequence[Source],
    model_file: PathArg,
    *,
    minutes: float = 10,
    val: Source | None = None,
    start: PathArg | None = None,
    fresh: bool = False,
    size: Literal["auto", "compact", "full"] = "auto",
    device: str = "auto",
    narrow: bool = True,
    seed: int = 0,
    on_report: Callable[[Step | Score], object] = lambda report: None,
    stop: Callable[[], bool] = lambda: False,
    progress: Progress = silent,
) -> Training:
    """Train a detector for `minutes`, and write the best checkpoint to `model_file`. Each source gets an equal share.

    It continues from the model `start`, or else from an existing `model_file` unless `fresh`. It is scored on `val`,
    or else on the sources' `val` splits, or else on a few pictures that it sets aside, and never learns from those.
    Once `stop()` is true, it ends with the best model so far. After any other interruption, that model is left in
    `partial_file(model_file)`, and the next run continues from it. Without `narrow` it computes in float32 only.
    Where it cannot carry on all that `model_file` has learnt, that file is kept as `NAME.old1.safetensors`.
    """
    target = _checked_target(Path(model_file))
    if not 0 < minutes < math.inf:
        raise Error(f"The time for training must be more than 0 minutes, not {minutes}.")
    if size not in lineage.SIZES:
        raise Error(f"The size must be auto, compact or full, not {size}.")
    if fresh and start is not None:
        raise Error("Choose either a model to start from or a fresh start.")
    given = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]

    def watching(done: float, total: float, text: str) -> None:
        progress(done, total, text)
        if stop():
            raise _Stopped

    with claimed(target):
        material = validation.gather(given, val, progress)
        lesson, held_out, origin, earlier, notes = _course(material, start, None if fresh else target, size)
        checkpoints = Checkpoints(partial_file(target), held_out, lesson.spec)
        choice = ModelChoice(str(target.absolute()), device, narrow=narrow)
        job = {
            "lesson": lesson,
            "start": origin,
            "architecture": earlier.architecture if earlier else lineage.SIZES[size],
            "watched": checkpoints.watched.images if checkpoints.watched else (),
            "seconds": minutes * 60,
            "choice": choice,
            "seed": seed,
        }
        with Worker() as worker:
            run = worker.run("labelstudio_lite.models.taught.training:fit", watching, **job)
            losses, scores = _followed(run, checkpoints, notes, on_report)
            if not checkpoints.kept:
                raise Cancelled("Training was stopped before there was a model to keep.")
            before = read_spec(target) if target.exists() and start is None and not fresh else None
            if before and not (earlier and lineage.carries_on(before, lesson.spec)):
                notes.append(f"The model before is kept as {lineage.put_aside(target).name}.")
            checkpoints.file.replace(target)
            ap50 = None
            if held_out and checkpoints.watched and stop():
                held_out, ap50 = checkpoints.watched, next(score.ap50 for score in scores[::-1] if score.kept)
            elif held_out:
                ap50 = _score(worker, choice, held_out, progress)
    used = [example.image for example in lesson.examples], held_out.images if held_out else ()
    counts = [len({image.file for image in images}) for images in used]
    partly = all(image.done_areas for image in used[0])
    counts.append(sum(len(example.objects) for example in lesson.examples) if partly else 0)
    told = tuple(dict.fromkeys(notes))
    return Training(target, lesson.spec.classes, len(losses), tuple(losses), ap50, told, tuple(scores), *counts)


def partial_file(model_file: Path) -> Path:
    return model_file.with_suffix(".partial.safetensors")


def _course(
    material: validation.Material, start: PathArg | None, target: Path | None, size: str
) -> tuple[Lesson, Dataset | None, Path | None, Spec | None, list[str]]:
    """What to learn, what to score on, the model to continue from with its spec, and notes on all that."""
    notes = [note for dataset in (*material.taught, material.held_out) if dataset for note in dataset.notes]
    written = filter(Path.exists, (target, partial_file(target))) if target else ()
    last = max(written, key=lambda file: file.stat().st_mtime, default=None)
    origin, earlier = lineage.origin(start, last, size, material, notes)
    if material.held_out is None:
        material = validation.set_aside(material, earlier)
    held_out = material.held_out if material.held_out and validation.scorable(material.held_out).any() else None
    lesson = plan(material.taught)
    lesson = dataclasses.replace(lesson, spec=material.recorded_in(lesson.spec, earlier))
    if earlier and start is None and (dropped := lineage.dropped(earlier, lesson.spec)):
        notes.append(f"No longer labelled, and so dropped: {examples(dropped)}.")
    return lesson, held_out, origin, earlier, notes


def _followed(
    run: Generator[Step | Snapshot | str],
    checkpoints: Checkpoints,
    notes: list[str],
    on_report: Callable[[Step | Score], object],
) -> tuple[list[float], list[Score]]:
    """The losses and scores of a run, to its end or until it is stopped."""
    losses, scores = [], []
    with suppress(_Stopped), closing(run):
        for event in run:
            if isinstance(event, Step):
                losses.append(event.loss)
                on_report(event)
            elif not isinstance(event, Snapshot):
                notes.append(event)
            elif score := checkpoints.offer(event):
                scores.append(score)
                on_report(score)
    return losses, scores


def _checked_target(path: Path) -> Path:
    if path.suffix != ".safetensors":
        raise InputError(path, "the model file's name, which comes last, must end in .safetensors")
    if path.is_dir():
        raise InputError(path, "this is a folder, not a model file")
    if path.exists() and read_spec(path) is None:
        raise InputError(path, "this is another program's file, so it will not be replaced")
    return path


def _score(worker: Worker, choice: ModelChoice, truth: Dataset, progress: Progress) -> float:
    def scoring(done: float, total: float, _: str) -> None:
        progress(done, total, "Scoring")

    with closing(running.detect_images(worker, running.Recipe(choice), truth.images, progress=scoring)) as results:
        return scored(truth, [found.shapes or Shapes.empty() for found in results], truth.class_names).ap50
