"""Building the torchvision network that a checkpoint's weights belong to."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torchvision import models
from torchvision.models.detection._utils import overwrite_eps
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import FrozenBatchNorm2d

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.models.catalog import TORCHVISION
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.stock.checkpoints import Weights

_RCNN = "roi_heads.box_predictor.cls_score.bias"
_DENSE = "head.classification_head.cls_logits.bias"
_MASK = "roi_heads.mask_predictor.mask_fcn_logits.bias"
_V2 = "roi_heads.box_head.0.0.weight"
# Each architecture, the weights that tell it from those below it, and for the first of them its rows for each class.
_SIGNS = (
    ("maskrcnn_resnet50_fpn_v2", (_RCNN, _MASK, _V2), 1),
    ("maskrcnn_resnet50_fpn", (_RCNN, _MASK), 1),
    ("fasterrcnn_resnet50_fpn_v2", (_RCNN, _V2), 1),
    ("fasterrcnn_mobilenet_v3_large_fpn", (_RCNN, "backbone.body.0.0.weight"), 1),
    ("fasterrcnn_resnet50_fpn", (_RCNN,), 1),
    ("fcos_resnet50_fpn", (_DENSE, "head.regression_head.bbox_ctrness.bias"), 1),
    ("retinanet_resnet50_fpn_v2", (_DENSE, "head.classification_head.conv.0.1.weight"), 9),
    ("retinanet_resnet50_fpn", (_DENSE,), 9),
    ("ssd300_vgg16", ("head.classification_head.module_list.0.bias",), 4),
    ("ssdlite320_mobilenet_v3_large", ("head.classification_head.module_list.0.1.bias",), 6),
)
_OTHER_RESNETS = {(2, False): "resnet18", (6, False): "resnet34", (23, True): "resnet101", (36, True): "resnet152"}
"""By the number of blocks in the third stage, and whether they are bottlenecks."""
_EXACT_NORMS = ("fasterrcnn_resnet50_fpn", "maskrcnn_resnet50_fpn", "retinanet_resnet50_fpn")
"""With COCO weights, torchvision gives these a batch-norm epsilon of 0."""


@dataclass(frozen=True)
class Built:
    model: Any
    architecture: str
    class_count: int
    """With the background."""
    assumed: tuple[str, ...]


def build(path: Path, weights: Weights, choice: ModelChoice) -> Built:
    if choice.architecture not in (None, *TORCHVISION):
        raise Error(f"There is no architecture called {choice.architecture}. Choose from {', '.join(TORCHVISION)}.")
    found = next((sign for sign in _SIGNS if all(key in weights for key in sign[1])), None)
    if found is None:
        raise InputError(path, "these are not the weights of a torchvision detector")
    official = next((name for name in TORCHVISION if coco_file(name).name == path.name), None)
    name, count, assumed = choice.architecture or official or found[0], len(weights[found[1][0]]) // found[2], []
    if name == "fasterrcnn_mobilenet_v3_large_fpn" and not (choice.architecture or official):
        assumed.append("The 800 px MobileNet variant, whose weights look the same as the 320 px one's.")
    try:
        model = _empty(name, count, weights)
        assumed += _set_anchors(path, model, weights, choice)
        _freeze_norms(model.backbone, weights)
        # Fine-tuning scripts often give the mask predictor another width.
        if (hidden := weights.get("roi_heads.mask_predictor.conv5_mask.bias")) is not None and "mask" in name:
            model.roi_heads.mask_predictor = type(model.roi_heads.mask_predictor)(256, len(hidden), count)
        model.load_state_dict({key: value for key, value in weights.items() if "roi_heads.keypoint" not in key})
    except (RuntimeError, ValueError) as error:
        cause = str(error).strip().splitlines()[:2][-1].strip()[:160]
        raise InputError(path, f"the weights do not fit torchvision's {name} ({cause})") from error
    if official in _EXACT_NORMS:
        overwrite_eps(model, 0.0)
    return Built(model, name, count, tuple(assumed))


def coco_weights(name: str) -> Any:
    return models.get_model_weights(name).DEFAULT


def coco_file(name: str) -> Path:
    """Where torchvision keeps an architecture's COCO weights."""
    return Path(torch.hub.get_dir(), "checkpoints", coco_weights(name).url.rpartition("/")[2])


def _empty(name: str, count: int, weights: Weights) -> Any:
    model = models.get_model(name, weights=None, weights_backbone=None, num_classes=count)
    blocks = {match[1] for key in weights if (match := re.match(r"backbone\.body\.layer3\.(\d+)", key))}
    resnet = _OTHER_RESNETS.get((len(blocks), "backbone.body.layer3.0.conv3.weight" in weights))
    if resnet and name.endswith("rcnn_resnet50_fpn"):
        model.backbone = resnet_fpn_backbone(backbone_name=resnet, weights=None, trainable_layers=5)
    return model


def _freeze_norms(backbone: nn.Module, weights: Weights) -> None:
    """Build each batch norm as the kind that it was trained as: a frozen one saves no count of batches."""
    for name, norm in list(backbone.named_modules()):
        if isinstance(norm, nn.BatchNorm2d) and f"backbone.{name}.num_batches_tracked" not in weights:
            backbone.set_submodule(name, FrozenBatchNorm2d(norm.num_features, norm.eps))


def _set_anchors(path: Path, model: Any, weights: Weights, choice: ModelChoice) -> list[str]:
    """Weights say how many anchors each place has, but not their sizes."""
    if not hasattr(model, "rpn"):
        if choice.anchor_sizes or choice.anchor_ratios:
            raise InputError(path, "anchors can be changed only for Faster R-CNN and Mask R-CNN")
        return ["torchvision's usual anchors."]
    usual, head = model.rpn.anchor_generator, model.rpn.head
    sizes, ratios, given = usual.sizes, choice.anchor_ratios or usual.aspect_ratios[0], choice.anchor_sizes
    count = len(weights.get("rpn.head.cls_logits.bias", ()))
    if given and len(given) * len(ratios) == count:
        sizes = (given,) * len(sizes)
    elif given and len(given) % len(sizes) == 0:
        each = len(given) // len(sizes)
        sizes = tuple(given[start : start + each] for start in range(0, len(given), each))
    elif given:
        raise InputError(path, f"give the same number of anchor sizes for each of its {len(sizes)} levels")
    if len(sizes[0]) * len(ratios) != count:
        cause = f"it has {count} anchors at each place, not {len(sizes[0]) * len(ratios)}"
        raise InputError(path, f"{cause}. Give the anchor sizes and ratios that it was trained with")
    model.rpn.anchor_generator = AnchorGenerator(sizes, (ratios,) * len(sizes))
    channels = head.cls_logits.in_channels
    head.cls_logits, head.bbox_pred = nn.Conv2d(channels, count, 1), nn.Conv2d(channels, 4 * count, 1)
    listed = [", ".join(f"{value:g}" for value in values) for values in (dict.fromkeys(sum(sizes, ())), ratios)]
    return [] if given else [f"Anchor sizes {listed[0]}, and ratios {listed[1]}."]
