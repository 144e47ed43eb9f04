"""Reading a checkpoint as training scripts save it, without running any of its code."""

import argparse
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from labelstudio_lite.errors import InputError

Weights = dict[str, Tensor]

_WEIGHT_KEYS = ("model", "state_dict", "model_state_dict", "model_state", "net", "weights")
_NAME_KEYS = ("classes", "class_names", "categories")
_FIRST_WEIGHT = re.compile(r"(.*?)backbone\.(body|features|fpn|scale_weight)")
_EXTRAS = (
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("scalar", "_reconstruct")),
    *(f"{module}.{name}" for module in ("pathlib", "pathlib._local") for name in ("PosixPath", "WindowsPath")),
    "numpy.dtype",
    "numpy.ndarray",
)
"""What scripts save beside the weights, such as the best score so far or the data's folder."""


class _Skipped:
    """Takes the place of each of `_EXTRAS`, so that none of their code runs."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def read(path: Path) -> tuple[Weights, tuple[str, ...]]:
    """The weights under torchvision's names, and the class names if the file has any."""
    content = _content(path)
    if not isinstance(content, Mapping):
        raise InputError(path, "this holds no weights of a model")
    lists = (content.get(key) for key in _NAME_KEYS)
    names = next((x for x in lists if isinstance(x, list | tuple) and all(isinstance(name, str) for name in x)), ())
    weights = next((content[key] for key in _WEIGHT_KEYS if isinstance(content.get(key), Mapping)), content)
    # DistributedDataParallel, torch.compile and Lightning each put a name in front.
    prefix = next((match[1] for key in weights if (match := _FIRST_WEIGHT.match(str(key)))), None)
    if prefix is None:
        raise InputError(path, "these are not the weights of a torchvision detector")
    found = {str(key): value for key, value in weights.items() if isinstance(value, Tensor)}
    return {key.removeprefix(prefix): value for key, value in found.items() if key.startswith(prefix)}, tuple(names)


def _content(path: Path) -> Any:
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        # torchvision's own script saves its options as a Namespace.
        with torch.serialization.safe_globals([argparse.Namespace, *((_Skipped, name) for name in _EXTRAS)]):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise almost anything
        code = re.search(r"GLOBAL (\S+)", str(error)) if isinstance(error, pickle.UnpicklingError) else None
        if code is None:
            raise InputError(path, "the file is damaged, or is not a checkpoint") from error
        remedy = "Export it to ONNX" if code[1].startswith("ultralytics") else "Save only model.state_dict()"
        raise InputError(path, f"loading it would run Python code ({code[1]}), so it is refused. {remedy}") from error
