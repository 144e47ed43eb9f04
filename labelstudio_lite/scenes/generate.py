"""Single scenes and whole flights, with their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.scenes.camera import Camera, View, project
from labelstudio_lite.scenes.plan import Axes, Plan, Rect, footprints, outline
from labelstudio_lite.scenes.town import lay_town
from labelstudio_lite.scenes.vehicles import BODIES

_CAR_METRES = 4.55
_LEAST_VISIBLE = 0.4


@dataclass(frozen=True)
class Scene:
    """A picture and its vehicles. A box cut by the picture's edge keeps its full size, so corners may lie outside."""

    pixels: Pixels
    """(H, W, 3), RGB."""
    corners: Floats
    """(N, 4, 2) pixels; the edge from corner 0 to corner 1 points at the vehicle's nose."""
    labels: tuple[str, ...]


def generate_scene(seed: int, size: tuple[int, int] = (1024, 1024), car_length: float = 45.0) -> Scene:
    """One view of a new town. `size` is width and height; `car_length` is a typical car in pixels, 12 to 160."""
    _check(size, car_length)
    rng = np.random.default_rng(seed)
    scale = car_length / _CAR_METRES
    x, y = rng.uniform(-45, 45, 2)
    # Room for the picture at any heading, and for the move towards a vehicle below.
    leeway = 20.0
    radius = float(np.hypot(*size)) / scale / 2 + leeway
    plan = lay_town(rng, (x - radius, y - radius, x + radius, y + radius), traffic=rng.uniform(0.3, 1))
    # A close view of a random spot is mostly empty, which teaches a detector little.
    near = [car for car in plan.vehicles if np.hypot(car.x - x, car.y - y) < leeway * 0.7]
    if near:
        x, y = near[rng.integers(len(near))][:2] + rng.uniform(-4, 4, 2)
    return _shoot(plan, Camera(plan, rng, scale), View(Axes(x, y, rng.uniform(0, 360)), size, scale))


def generate_flight(frames: int = 6, size: tuple[int, int] = (1920, 1080), seed: int = 2027) -> Iterator[Scene]:
    """Overlapping frames from a drone that follows the main road of one town."""
    car_length = 45.0
    _check(size, car_length)
    rng = np.random.default_rng(seed)
    scale = car_length / _CAR_METRES
    step = 0.3 * size[0] / scale
    views = [
        View(Axes(12 + index * step, 9 * np.sin(index * 0.9), -13 + 5 * np.sin(index * 1.3)), size, scale)
        for index in range(frames)
    ]
    if not views:
        return
    plan = lay_town(rng, _bounds(views), traffic=0.45)
    camera = Camera(plan, rng, scale)
    for view in views:
        yield _shoot(plan, camera, view)


def _check(size: tuple[int, int], car_length: float) -> None:
    if min(size) < 1 or not car_length > 0:
        raise ValueError(f"A scene needs a positive size and car length, not {size} and {car_length}.")


def _bounds(views: Sequence[View]) -> Rect:
    ground = np.concatenate([view.ground() for view in views])
    (x0, y0), (x1, y1) = ground.min(axis=0) - 2, ground.max(axis=0) + 2
    return x0, y0, x1, y1


def _shoot(plan: Plan, camera: Camera, view: View) -> Scene:
    corners = project(footprints(plan.vehicles), view.matrix)
    seen = [index for index, box in enumerate(corners) if _visible_share(box, view.size) >= _LEAST_VISIBLE]
    labels = tuple(BODIES[plan.vehicles[index].kind].label for index in seen)
    return Scene(camera.photograph(view), corners[seen], labels)


def _visible_share(corners: Floats, size: tuple[int, int]) -> float:
    box = corners.astype(np.float32)
    area, _ = cv2.intersectConvexConvex(box, outline((0, 0, *size)).astype(np.float32))
    return area / cv2.contourArea(box)
