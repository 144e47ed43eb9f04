"""Convolutions in 8-bit integers, which a CPU with VNNI computes four times as fast as float32."""

import torch
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

LEVELS = 254
"""One short of a byte, so that rounding cannot overflow."""


class ByteConv(nn.Module):
    """For inputs that are never negative. Each input sets its own scale, so no calibration pictures are needed."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.steps = conv.weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / 127
        self.zeros, self.bias = torch.zeros_like(self.steps, dtype=torch.long), conv.bias
        self.layout = conv.stride, conv.padding, conv.dilation, conv.groups
        whole = (conv.weight / self.steps[:, None, None, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qconv_prepack(whole, self.steps, 1.0, 0, *self.layout, None)

    def forward(self, given: Tensor) -> Tensor:
        step = max(given.permute(0, 2, 3, 1).amax().item(), 1e-12) / LEVELS
        whole = torch.add(given.new_tensor(0.5), given, alpha=1 / step).to(torch.uint8)
        weights = self.packed, self.steps, self.zeros, self.bias
        return torch.ops.onednn.qconv_pointwise(
            whole, step, 0, *weights, *self.layout, 1.0, 0, given.dtype, "none", [], ""
        )


def use_in_residual_blocks(model: nn.Module) -> None:
    """Where the processor has the instructions. Batch norms must have been folded."""
    if torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported():
        for block in [part for part in model.modules() if isinstance(part, BasicBlock)]:
            block.conv1, block.conv2 = ByteConv(block.conv1), ByteConv(block.conv2)
