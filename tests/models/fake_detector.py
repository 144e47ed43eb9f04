"""The detector's jobs without torch, for a real worker: real tiling round a model that finds red and blue patches."""

import time

import cv2
import numpy as np

from labelstudio_lite import imagery
from labelstudio_lite.errors import InputError
from labelstudio_lite.labels import LabelClass, Shapes
from labelstudio_lite.models import catalog, tiling
from labelstudio_lite.models.detector import ModelInfo
from labelstudio_lite.models.errors import DownloadFailed, OutOfMemory

CHANNELS = {"car": 0, "bus": 2}
at_hand = {catalog.STARTER}


class Patches:
    batch = 1
    info = ModelInfo(
        architecture="patches",
        classes=tuple(map(LabelClass, CHANNELS)),
        shape="box",
        device="CPU",
        tile=400,
        threshold=0.25,
    )

    def detect(self, tiles, request):
        return [Shapes.concat([self._find(tile, name) for name in CHANNELS]) for tile in tiles]

    def _find(self, tile, name):
        stats = cv2.connectedComponentsWithStats((tile[..., CHANNELS[name]] > 200).astype(np.uint8))[2][1:]
        return Shapes.boxes(np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]), name, score=0.4)


def preview(choice, progress):
    yield Patches.info if choice.name in at_hand else "CPU"


def describe(choice, progress):
    if choice.name.startswith("maskrcnn"):
        raise DownloadFailed("Could not download the weights.")
    at_hand.add(choice.name)
    yield Patches.info


def detect(choice, settings, images, region, progress, begun):
    """Beside a picture, a `.hold` file keeps it waiting, and a `.huge` file makes it too much for the GPU.

    A TIFF counts as large, and a `.pause` file keeps it waiting after a strip.
    """
    for name, file in ((image.name, image.file) for image in images):
        wait_for(file.with_suffix(".hold"), progress)
        if file.with_suffix(".huge").exists() and choice.device != "cpu":
            raise OutOfMemory.on("CUDA (small)")
        try:
            pixels = imagery.load(file)
        except InputError as error:
            yield error
            continue
        tiling.SAMPLED_PIXELS = 0 if file.suffix == ".tif" else 10**8
        top = None if begun is None else begun.get(name, 0)
        for strip in tiling.strips(Patches(), pixels, settings, region, progress, top=top):
            yield pixels.shape[1::-1], *strip
            wait_for(file.with_suffix(".pause"), progress)


def wait_for(file, progress):
    while file.exists():
        progress(0, 1, "")
        time.sleep(0.01)
