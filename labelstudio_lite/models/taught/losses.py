"""What the network is trained to minimise. All of it works on a whole batch at once."""

import torch
from torch import Tensor
from torch.nn import functional

from labelstudio_lite.models.taught import regions
from labelstudio_lite.models.taught.batches import Batch
from labelstudio_lite.models.taught.designs import STRIDE
from labelstudio_lite.models.taught.network import RCNN, cell_centres

PROPOSED_REGIONS = 24
SHAKEN_REGIONS = 12
"""Regions made by disturbing the truth, which teach the second stage before the first is any good."""
NEIGHBOURS = 4
"""How many of the nearest objects a region is compared with."""
ANCHOR_SLACK = 0.2
"""An anchor that fits an object this little worse than the best, as a logarithm of size, learns it too."""


def loss(model: RCNN, images: Tensor, early: Tensor, batch: Batch[Tensor]) -> Tensor:
    fine, dense = model.features(early)
    with torch.no_grad():
        proposals, _ = model.propose(dense, 0, PROPOSED_REGIONS)
        judged = torch.cat([proposals, _shaken(proposals, batch, model.turns)], 1)
        overlap, best = _best_overlap(judged, batch)
        wanted = regions.deltas_between(judged, batch.boxes.take_along_dim(best[..., None], 1))
    logits, deltas = model.judge(fine, judged)
    labels = (batch.labels.gather(1, best) + 1) * (overlap >= 0.5)
    classes = functional.cross_entropy(logits.mT, labels, label_smoothing=0.01, reduction="none")
    placing = functional.smooth_l1_loss(deltas, wanted, beta=0.1, reduction="none").sum(-1)
    total = _proposal_loss(model, dense, batch) + 1.5 * _mean(classes, (overlap >= 0.5) | (overlap < 0.4))
    total = total + 0.3 * _mean(placing, overlap >= 0.4)
    if model.masker:
        outlines = model.masker(fine, images, batch.mask_boxes)
        errors = functional.binary_cross_entropy_with_logits(outlines, batch.masks, reduction="none")
        total = total + 4 * _mean(errors.mean((2, 3)), batch.masks.amax((2, 3)) > 0)
    return total


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)


def _proposal_loss(model: RCNN, dense: Tensor, batch: Batch[Tensor]) -> Tensor:
    centres = cell_centres(dense)
    output = dense.flatten(3).mT
    with torch.no_grad():
        heat, counted, share, boxes = _cell_targets(centres, model.anchors, batch)
        size, angle = (boxes[..., 2:4] / model.anchors[:, None]).log(), 2 * boxes[..., 4:]
        # Twice the angle has no jump at ±90°. The angle of a square says nothing.
        wanted = torch.cat([(boxes[..., :2] - centres) / STRIDE, size, angle.cos(), angle.sin()], -1)
        elongation = (boxes[..., 2] / boxes[..., 3]).log().abs().mul(2).clamp(max=1) * model.turns
    logits = output[..., 0]
    focal = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none") * (logits.sigmoid() - heat) ** 2
    errors = functional.smooth_l1_loss(output[..., 1:], wanted, beta=0.05, reduction="none")
    placing = 0.5 * errors[..., :2].sum(-1) + errors[..., 2:4].sum(-1) + elongation * errors[..., 4:].sum(-1)
    return ((focal * counted).sum() + 0.6 * (placing * share).sum()) / share.sum().clamp(min=len(dense))


def _cell_targets(centres: Tensor, anchors: Tensor, batch: Batch[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For (B, anchors, cells): the objectness, whether that counts, the share in placing an object, and that object."""
    boxes, real = batch.boxes, batch.labels >= 0
    wide = torch.cat([boxes[..., :2], boxes[..., 2:4].clamp(min=1.5 * STRIDE), boxes[..., 4:]], -1)
    x, y = regions.in_box_units(centres, wide[:, :, None]).unbind(-1)
    distance = x * x + y * y
    inside = ((boxes[..., :2] >= 0) & (boxes[..., :2] <= centres[-1] + STRIDE / 2)).all(-1)
    misfit = (boxes[:, None, :, 2:4] / anchors[:, None]).log().norm(dim=-1)
    fits = (misfit <= misfit.amin(1, keepdim=True) + ANCHOR_SLACK) & (inside & real)[:, None]
    # A bell over each object, which is 1 at the cell nearest its centre.
    bell = ((distance.amin(-1, keepdim=True) - distance) / (2 * 0.2**2)).clamp(min=-30).exp()
    heat, owner = (bell[:, None] * fits[..., None]).max(2)
    cut_off = ((torch.maximum(x.abs(), y.abs()) < 0.5) & (real & ~inside)[..., None]).any(1, keepdim=True)
    share = heat * (heat > 0.25)
    share = share / torch.zeros_like(misfit).scatter_add_(2, owner, share).gather(2, owner).clamp(min=1e-6)
    return heat, ~cut_off | (share > 0), share, boxes[:, None].take_along_dim(owner[..., None], 2)


def _shaken(proposals: Tensor, batch: Batch[Tensor], turns: bool) -> Tensor:
    """Disturbed copies of each crop's objects, or of its proposals if it has none."""
    count = (batch.labels >= 0).sum(1)[:, None, None]
    rows = (torch.rand(len(count), SHAKEN_REGIONS, 1, device=count.device) * count).long()
    chosen = torch.where(count > 0, batch.boxes.take_along_dim(rows, 1), proposals[:, :SHAKEN_REGIONS])
    shake = torch.randn_like(chosen) * torch.rand_like(chosen[..., :1]) * 2
    shake[..., 4] *= turns
    return regions.refined(chosen, shake)


def _best_overlap(judged: Tensor, batch: Batch[Tensor]) -> tuple[Tensor, Tensor]:
    """For each region, its IoU with the object that it covers best, and that object's row."""
    real = (batch.labels >= 0)[:, None]
    apart = (judged[:, :, None, :2] - batch.boxes[:, None, :, :2]).norm(dim=-1).masked_fill(~real, torch.inf)
    apart, near = apart.topk(min(NEIGHBOURS, apart.shape[-1]), largest=False)
    boxes = batch.boxes[:, None].take_along_dim(near[..., None], 2)
    # Counting sample points gives IoU to a few hundredths, which is enough to sort regions into right and wrong.
    x, y = regions.in_box_units(regions.box_points(judged, 10)[:, :, None], boxes[..., None, :]).abs().unbind(-1)
    own, other = judged[..., 2:4].prod(-1, keepdim=True), boxes[..., 2:4].prod(-1)
    shared = torch.minimum((torch.maximum(x, y) <= 0.5).float().mean(-1) * own, other)
    overlap, best = (shared / (own + other - shared) * apart.isfinite()).max(-1)
    return overlap, near.gather(2, best[..., None])[..., 0]
