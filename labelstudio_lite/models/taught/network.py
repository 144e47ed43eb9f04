"""A Faster R-CNN whose proposals and regions are rotated, with a mask head where a class is drawn as polygons.

A region is sampled along its own axes, so the second stage sees every object the same way up, without its neighbours.
A model of upright boxes keeps every angle at 0.
"""

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

from labelstudio_lite.models.taught import regions
from labelstudio_lite.models.taught.designs import DESIGNS, MASK_CONTEXT, MASK_SIDE, STRIDE
from labelstudio_lite.models.taught.spec import Spec

REGION_POINTS, REGION_CONTEXT = 7, 1.4
PROPOSAL_STEP = 64
MAX_PROPOSALS = 3000
"""For one tile: about as many objects of the working size as fit in it."""


class RCNN(nn.Module):
    mean: Tensor
    deviation: Tensor
    anchors: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        design, self.turns = DESIGNS[spec.architecture], spec.turns
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]), persistent=False)
        self.register_buffer("deviation", 255 * torch.tensor([0.229, 0.224, 0.225]), persistent=False)
        self.register_buffer("anchors", torch.tensor(spec.anchors, dtype=torch.float32), persistent=False)
        self.backbone = torchvision.models.get_model(design.backbone)
        self.backbone.fc = None
        self.lateral4 = _pointwise(design.stages[0], design.fine)
        self.lateral8, self.lateral16, *deepest = (_pointwise(inputs, design.pyramid) for inputs in design.stages[1:])
        self.lateral32 = deepest[0] if deepest else None
        if not deepest:
            self.backbone.layer4 = None
        self.blend = Conv2dNormActivation(design.pyramid, design.pyramid)
        self.narrow = _pointwise(design.pyramid, design.fine)
        proposals = nn.Conv2d(design.fine, 7 * len(spec.anchors), 1)
        self.proposer = nn.Sequential(Conv2dNormActivation(design.pyramid, design.fine), proposals)
        hidden = design.hidden
        self.region = nn.Sequential(
            nn.Linear(design.fine * REGION_POINTS**2, hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
        )
        self.classifier, self.refiner = nn.Linear(hidden, len(spec.classes) + 1), nn.Linear(hidden, 5)
        self.masker = MaskHead(design.fine) if "polygon" in spec.shapes else None
        with torch.no_grad():
            assert proposals.bias is not None
            proposals.weight *= 0.1
            proposals.bias.zero_()[::7] = -4  # nearly every place is background

    def normalised(self, pixels: Tensor) -> Tensor:
        """(B, H, W, 3) bytes as (B, 3, H, W) images."""
        return ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)

    def early(self, images: Tensor) -> Tensor:
        """Through the layers that training leaves as they are."""
        body = self.backbone
        return body.layer1(body.maxpool(body.bn1(body.conv1(images))).relu_())

    def features(self, early: Tensor) -> tuple[Tensor, Tensor]:
        """The map that regions are sampled from, and (B, anchors, 7, H, W) of objectness and coded proposals."""
        middle = self.backbone.layer2(early)
        late = self.backbone.layer3(middle)
        coarse = self.lateral16(late)
        if self.lateral32:
            coarse = coarse + _doubled(self.lateral32(self.backbone.layer4(late)))
        merged = self.blend(self.lateral8(middle) + _doubled(coarse))
        fine = (self.lateral4(early) + _doubled(self.narrow(merged))).relu_()
        return fine, self.proposer(merged).float().unflatten(1, (-1, 7))

    def propose(self, dense: Tensor, least: float, limit: int) -> tuple[Tensor, Tensor]:
        """(B, K, 5) boxes and their objectness. Images with fewer than K are filled up with objectness 0."""
        chance = dense[:, :, 0].sigmoid()
        # Near-peaks count too, or the stronger of two close neighbours would hide the other.
        peak = (chance >= 0.85 * functional.max_pool2d(chance, 3, 1, 1)) & (chance >= least)
        # Rounded up, since the CPU's kernels are kept for every size that they have met.
        most = PROPOSAL_STEP * (int(peak.flatten(1).sum(1).max()) // PROPOSAL_STEP + 1) if least else limit
        count = min(limit, most, chance[0].numel())
        objectness, places = (chance * peak).flatten(1).topk(count)
        code = dense[:, :, 1:].movedim(2, -1).flatten(1, 3).take_along_dim(places[..., None], 1)
        cells = cell_centres(dense)
        centre = cells[places % len(cells)] + code[..., :2] * STRIDE
        size = self.anchors[places // len(cells)] * code[..., 2:4].clamp(-4, 4).exp()
        return torch.cat([centre, size, torch.atan2(code[..., 5:], code[..., 4:5]) / 2 * self.turns], -1), objectness

    def judge(self, fine: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Class logits, background first, and deltas for (B, K, 5) boxes."""
        hidden = self.region(regions.sampled(fine, STRIDE // 2, boxes, REGION_POINTS, REGION_CONTEXT).flatten(2))
        return self.classifier(hidden).float(), self.refiner(hidden).float()

    def forward(self, pixels: Tensor, min_score: float) -> tuple[Tensor, ...]:
        """(B, K, 5) boxes, (B, K, classes) scores and what a mask head needs. Duplicates are left to the caller."""
        images = self.normalised(pixels)
        fine, dense = self.features(self.early(images))
        boxes, objectness = self.propose(dense, max(0.02, min_score**2), MAX_PROPOSALS)
        logits, deltas = self.judge(fine, boxes)
        deltas[..., 4] *= self.turns
        scores = (logits.softmax(-1)[..., 1:] * objectness[..., None]).sqrt()
        return regions.refined(boxes, deltas), scores, *((fine, images) if self.masker else ())


class MaskHead(nn.Module):
    """Finds the object in the features, then settles its edge on the pixels themselves."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*(Conv2dNormActivation(channels, channels, dilation=reach) for reach in (1, 2, 1)))
        self.enlarge = nn.Sequential(nn.Conv2d(channels, 4 * 13, 1), nn.PixelShuffle(2))
        self.edge = nn.Sequential(Conv2dNormActivation(16, 16), nn.Conv2d(16, 1, 3, padding=1))

    def forward(self, fine: Tensor, images: Tensor, boxes: Tensor) -> Tensor:
        """(B, K, side, side) logits over (B, K, 5) boxes. A row runs along its box's width."""

        def patches(features: Tensor, stride: int, side: int) -> Tensor:
            values = regions.sampled(features, stride, boxes, side, MASK_CONTEXT).flatten(0, 1)
            return values.unflatten(-1, (side, side)).mT.contiguous(memory_format=torch.channels_last)

        rough = self.enlarge(self.body(patches(fine, STRIDE // 2, MASK_SIDE // 2)))
        logits = self.edge(torch.cat([rough, patches(images, 1, MASK_SIDE)], 1))
        return logits[:, 0].float().unflatten(0, boxes.shape[:2])


def _pointwise(inputs: int, outputs: int) -> nn.Module:
    return Conv2dNormActivation(inputs, outputs, 1, activation_layer=None)


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def cell_centres(dense: Tensor) -> Tensor:
    """(H * W, 2) x and y in pixels."""
    rows, columns = (torch.arange(size, device=dense.device) for size in dense.shape[-2:])
    return (torch.cartesian_prod(rows, columns).flip(1) + 0.5) * STRIDE
