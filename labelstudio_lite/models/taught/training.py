"""Training the network against the clock."""

import copy
import dataclasses
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch
from numpy.typing import NDArray
from torch import Tensor

from labelstudio_lite import imagery, paths
from labelstudio_lite.errors import Error
from labelstudio_lite.models import downloads, hardware, tiling
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.errors import DownloadFailed
from labelstudio_lite.models.taught import losses, weights
from labelstudio_lite.models.taught.crops import Batch, Crops
from labelstudio_lite.models.taught.designs import DESIGNS
from labelstudio_lite.models.taught.detector import TaughtDetector
from labelstudio_lite.models.taught.lesson import Lesson
from labelstudio_lite.models.taught.reports import Snapshot, Step
from labelstudio_lite.models.taught.spec import COMPACT, FULL, Architecture, Spec
from labelstudio_lite.progress import Progress

WARM_UP_STEPS = 30
EARLY_LAYERS = ("backbone.conv1", "backbone.bn1", "backbone.layer1")
CHECKPOINT_SECONDS = 5
CHECKPOINT_SHARE = 0.03
"""Checkpoints come further apart if they would take more of the time than this."""
DECAY = 0.05


def fit(
    lesson: Lesson,
    start: Path | None,
    architecture: Architecture | None,
    watched: Sequence[Path],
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
        loss = pupil.learn(batch, elapsed / seconds)
        batch = crops.batch()  # while a GPU is still busy
        if not loss.isfinite() and not pupil.scaler.is_enabled():
            raise Error("Training failed: the loss is no longer a number.")
        elapsed = time.monotonic() - began
        yield Step(pupil.steps, elapsed, loss.item())
        if elapsed >= min(due, seconds):
            stored = weights.stored(pupil.average)
            detector = TaughtDetector(weights.restored(spec, stored), spec, choice) if watched else None

            def scoring(*_: object, at: float = elapsed) -> None:
                progress(at, seconds, "Training")

            found = [tiling.detect(detector, imagery.load(file), progress=scoring) for file in watched if detector]
            yield Snapshot(elapsed, spec, stored, tuple(found))
            due = elapsed + max(CHECKPOINT_SECONDS, (time.monotonic() - began - elapsed) / CHECKPOINT_SHARE)


class Pupil:
    """A network that is being trained."""

    def __init__(self, spec: Spec, start: Path, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype, self.rates, self.steps = device, dtype, DESIGNS[spec.architecture].rates, 0
        self.model = weights.started_from(start, spec)
        self.model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.model).requires_grad_(False)
        """Over about the last tenth of the steps, which is steadier than any one of them."""
        # The first layers find edges and colours, which suit any picture. Leaving them saves a third of each step.
        self.frozen = copy.deepcopy(self.average).eval()
        hardware.fold_batch_norms(self.frozen)
        self.frozen.requires_grad_(False)
        learnt = {name: weight for name, weight in self.model.named_parameters() if not name.startswith(EARLY_LAYERS)}
        self.learnt = list(learnt.values())
        groups = [[weight for name, weight in learnt.items() if name.startswith("backbone") == deep] for deep in (1, 0)]
        self.optimiser = torch.optim.AdamW([{"params": group} for group in groups], weight_decay=DECAY, fused=True)
        self.scaler = torch.GradScaler(device.type, enabled=dtype == torch.float16)
        self._pairs = [
            (mean, own)
            for mean, own in zip(self.average.state_dict().values(), self.model.state_dict().values(), strict=True)
            if own.is_floating_point()
        ]

    def learn(self, given: Batch[NDArray[Any]], spent: float) -> Tensor:
        """One step, when the share `spent` of the time has gone. Gives the loss."""
        self.steps += 1
        pace = min(1, self.steps / WARM_UP_STEPS) * (0.505 + 0.495 * math.cos(math.pi * spent))
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = rate * pace
        batch = given.converted(lambda array: torch.from_numpy(array).to(self.device))
        with hardware.autocast(self.device, self.dtype):
            images = self.model.normalised(batch.pixels)
            loss = losses.loss(self.model, images, self.frozen.early(images), batch)
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.learnt, 10)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        if self.steps % 4 == 1:
            for mean, own in self._pairs:
                mean.lerp_(own, min(1, 60 / self.steps))
        return loss.detach()
