"""Upright and rotated boxes.

`xyxy` is (left, top, right, bottom). `corners` is four points, clockwise on screen. `xywha` is centre x, centre y,
width, height and an angle in degrees, clockwise. The width and the heading run from corner 0 to corner 1.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from labelstudio_lite.geometry.arrays import Floats

AngleConvention = Literal["heading", "long-edge", "opencv", "opencv-4.5"]
"""`heading` (-180°, 180°] is ours, `long-edge` is [-90°, 90°) with w ≥ h, `opencv` is [-90°, 0°), and `opencv-4.5`
is the (0°, 90°] of OpenCV 4.5.1 to 4.12."""

_BLOCK = 8192  # boxes at a time, so that the temporaries stay in the processor's cache
UNIT_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def rotation(degrees: ArrayLike) -> Floats:
    """The (..., 2, 2) matrices that turn row vectors clockwise on screen: `points @ rotation(30)`."""
    radians = np.radians(degrees)
    cos, sin = np.cos(radians), np.sin(radians)
    return np.stack([cos, sin, -sin, cos], axis=-1).reshape(*cos.shape, 2, 2)


def corners_from_xyxy(xyxy: ArrayLike) -> Floats:
    """(N, 4) to (N, 4, 2), from the top left. Reversed sides are put in order."""
    given = np.asarray(xyxy, dtype=np.float64).reshape(-1, 4)
    ordered = np.hstack([np.minimum(given[:, :2], given[:, 2:]), np.maximum(given[:, :2], given[:, 2:])])
    return ordered.take([0, 1, 2, 1, 2, 3, 0, 3], axis=1).reshape(-1, 4, 2)


def xyxy_from_corners(corners: Floats) -> Floats:
    """(N, 4, 2) to the (N, 4) upright boxes that enclose them."""
    result = np.empty((len(corners), 4))
    for start in range(0, len(corners), _BLOCK):
        # Many times faster than min() along a short axis.
        planes = np.ascontiguousarray(corners[start : start + _BLOCK].transpose(1, 2, 0))
        result[start : start + _BLOCK] = np.vstack([planes.min(axis=0), planes.max(axis=0)]).T
    return result


def corners_from_xywha(xywha: ArrayLike) -> Floats:
    """(N, 5) to (N, 4, 2)."""
    boxes = np.asarray(xywha, dtype=np.float64).reshape(-1, 5)
    return (UNIT_CORNERS * boxes[:, None, 2:4]) @ rotation(boxes[:, 4]) + boxes[:, None, :2]


def xywha_from_corners(corners: Floats) -> Floats:
    """(N, 4, 2) to (N, 5). Opposite sides of a skewed quadrilateral are averaged."""
    a, b, c, d = corners.transpose(1, 0, 2)
    along, across = (b - a + c - d) / 2, (d - a + c - b) / 2
    angle = np.degrees(np.arctan2(along[:, 1], along[:, 0]))
    return np.column_stack([(a + b + c + d) / 4, np.hypot(*along.T), np.hypot(*across.T), angle])


def signed_area(corners: Floats) -> Floats:
    """The area of (N, 4, 2) quadrilaterals: positive where the corners run clockwise on screen."""
    first, second = corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def in_convention(xywha: Floats, convention: AngleConvention) -> Floats:
    """The same (N, 5) rectangles, described in another convention. `corners_from_xywha` reads them all."""
    if convention == "heading":
        return xywha
    # Rounding keeps 89.99999999999999° on the same side of a range's end as 90°.
    angle = xywha[:, 4].round(9)
    if convention == "long-edge":
        swap = xywha[:, 2] < xywha[:, 3]
        angle = (angle + 90 * swap + 90) % 180 - 90
    else:
        quarters = np.floor(angle / 90) + 1 if convention == "opencv" else np.ceil(angle / 90) - 1
        swap, angle = quarters % 2 == 1, angle - 90 * quarters
    return np.column_stack([xywha[:, :2], np.where(swap[:, None], xywha[:, [3, 2]], xywha[:, 2:4]), angle])
