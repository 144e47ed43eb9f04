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


def detect(choice, settings, images, region, progress):
    """Beside a picture, a `.hold` file keeps it waiting, and a `.huge` file makes it too much for the GPU."""
    for file in (image.file for image in images):
        while file.with_suffix(".hold").exists():
            progress(0, 1, "")
            time.sleep(0.01)
        if file.with_suffix(".huge").exists() and choice.device != "cpu":
            raise OutOfMemory.on("CUDA (small)")
        try:
            pixels = imagery.load(file)
        except InputError as error:
            yield error
            continue
        yield pixels.shape[1::-1], tiling.detect(Patches(), pixels, settings, region, progress)
