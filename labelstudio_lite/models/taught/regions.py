"""Rotated boxes as tensors: (centre x, centre y, width, height, radians clockwise)."""

import torch
from torch import Tensor
from torch.nn import functional

DELTA_UNITS = (0.1, 0.1, 0.2, 0.2, 0.15)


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


def sampled(features: Tensor, stride: int, boxes: Tensor, side: int, enlarge: float) -> Tensor:
    """(B, K, channels, side²) values of a (B, channels, H, W) map, along the axes of (B, K, 5) boxes, x slowest."""
    extent = boxes.new_tensor([features.shape[3], features.shape[2]]) * stride
    grid = box_points(boxes, side, enlarge) / extent * 2 - 1
    return functional.grid_sample(features.float(), grid, align_corners=False).transpose(1, 2)
