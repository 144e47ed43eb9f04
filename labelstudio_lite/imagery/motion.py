"""How the camera moved between two pictures: SIFT and a robust homography, which the pixels must then confirm."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.geometry.boxes import corners_from_xyxy

SIDE = 960
"""The longest side at which pictures are compared. Hundreds of matches make up for the pixels that are lost."""
_FEATURES = 3000
_RATIO = 0.8
_TOLERANCE = 2.0
_MIN_MATCHES = 12
_MAX_ZOOM, _MAX_SQUEEZE = 6.0, 2.5
_CELL, _COARSE_SIDE = 16, 320
_MIN_CELLS, _MIN_AGREEMENT, _MIN_STILL_AGREEMENT = 6, 0.4, 0.6


@dataclass(frozen=True)
class View:
    """What is kept of a picture to find it in another."""

    size: tuple[int, int]
    grey: Pixels
    points: Floats
    """(N, 2), in OpenCV's coordinates of `grey`: from the centre of the first pixel."""
    descriptors: NDArray[np.float32]

    @classmethod
    def of(cls, overview: Pixels, size: tuple[int, int]) -> "View":
        """From a reduced RGB copy of a picture of `size`."""
        grey = cv2.normalize(cv2.cvtColor(overview, cv2.COLOR_RGB2GRAY), None, 0, 255, cv2.NORM_MINMAX)
        # Without the precise upscale, every point is off by a quarter of a pixel, which a half turn doubles.
        sift = cv2.SIFT_create(_FEATURES, contrastThreshold=0.02, enable_precise_upscale=True)
        points, found = sift.detectAndCompute(grey, None)
        found = np.zeros((0, 128), np.float32) if found is None else found
        roots = np.sqrt(found / found.sum(axis=1, keepdims=True).clip(min=1))  # RootSIFT, of unit length
        return cls(size, grey, np.reshape([point.pt for point in points], (-1, 2)), roots)

    @property
    def to_picture(self) -> Floats:
        x, y = np.divide(self.size, self.grey.shape[::-1])
        return np.array([[x, 0, x / 2], [0, y, y / 2], [0, 0, 1]])


def between(first: View, second: View) -> Floats | None:
    """The 3×3 homography from the first picture's coordinates to the second's, or None if they do not overlap."""
    here, there = _matches(first, second)
    for _ in range(3):  # the most matches may be those of a burnt-in caption
        if len(here) < _MIN_MATCHES:
            break
        matrix, fits = cv2.findHomography(here, there, cv2.USAC_MAGSAC, _TOLERANCE, maxIters=10_000, confidence=0.999)
        if matrix is None or (fits := fits.ravel() > 0).sum() < _MIN_MATCHES:
            break
        matrix = matrix / (matrix[2] @ (*here[fits].mean(axis=0), 1))  # so that what is in view has positive depth
        still = np.median(np.hypot(*(here - there)[fits].T)) < 1
        if _could_be_a_camera(matrix, here[fits]) and _confirmed(matrix, first.grey, second.grey, still=still):
            return second.to_picture @ matrix @ np.linalg.inv(first.to_picture)
        here, there = here[~fits], there[~fits]
    return None


def projected(points: Floats, matrix: Floats) -> Floats:
    """(..., 2) points under a homography. Those that end up behind the camera are NaN."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / np.where(moved[..., 2:] > 1e-9, moved[..., 2:], np.nan)


def shared(matrix: Floats, size: tuple[int, int]) -> float:
    """Of two frames of one size, the share of the wider view that the other shows too."""
    frame = corners_from_xyxy([0, 0, *size])[0]
    if not np.isfinite(moved := projected(frame, matrix)).all():
        return 0.0
    old, new = shapely.polygons([moved, frame])
    return old.intersection(new).area / max(old.area, new.area)


def _matches(first: View, second: View) -> tuple[Floats, Floats]:
    """Points that are clearly each other's best match."""
    if min(len(first.points), len(second.points)) < _MIN_MATCHES:
        return first.points[:0], second.points[:0]
    likeness, rows = first.descriptors @ second.descriptors.T, np.arange(len(first.points))
    best = likeness.argmax(axis=1)
    closest = likeness[rows, best]
    mutual = closest >= likeness.max(axis=0)[best]
    likeness[rows, best] = 0
    clear = mutual & (1 - closest < _RATIO**2 * (1 - likeness.max(axis=1)))
    pairs = np.unique(np.hstack([first.points[clear], second.points[best[clear]]]), axis=0)  # one for each angle
    return pairs[:, :2], pairs[:, 2:]


def _could_be_a_camera(matrix: Floats, points: Floats) -> bool:
    """Around the matches, it neither mirrors nor crushes the ground."""
    steps = projected(points[:, None] + np.eye(2), matrix) - projected(points, matrix)[:, None]
    if not np.isfinite(steps).all() or (np.linalg.det(steps) <= 0).any():
        return False
    most, least = np.median(np.linalg.svd(steps, compute_uv=False), axis=0)
    return bool(least > 1 / _MAX_ZOOM and most < min(_MAX_ZOOM, _MAX_SQUEEZE * least))


def _confirmed(matrix: Floats, first: Pixels, second: Pixels, *, still: bool) -> bool:
    """Whether the pictures, laid over each other, look alike in enough of their cells.

    Matches alone prove little: two car parks have the same bays, and two flights the same logo. The cells are coarse,
    so that traffic and the lean of buildings do no harm.
    """
    if np.linalg.det(matrix) > 1:  # compare in the wider view, which has the less detail
        matrix, first, second = np.linalg.inv(matrix).astype(np.float64), second, first
    size = second.shape[::-1]
    cells = np.maximum(1, np.round(np.divide(size, max(size)) * _COARSE_SIDE / _CELL)).astype(int)
    coarse = tuple((cells * _CELL).tolist())
    laid = cv2.warpPerspective(first, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpPerspective(np.ones(first.shape, np.float32), matrix, size)

    def means(plane: NDArray[np.float32]) -> NDArray[np.float32]:
        return cv2.resize(plane, tuple(cells.tolist()), interpolation=cv2.INTER_AREA)

    def detail(grey: Pixels) -> NDArray[np.float32]:
        small = cv2.resize(grey.astype(np.float32), coarse, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small, None, 1) - cv2.GaussianBlur(small, None, 4)

    a, b, inside = detail(laid), detail(second), means(covered) > 0.9
    power_a, power_b = means(a * a), means(b * b)
    textured = inside & (np.maximum(power_a, power_b) > 1)
    alike = textured & (means(a * b) > 0.6 * np.sqrt(power_a * power_b))
    if still:  # so is a caption, which may be all that there is to see, but keeps to the edges
        middle = tuple(slice(count // 4, count - count // 4) for count in alike.shape)
        return bool(alike[middle].sum() >= _MIN_STILL_AGREEMENT * max(textured[middle].sum(), alike[middle].size / 3))
    return bool(alike.sum() >= max(_MIN_CELLS, _MIN_AGREEMENT * textured.sum()))
