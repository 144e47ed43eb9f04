"""Training the compact network against the clock."""

import copy
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from labelstudio_lite import paths
from labelstudio_lite.errors import Error
from labelstudio_lite.models import downloads, hardware
from labelstudio_lite.models.compact import losses, weights
from labelstudio_lite.models.compact.crops import Crops
from labelstudio_lite.models.compact.lesson import Lesson, Step
from labelstudio_lite.models.compact.network import CompactRCNN
from labelstudio_lite.models.errors import DownloadFailed
from labelstudio_lite.progress import Progress

BACKBONE = "timm/resnet18.a1_in1k"
BATCH = 8
BACKBONE_RATE, HEAD_RATE = 6e-4, 2e-3
WARM_UP_STEPS = 30
CHECKPOINT_SECONDS = 60
EARLY_LAYERS = ("backbone.conv1", "backbone.bn1", "backbone.layer1")


def fit(
    lesson: Lesson, checkpoint: Path, seconds: float, device: str, seed: int, progress: Progress
) -> Iterator[Step | str]:
    """Learn for `seconds`, yielding steps and notes. The model so far is kept in `checkpoint`."""
    place = hardware.choose_device(device)
    try:
        start = downloads.from_hub(BACKBONE, "model.safetensors", progress)
    except DownloadFailed:
        start = paths.resource("starter.safetensors")
        yield f"{BACKBONE} could not be downloaded, so training began from the starter model."
    torch.manual_seed(seed)
    model = CompactRCNN(lesson.spec)
    _start_from(model, start)
    model.to(place, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # The first layers find edges and colours, which suit any picture. Leaving them saves a third of each step.
    frozen = copy.deepcopy(model).eval()
    hardware.fold_batch_norms(frozen)
    learnt = {name: weight for name, weight in model.named_parameters() if not name.startswith(EARLY_LAYERS)}
    groups = [[weight for name, weight in learnt.items() if name.startswith("backbone") == deep] for deep in (1, 0)]
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], weight_decay=0.05, fused=True)
    dtype = hardware.fast_type(place)
    scaler = torch.GradScaler(place.type, enabled=dtype == torch.float16)
    crops = Crops(lesson, seed)
    began = saved = time.monotonic()
    step, elapsed = 0, 0.0
    while not step or elapsed < seconds:
        progress(elapsed, seconds, "Training")
        step += 1
        pace = min(1, step / WARM_UP_STEPS) * (0.505 + 0.495 * math.cos(math.pi * elapsed / seconds))
        for group, rate in zip(optimiser.param_groups, (BACKBONE_RATE, HEAD_RATE), strict=True):
            group["lr"] = rate * pace
        batch = [crops.draw() for _ in range(BATCH)]
        pixels = torch.from_numpy(np.stack([crop for crop, _, _ in batch])).to(place)
        truths = [
            (torch.tensor(b, dtype=torch.float32, device=place), torch.tensor(c, device=place)) for _, b, c in batch
        ]
        with hardware.autocast(place, dtype):
            with torch.no_grad():
                early = frozen.early(pixels)
            loss = losses.loss(model, early, truths)
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(learnt.values(), 10)
        scaler.step(optimiser)
        scaler.update()
        if not scaler.is_enabled() and not loss.isfinite():
            raise Error("Training failed: the loss is no longer a number.")
        elapsed = time.monotonic() - began
        if elapsed >= seconds or time.monotonic() - saved > CHECKPOINT_SECONDS:
            weights.save(model, lesson.spec, checkpoint)
            saved = time.monotonic()
        yield Step(step, elapsed, loss.item())


def _start_from(model: CompactRCNN, file: Path) -> None:
    """Take what fits from an ImageNet ResNet-18, or from one of our models. Classes are always learnt anew."""
    given, own = safetensors.torch.load_file(file), model.state_dict()
    given |= {f"backbone.{name}": tensor for name, tensor in given.items()}
    model.load_state_dict({name: given[name] for name in own if name in given and "classifier" not in name}, False)
