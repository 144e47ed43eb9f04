"""RoIAlign for the CPU, where torchvision's runs on one thread and reads one channel at a time."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import MultiScaleRoIAlign
from torchvision.ops.poolers import LevelMapper


class RowPool(nn.Module):
    """Gives what a `MultiScaleRoIAlign` gives. With channels last, each bin is a weighted sum of whole rows."""

    def __init__(self, original: MultiScaleRoIAlign) -> None:
        super().__init__()
        self.names, self.bins, self.samples = original.featmap_names, original.output_size[0], original.sampling_ratio
        self.canonical = original.canonical_scale, original.canonical_level

    def forward(self, features: dict[str, Tensor], boxes: list[Tensor], sizes: list[tuple[int, int]]) -> Tensor:
        maps = [value for name, value in features.items() if name in self.names]
        powers = (max(size[0] for size in sizes) / torch.tensor([each.shape[2] for each in maps])).log2().round()
        levels = LevelMapper(int(powers[0]), int(powers[-1]), *self.canonical)(boxes).clamp(max=len(maps) - 1)
        image = torch.repeat_interleave(torch.tensor([len(each) for each in boxes]))
        regions = torch.cat(boxes) / 2 ** powers[levels, None]
        pooled = maps[0].new_empty(len(regions), self.bins, self.bins, maps[0].shape[1])
        for level in levels.unique().tolist():
            chosen = (levels == level).nonzero()[:, 0]
            pooled[chosen] = self._pool(maps[level], regions[chosen], image[chosen])
        return pooled.permute(0, 3, 1, 2)

    def _pool(self, features: Tensor, regions: Tensor, image: Tensor) -> Tensor:
        channels, height, width = features.shape[1:]
        columns, across = self._taps(regions[:, 0], regions[:, 2], width)
        rows, down = self._taps(regions[:, 1], regions[:, 3], height)
        rows = (rows + height * image.int()[:, None, None]) * width
        places = rows[:, :, None, :, None] + columns[:, None, :, None, :]
        weights = (down[:, :, None, :, None] * across[:, None, :, None, :]).to(features.dtype)
        table, taps = features.permute(0, 2, 3, 1).reshape(-1, channels), (2 * self.samples) ** 2
        sums = functional.embedding_bag(
            places.view(-1, taps), table, per_sample_weights=weights.view(-1, taps), mode="sum"
        )
        return sums.view(-1, self.bins, self.bins, channels)

    def _taps(self, start: Tensor, end: Tensor, length: int) -> tuple[Tensor, Tensor]:
        """Along one axis, (regions, bins, taps) cells that each bin reads, and their weights."""
        steps = (torch.arange(self.bins * self.samples) + 0.5) / (self.bins * self.samples)
        points = start[:, None] + (end - start).clamp(min=1)[:, None] * steps
        inside = (points >= -1) & (points <= length)
        points = points.clamp(0, length - 1)
        low, part = points.int(), points.frac()
        cells = torch.stack([low, (low + 1).clamp(max=length - 1)], -1)
        weights = torch.stack([1 - part, part], -1) * inside[..., None] / self.samples
        return cells.view(len(start), self.bins, -1), weights.view(len(start), self.bins, -1)
