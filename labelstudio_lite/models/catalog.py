"""Which code runs which model. A new kind of model is one file and one line of `LOADERS`."""

import re
from collections.abc import Callable
from pathlib import Path

from labelstudio_lite import paths
from labelstudio_lite.errors import InputError
from labelstudio_lite.models.taught.spec import read_spec

STARTER = "starter"
TORCHVISION = {
    "fasterrcnn_resnet50_fpn": "Faster R-CNN ResNet-50",
    "fasterrcnn_resnet50_fpn_v2": "Faster R-CNN ResNet-50 v2",
    "fasterrcnn_mobilenet_v3_large_fpn": "Faster R-CNN MobileNet",
    "fasterrcnn_mobilenet_v3_large_320_fpn": "Faster R-CNN MobileNet 320",
    "maskrcnn_resnet50_fpn": "Mask R-CNN ResNet-50",
    "maskrcnn_resnet50_fpn_v2": "Mask R-CNN ResNet-50 v2",
    "retinanet_resnet50_fpn": "RetinaNet ResNet-50",
    "retinanet_resnet50_fpn_v2": "RetinaNet ResNet-50 v2",
    "fcos_resnet50_fpn": "FCOS ResNet-50",
    "ssd300_vgg16": "SSD VGG-16",
    "ssdlite320_mobilenet_v3_large": "SSDlite MobileNet",
}
"""torchvision's builders, each of which has COCO weights, and their titles."""
FILE_SUFFIXES = (".safetensors", ".pth", ".pt", ".ckpt", ".bin", ".tar", ".onnx")
CORRECTIONS = ("architecture", "class_names", "input_size", "anchor_sizes", "anchor_ratios")
"""The fields of a `ModelChoice` that say what a file cannot."""
_PACKAGE = "labelstudio_lite.models."
_COCO, _CHECKPOINT, _YOLO = "stock.detector:from_coco", "stock.detector:from_checkpoint", "yolo:YoloDetector"


def _is_ours(path: Path) -> bool:
    return path.suffix.lower() == ".safetensors" and path.is_file() and read_spec(path) is not None


def is_hub_name(path: Path) -> bool:
    """`owner/model`, unless it looks like a mistyped file: that name should not be sent anywhere."""
    named = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path.as_posix()) and not path.is_absolute()
    return bool(named) and not path.parent.exists() and path.suffix.lower() not in FILE_SUFFIXES


LOADERS: tuple[tuple[Callable[[Path], bool], str], ...] = (
    (lambda path: str(path) in TORCHVISION, _COCO),
    (_is_ours, "taught.detector:from_file"),
    (lambda path: path.suffix.lower() == ".onnx" and path.is_file(), _YOLO),
    (Path.is_file, _CHECKPOINT),
    (lambda path: (path / "config.json").is_file() or is_hub_name(path), "hub:HubDetector"),
)
"""The first test that a model's name passes gives what is called, in the worker, with (name, choice, progress)."""


def locate(name: str) -> tuple[Path, str]:
    """A model's full name, and its loader."""
    path = paths.resource("starter.safetensors") if name == STARTER else Path(name).expanduser()
    if name not in TORCHVISION and path.exists():
        path = path.absolute()
    for fits, loader in LOADERS:
        if fits(path):
            return path, _PACKAGE + loader
    if path.is_dir():
        raise InputError(name, "this folder holds no config.json of a Hugging Face model. Name a model’s file instead")
    raise InputError(name, f"no such model or file. The built-in models are {', '.join([STARTER, *TORCHVISION])}")


def version_of(name: str) -> tuple[str, int]:
    """Differs when a model's file has been written again."""
    path = locate(name)[0]
    return str(path), path.stat().st_mtime_ns if path.is_absolute() else 0


def title(name: str) -> str:
    return TORCHVISION.get(name) or Path(name).name


def correctable(name: str) -> tuple[str, ...]:
    """Which of `CORRECTIONS` this kind of model takes."""
    try:
        loader = locate(name)[1].removeprefix(_PACKAGE)
    except (InputError, OSError):
        return ()
    return {_CHECKPOINT: CORRECTIONS, _COCO: ("input_size",), _YOLO: ("class_names", "input_size")}.get(loader, ())
