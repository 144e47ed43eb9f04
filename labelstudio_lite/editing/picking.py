"""Which shape is under the pointer."""

from typing import NamedTuple

import numpy as np
import shapely

from labelstudio_lite.editing.desk import Desk
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Shapes

NEAR = 4
"""Screen pixels by which a click may miss, where no shape is right under it."""


class Hit(NamedTuple):
    layer: int
    shape: Shapes


def hits(desk: Desk, point: Floats) -> list[Hit]:
    """The likeliest first: under the point before near it, and the smallest where they nest.

    Where layers mark the same object, the one being drawn on comes first.
    """
    reach, place = desk.reach(NEAR), shapely.points(point)
    ranked = []
    for layer, shown in desk.shown.items():
        near = desk.unlocked(layer, shown[shown.within((*(point - reach), *(point + reach)))])
        if not len(near):
            continue
        distances = shapely.distance(near.geometry, place)
        sizes = near.area * (0.5 if layer == desk.target else 1)
        ranked += [(distances[row], sizes[row], layer, near, row) for row in np.flatnonzero(distances <= reach)]
    ranked.sort(key=lambda entry: entry[:2])
    under = [entry for entry in ranked if entry[0] == 0]
    return [Hit(layer, near[row]) for _, _, layer, near, row in under or ranked[:1]]


def in_band(desk: Desk, band: Floats, layer: int | None = None) -> Hit | None:
    """The shapes with their centre in a rectangle: from `layer`, or else from the first layer that has any."""
    for candidate in [desk.target, *reversed(desk.shown)] if layer is None else [layer]:
        shown = desk.shown.get(candidate, Shapes.empty())
        if len(found := desk.unlocked(candidate, shown[shown.centred_in(band)])):
            return Hit(candidate, found)
    return None
