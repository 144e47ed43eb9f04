"""A small Faster R-CNN whose proposals and regions are rotated.

Boxes are (centre x, centre y, width, height, radians clockwise). A region is sampled along its own axes, so the second
stage sees every object the same way up, without its neighbours. A model of upright boxes keeps every angle at 0.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import resnet18
from torchvision.ops import Conv2dNormActivation

from labelstudio_lite.models.compact.spec import Spec

STRIDE = 8
"""Pixels between proposals."""
REGION_POINTS = 7
REGION_CONTEXT = 1.4
DELTA_UNITS = (0.1, 0.1, 0.2, 0.2, 0.15)
MAX_PROPOSALS = 3000
"""For one tile: about as many objects of the working size as fit in it."""


class CompactRCNN(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.anchor, self.rotated = spec.anchor, spec.shape == "rotated"
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]), persistent=False)
        self.register_buffer("deviation", 255 * torch.tensor([0.229, 0.224, 0.225]), persistent=False)
        self.backbone = resnet18()
        del self.backbone.layer4, self.backbone.fc
        self.lateral4, self.lateral8, self.lateral16 = (
            Conv2dNormActivation(inputs, outputs, 1, activation_layer=None)
            for inputs, outputs in ((64, 64), (128, 96), (256, 96))
        )
        self.blend = Conv2dNormActivation(96, 96)
        self.narrow = Conv2dNormActivation(96, 64, 1, activation_layer=None)
        self.proposer = nn.Sequential(Conv2dNormActivation(96, 64), proposals := nn.Conv2d(64, 7, 1))
        self.region = nn.Sequential(
            nn.Linear(64 * REGION_POINTS**2, 256), nn.LayerNorm(256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
        )
        self.classifier, self.refiner = nn.Linear(256, len(spec.classes) + 1), nn.Linear(256, 5)
        with torch.no_grad():
            assert proposals.bias is not None
            proposals.weight *= 0.1
            proposals.bias.zero_()[0] = -4  # nearly every place is background

    def early(self, pixels: Tensor) -> Tensor:
        """(B, H, W, 3) bytes, with sides that 16 divides, through the layers that training leaves as they are."""
        body, images = self.backbone, ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)
        return body.layer1(body.maxpool(body.bn1(body.conv1(images))).relu_())

    def features(self, early: Tensor) -> tuple[Tensor, Tensor]:
        """The map that regions are sampled from, and (B, 7, H, W) of objectness and coded proposals."""
        middle = self.backbone.layer2(early)
        merged = self.blend(self.lateral8(middle) + _doubled(self.lateral16(self.backbone.layer3(middle))))
        return (self.lateral4(early) + _doubled(self.narrow(merged))).relu_(), self.proposer(merged).float()

    def propose(self, dense: Tensor, least: float, limit: int) -> tuple[Tensor, Tensor]:
        """(B, K, 5) boxes and their objectness. Images with fewer than K are filled up with objectness 0."""
        chance = dense[:, 0].sigmoid()
        # Near-peaks count too, or the stronger of two close neighbours would hide the other.
        peak = (chance >= 0.85 * functional.max_pool2d(chance, 3, 1, 1)) & (chance >= least)
        count = min(limit, max(1, int(peak.sum((1, 2)).max())))
        objectness, cells = (chance * peak).flatten(1).topk(count)
        code = dense[:, 1:].flatten(2).transpose(1, 2).take_along_dim(cells[..., None], 1)
        centre = cell_centres(dense)[cells] + code[..., :2] * STRIDE
        angle = torch.atan2(code[..., 5:], code[..., 4:5]) / 2 * self.rotated
        return torch.cat([centre, self.anchor * code[..., 2:4].clamp(-4, 4).exp(), angle], -1), objectness

    def encode(self, boxes: Tensor, centres: Tensor) -> Tensor:
        """What `propose` turns into `boxes` at cells with these `centres`. Twice the angle has no jump at ±90°."""
        size, angle = (boxes[:, 2:4] / self.anchor).log(), 2 * boxes[:, 4:]
        return torch.cat([(boxes[:, :2] - centres) / STRIDE, size, angle.cos(), angle.sin()], 1)

    def judge(self, fine: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Class logits, background first, and deltas for (B, K, 5) boxes."""
        extent = boxes.new_tensor([fine.shape[3], fine.shape[2]]) * (STRIDE / 2)
        grid = box_points(boxes, REGION_POINTS, REGION_CONTEXT) / extent * 2 - 1
        sampled = functional.grid_sample(fine.float(), grid, align_corners=False)
        hidden = self.region(sampled.transpose(1, 2).flatten(2))
        return self.classifier(hidden).float(), self.refiner(hidden).float()

    def forward(self, pixels: Tensor, min_score: float) -> tuple[Tensor, Tensor]:
        """(B, K, 5) boxes and (B, K, classes) scores. Duplicates are left for the caller to suppress."""
        fine, dense = self.features(self.early(pixels))
        boxes, objectness = self.propose(dense, max(0.02, min_score**2), MAX_PROPOSALS)
        logits, deltas = self.judge(fine, boxes)
        deltas[..., 4] *= self.rotated
        return refined(boxes, deltas), (logits.softmax(-1)[..., 1:] * objectness[..., None]).sqrt()


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def cell_centres(dense: Tensor) -> Tensor:
    """(H * W, 2) x and y in pixels."""
    rows, columns = (torch.arange(size, device=dense.device) for size in dense.shape[2:])
    return (torch.cartesian_prod(rows, columns).flip(1) + 0.5) * STRIDE


def turned(points: Tensor, angle: Tensor) -> Tensor:
    (x, y), cos, sin = points.unbind(-1), angle.cos(), angle.sin()
    return torch.stack([x * cos - y * sin, x * sin + y * cos], -1)


def in_box_units(points: Tensor, boxes: Tensor) -> Tensor:
    """Points along each box's own axes, where its sides are at ±0.5."""
    return turned(points - boxes[..., :2], -boxes[..., 4]) / boxes[..., 2:4]


def box_points(boxes: Tensor, side: int, enlarge: float = 1) -> Tensor:
    """(..., side², 2) points spread evenly over each box."""
    steps = ((torch.arange(side, device=boxes.device) + 0.5) / side - 0.5) * enlarge
    boxes = boxes[..., None, :]
    return turned(torch.cartesian_prod(steps, steps) * boxes[..., 2:4], boxes[..., 4]) + boxes[..., :2]


def refined(boxes: Tensor, deltas: Tensor) -> Tensor:
    deltas = deltas * deltas.new_tensor(DELTA_UNITS)
    centre = boxes[..., :2] + turned(deltas[..., :2] * boxes[..., 2:4], boxes[..., 4])
    size = boxes[..., 2:4] * deltas[..., 2:4].clamp(-2, 2).exp()
    return torch.cat([centre, size, boxes[..., 4:] + deltas[..., 4:]], -1)


def deltas_between(boxes: Tensor, targets: Tensor) -> Tensor:
    """The inverse of `refined`, for whichever description of each target needs the least turn."""
    turn = targets[..., 4:] - boxes[..., 4:]
    quarters = (turn / (torch.pi / 2)).round()
    size = torch.where(quarters % 2 == 1, targets[..., 2:4].flip(-1), targets[..., 2:4])
    deltas = [in_box_units(targets[..., :2], boxes), (size / boxes[..., 2:4]).log(), turn - quarters * torch.pi / 2]
    return torch.cat(deltas, -1) / boxes.new_tensor(DELTA_UNITS)
