"""Training a detector on labelled pictures."""

import dataclasses
import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from labelstudio_lite import imagery
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass, with_class_names
from labelstudio_lite.models.compact.lesson import Step, plan
from labelstudio_lite.models.compact.spec import read_spec
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.workflows.evaluate import evaluate
from labelstudio_lite.workflows.prelabel import predict
from labelstudio_lite.workflows.sources import PathArg, Source, load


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


def train(
    sources: Source | Sequence[Source],
    model_file: PathArg,
    *,
    minutes: float = 10,
    val: Source | None = None,
    device: str = "auto",
    seed: int = 0,
    progress: Progress = silent,
) -> Training:
    """Train a compact Faster R-CNN for `minutes`, and write it to `model_file`. Each source gets an equal share.

    Pictures that a source puts in its `val` or `test` split, and those of `val`, are never trained on.
    """
    target = _checked_target(Path(model_file))
    if not 0 < minutes < math.inf:
        raise Error(f"The time for training must be more than 0 minutes, not {minutes}.")
    given = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
    datasets, held_out = _split([_with_pictures(source, progress) for source in given], val, progress)
    notes = [note for dataset in datasets for note in dataset.notes]
    lesson = plan(datasets)
    checkpoint, steps = target.with_suffix(".partial.safetensors"), []
    job = {
        "lesson": lesson,
        "checkpoint": checkpoint.absolute(),
        "seconds": minutes * 60,
        "device": device,
        "seed": seed,
    }
    with (
        Worker() as worker,
        closing(worker.run("labelstudio_lite.models.compact.training:fit", progress, **job)) as run,
    ):
        for event in run:
            if isinstance(event, Step):
                steps.append(event.loss)
            else:
                notes.append(event)
    checkpoint.replace(target)
    ap50 = _score(target, held_out, device, progress) if held_out and len(held_out.shapes) else None
    return Training(target, lesson.spec.classes, len(steps), tuple(steps), ap50, tuple(dict.fromkeys(notes)))


def _checked_target(path: Path) -> Path:
    if path.suffix != ".safetensors":
        raise InputError(path, "the model file's name, which comes last, must end in .safetensors")
    if path.exists() and read_spec(path) is None:
        raise InputError(path, "this is another program's file, so it will not be replaced")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _with_pictures(source: Source, progress: Progress) -> Dataset:
    """The source, less the images whose pictures are missing or damaged."""
    dataset = load(source, progress=progress)
    images, faults = [], []
    for done, image in enumerate(dataset.images):
        progress(done, len(dataset.images), "Checking the pictures")
        try:
            if image.file is None:
                raise InputError(image.name, "the picture was not found")
            size = imagery.loading.load_image(image.file, reduce=8)[1].size
            images.append(dataclasses.replace(image, file=image.file.resolve(), size=image.size or size))
        except InputError as error:
            images.append(ImageRecord(image.name))
            faults.append(str(error))
    usable = [image.file is not None for image in images]
    if faults and not any(usable):
        raise Error(f"Training needs the pictures as well as their labels. {faults[0]}")
    dataset = dataset.sized([image.size for image in images]).replace(images=tuple(images))
    return dataset.keep_images(usable).noting(*(f"Left out {fault}" for fault in faults))


def _split(sources: list[Dataset], val: Source | None, progress: Progress) -> tuple[list[Dataset], Dataset | None]:
    """What to train on and what to score on, with one name for each class."""
    known: dict[str, LabelClass] = {}
    for index, source in enumerate(sources):
        sources[index] = with_class_names(source, list(known.values()))
        known |= {entry.name: entry for entry in sources[index].classes}
    held_out = next(filter(None, map(_val_part, sources)), None)
    if val is not None:
        whole = with_class_names(_with_pictures(val, progress), list(known.values()))
        held_out = _val_part(whole) or whole
    scored = {image.file for image in held_out.images} if held_out else set()
    for index, source in enumerate(sources):
        taught = [image.split not in ("val", "test") and image.file not in scored for image in source.images]
        if not all(taught):
            note = f"{taught.count(False)} validation or test pictures were kept out of training."
            sources[index] = source.keep_images(taught).noting(note)
    if not any(source.images for source in sources) and held_out:
        raise Error("Every picture is set aside for validation, so there is nothing to train on.")
    return [source for source in sources if source.images], held_out


def _val_part(dataset: Dataset) -> Dataset | None:
    chosen = [image.split == "val" for image in dataset.images]
    return dataset.keep_images(chosen) if any(chosen) else None


def _score(model_file: Path, truth: Dataset, device: str, progress: Progress) -> float:
    found = predict(truth, model=model_file, device=device, progress=progress)
    return evaluate(truth, found, protocol="coco", progress=progress).ap50
