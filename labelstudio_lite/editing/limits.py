"""A shape may cross the picture's edge, but wholly outside it, it would be lost from sight and from exports."""

from dataclasses import replace

import numpy as np
import shapely

from labelstudio_lite.editing.desk import Proposal
from labelstudio_lite.geometry import polygons
from labelstudio_lite.geometry.arrays import Bools
from labelstudio_lite.labels import Shapes
from labelstudio_lite.wording import counted

SLIVER = 0.01
"""Pixels at the picture's edge that do not count, so that a shape which only touches it is outside."""


def on_picture(proposal: Proposal, size: tuple[int, int]) -> tuple[Proposal | None, str]:
    """What may be done of it, and why not all. A shape that was outside already, as imported, can still be changed."""
    before, after = proposal.before, proposal.after
    if not (outside := _outside(after, size)).any():
        return proposal, ""
    if not len(before):
        rest = None if outside.all() else replace(proposal, after=after[~outside])
        return rest, f"Left out {counted(int(outside.sum()), 'shape')} wholly outside the picture"
    if np.isin(after.id[outside], before.id[_outside(before, size)]).all():
        return proposal, ""
    return None, "A shape cannot go wholly off the picture. Del deletes it."


def _outside(shapes: Shapes, size: tuple[int, int]) -> Bools:
    outside = np.asarray(((shapes.bounds[:, :2] < 0) | (shapes.bounds[:, 2:] > size)).any(axis=1))
    if outside.any():
        picture = shapely.box(SLIVER, SLIVER, size[0] - SLIVER, size[1] - SLIVER)
        outside[outside] = ~shapely.intersects(polygons.repaired(shapes[outside].geometry), picture)
    return outside
