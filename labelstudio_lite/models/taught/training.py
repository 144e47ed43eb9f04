"""Training the network against the clock."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch

from labelstudio_lite import imagery, paths
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.models import downloads, hardware, tiling
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.errors import DownloadFailed
from labelstudio_lite.models.taught import weights
from labelstudio_lite.models.taught.crops import Crops
from labelstudio_lite.models.taught.designs import DESIGNS
from labelstudio_lite.models.taught.detector import TaughtDetector
from labelstudio_lite.models.taught.lesson import Lesson
from labelstudio_lite.models.taught.pupil import Pupil
from labelstudio_lite.models.taught.reports import Snapshot, Step
from labelstudio_lite.models.taught.spec import COMPACT, FULL, Architecture
from labelstudio_lite.progress import Progress

CHECKPOINT_SECONDS = 5
CHECKPOINT_SHARE = 0.03
"""Checkpoints come further apart if they would take more of the time than this."""


def fit(
    lesson: Lesson,
    start: Path | None,
    architecture: Architecture | None,
    watched: Sequence[ImageRecord],
    seconds: float,
    choice: ModelChoice,
    seed: int,
    progress: Progress,
) -> Iterator[Step | Snapshot | str]:
    """Learn for `seconds`, yielding steps, notes, and snapshots that detect in the `watched` pictures."""
    device = hardware.choose_device(choice.device)
    architecture = architecture or (FULL if device.type == "cuda" else COMPACT)
    try:
        start = start or downloads.from_hub(DESIGNS[architecture].imagenet, "model.safetensors", progress)
    except DownloadFailed:
        if architecture != COMPACT:
            yield "This model is compact, because the full size needs a download."
        yield f"{DESIGNS[architecture].imagenet} could not be downloaded, so training began from the starter model."
        start, architecture = paths.resource("starter.safetensors"), COMPACT
    spec = msgspec.structs.replace(lesson.spec, architecture=architecture)
    torch.manual_seed(seed)
    pupil = Pupil(spec, start, device, hardware.fast_type(device) if choice.narrow else torch.float32)
    crops = Crops(dataclasses.replace(lesson, spec=spec), seed)
    began, batch = time.monotonic(), crops.batch()
    elapsed, due = 0.0, float(CHECKPOINT_SECONDS)
    while elapsed < seconds:
        progress(elapsed, seconds, "Training")
        try:
            loss = pupil.learn(batch, elapsed / seconds)
        except torch.OutOfMemoryError:
            raise Error(
                f"{hardware.device_name(device)} ran out of memory. Choose the compact size, or the CPU."
            ) from None
        batch = crops.batch()  # while a GPU is still busy
        elapsed = time.monotonic() - began
        yield Step(pupil.steps, elapsed, loss.item())
        if elapsed >= min(due, seconds):
            stored = weights.stored(pupil.average)
            if not all(np.isfinite(array).all() for array in stored.values()):
                raise Error("Training failed: the weights are no longer numbers.")
            detector = TaughtDetector(weights.restored(spec, stored), spec, choice) if watched else None

            def scoring(*_: object, at: float = elapsed) -> None:
                progress(at, seconds, "Training")

            found = [
                tiling.detect(detector, imagery.open_picture(image), progress=scoring, resolution=image.gsd)
                for image in watched
                if detector
            ]
            yield Snapshot(elapsed, spec, stored, tuple(found))
            cost = time.monotonic() - began - elapsed
            # Early on they come sooner, so that a stop does not lose most of what has been learnt.
            due = elapsed + max(CHECKPOINT_SECONDS, min(cost / CHECKPOINT_SHARE, max(elapsed / 2, 5 * cost)))
