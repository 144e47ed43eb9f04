"""Measures that treat a box as a Gaussian, with the box's centre as mean and half its sides as standard deviations.

All take (N, 5) rows of centre x, centre y, width, height and degrees. For 2×2 matrices each has a closed form.
"""

import numpy as np

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.geometry.overlap import share

_THINNEST = 1e-9  # a Gaussian needs a width


def gwd(a: Floats, b: Floats) -> Floats:
    """The 2-Wasserstein distance, in pixels."""
    (aw, ah), (bw, bh) = _deviations(a), _deviations(b)
    cos2, sin2 = _turn(a, b)
    # The trace of the root of a 2×2 matrix M is the root of (trace M + 2 √det M).
    cross = np.sqrt(cos2 * (aw * bw + ah * bh) ** 2 + sin2 * (aw * bh + ah * bw) ** 2)
    apart = (a[:, 0] - b[:, 0]) ** 2 + (a[:, 1] - b[:, 1]) ** 2
    return np.sqrt(apart + np.maximum(aw**2 + ah**2 + bw**2 + bh**2 - 2 * cross, 0))


def kld(a: Floats, b: Floats) -> Floats:
    """The Kullback-Leibler divergence D(a ‖ b), in nats."""
    (aw, ah), (bw, bh) = _deviations(a), _deviations(b)
    cos2, sin2 = _turn(a, b)
    dx, dy, angle = a[:, 0] - b[:, 0], a[:, 1] - b[:, 1], np.radians(b[:, 4])
    cos, sin = np.cos(angle), np.sin(angle)
    along = (dx * cos + dy * sin) ** 2 + cos2 * aw**2 + sin2 * ah**2
    across = (dy * cos - dx * sin) ** 2 + sin2 * aw**2 + cos2 * ah**2
    return np.maximum((along / bw**2 + across / bh**2) / 2 - 1 + np.log(bw * bh / (aw * ah)), 0)


def kfiou(a: Floats, b: Floats) -> Floats:
    """IoU with the box of the Gaussians' product as intersection. It ignores the centres, and is at most 1/3."""
    (aw, ah), (bw, bh) = _deviations(a), _deviations(b)
    cos2, sin2 = _turn(a, b)
    first, second = aw * ah, bw * bh
    mixed = cos2 * ((aw * bh) ** 2 + (ah * bw) ** 2) + sin2 * ((aw * bw) ** 2 + (ah * bh) ** 2)
    product = first * second / np.sqrt(first**2 + second**2 + mixed)
    return share(product, first + second - product)


def _deviations(boxes: Floats) -> Floats:
    return np.maximum(boxes[:, 2:4].T, _THINNEST) / 2


def _turn(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The squared cosine and sine of the angle between the boxes."""
    sin2 = np.sin(np.radians(a[:, 4] - b[:, 4])) ** 2
    return 1 - sin2, sin2
