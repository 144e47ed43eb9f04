"""An optimiser for weight matrices that learns more in a few hundred steps than AdamW does."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, DAMPING = 0.9, 1e-4
REFRESH_STEPS = 10
"""How long a whitening is reused. Large matrices, which cost far more, wait longer."""


class Whitened(torch.optim.Optimizer):
    """Momentum whose rows are made uncorrelated and equally strong, as Muon's are.

    `torch.optim.Muon` takes no convolutions, and works the whitening out anew at each step, which on a CPU costs a
    third as much as the step itself. Momentum changes slowly, so here it is reused.
    """

    def __init__(self, groups: Iterable[dict[str, Any]], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})
        # Only bfloat16 is both quick on a CPU and wide enough for the smallest gradients.
        self.steps, self.dtype = 0, dtype if dtype == torch.bfloat16 else torch.float32

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        self.steps += 1
        for group in self.param_groups:
            for weight in group["params"]:
                state, rows, gradient = self.state[weight], _rows(weight), _rows(weight.grad)
                if not state:
                    state["momentum"] = torch.zeros_like(rows)
                momentum = state["momentum"].lerp_(gradient, 1 - MOMENTUM)
                if self.steps % max(REFRESH_STEPS, len(rows) // 25) == 0 or self.steps < REFRESH_STEPS:
                    # In float32, the rows of units that never fire can make the result NaN.
                    strengths, directions = torch.linalg.eigh((momentum @ momentum.T).double())
                    strengths = strengths.clamp(min=0) / strengths[-1].clamp(min=1e-30) + DAMPING
                    state["whitener"] = ((directions * strengths.rsqrt()) @ directions.T).to(self.dtype)
                change = (state["whitener"] @ momentum.to(self.dtype)).float()
                size = change.norm().clamp(min=1e-30) / change.numel() ** 0.5
                # AdamW's steps have a root mean square of about a fifth of its rate.
                rows.mul_(1 - group["lr"] * group["weight_decay"]).addcdiv_(change, size, value=-0.2 * group["lr"])


def suits(weight: Tensor) -> bool:
    """A hidden layer with more inputs than outputs."""
    return weight.ndim > 1 and 32 <= len(weight) <= weight[0].numel()


def _rows(tensor: Tensor) -> Tensor:
    """A view with one row for each output, of a tensor that is stored channels last."""
    return tensor.movedim(1, -1).view(len(tensor), -1)
