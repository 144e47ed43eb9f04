"""Cars, buses and trucks as seen from straight above."""

from typing import NamedTuple

import numpy as np

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.scenes.plan import Axes, Colour, Prop, Rng, outline, pick, shade
from labelstudio_lite.scenes.sprites import Sketch, Sprite


class Body(NamedTuple):
    label: str
    length: float
    width: float
    height: float
    cabin: tuple[float, float, float, float] = (0, 0, 0, 0)
    """From tail (0) to nose (1): foot of the rear window, both ends of the roof, foot of the windscreen."""


BODIES = {
    "saloon": Body("car", 4.7, 1.9, 1.4, (0.12, 0.27, 0.57, 0.74)),
    "hatchback": Body("car", 4.0, 1.8, 1.5, (0.04, 0.15, 0.58, 0.77)),
    "suv": Body("car", 4.7, 1.98, 1.7, (0.04, 0.12, 0.59, 0.74)),
    "van": Body("car", 5.1, 2.02, 1.9, (0.02, 0.06, 0.69, 0.84)),
    "bus": Body("bus", 11.2, 2.55, 3.1),
    "box truck": Body("truck", 8.2, 2.45, 3.2),
    "flatbed": Body("truck", 5.8, 2.0, 2.0),
}
CARS = ["saloon"] * 8 + ["suv"] * 6 + ["hatchback"] * 4 + ["van"]
HEAVY = ["bus", "box truck", "flatbed"]

_WHITES: list[Colour] = [(244, 246, 248), (236, 238, 240), (240, 238, 230)]
_GREYS: list[Colour] = [(178, 184, 192), (132, 140, 150), (88, 96, 106), (62, 70, 82)]
_BLACKS: list[Colour] = [(28, 33, 42), (36, 42, 52), (42, 50, 66)]
_BRIGHT: list[Colour] = [(168, 40, 46), (48, 84, 150), (120, 152, 186), (226, 190, 84), (76, 112, 98), (196, 184, 160)]
_CAR_PAINT = _WHITES * 5 + _GREYS * 2 + _BLACKS * 3 + _BRIGHT
_BUS_PAINT: list[Colour] = [*_WHITES, (104, 204, 144), (76, 140, 214), (238, 216, 116), (204, 72, 68)]


def make_vehicle(rng: Rng, axes: Axes, kind: str) -> Prop:
    body = BODIES[kind]
    length, width = body.length * rng.uniform(0.93, 1.07), body.width * rng.uniform(0.96, 1.05)
    return Prop(axes.x, axes.y, length, width, axes.angle, body.height, kind, int(rng.integers(32)))


def draw_vehicle(rng: Rng, kind: str, scale: float) -> Sprite:
    """A vehicle with its nose to the right, at about `scale` pixels a metre."""
    body = BODIES[kind]
    sketch = Sketch(body.length, body.width, scale)
    glass = shade(pick(rng, [(26, 36, 46), (34, 50, 62), (24, 28, 34), (50, 68, 84)]), rng.uniform(0.7, 1.3))
    if body.label == "car":
        _car(sketch, rng, body, glass)
    elif body.label == "bus":
        _bus(sketch, rng, glass)
    else:
        _truck(sketch, rng, body, glass)
    return sketch.finish(rng, gloss=rng.uniform(4, 16))


def _panel(tail: float, nose: float, tail_half: float, nose_half: float, bow: tuple[float, float]) -> Floats:
    """A panel across the car whose two ends bow outwards, as glass and bumpers do."""
    across = np.linspace(-1, 1, 9)
    back = np.column_stack([tail + bow[0] * across**2, -across * tail_half])
    front = np.column_stack([nose - bow[1] * across**2, across * nose_half])
    return np.concatenate([back, front])


