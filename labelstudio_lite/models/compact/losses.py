"""What the compact network is trained to minimise."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from labelstudio_lite.models.compact import network
from labelstudio_lite.models.compact.network import CompactRCNN

PROPOSED_REGIONS = 24
SHAKEN_REGIONS = 12
"""Regions made by disturbing the truth, which teach the second stage before the first is any good."""
Truth = tuple[Tensor, Tensor]
"""One crop's (N, 5) boxes and their classes, from 0."""


def loss(model: CompactRCNN, early: Tensor, truths: Sequence[Truth]) -> Tensor:
    fine, dense = model.features(early)
    with torch.no_grad():
        proposals, _ = model.propose(dense, 0, PROPOSED_REGIONS)
        found = [_region_targets(boxes, truth, model.rotated) for boxes, truth in zip(proposals, truths, strict=True)]
        regions, labels, wanted, overlap = (torch.stack(column) for column in zip(*found, strict=True))
    logits, deltas = model.judge(fine, regions)
    clear = (overlap >= 0.5) | (overlap < 0.4)
    classes = functional.cross_entropy(logits[clear], (labels * (overlap >= 0.5))[clear], label_smoothing=0.01)
    near = overlap >= 0.4
    boxes = functional.smooth_l1_loss(deltas[near], wanted[near], beta=0.1, reduction="sum") / near.sum().clamp(min=1)
    return _proposal_loss(model, dense, truths) + 1.5 * classes + 0.3 * boxes


def _proposal_loss(model: CompactRCNN, dense: Tensor, truths: Sequence[Truth]) -> Tensor:
    centres = network.cell_centres(dense)
    output = dense.flatten(2).transpose(1, 2)
    with torch.no_grad():
        found = [_cell_targets(centres, boxes) for boxes, _ in truths]
        heat, counted, share, boxes = (torch.stack(column) for column in zip(*found, strict=True))
    logits = output[..., 0]
    focal = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none") * (logits.sigmoid() - heat) ** 2
    core = share > 0
    wanted = model.encode(boxes[core], centres.expand(len(dense), -1, -1)[core])
    errors = functional.smooth_l1_loss(output[core][:, 1:], wanted, beta=0.05, reduction="none")
    # The angle of a square says nothing.
    elongation = (wanted[:, 2] - wanted[:, 3]).abs().mul(2).clamp(max=1) * model.rotated
    placing = 0.5 * errors[:, :2].sum(1) + errors[:, 2:4].sum(1) + elongation * errors[:, 4:].sum(1)
    return ((focal * counted).sum() + 0.6 * (placing * share[core]).sum()) / share.sum().clamp(min=len(dense))


def _cell_targets(centres: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each cell: its objectness, whether that counts, its share in placing its object, and that object."""
    if not len(boxes):
        nothing = centres.new_zeros(len(centres))
        return nothing, nothing == 0, nothing, centres.new_ones(len(centres), 5)
    wide = torch.cat([boxes[:, :2], boxes[:, 2:4].clamp(min=1.5 * network.STRIDE), boxes[:, 4:]], 1)
    local = network.in_box_units(centres[:, None], wide)
    distance = local.square().sum(-1)
    inside = ((boxes[:, :2] >= 0) & (boxes[:, :2] <= centres[-1] + network.STRIDE / 2)).all(1)
    # A bell over each object, which is 1 at the cell nearest its centre.
    heat, owner = (((distance.amin(0) - distance) / (2 * 0.2**2)).exp() * inside).max(1)
    cut_off = ((local.abs().amax(-1) < 0.5) & ~inside).any(1)
    share = heat * (heat > 0.25)
    share = share / share.new_zeros(len(boxes)).index_add_(0, owner, share)[owner].clamp(min=1e-6)
    return heat, ~cut_off | (share > 0), share, boxes[owner]


def _region_targets(proposals: Tensor, truth: Truth, rotated: bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Regions to judge, and for each the class, deltas and IoU of the object that it covers best."""
    boxes, labels = truth
    pool = boxes if len(boxes) else proposals
    chosen = pool[torch.randint(len(pool), (SHAKEN_REGIONS,), device=pool.device)]
    shake = torch.randn_like(chosen) * torch.rand_like(chosen[:, :1]) * 2
    shake[:, 4] *= rotated
    regions = torch.cat([proposals, network.refined(chosen, shake)])
    if not len(boxes):
        return regions, labels.new_zeros(len(regions)), torch.zeros_like(regions), regions.new_zeros(len(regions))
    # Counting sample points gives IoU to a few hundredths, which is enough to sort regions into right and wrong.
    points = network.box_points(regions, 10)[:, :, None]
    covered = (network.in_box_units(points, boxes).abs().amax(-1) <= 0.5).float().mean(1)
    own, other = regions[:, 2:4].prod(1, keepdim=True), boxes[:, 2:4].prod(1)
    shared = torch.minimum(covered * own, other)
    overlap, best = (shared / (own + other - shared)).max(1)
    return regions, labels[best] + 1, network.deltas_between(regions, boxes[best]), overlap
