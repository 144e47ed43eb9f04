"""Running a model that `train` made."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely
import torch
from torch import Tensor

from labelstudio_lite.geometry import boxes, cutting
from labelstudio_lite.geometry.arrays import Floats, Geometry, Pixels
from labelstudio_lite.labels import Kind, LabelClass, Shapes
from labelstudio_lite.models import hardware, merging, outlines
from labelstudio_lite.models.detector import ModelChoice, ModelInfo, Request
from labelstudio_lite.models.taught import weights
from labelstudio_lite.models.taught.designs import DESIGNS, MASK_CONTEXT
from labelstudio_lite.models.taught.network import RCNN
from labelstudio_lite.models.taught.spec import Spec, read_spec
from labelstudio_lite.progress import Progress

TILE = 1024
MAX_IOU = 0.35
PADDING = 116
"""The grey that lay beyond a picture's edge in training."""
MASKS_AT_ONCE = 256


def from_file(path: Path, choice: ModelChoice, progress: Progress) -> "TaughtDetector":
    spec = read_spec(path)
    assert spec
    return TaughtDetector(weights.load(path, spec), spec, choice)


class TaughtDetector:
    def __init__(self, model: RCNN, spec: Spec, choice: ModelChoice) -> None:
        self.runner, self.design = hardware.Runner(model, choice), DESIGNS[spec.architecture]
        self.names, self.batch = np.array(spec.classes, dtype=object), self.runner.batch
        self.kinds, self.trims = np.array([Kind.named(shape) for shape in spec.shapes]), spec.trims
        self.info = ModelInfo(
            architecture=self.design.title.format("Mask" if model.masker else "Faster"),
            classes=tuple(map(LabelClass, spec.classes)),
            shape=max(spec.shapes, key=Kind.named),
            device=self.runner.device_name,
            tile=TILE,
            overlap=float(np.clip(1.6 * max(spec.sizes) / TILE, 0.1, 0.4)),
            threshold=spec.threshold,
            sizes=dict(zip(spec.classes, spec.sizes, strict=True)),
            scales=spec.scales,
            resolution=spec.resolution,
            bands=spec.bands,
            one_class_each=True,
            shape_by_class=True,
        )

    def detect(self, tiles: Sequence[Pixels], request: Request) -> list[Shapes]:
        (height, width), unit = tiles[0].shape[:2], self.design.coarsest
        margins = (0, 0), (0, -height % unit), (0, -width % unit), (0, 0)
        padded = torch.from_numpy(np.pad(np.stack(tiles), margins, constant_values=PADDING))
        with self.runner.running() as model:
            found = model(padded.to(self.runner.device), request.min_score)
            return [self._shapes(parts, request.min_score, (width, height)) for parts in zip(*found, strict=True)]

    def _shapes(self, found: tuple[Tensor, ...], min_score: float, size: tuple[int, int]) -> Shapes:
        described, scores = (part.cpu().double().numpy() for part in found[:2])
        best = scores.max(axis=1)
        keep = (best >= min_score) & (best > 0) & ((described[:, :2] >= 0) & (described[:, :2] <= size)).all(axis=1)
        described, labels = described[keep] * [1, 1, 1, 1, 180 / np.pi], scores[keep].argmax(axis=1)
        kinds = self.kinds[labels]
        described, upright = boxes.in_convention(described, "long-edge"), kinds == Kind.BOX
        described[upright, 4] = (described[upright, 4] / 90).round() * 90
        corners = boxes.corners_from_xywha(described)
        corners = cutting.trimmed(corners, size) if self.trims else corners
        corners[upright] = boxes.corners_from_xyxy(boxes.xyxy_from_corners(corners[upright]).clip(0, size * 2))
        shapes = Shapes.rotated(corners, self.names[labels], score=best[keep]).replace(kind=kinds.clip(max=1))
        kept = merging.suppress(shapes, MAX_IOU)
        plain, outlined = kept[kinds[kept] != Kind.POLYGON], kept[kinds[kept] == Kind.POLYGON]
        if not len(outlined):
            return shapes[plain]
        traced = self._outlines(found[2], found[3], described[outlined])
        drawn = np.where(shapely.is_empty(traced), shapes[outlined].geometry, np.array(traced, dtype=object))
        return Shapes.concat(
            [shapes[plain], Shapes.polygons(drawn, shapes.label[outlined], score=shapes.score[outlined])]
        )

    def _outlines(self, fine: Tensor, image: Tensor, described: Floats) -> list[Geometry]:
        regions = fine.new_tensor(described * [1, 1, 1, 1, np.pi / 180])
        masker = self.runner.model.get_submodule("masker")
        with hardware.autocast(self.runner.device, self.runner.dtype):
            logits = torch.cat(
                [masker(fine[None], image[None], part[None])[0] for part in regions.split(MASKS_AT_ONCE)]
            )
        return list(map(_traced, logits.cpu().numpy(), described))


def _traced(logits: Floats, box: Floats) -> Geometry:
    """The outline, less stray specks, in the tile's pixels."""
    extent = box[2:4] * MASK_CONTEXT
    points = (1.5 * extent).clip(8, 300).round().astype(int)
    _, parts, facts, _ = cv2.connectedComponentsWithStats((cv2.resize(logits, points.tolist()) > 0).view(np.uint8))
    areas = np.r_[0, facts[1:, cv2.CC_STAT_AREA]]
    outline = outlines.outline((areas > 0.2 * areas.max())[parts])
    return shapely.transform(outline, lambda xy: ((xy / points - 0.5) * extent) @ boxes.rotation(box[4]) + box[:2])
