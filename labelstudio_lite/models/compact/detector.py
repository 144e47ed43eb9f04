"""Running a model that `train` made."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.labels import LabelClass, Shapes
from labelstudio_lite.models import hardware, merging
from labelstudio_lite.models.compact import weights
from labelstudio_lite.models.compact.spec import read_spec
from labelstudio_lite.models.detector import ModelChoice, ModelInfo, Request
from labelstudio_lite.progress import Progress

TILE = 1024
MAX_IOU = 0.35
PADDING = 116
"""The grey that lay beyond a picture's edge in training."""


class CompactDetector:
    def __init__(self, path: Path, choice: ModelChoice, progress: Progress) -> None:
        spec = read_spec(path)
        assert spec
        self.runner = hardware.Runner(weights.load(path, spec), choice)
        self.names, self.batch = np.array(spec.classes, dtype=object), self.runner.batch
        self.info = ModelInfo(
            architecture="compact Faster R-CNN",
            classes=tuple(map(LabelClass, spec.classes)),
            shape=spec.shape,
            device=self.runner.device_name,
            tile=TILE,
            overlap=float(np.clip(1.6 * max(spec.sizes) / TILE, 0.1, 0.4)),
            threshold=spec.threshold,
            sizes=dict(zip(spec.classes, spec.sizes, strict=True)),
            scales=spec.scales,
            one_class_each=True,
        )

    def detect(self, tiles: Sequence[Pixels], request: Request) -> list[Shapes]:
        height, width = tiles[0].shape[:2]
        padded = np.pad(np.stack(tiles), ((0, 0), (0, -height % 16), (0, -width % 16), (0, 0)), constant_values=PADDING)
        with self.runner.running() as model:
            found = model(torch.from_numpy(padded).to(self.runner.device), request.min_score)
            described, scores = (part.cpu().double().numpy() for part in found)
        return [self._shapes(*pair, request.min_score, (width, height)) for pair in zip(described, scores, strict=True)]

    def _shapes(self, described: Floats, scores: Floats, min_score: float, size: tuple[int, int]) -> Shapes:
        best = scores.max(axis=1)
        keep = (best >= min_score) & (best > 0) & ((described[:, :2] >= 0) & (described[:, :2] <= size)).all(axis=1)
        described = described[keep] * [1, 1, 1, 1, 180 / np.pi]
        labels = self.names[scores[keep].argmax(axis=1)]
        if self.info.shape == "rotated":
            corners = boxes.corners_from_xywha(boxes.in_convention(described, "long-edge"))
            shapes = Shapes.rotated(corners, labels, score=best[keep])
        else:
            bounds = boxes.xyxy_from_corners(boxes.corners_from_xywha(described)).clip(0, size * 2)
            shapes = Shapes.boxes(bounds, labels, score=best[keep])
        return shapes[merging.suppress(shapes, MAX_IOU)]
