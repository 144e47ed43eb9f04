"""SAHI's side of `predict.py`, which runs this in an environment of its own. Prints seconds and counts as JSON."""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection import FasterRCNN, MaskRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import nms

from labelstudio_lite import paths
from labelstudio_lite.models.taught import weights
from labelstudio_lite.models.taught.detector import PADDING
from labelstudio_lite.models.taught.regions import box_points
from labelstudio_lite.models.taught.spec import read_spec


class Starter(nn.Module):
    """The plain float32 network with a torchvision detector's interface, which has upright boxes only."""

    def __init__(self, min_score: float, scale: float) -> None:
        super().__init__()
        file = paths.resource("starter.safetensors")
        self.spec, self.min_score, self.scale = read_spec(file), min_score, scale
        self.network = weights.load(file, self.spec)

    def forward(self, images: list[Tensor]) -> list[dict[str, Tensor]]:
        small = functional.interpolate(images[0][None], scale_factor=self.scale, mode="bilinear", antialias=True)
        padded = functional.pad(small * 255, (0, -small.shape[3] % 16, 0, -small.shape[2] % 16), value=PADDING)
        [boxes], [chances] = self.network(padded.permute(0, 2, 3, 1), self.min_score)
        scores, labels = chances.max(dim=1)
        boxes, scores, labels = (column[scores >= self.min_score] for column in (boxes, scores, labels))
        corners = box_points(boxes, 2, 2) / self.scale
        bounds = torch.cat([corners.amin(1), corners.amax(1)], 1).clamp(min=0)
        keep = nms(bounds, scores, 0.5)
        return [{"boxes": bounds[keep], "scores": scores[keep], "labels": labels[keep] + 1}]


def stock(file: Path, min_score: float) -> tuple[nn.Module, list[str]]:
    """Built as torchvision builds it for its COCO weights, with our threshold and cap."""
    saved = torch.load(file)
    kind, names = MaskRCNN if file.stem == "maskrcnn" else FasterRCNN, saved["classes"]
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None)
    model = kind(backbone, len(names) + 1, box_score_thresh=min_score, box_detections_per_img=1000)
    model.load_state_dict(saved["model"])
    model.register_forward_hook(lambda _model, _images, found: [without_empty_masks(each) for each in found])
    return model, names


def without_empty_masks(found: dict[str, Tensor]) -> dict[str, Tensor]:
    """SAHI stops with an error at a mask that has no outline. Only each mask's own box is searched, for speed."""
    if "masks" not in found:
        return found
    boxes = zip(found["masks"].cpu(), found["boxes"].int().tolist(), strict=True)
    parts = (mask[0, top : bottom + 1, left : right + 1] > 0.5 for mask, (left, top, right, bottom) in boxes)
    keep = [bool((part[1:, 1:] & part[:-1, 1:] & part[1:, :-1] & part[:-1, :-1]).any()) for part in parts]
    return found if all(keep) else {key: column[torch.tensor(keep)] for key, column in found.items()}


def main(model: str, device: str, files: list[str], min_score: float, scale: float, tile: int, overlap: float) -> None:
    is_starter = model == "starter"
    network, names = (
        (starter := Starter(min_score, scale), starter.spec.classes) if is_starter else stock(Path(model), min_score)
    )
    mapping = {str(number): name for number, name in enumerate(names, 1)}
    detector = AutoDetectionModel.from_pretrained(
        "torchvision", model=network, device=device, confidence_threshold=min_score, category_mapping=mapping
    )
    side = round(tile / scale)
    detector.perform_inference(np.ascontiguousarray(cv2.imread(files[0])[:side, :side, ::-1]))
    seconds, found = [], []
    for file in files:
        began = time.perf_counter()
        # We look at the whole picture too, except with starter, which knows objects at one size only.
        result = get_sliced_prediction(
            file, detector, side, side, overlap, overlap, perform_standard_pred=not is_starter, verbose=0
        )
        seconds.append(time.perf_counter() - began)
        found.append(len(result.object_prediction_list))
    print(json.dumps({"seconds": seconds, "detections": found}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
