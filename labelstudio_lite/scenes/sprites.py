"""Small pictures of things that stand up: the sketch pad, trees, and clutter that a detector may take for cars."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.scenes.plan import Colour, Rect, Rng, outline, pick, shade

Sprite = NDArray[np.float32]
"""(H, W, 4): colour from 0 to 255 already multiplied by the cover, then the cover from 0 to 1."""

MARGIN = 1.25
"""A sprite spans this many times its prop, leaving room for mirrors and soft edges."""

_LEAVES: list[Colour] = [(74, 108, 62), (62, 96, 62), (92, 122, 62), (78, 112, 76), (56, 86, 58), (108, 128, 64)]
_AUTUMN: list[Colour] = [(146, 136, 60), (138, 104, 56)]
_CLUTTER_PAINT: dict[str, list[Colour]] = {
    "air conditioner": [(222, 224, 224), (186, 190, 192), (150, 156, 160)],
    "skylight": [(60, 84, 106), (150, 178, 196), (206, 216, 220)],
    "solar panel": [(36, 50, 84), (30, 36, 52)],
    "container": [(150, 68, 54), (56, 96, 148), (214, 214, 208), (70, 116, 96), (196, 132, 62), (84, 88, 94)],
    "lamp": [(206, 210, 214)],
}


class Sketch:
    """A pad on which the prop spans -0.5 to 0.5 both ways. It is drawn large, then shrunk for clean edges."""

    def __init__(self, length: float, width: float, scale: float) -> None:
        self._size = max(3, round(length * MARGIN * scale * 1.3)), max(3, round(width * MARGIN * scale * 1.3))
        zoom = max(2, math.ceil(48 / scale))
        self._pixels = np.zeros((self._size[1] * zoom, self._size[0] * zoom, 4), np.uint8)
        self._span = np.array(self._size) * zoom

    def fill(self, polygon: ArrayLike, colour: Colour) -> None:
        points = (np.asarray(polygon) / MARGIN + 0.5) * self._span - 0.5
        cv2.fillPoly(self._pixels, [np.rint(points).astype(np.int32)], (*colour[:3], 255))

    def box(self, rect: Rect, colour: Colour) -> None:
        self.fill(outline(rect), colour)

    def pair(self, polygon: ArrayLike, colour: Colour) -> None:
        """The polygon and its mirror image on the other side."""
        self.fill(polygon, colour)
        self.fill(np.asarray(polygon) * (1, -1), colour)

    def finish(self, rng: Rng, gloss: float) -> Sprite:
        """The sprite, with uneven reflections of about `gloss` grey levels."""
        sprite = cv2.resize(self._pixels, self._size, interpolation=cv2.INTER_AREA).astype(np.float32)
        sprite[..., 3] /= 255
        glints = cv2.resize(rng.normal(0, gloss * 0.6, (4, 7)), self._size, interpolation=cv2.INTER_CUBIC)
        sprite[..., :3] += (glints * sprite[..., 3])[..., None]
        return sprite


def draw_clutter(rng: Rng, kind: str, length: float, width: float, scale: float) -> Sprite:
    sketch = Sketch(length, width, scale)
    paint = pick(rng, _CLUTTER_PAINT[kind])
    if kind == "lamp":
        sketch.box((-0.5, -0.14, 0.3, 0.14), shade(paint, 0.9))
        sketch.box((0.22, -0.5, 0.5, 0.5), shade(paint, 1.15))
        return sketch.finish(rng, gloss=3)
    glazed = kind in ("skylight", "solar panel")
    frame = (190, 194, 198) if glazed else shade(paint, 0.75)
    sketch.box((-0.5, -0.5, 0.5, 0.5), frame)
    sketch.box((0.08 / length - 0.5, 0.08 / width - 0.5, 0.5 - 0.08 / length, 0.5 - 0.08 / width), paint)
    if kind == "air conditioner":
        fans = max(1, round(length / width))
        for x in (np.arange(fans) + 0.5) / fans - 0.5:
            fan = outline((-0.33, -0.33, 0.33, 0.33), 0.33) * (width / length, 1)
            sketch.fill(np.add(fan, (x, 0)), shade(paint, 0.35))
            sketch.fill(np.add(fan * 0.3, (x, 0)), shade(paint, 0.7))
    else:
        for x in np.linspace(-0.5, 0.5, round(length * (1 if glazed else 2.5)) + 1)[1:-1]:
            sketch.box((x, -0.46, x + 0.04 / length, 0.46), frame if glazed else shade(paint, 0.85))
    return sketch.finish(rng, gloss=6)


def draw_tree(rng: Rng, sun: Floats, scale: float) -> Sprite:
    """A crown built as a height map of leaf clumps, then lit from the sun's side."""
    side = int(np.clip(9 * scale, 32, 160))
    height = np.zeros((side, side), np.float32)
    y, x = (np.indices((side, side), dtype=np.float32) / side - 0.5) * MARGIN
    count = 70
    reach, bearing = 0.44 * np.sqrt(rng.random(count)), rng.uniform(0, 2 * np.pi, count)
    for r, angle, size in zip(reach.tolist(), bearing.tolist(), rng.uniform(0.05, 0.13, count).tolist(), strict=True):
        cx, cy = r * math.cos(angle), r * math.sin(angle)
        near = tuple(
            slice(max(0, int(((c - size) / MARGIN + 0.5) * side)), int(((c + size) / MARGIN + 0.5) * side) + 2)
            for c in (cy, cx)
        )
        dome = np.sqrt(np.maximum(size**2 - (x[near] - cx) ** 2 - (y[near] - cy) ** 2, 0))
        height[near] = np.maximum(height[near], np.where(dome > 0, dome + math.sqrt(0.22 - r * r) * 0.8, 0))
    leaves = cv2.GaussianBlur(rng.standard_normal((side, side), dtype=np.float32), (0, 0), max(0.6, side / 130))
    leaves = leaves / leaves.std()
    cover = np.clip((cv2.blur((height > 0).astype(np.float32), (5, 5)) * (1 + 0.25 * leaves) - 0.4) * 5, 0, 1)
    slope_y, slope_x = np.gradient(cv2.blur(height, (3, 3)) * side)
    away = sun / np.hypot(*sun)
    hollows = height - cv2.GaussianBlur(height, (0, 0), side / 25)
    light = 0.5 + 1.05 * height + 3.2 * hollows + 0.2 * np.tanh((slope_x * away[0] + slope_y * away[1]) * 0.7)
    light = np.clip(light * (1 + 0.17 * leaves), 0.2, 1.7)
    # Sunlit leaves are yellower than shaded ones.
    colour = np.array(pick(rng, _LEAVES * 3 + _AUTUMN)) * light[..., None] ** (1.15, 1.0, 0.85)
    return np.dstack([colour * cover[..., None], cover]).astype(np.float32)
