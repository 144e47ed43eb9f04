"""Fine-tune torchvision's Mask R-CNN ResNet-50-FPN against the clock, to give `predict.py` realistic weights.

    python benchmarks/stock_recipe.py LABELS WEIGHTS_FOLDER --images PICTURES --minutes 10

It writes `maskrcnn.pth` and, from the same weights less the mask head, `fasterrcnn.pth`. The ImageNet backbone stays
frozen; the pyramid and the heads learn from small crops. Each label's own shape is its mask.
"""

import argparse
import copy
import math
import time
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

import labelstudio_lite as lsl
from labelstudio_lite import imagery
from labelstudio_lite.geometry.arrays import Pixels
from labelstudio_lite.models import downloads, hardware
from labelstudio_lite.progress import silent

BACKBONE = "timm/resnet50.a1_in1k"
CROP, RATE, WARM_UP_STEPS = 256, 3e-4, 50
LEARNING_PARTS = ("backbone.fpn", "rpn.head", "roi_heads.box_head", "roi_heads.mask_head", "roi_heads.mask_predictor")
FEWER_REGIONS = {
    "rpn_pre_nms_top_n_train": 300,
    "rpn_post_nms_top_n_train": 200,
    "box_batch_size_per_image": 64,
    "box_positive_fraction": 0.125,
}


def crop(pixels: Pixels, shapes: lsl.Shapes, names: list[str], random: np.random.Generator) -> tuple[Tensor, dict]:
    """A turned crop and its target. Two in three lie near an object; the others can be anywhere."""
    if len(shapes) and random.random() < 2 / 3:
        centre = random.choice(shapes.corners).mean(axis=0) + random.uniform(-0.4, 0.4, 2) * CROP
    else:
        centre = random.uniform(0, pixels.shape[1::-1])
    matrix = cv2.getRotationMatrix2D(centre.tolist(), random.uniform(0, 360), random.uniform(0.85, 1.2))
    matrix[:, 2] += CROP / 2 - centre
    image = cv2.warpAffine(pixels, matrix, (CROP, CROP), borderValue=(116,) * 3) * random.uniform(0.7, 1.3)
    shapes = shapes.transformed(matrix[:, :2].T, matrix[:, 2])
    shapes = shapes[shapes.centred_in([0, 0, CROP, CROP])]
    masks = np.zeros((len(shapes), CROP, CROP), np.uint8)
    for mask, corners in zip(masks, shapes.corners, strict=True):
        cv2.fillConvexPoly(mask, (corners - 0.5).round().astype(np.int32), 1)
    target = {
        "boxes": torch.tensor(shapes.bounds.clip(0, CROP), dtype=torch.float32),
        "labels": torch.tensor(shapes.label_index(names) + 1),
        "masks": torch.from_numpy(masks),
    }
    return torch.tensor(image.clip(0, 255) / 255, dtype=torch.float32).permute(2, 0, 1), target


def train(dataset: lsl.Dataset, seconds: float, device: torch.device) -> dict[str, Tensor]:
    torch.manual_seed(0)
    random, names = np.random.default_rng(0), dataset.class_names
    examples = [(imagery.load(image.file), shapes) for image, shapes in dataset]
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None, trainable_layers=0)
    imagenet = safetensors.torch.load_file(downloads.from_hub(BACKBONE, "model.safetensors", silent))
    backbone.body.load_state_dict({key: value for key, value in imagenet.items() if not key.startswith("fc.")})
    model = MaskRCNN(backbone, len(names) + 1, min_size=CROP, max_size=CROP, **FEWER_REGIONS)
    unfolded = copy.deepcopy(backbone.body)
    hardware.fold_batch_norms(backbone.body)
    model.to(device, memory_format=torch.channels_last)
    if device.type == "cpu":  # half precision on CUDA would need its loss scaled
        for part in ("backbone.body", *LEARNING_PARTS):
            hardware.narrow(model.get_submodule(part), device, hardware.fast_type(device))
    backbone.body.requires_grad_(False)
    optimiser = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], fused=True)
    began, step, average = time.monotonic(), 0, 0.0
    while (spent := (time.monotonic() - began) / seconds) < 1:
        step += 1
        optimiser.param_groups[0]["lr"] = RATE * min(1, step / WARM_UP_STEPS) * (0.5 + 0.5 * math.cos(math.pi * spent))
        image, target = crop(*examples[random.integers(len(examples))], names, random)
        loss = sum(model([image.to(device)], [{key: value.to(device) for key, value in target.items()}]).values())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        average += (loss.item() - average) / min(step, 50)
        if step % 50 == 0:
            print(f"step {step}, {spent:.0%} of the time, loss {average:.3f}", flush=True)
    backbone.body = unfolded
    return {key: value.cpu().contiguous() for key, value in model.state_dict().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    dataset = lsl.load(given.labels, images=given.images)
    given.folder.mkdir(parents=True, exist_ok=True)
    weights = train(dataset, 60 * given.minutes, hardware.choose_device(given.device))
    boxes_only = {key: value for key, value in weights.items() if not key.startswith("roi_heads.mask")}
    for name, content in (("maskrcnn", weights), ("fasterrcnn", boxes_only)):
        torch.save({"model": content, "classes": dataset.class_names}, given.folder / f"{name}.pth")


if __name__ == "__main__":
    main()
