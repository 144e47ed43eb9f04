"""A town as a list of things to draw, in metres, so that any camera can photograph the same place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.geometry.boxes import corners_from_xywha

Rng = np.random.Generator
Colour = tuple[float, ...]
"""Red, green and blue from 0 to 255. A surface adds a fourth number: how rough it looks."""
Rect = tuple[float, float, float, float]
"""Left, top, right, bottom."""
T = TypeVar("T")

WHITE_PAINT: Colour = (228, 229, 228, 45)
YELLOW_PAINT: Colour = (222, 184, 96, 45)
CONCRETE: Colour = (186, 185, 180, 50)


def pick(rng: Rng, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def shade(colour: Colour, gain: float) -> Colour:
    """The same surface in more or less light."""
    return (*(min(255.0, channel * gain) for channel in colour[:3]), *colour[3:])


def inset(rect: Rect, margin: float) -> Rect:
    return rect[0] + margin, rect[1] + margin, rect[2] - margin, rect[3] - margin


def outline(rect: Rect, radius: float = 0.0) -> Floats:
    """The polygon around a rectangle, with rounded corners if `radius` is set."""
    x0, y0, x1, y1 = inset(rect, radius)
    corners = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], dtype=np.float64)
    if not radius:
        return corners
    angles = np.arange(2, 6)[:, None] * np.pi / 2 + np.linspace(0, np.pi / 2, 10)
    arcs: Floats = corners[:, None] + radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return arcs.reshape(-1, 2)


class Axes(NamedTuple):
    """Local coordinates, so that one routine can lay out a road or a plot in any direction."""

    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0

    def to_town(self, points: ArrayLike) -> Floats:
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        placed: Floats = np.asarray(points, dtype=np.float64) @ np.array([[cos, sin], [-sin, cos]]) + (self.x, self.y)
        return placed

    def at(self, x: float, y: float, angle: float = 0.0) -> "Axes":
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return Axes(self.x + x * cos - y * sin, self.y + x * sin + y * cos, self.angle + angle)


class Prop(NamedTuple):
    """A thing that stands up and is drawn from a sprite. `length` runs along `angle`."""

    x: float
    y: float
    length: float
    width: float
    angle: float
    height: float
    kind: str
    variant: int


def footprints(props: Sequence[Prop]) -> Floats:
    return corners_from_xywha(np.array([prop[:5] for prop in props], dtype=np.float64).reshape(-1, 5))


@dataclass
class Plan:
    """Surfaces are painted in order; each entry is an (N, points, 2) batch of convex polygons of one colour."""

    rng: Rng
    sun: Floats
    """Where the shadow of a point one metre high falls."""
    surfaces: list[tuple[Floats, Colour]] = field(default_factory=list)
    buildings: list[tuple[Floats, float]] = field(default_factory=list)
    vehicles: list[Prop] = field(default_factory=list)
    clutter: list[Prop] = field(default_factory=list)
    trees: list[Prop] = field(default_factory=list)

    def fill(self, axes: Axes, polygon: ArrayLike, colour: Colour) -> None:
        self.surfaces.append((axes.to_town(polygon)[None], colour))

    def bars(self, axes: Axes, x: ArrayLike, y: ArrayLike, length: float, width: float, colour: Colour) -> None:
        """Equal rectangles, centred on every pairing of an `x` with a `y`."""
        xs, ys = np.atleast_1d(x), np.atleast_1d(y)
        centres = np.empty((len(xs), len(ys), 2))
        centres[..., 0], centres[..., 1] = xs[:, None], ys
        if centres.size:
            bar = outline((-length / 2, -width / 2, length / 2, width / 2))
            self.surfaces.append((axes.to_town(centres.reshape(-1, 1, 2) + bar), colour))

    def stroke(self, axes: Axes, path: Floats, width: float, colour: Colour, dashed: bool = False) -> None:
        along = np.gradient(path, axis=0)
        side = along[:, ::-1] * (-1, 1) / np.hypot(*along.T)[:, None] * width / 2
        left, right = path - side, path + side
        quads = np.stack([left[:-1], left[1:], right[1:], right[:-1]], axis=1)
        self.surfaces.append((axes.to_town(quads[:: 2 if dashed else 1]), colour))

    def add_clutter(self, axes: Axes, kind: str, length: float, width: float, height: float) -> None:
        self.clutter.append(Prop(axes.x, axes.y, length, width, axes.angle, height, kind, int(self.rng.integers(6))))

    def add_tree(self, axes: Axes, diameter: float) -> None:
        # No angle: the sprite is already lit from the sun's side.
        self.trees.append(Prop(axes.x, axes.y, diameter, diameter, 0, diameter, "tree", int(self.rng.integers(12))))