def _hull(nose: float, tail: float) -> Floats:
    """A superellipse; a higher power gives a squarer end."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    unit = np.column_stack([np.cos(angles), np.sin(angles)])
    powers = np.where(unit[:, :1] > 0, nose, tail) * np.array([1.5, 0.75])
    hull: Floats = np.sign(unit) * np.abs(unit) ** (2 / powers) / 2
    return hull


def _car(sketch: Sketch, rng: Rng, body: Body, glass: Colour) -> None:
    paint = shade(pick(rng, _CAR_PAINT), rng.uniform(0.92, 1.06))
    # Level panels mirror the sky, which is all that separates a black roof from its windows.
    sky = rng.uniform(0.03, 0.14)
    top = tuple(own + (light - own) * sky for own, light in zip(paint, (205, 225, 250), strict=True))
    rear, roof_back, roof_front, front = np.array(body.cabin) - 0.5 + rng.uniform(-0.018, 0.018, 4)
    hull = _hull(rng.uniform(4, 5.5), rng.uniform(5, 7.5))
    sketch.fill(hull, shade(paint, 0.55))
    sketch.fill(hull * (0.985, 0.94), shade(paint, 0.88))
    sketch.fill(hull * (0.95, 0.83), paint)
    sketch.fill(_panel(front - 0.03, 0.46, 0.31, 0.22, (0, 0.02)), top)
    sketch.fill(_panel(rear, front, 0.34, 0.41, (0.03, 0.05)), glass)
    sketch.fill(_panel(roof_front, front - 0.035, 0.27, 0.33, (0, 0.04)), shade(glass, rng.uniform(1.0, 1.9)))
    sketch.fill(_panel(roof_back, roof_front, 0.29, 0.31, (0.012, 0.018)), top)
    sketch.pair(
        [(roof_front - 0.04, 0.27), (front - 0.05, 0.39), (front - 0.05, 0.43), (roof_front - 0.04, 0.31)], paint
    )
    sketch.pair([(roof_back + 0.03, 0.26), (rear + 0.02, 0.33), (rear + 0.05, 0.42), (roof_back + 0.05, 0.31)], paint)
    sketch.pair([(front - 0.1, 0.44), (front - 0.06, 0.44), (front - 0.085, 0.56), (front - 0.11, 0.56)], paint)
    sketch.pair([(0.41, 0.39), (0.465, 0.3), (0.48, 0.2), (0.44, 0.28)], pick(rng, [(190, 198, 206), (70, 76, 84)]))
    sketch.pair([(-0.45, 0.39), (-0.485, 0.3), (-0.492, 0.16), (-0.47, 0.22)], (126, 40, 42))
    roof = rng.random()
    if roof < 0.25:
        sketch.box((roof_front - 0.13, -0.2, roof_front - 0.04, 0.2), glass)
    elif roof < 0.42:
        sketch.box((roof_back + rng.uniform(0.04, 0.12), -0.24, roof_front - rng.uniform(0, 0.03), 0.24), glass)
    if roof_back < -0.33 and rng.random() < 0.6:
        sketch.pair(outline((roof_back + 0.04, 0.25, roof_front - 0.06, 0.275)), shade(paint, 0.55))


def _bus(sketch: Sketch, rng: Rng, glass: Colour) -> None:
    paint = pick(rng, _BUS_PAINT)
    sketch.fill(_panel(-0.5, 0.5, 0.5, 0.5, (0.008, 0.014)), glass)
    sketch.fill(_panel(-0.495, 0.472, 0.46, 0.46, (0.006, 0.01)), shade(paint, 0.85))
    sketch.box((-0.48, -0.37, 0.455, 0.37), paint)
    for x in np.linspace(-0.4, 0.4, 7):
        sketch.box((x, -0.37, x + 0.002, 0.37), shade(paint, 0.88))
    for x in (rng.uniform(-0.42, -0.3), rng.uniform(0.33, 0.39)):
        sketch.box((x, -0.12, x + 0.05, 0.12), shade(paint, rng.uniform(0.5, 1.2)))
    x = rng.uniform(-0.2, 0.08)
    sketch.box((x - 0.006, -0.33, x + 0.226, 0.33), shade(paint, 0.6))
    sketch.box((x, -0.3, x + 0.22, 0.3), pick(rng, [paint, *_WHITES]))
    for fan in (0.03, 0.09, 0.15):
        sketch.fill(_hull(1.6, 1.6) * (0.04, 0.18) + (x + fan + 0.02, 0), (96, 102, 108))
    sketch.pair(outline((0.47, 0.48, 0.485, 0.57)), glass)


def _truck(sketch: Sketch, rng: Rng, body: Body, glass: Colour) -> None:
    paint = pick(rng, [*_WHITES, *_WHITES, (44, 92, 176), *_BRIGHT[:2]])
    cab = 0.5 - 1.75 / body.length
    sketch.box((-0.49, -0.38, 0.4, 0.38), (30, 32, 36))
    sketch.fill(_panel(cab, 0.5, 0.47, 0.45, (0, 0.02)), shade(paint, 0.85))
    sketch.fill(_panel(cab + 0.03, 0.475, 0.42, 0.4, (0, 0.02)), glass)
    sketch.fill(_panel(cab, 0.41, 0.39, 0.37, (0, 0.01)), paint)
    sketch.pair(outline((0.41, 0.44, 0.43, 0.57)), glass)
    if body.height > 2.5:
        load = pick(rng, [*_WHITES, _GREYS[0], pick(rng, _BRIGHT)])
        sketch.box((-0.5, -0.5, cab - 0.02, 0.5), shade(load, 0.75))
        sketch.box((-0.49, -0.46, cab - 0.03, 0.46), load)
        for x in np.linspace(-0.42, cab - 0.1, 6):
            sketch.box((x, -0.46, x + 0.004, 0.46), shade(load, 0.9))
        return
    sketch.box((-0.5, -0.5, cab - 0.02, 0.5), shade(paint, 0.9))
    sketch.box((-0.48, -0.43, cab - 0.04, 0.43), shade(pick(rng, _GREYS), 0.8))
    for _ in range(rng.integers(5)):
        x, y = rng.uniform(-0.46, cab - 0.22), rng.uniform(-0.4, 0.05)
        sketch.box((x, y, x + 0.17, y + 0.35), shade(pick(rng, _BRIGHT + _GREYS), 0.85))
