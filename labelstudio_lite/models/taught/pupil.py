"""One step of learning."""

import copy
import math
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from labelstudio_lite.models import hardware
from labelstudio_lite.models.taught import losses, weights, whitening
from labelstudio_lite.models.taught.batches import Batch
from labelstudio_lite.models.taught.designs import DESIGNS
from labelstudio_lite.models.taught.spec import Spec

WARM_UP_STEPS = 30
WEIGHT_DECAY = 0.1
EARLY_LAYERS = ("backbone.conv1", "backbone.bn1", "backbone.layer1")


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
        matrices, rest = (
            [{"params": [weight for weight in group if whitening.suits(weight) == wanted]} for group in groups]
            for wanted in (True, False)
        )
        self.optimisers = (
            whitening.Whitened(matrices, WEIGHT_DECAY, dtype),
            torch.optim.AdamW(rest, weight_decay=WEIGHT_DECAY, fused=True),
        )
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
        batch = given.converted(lambda array: torch.from_numpy(array).to(self.device))
        with hardware.autocast(self.device, self.dtype):
            images = self.model.normalised(batch.pixels)
            loss = losses.loss(self.model, images, self.frozen.early(images), batch)
        self.model.zero_grad()
        self.scaler.scale(loss).backward()
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(self.learnt, 10)
        for optimiser in self.optimisers:
            for group, rate in zip(optimiser.param_groups, self.rates, strict=True):
                group["lr"] = rate * pace
            self.scaler.step(optimiser)
        self.scaler.update()
        if self.steps % 4 == 1:
            for mean, own in self._pairs:
                mean.lerp_(own, min(1, 60 / self.steps))
        return loss.detach()
