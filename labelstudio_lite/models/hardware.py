"""Choosing a device, and making a network fast on it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torchvision.ops import FrozenBatchNorm2d

from labelstudio_lite.errors import Error
from labelstudio_lite.models import integers
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.errors import OutOfMemory

CUDA_BATCH = 8
"""Tiles at once. A CPU gains nothing from more than one."""
_NO_MEMORY = ("DefaultCPUAllocator", "out of memory", "STATUS_ALLOC_FAILED")
"""How the CPU's allocator, the CUDA driver, and cuBLAS or cuDNN say it."""


class Runner:
    """A network made ready for detection on its device."""

    def __init__(self, model: nn.Module, choice: ModelChoice, heavy: Sequence[str] = ("",), fold: bool = True) -> None:
        """Only the `heavy` parts compute in narrow floats, which are too coarse for a box's coordinates.

        A network that is heavy as a whole, as ours is, also gets integer convolutions on the CPU.
        """
        self.device = choose_device(choice.device)
        self.device_name, self.exact = device_name(self.device), choice.exact
        self.dtype = fast_type(self.device) if choice.narrow and not choice.exact else torch.float32
        self.batch = CUDA_BATCH if self.device.type == "cuda" else 1
        self.model = model.eval().requires_grad_(False)
        if fold and not choice.exact:
            fold_batch_norms(model)
        layout = torch.contiguous_format if choice.exact else torch.channels_last
        try:
            model.to(self.device, memory_format=layout)  # type: ignore[call-overload]
        except torch.OutOfMemoryError:
            raise OutOfMemory.on(self.device_name) from None
        if fold and choice.narrow and not choice.exact and self.device.type == "cpu" and "" in heavy:
            integers.use_in_residual_blocks(model)
        for name, part in model.named_modules():
            if name in heavy:
                narrow(part, self.device, self.dtype)
                for layer in part.modules():
                    if isinstance(layer, nn.Conv2d | nn.Linear):
                        layer.to(self.dtype)  # or autocast would convert its weights for every tile

    @contextmanager
    def running(self) -> Iterator[Any]:
        """The network. Running out of memory, on any device, is a `MemoryError`."""
        torch.backends.cudnn.allow_tf32 = not self.exact
        try:
            with torch.inference_mode():
                yield self.model
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _NO_MEMORY):
                raise MemoryError from None
            raise


def narrow(part: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """Make a part of a network compute in `dtype`, and answer in float32."""
    forward = part.forward

    def narrowly(*inputs: Any, **named: Any) -> Any:
        with autocast(device, dtype):
            return _widened(forward(*inputs, **named))

    if dtype != torch.float32:
        part.forward = narrowly


def _widened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _widened(item) for key, item in value.items()}
    return type(value)(map(_widened, value)) if isinstance(value, list | tuple) else value.float()


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (number or "0").isdecimal()):
        raise Error(f"There is no device called {name}. Choose auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise Error(f"torch {torch.__version__} finds no {name} device here. Choose the CPU.")
    return torch.device(name)


def device_name(device: torch.device) -> str:
    return f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "CPU"


def fast_type(device: torch.device) -> torch.dtype:
    """The narrowest float that the hardware itself computes in. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.float16
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, None if dtype == torch.float32 else dtype, enabled=dtype != torch.float32)


@torch.no_grad()
def fold_batch_norms(model: nn.Module) -> None:
    """Merge each batch norm into the convolution declared just before it, which in torchvision is its input."""
    for parent in list(model.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d | FrozenBatchNorm2d):
                assert norm.running_mean is not None and norm.running_var is not None
                conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                    conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
                )
                setattr(parent, name, nn.Identity())
