"""Following a picture's edges (intelligent scissors) and snapping to its corners (Harris)."""

import cv2
import numpy as np

from labelstudio_lite.editing.desk import Desk
from labelstudio_lite.geometry.arrays import Floats, Pixels

# In screen pixels, so that the work is the same at any zoom.
RANGE = 180
SNAP = 7


class Magnet:
    """The paths from one anchor to every point near it."""

    def __init__(self, desk: Desk, anchor: Floats) -> None:
        self._anchor, self._scissors = anchor, None
        if patch := _patch(desk, anchor, RANGE):
            pixels, self._origin, self._scale = patch
            self._last = np.array(pixels.shape[1::-1]) - 1
            self._scissors = cv2.segmentation.IntelligentScissorsMB()
            self._scissors.setEdgeFeatureCannyParameters(32, 100).setGradientMagnitudeMaxLimit(200)
            self._scissors.applyImage(pixels)
            self._scissors.buildMap(self._pixel(anchor))

    def path_to(self, point: Floats) -> Floats:
        """From the anchor to the point. Beyond the range it goes on in a straight line."""
        if self._scissors is None:
            return np.array([self._anchor, point])
        between = self._scissors.getContour(self._pixel(point)).reshape(-1, 2)[1:-1]
        return np.vstack([self._anchor, (between + 0.5) / self._scale + self._origin, point])

    def _pixel(self, point: Floats) -> tuple[int, int]:
        x, y = ((point - self._origin) * self._scale).clip(0, self._last)
        return int(x), int(y)


def nearest_corner(desk: Desk, point: Floats) -> Floats:
    """The strongest corner within reach, or the point itself if there is none."""
    if not (patch := _patch(desk, point, SNAP * 3)):
        return point
    pixels, origin, scale = patch
    response = cv2.cornerHarris(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), 3, 3, 0.04)
    places = (np.indices(response.shape)[::-1].transpose(1, 2, 0) + 0.5) / scale + origin
    response[np.hypot(*(places - point).transpose(2, 0, 1)) > max(desk.reach(SNAP), 1.5)] = 0
    return places.reshape(-1, 2)[response.argmax()] if response.max() > 2e-5 else point


def _patch(desk: Desk, centre: Floats, radius: float) -> tuple[Pixels, Floats, float] | None:
    """The pixels around a point, never finer than the picture's own, with their origin and scale."""
    scale = min(desk.scale, 1.0)
    reach = max(desk.reach(radius), 6)
    low, high = desk.inside(np.floor(centre - reach)), desk.inside(np.ceil(centre + reach))
    if ((high - low) * scale).min() < 4:
        return None
    pixels = desk.pixels((low[0], low[1], high[0], high[1]), scale)
    return None if pixels is None else (pixels, low, scale)
