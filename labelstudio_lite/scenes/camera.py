"""Photographs a plan from straight above."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.scenes.plan import Axes, Plan, Prop, Rng, footprints, outline
from labelstudio_lite.scenes.sprites import MARGIN, Sprite, draw_clutter, draw_tree
from labelstudio_lite.scenes.vehicles import BODIES, draw_vehicle

_SHIFT = 4  # OpenCV draws at sub-pixel positions through fixed-point coordinates.


@dataclass(frozen=True)
class View:
    """The picture's centre and x axis in the town, its size in pixels, and its pixels a metre."""

    axes: Axes
    size: tuple[int, int]
    scale: float

    @property
    def matrix(self) -> Floats:
        """The 2x3 map from town metres to picture pixels."""
        turn = Axes(angle=self.axes.angle).to_town(np.eye(2)) * self.scale
        return np.column_stack([turn, np.array(self.size) / 2 - turn @ self.axes[:2]])

    def ground(self) -> Floats:
        """The picture's corners in the town."""
        w, h = np.array(self.size) / self.scale / 2
        return self.axes.to_town(outline((-w, -h, w, h)))


class Camera:
    """Keeps sprites, light and ground texture, so that a place looks the same in every frame that shows it."""

    def __init__(self, plan: Plan, rng: Rng, scale: float) -> None:
        self._plan, self._rng, self._scale = plan, rng, scale
        self._seed = int(rng.integers(2**32))
        self._sprites: dict[tuple[str, int, int], Sprite] = {}
        self._stains, self._mottle, self._grain = (_noise(rng, 256, slope) for slope in (1.6, 1.2, 0.55))
        self._shadow = rng.uniform(0.3, 0.6)
        self._tint = rng.uniform(0.95, 1.08) * rng.uniform(0.975, 1.025, 3)
        self._saturation = rng.uniform(0.72, 0.95)
        self._haze, self._blur, self._sensor_noise = rng.uniform(0, 0.06), rng.uniform(0.35, 0.7), rng.uniform(1, 3)

    def photograph(self, view: View) -> Pixels:
        plan = self._plan
        image = self._ground(view)
        low = plan.vehicles + plan.clutter
        self._darken(image, self._low_shadows(view, low))
        self._paste(image, view, low)
        self._darken(image, self._tall_shadows(view))
        self._paste(image, view, plan.trees)
        return self._develop(image)

    def _ground(self, view: View) -> Pixels:
        # Twice the size, since OpenCV's own anti-aliasing makes thin markings a pixel too wide.
        width, height = view.size
        canvas = np.zeros((height * 2, width * 2, 4), np.uint8)
        matrix = view.matrix * 2
        for polygons, colour in self._plan.surfaces:
            for polygon in _fixed(polygons, matrix):
                cv2.fillConvexPoly(canvas, polygon, colour, cv2.LINE_8, _SHIFT)
        flat = cv2.resize(canvas, view.size, interpolation=cv2.INTER_AREA)
        texture = _tile(self._mottle, view, 0.45) * 0.7 + _tile(self._grain, view, max(0.07, 1 / view.scale)) * 0.55
        # Dirt and bleaching lie on smooth and rough surfaces alike.
        stains = np.tanh(_tile(self._stains, view, 0.6) * 1.5) * 0.04
        gain = 1 + stains + texture * flat[..., 3] * np.float32(0.22 / 255)
        colours = cv2.cvtColor(flat, cv2.COLOR_RGBA2RGB)
        return np.asarray(cv2.multiply(colours, cv2.merge([gain] * 3), dtype=cv2.CV_8U), np.uint8)

    def _low_shadows(self, view: View, props: Sequence[Prop]) -> Pixels:
        mask = np.zeros(view.size[::-1], np.uint8)
        matrix = view.matrix
        for prop, corners in _in_view(view, props):
            base = _CUT_CORNERS @ corners if prop.kind in BODIES else corners
            top = base * 0.9 + np.array(prop[:2]) * 0.1 + self._plan.sun * prop.height * 0.8
            hull = cv2.convexHull(_fixed(np.concatenate([base, top]), matrix))
            cv2.fillConvexPoly(mask, hull, int(255 * (self._shadow * 0.7 + 0.25)), cv2.LINE_8, _SHIFT)
        return _soften(mask, view.scale * 0.13)

    def _tall_shadows(self, view: View) -> Pixels:
        mask = np.zeros(view.size[::-1], np.uint8)
        matrix, sun, depth = view.matrix, self._plan.sun, int(255 * self._shadow)
        for tree, corners in _in_view(view, self._plan.trees, reach=1.2):
            placed = _warp(self._sprite(tree)[..., 3], corners + sun * tree.height * 0.6, matrix, view.size)
            if placed:
                window, cover = placed
                mask[window] = np.maximum(mask[window], cover * depth)
        for walls, height in self._plan.buildings:
            hull = cv2.convexHull(_fixed(np.concatenate([walls, walls + sun * height]), matrix))
            cv2.fillConvexPoly(mask, hull, depth, cv2.LINE_8, _SHIFT)
        mask = _soften(mask, view.scale * 0.14)
        for walls, _ in self._plan.buildings:
            cv2.fillConvexPoly(mask, _fixed(walls, matrix), 0, cv2.LINE_AA, _SHIFT)
        return mask

    @staticmethod
    def _darken(image: Pixels, mask: Pixels) -> None:
        # The sky still lights a shadow, so blue loses least.
        light = cv2.merge([cv2.convertScaleAbs(mask, alpha=-loss, beta=255) for loss in (1, 0.95, 0.84)])
        cv2.multiply(image, light, dst=image, scale=1 / 255)

    def _paste(self, image: Pixels, view: View, props: Sequence[Prop]) -> None:
        matrix = view.matrix
        for prop, corners in _in_view(view, props):
            if placed := _warp(self._sprite(prop), corners, matrix, view.size):
                window, sprite = placed
                image[window] = (image[window] * (1 - sprite[..., 3:]) + sprite[..., :3] + 0.5).clip(0, 255)

    def _sprite(self, prop: Prop) -> Sprite:
        is_clutter = prop.kind != "tree" and prop.kind not in BODIES
        key = prop.kind, prop.variant, round(prop.length) if is_clutter else 0
        if key not in self._sprites:
            rng = np.random.default_rng([self._seed, sum(prop.kind.encode()), prop.variant])
            if is_clutter:
                self._sprites[key] = draw_clutter(rng, prop.kind, prop.length, prop.width, self._scale)
            elif prop.kind == "tree":
                self._sprites[key] = draw_tree(rng, self._plan.sun, self._scale)
            else:
                self._sprites[key] = draw_vehicle(rng, prop.kind, self._scale)
        return self._sprites[key]

    def _develop(self, image: Pixels) -> Pixels:
        """Lens blur, colour balance, haze and sensor noise."""
        mixing = np.eye(3) * self._saturation + (1 - self._saturation) / 3
        balance = np.column_stack([mixing * self._tint * (1 - self._haze), self._haze * np.array([170, 180, 195])])
        soft = cv2.transform(cv2.GaussianBlur(image, (3, 3), self._blur), balance)
        height, width = image.shape[:2]
        patch = np.rint(self._rng.normal(0, self._sensor_noise, (251, 241, 3))).astype(np.int16)
        noise = np.tile(patch, (height // 251 + 1, width // 241 + 1, 1))[:height, :width]
        return np.asarray(cv2.add(soft, noise, dtype=cv2.CV_8U), np.uint8)


# Weights on a box's four corners that give the octagon which a vehicle's rounded ends leave on the ground.
_CUT_CORNERS = np.concatenate(
    [np.eye(4) * (1 - share) + np.eye(4)[other] * share for share, other in ((0.07, [1, 0, 3, 2]), (0.2, [3, 2, 1, 0]))]
)


def project(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def _fixed(points: Floats, matrix: Floats) -> NDArray[np.int32]:
    # OpenCV counts from the centre of the first pixel, and we from its corner.
    return np.rint((project(points, matrix) - 0.5) * 2**_SHIFT).astype(np.int32)


def _in_view(view: View, props: Sequence[Prop], reach: float = 1.0) -> Iterator[tuple[Prop, Floats]]:
    """The props whose centre is within `reach` lengths of the picture, each with its corners in the town."""
    corners = footprints(props)
    half = np.array(view.size) / 2
    outside = (np.abs(project(corners.mean(axis=1), view.matrix) - half) - half).max(axis=1) / view.scale
    return ((prop, box) for prop, box, gap in zip(props, corners, outside, strict=True) if gap < prop.length * reach)


def _warp(
    sprite: Sprite, corners: Floats, matrix: Floats, size: tuple[int, int]
) -> tuple[tuple[slice, slice], Sprite] | None:
    """The part of the picture that a sprite on `corners` covers, and the sprite resampled to it."""
    box = project(corners, matrix)
    centre = (box[0] + box[2]) / 2
    box = centre + (box - centre) * MARGIN
    xs, ys = box.T.tolist()
    x0, y0, x1, y1 = (
        max(int(min(xs)), 0),
        max(int(min(ys)), 0),
        min(int(max(xs)) + 1, size[0]),
        min(int(max(ys)) + 1, size[1]),
    )
    if x1 <= x0 or y1 <= y0:
        return None
    along, across = (box[1] - box[0]) / sprite.shape[1], (box[3] - box[0]) / sprite.shape[0]
    origin = box[0] + (along + across) / 2 - (x0 + 0.5, y0 + 0.5)
    warped = cv2.warpAffine(sprite, np.array([along, across, origin]).T, (x1 - x0, y1 - y0))
    return (slice(y0, y1), slice(x0, x1)), np.asarray(warped, np.float32)


def _soften(mask: Pixels, sigma: float) -> Pixels:
    return np.asarray(cv2.GaussianBlur(mask, (0, 0), max(sigma, 0.6)), np.uint8)


def _noise(rng: Rng, side: int, slope: float) -> Sprite:
    """Noise that tiles without a seam; a steeper `slope` gives broader blotches."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    spectrum = np.fft.rfft2(rng.standard_normal((side, side))) / np.maximum(frequency, 0.01) ** slope
    noise = np.fft.irfft2(spectrum)
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


def _tile(noise: Sprite, view: View, metres_a_cell: float) -> Sprite:
    matrix = view.matrix * (metres_a_cell, metres_a_cell, 1)
    return np.asarray(cv2.warpAffine(noise, matrix, view.size, borderMode=cv2.BORDER_WRAP), np.float32)
