"""What the worker is asked to do. Each job is a generator, and its module is imported only there."""

import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch
import torchvision

from labelstudio_lite import imagery
from labelstudio_lite.errors import InputError
from labelstudio_lite.imagery import ground
from labelstudio_lite.labels import ImageRecord, Shapes
from labelstudio_lite.models import catalog, downloads, hardware, tiling
from labelstudio_lite.models.detector import Detector, ModelChoice, ModelInfo, Region, Settings
from labelstudio_lite.models.stock import architectures
from labelstudio_lite.progress import Progress, silent

_loaded: dict[object, Detector] = {}


def load(choice: ModelChoice, progress: Progress = silent) -> Detector:
    """The last model stays in memory."""
    key = choice, catalog.version_of(choice.name)
    if key not in _loaded:
        _loaded.clear()
        torch.cuda.empty_cache()
        progress(0, 0, f"Loading {catalog.title(choice.name)}")
        path, loader = catalog.locate(choice.name)
        _loaded[key] = pkgutil.resolve_name(loader)(path, choice, progress)
    return _loaded[key]


def machine(progress: Progress) -> Iterator[dict[str, str]]:
    device = hardware.choose_device()
    precision = str(hardware.fast_type(device)).removeprefix("torch.")
    versions = {"torch": str(torch.__version__), "torchvision": str(torchvision.__version__)}
    yield versions | {"device": hardware.device_name(device), "precision": precision}


def describe(choice: ModelChoice, progress: Progress) -> Iterator[ModelInfo]:
    yield load(choice, progress).info


def preview(choice: ModelChoice, progress: Progress) -> Iterator[ModelInfo | str]:
    if choice.name in catalog.TORCHVISION:
        at_hand = architectures.coco_file(choice.name).exists()
    else:
        at_hand = not catalog.is_hub_name(Path(choice.name)) or bool(downloads.cached_folder(choice.name))
    yield load(choice, progress).info if at_hand else hardware.device_name(hardware.choose_device(choice.device))


def detect(
    choice: ModelChoice,
    settings: Settings,
    images: Sequence[ImageRecord],
    region: Region | None,
    progress: Progress,
    begun: Mapping[str, float] | None = None,
) -> Iterator[tuple[tuple[int, int], Shapes, float] | InputError]:
    """For each image in turn, its size with each of `tiling.strips`, or why it cannot be read."""
    detector = load(choice, progress)
    images = [replace(image, bands=image.bands + detector.info.bands) for image in images]
    with ThreadPoolExecutor(1) as decoder:
        coming = decoder.submit(_decoded, images[0])
        for image, following in zip(images, [*images[1:], None], strict=True):
            current = coming
            if following:
                coming = decoder.submit(_decoded, following)
            try:
                picture = current.result() or imagery.open_picture(image, progress)
                resolution = ground.resolution(image) if detector.info.resolution else None
                top = None if begun is None else begun.get(image.name, 0)
                for strip in tiling.strips(detector, picture, settings, region, progress, resolution, top):
                    yield picture.size, *strip
            except InputError as error:
                yield error


def _decoded(image: ImageRecord) -> imagery.Picture | None:
    return None if imagery.is_large(image) else imagery.open_picture(image).loaded()
