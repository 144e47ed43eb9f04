"""Pixels as metres of ground: from a georeference, a stated resolution, or the camera's height."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.imagery.camera import Camera, read_camera
from labelstudio_lite.imagery.georeference import Georeference, read_georeference
from labelstudio_lite.labels import ImageRecord, Kind, Shapes

_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014  # WGS 84
_CELLS = 64


class Measures(NamedTuple):
    length: Floats
    width: Floats
    """The longer and the shorter side in metres; for a polygon, of its tightest rectangle."""
    area: Floats


@dataclass(frozen=True, eq=False)
class Surface:
    """A grid of points in space, in metres, spread over a picture.

    On the Earth they lie on the ellipsoid, so no projection distorts a length, and no question needs PROJ again.
    """

    nodes: Floats
    """(columns, rows, 3)."""
    cell: Floats
    """The pixels from one node to the next, across and down."""
    on_earth: bool = False

    @classmethod
    def flat(cls, matrix: Floats) -> "Surface":
        """Where a pixel `p` lies at `p @ matrix` metres."""
        return cls(np.pad(_grid(1) @ matrix, ((0, 0), (0, 0), (0, 1))), np.ones(2))

    @classmethod
    def under(cls, place: Georeference) -> "Surface":
        cell = np.divide(place.size, _CELLS)
        lon, lat = np.radians(place.to_lonlat((_grid(_CELLS) * cell).reshape(-1, 2))).T
        normal = _RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(lat) ** 2)
        out, up = normal * np.cos(lat), normal * (1 - _ECCENTRICITY_SQUARED) * np.sin(lat)
        nodes = np.column_stack([out * np.cos(lon), out * np.sin(lon), up])
        return cls(nodes.reshape(_CELLS + 1, _CELLS + 1, 3), cell, on_earth=True)

    def lonlat(self, x: float, y: float) -> tuple[float, float]:
        """Quick enough for every move of the pointer."""
        a, b, c = self._at(np.array([[x, y]]))[0][0].tolist()
        return math.degrees(math.atan2(b, a)), math.degrees(
            math.atan2(c, math.hypot(a, b) * (1 - _ECCENTRICITY_SQUARED))
        )

    def steps(self, x: float, y: float) -> tuple[float, float]:
        """The metres that a pixel covers there, across and down."""
        _, across, down = self._at(np.array([[x, y]]))
        return math.hypot(*across[0]), math.hypot(*down[0])

    def measure(self, shapes: Shapes) -> Measures:
        corners = shapes.as_kind(Kind.ROTATED).corners
        _, across, down = self._at(corners.mean(axis=1))
        a, b, c, d = corners.transpose(1, 0, 2)
        sides = [
            np.linalg.norm(side[:, :1] * across + side[:, 1:] * down, axis=1) / 2
            for side in (b - a + c - d, d - a + c - b)
        ]
        return Measures(np.maximum(*sides), np.minimum(*sides), self.areas(shapes))

    def areas(self, shapes: Shapes) -> Floats:
        _, across, down = self._at(shapes.corners.mean(axis=1))
        return np.asarray(shapes.area * np.linalg.norm(np.cross(across, down), axis=1))

    def _at(self, pixels: Floats) -> tuple[Floats, Floats, Floats]:
        """For (N, 2) pixels, their points in space, and how far a step of one pixel across or down moves them."""
        place = np.nan_to_num(pixels / self.cell)
        first = place.clip(0, len(self.nodes) - 2).astype(np.intp)
        (i, j), (u, v) = first.T, (place - first).T[:, :, None]
        origin = self.nodes[i, j]
        across, down = self.nodes[i + 1, j] - origin, self.nodes[i, j + 1] - origin
        twist = self.nodes[i + 1, j + 1] - origin - across - down
        across = across + v * twist
        return origin + u * across + v * down, across / self.cell[0], (down + u * twist) / self.cell[1]


@dataclass(frozen=True)
class Ground:
    """All that is known of the ground in one picture."""

    place: Georeference | None = None
    camera: Camera | None = None
    surface: Surface | None = None
    """None where metres are unknown."""
    estimated: bool = False
    """The metres follow from the camera's height."""
    lack: str = ""
    """Why a georeference gives no longitude and latitude."""

    @property
    def unplaced(self) -> str:
        """Why its pixels have no longitude and latitude, or empty."""
        return "" if self.surface and self.surface.on_earth else self.lack or "it has no georeference"

    @property
    def steps(self) -> tuple[float, float] | None:
        """The metres that a pixel in the middle covers, across and down."""
        width, height = self.place.size if self.place else (0, 0)
        return self.surface.steps(width / 2, height / 2) if self.surface else None


def ground_of(image: ImageRecord) -> Ground:
    """Metres come from the georeference, else from the label file's `gsd`, else from the camera. It never raises."""
    try:
        place = read_georeference(image.file) if image.file else None
        lack = place.lack if place else ""
    except InputError as error:
        place, lack = None, error.cause
    if place and not lack:
        if np.isfinite((surface := Surface.under(place)).nodes).all():
            return Ground(place, surface=surface)
    elif place and (unit := _local_unit(place)):
        return Ground(place, surface=Surface.flat(place.matrix * unit), lack=lack)
    camera = read_camera(image.file) if image.file else None
    step = image.gsd or (camera.resolution if camera else None)
    return Ground(place, camera, Surface.flat(np.eye(2) * step) if step else None, bool(step) and not image.gsd, lack)


def resolution(image: ImageRecord) -> float | None:
    """The metres of ground to an upright pixel, where anything tells. It never raises."""
    steps = ground_of(image).steps
    return (math.sqrt(steps[0] * steps[1]) or None) if steps else None


def _local_unit(place: Georeference) -> float | None:
    """The metres in a unit of a site's own system."""
    if not place.crs or place.crs.is_geographic or place.crs.is_projected:
        return None
    try:
        name, metres = place.crs.units_factor
    except ValueError:
        return None
    return None if name == "unknown" else metres


def _grid(cells: int) -> Floats:
    return np.indices((cells + 1, cells + 1), np.float64).transpose(1, 2, 0)
