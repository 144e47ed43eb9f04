"""Running a torchvision detector."""

import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import shapely
import torch
from torch import Tensor
from torchvision import models
from torchvision.models.detection import roi_heads
from torchvision.models.detection.transform import resize_boxes
from torchvision.ops import MultiScaleRoIAlign

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.geometry.arrays import Geometry, Pixels
from labelstudio_lite.labels import LabelClass, Shapes
from labelstudio_lite.models import downloads, hardware, outlines
from labelstudio_lite.models.catalog import TORCHVISION
from labelstudio_lite.models.detector import ModelChoice, ModelInfo, Request
from labelstudio_lite.models.errors import DownloadFailed
from labelstudio_lite.models.stock import architectures, checkpoints
from labelstudio_lite.models.stock.architectures import Built
from labelstudio_lite.models.stock.pooling import RowPool
from labelstudio_lite.progress import Progress

MAX_DETECTIONS = 1000
"""In one tile, which is as many as an R-CNN proposes. torchvision's own cap is 100."""
_NOT_CLASSES = ("__background__", "background", "N/A")
_HEAVY_PARTS = ("backbone", "head", "rpn.head", "roi_heads.box_head", "roi_heads.mask_head", "roi_heads.mask_predictor")


def from_coco(name: Path, choice: ModelChoice, progress: Progress) -> "StockDetector":
    weights, file = architectures.coco_weights(str(name)), architectures.coco_file(str(name))
    socket.setdefaulttimeout(30)
    try:
        # torchvision's builder sets up batch norm to suit the weights, but can report only to a terminal.
        with mock.patch("torch.hub.tqdm", downloads.reporting_bar(TORCHVISION[str(name)], progress)):
            model = models.get_model(str(name), weights=weights)
    except Error:
        raise
    except Exception as error:
        remedy = f"Fetch {weights.url} and save it as {file}, or use the starter model, which needs no download."
        if file.exists():
            raise DownloadFailed(f"{file}: the file is damaged. {remedy}") from error
        raise DownloadFailed(f"Could not download the weights ({getattr(error, 'reason', error)}). {remedy}") from error
    names = tuple(weights.meta["categories"])
    return StockDetector(Built(model, str(name), len(names), ()), name, names, choice)


def from_checkpoint(path: Path, choice: ModelChoice, progress: Progress) -> "StockDetector":
    weights, names = checkpoints.read(path)
    built = architectures.build(path, weights, choice)
    return StockDetector(built, path, names if built.class_count - len(names) in (0, 1) else (), choice)


class StockDetector:
    def __init__(self, built: Built, source: Path, names: tuple[str, ...], choice: ModelChoice) -> None:
        model, assumed = built.model, list(built.assumed)
        self.names = _class_names(built, source, choice.class_names or names, assumed)
        transform = model.transform
        if choice.input_size and transform.fixed_size:
            raise InputError(source, f"this architecture takes only {transform.fixed_size[0]} px")
        self.tile = choice.input_size or transform.min_size[-1]
        self.longest = round(transform.max_size * self.tile / transform.min_size[-1])
        if source.is_absolute() and not (choice.input_size or transform.fixed_size):
            assumed.append(f"Input size {self.tile} px, as torchvision trains by default.")
        self.heads = getattr(model, "roi_heads", model)
        self.heads.detections_per_img = MAX_DETECTIONS
        transform.postprocess = _boxes_only
        self.runner = hardware.Runner(model, choice, _HEAVY_PARTS)
        if self.runner.device.type == "cpu" and not choice.exact:
            for name, part in list(self.heads.named_children()):
                if isinstance(part, MultiScaleRoIAlign):
                    setattr(self.heads, name, RowPool(part))
        self.mask_pool = getattr(self.heads, "mask_roi_pool", None)
        self.batch = self.runner.batch
        ids = {name: index for index, name in reversed(list(enumerate(self.names))) if name}
        self.info = ModelInfo(
            architecture=built.architecture,
            classes=tuple(LabelClass(name, source_id=ids[name]) for name in sorted(ids, key=ids.__getitem__)),
            shape="polygon" if self.mask_pool else "box",
            device=self.runner.device_name,
            tile=self.tile,
            fixed_tile=bool(transform.fixed_size),
            longest_side=self.longest,
            assumed=tuple(assumed),
        )

    def detect(self, tiles: Sequence[Pixels], request: Request) -> list[Shapes]:
        size = tiles[0].shape[:2]
        with self.runner.running() as model:
            least, most = (self.tile, self.longest) if request.own_resize else (min(size), max(size))
            model.transform.min_size, model.transform.max_size = (least,), most
            self.heads.score_thresh = request.min_score
            self.heads.mask_roi_pool = self.mask_pool if request.masks else None
            images = torch.from_numpy(np.stack(tiles)).to(self.runner.device).permute(0, 3, 1, 2) / 255
            return [self._shapes({key: v.cpu() for key, v in found.items()}, size) for found in model(list(images))]

    def _shapes(self, found: dict[str, Tensor], size: tuple[int, ...]) -> Shapes:
        labels, scores, bounds = self.names[found["labels"].numpy()], found["scores"].numpy(), found["boxes"].numpy()
        shapes = Shapes.boxes(bounds, labels, score=scores)
        if "masks" in found:
            shapes = outlines.in_place_of(shapes, _outlines(found["masks"], found["boxes"], size))
        return shapes[(labels != "") & (bounds[:, 2:] > bounds[:, :2]).all(axis=1)]


def _class_names(built: Built, source: Path, names: tuple[str, ...], assumed: list[str]) -> Any:
    """A name for each of the network's labels; empty for those that stand for nothing."""
    count = built.class_count
    # The dense heads have no background, though most people train them as if label 0 were.
    uses_zero = built.architecture.startswith(("retinanet", "fcos"))
    if not names and count == 91:
        names = tuple(architectures.coco_weights(built.architecture).meta["categories"])
        assumed.append("COCO's class names, since it has as many classes.")
    elif not names:
        names = tuple(f"class {number}" for number in range(not uses_zero, count))
        assumed.append("Numbers for class names, since the file holds none.")
    if len(names) == count - 1:
        names = ("", *names)
    if len(names) != count:
        raise InputError(
            source, f"it has {count - 1} classes besides the background, but {len(names)} names were given"
        )
    real = [name if name not in _NOT_CLASSES and (index or uses_zero) else "" for index, name in enumerate(names)]
    return np.array(real, dtype=object)


def _boxes_only(results: list[dict[str, Tensor]], resized: list[Any], original: list[Any]) -> list[dict[str, Tensor]]:
    """In place of torchvision's last step, which would paste each mask on a canvas as large as the tile."""
    sizes = zip(results, resized, original, strict=True)
    return [found | {"boxes": resize_boxes(found["boxes"], seen, given)} for found, seen, given in sizes]


def _outlines(masks: Tensor, bounds: Tensor, size: tuple[int, ...]) -> list[Geometry]:
    """The pixels that torchvision would paste, traced within each box."""
    padded, growth = roi_heads.expand_masks(masks, padding=1)
    result = []
    for mask, box in zip(padded, roi_heads.expand_boxes(bounds, growth).long(), strict=True):
        low = box[:2].clamp(min=0)
        (left, top), (right, bottom) = low.tolist(), (box[2:] + 1).tolist()
        height, width = max(0, min(bottom, size[0]) - top), max(0, min(right, size[1]) - left)
        pasted = roi_heads.paste_mask_in_image(mask[0], box - low.repeat(2), height, width)
        result.append(outlines.outline((pasted > 0.5).numpy(), (left, top)) if pasted.numel() else shapely.Polygon())
    return result
