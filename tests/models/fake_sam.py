"""SAM's own jobs without torch, for a real worker. The network's stand-in takes a bright patch for an object."""

import sys
from types import SimpleNamespace

import cv2
import numpy as np

from labelstudio_lite.models.errors import DownloadFailed

SIDE = 512


class Network:
    runner = SimpleNamespace(device_name="CPU")

    def __init__(self, name, choice, progress):
        if name.name == "unreachable":
            raise DownloadFailed("Could not download it.")

    def encode(self, crop, side):
        self.between_steps()
        square = np.pad(crop[..., 0], ((0, side - crop.shape[0]), (0, side - crop.shape[1])))
        return cv2.connectedComponents((cv2.resize(square, (SIDE, SIDE)) > 160).astype(np.uint8))[1]

    def decode(self, patches, window, prompt, earlier):
        middle = [(*np.reshape(prompt.box, (2, 2)).mean(axis=0), True)] if prompt.box else []
        chosen = set()
        for *point, inside in [*middle, *prompt.clicks]:
            x, y = (np.subtract(point, window[:2]) * SIDE / window.side).astype(int)
            (chosen.add if inside else chosen.discard)(patches[y, x])
        return np.where(np.isin(patches, list(chosen - {0})), 1, -1).astype(np.float32)


sys.modules["labelstudio_lite.models.sam.network"] = SimpleNamespace(Network=Network, Encoding=object, Logits=object)

from labelstudio_lite.models.sam.jobs import load, look_ahead, outline  # noqa: E402, F401
