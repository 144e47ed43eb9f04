"""SAM 2 in two halves: the slow encoding of a window, and the quick answer to a prompt in it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers.models.sam2 import modeling_sam2

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Pixels
from labelstudio_lite.models import downloads, hardware, hub
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.sam.prompts import Prompt, Window
from labelstudio_lite.progress import Progress

MEAN, DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], dtype=np.float32)
BOX_CORNERS = (2, 3)
"""SAM's labels for a box's two corners. A click is 1 inside the object, and 0 outside."""
BAND = 256
Encoding = list[Tensor]
Logits = NDArray[np.float32]


class Network:
    def __init__(self, name: Path, choice: ModelChoice, progress: Progress) -> None:
        folder = downloads.model_folder(name, progress)
        progress(0, 0, f"Loading {name.name}")
        if (kind := hub.pretrained(transformers.AutoConfig, name, folder).model_type) not in ("sam2", "sam2_video"):
            raise InputError(name, f"this is a {kind} model, not SAM 2")
        model, report = hub.pretrained(
            transformers.Sam2Model, name, folder, output_loading_info=True, dtype=torch.float32
        )
        if report["missing_keys"]:
            raise InputError(name, f"its weights are incomplete ({min(report['missing_keys'])} is missing)")
        self.between_steps: Callable[[], None] = lambda: None
        """Called many times a second while a window is being encoded."""
        for part in model.vision_encoder.modules():
            if isinstance(part, nn.Linear | nn.Conv2d):
                part.register_forward_pre_hook(lambda *_: self.between_steps())
            elif isinstance(part, modeling_sam2.Sam2MultiScaleAttention):
                part.forward = partial(self._attention, part)
        # The fallback to another of SAM's masks often gives a windscreen or a whole road for a car.
        model.mask_decoder.dynamic_multimask_via_stability = False
        self.runner = hardware.Runner(model, choice, heavy=(), fold=False)
        self.side: int = model.config.prompt_encoder_config.image_size
        with self.runner.running():
            self._positions = model.get_image_wide_positional_embeddings()

    def encode(self, crop: Pixels, side: float) -> Encoding:
        """`crop` fills a square of `side` from its top left corner, as far as the picture goes."""
        factor = self.side / side
        width, height = (max(1, round(length * factor)) for length in crop.shape[1::-1])
        resized = cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)
        values = np.zeros((1, self.side, self.side, 3), np.float32)
        values[0, :height, :width] = (resized - MEAN) / DEVIATION
        with self.runner.running() as model, hardware.autocast(self.runner.device, self.runner.dtype):
            levels = model.get_image_embeddings(torch.from_numpy(values).to(self.runner.device).permute(0, 3, 1, 2))
            return [level.to(self.runner.dtype, copy=True, memory_format=torch.channels_last) for level in levels]

    def decode(self, encoding: Encoding, window: Window, prompt: Prompt, earlier: Logits | None = None) -> Logits:
        """A coarse map over the window that is positive on the object. `earlier` is the map before the last click."""
        corners = zip(prompt.box[::2], prompt.box[1::2], BOX_CORNERS, strict=True) if prompt.box else ()
        marks = np.array([*corners, *prompt.clicks], dtype=np.float32)
        marks[:, :2] = (marks[:, :2] - window[:2]) * self.side / window.side - 0.5  # SAM counts from pixel centres
        device = self.runner.device
        with self.runner.running() as model:
            given = torch.from_numpy(marks).to(device)[None, None]
            hint = None if earlier is None else torch.from_numpy(earlier.clip(-32, 32)).to(device)[None, None]
            # Narrow floats are too coarse for the position of a click.
            sparse, dense = model.prompt_encoder(given[..., :2], given[..., 2].long(), None, hint)
            with hardware.autocast(device, self.runner.dtype):
                masks: Tensor = model.mask_decoder(
                    image_embeddings=encoding[-1],
                    image_positional_embeddings=self._positions,
                    sparse_prompt_embeddings=sparse,
                    dense_prompt_embeddings=dense,
                    multimask_output=False,
                    high_resolution_features=encoding[:-1],
                )[0]
            return masks[0, 0, 0].float().cpu().numpy()

    def _attention(self, layer: Any, hidden_states: Tensor, **_: Any) -> Tensor:
        """The layer's own result. In bands of rows, it is twice as quick on a CPU, and can stop for a click."""
        query, key, value = layer.qkv(hidden_states).chunk(3, dim=-1)
        query = modeling_sam2.do_pool(query, layer.query_stride)
        queries, keys, values = (
            each.flatten(1, 2).unflatten(2, (layer.num_attention_heads, -1)).transpose(1, 2).contiguous()
            for each in (query, key, value)
        )
        if queries.is_cuda:
            bands = [nn.functional.scaled_dot_product_attention(queries, keys, values)]
        else:
            bands = []
            for band in (queries * layer.scale).split(BAND, dim=2):
                self.between_steps()
                bands.append((band @ keys.mT).softmax(-1) @ values)
        result: Tensor = layer.proj(torch.cat(bands, dim=2).transpose(1, 2).reshape(query.shape))
        return result
