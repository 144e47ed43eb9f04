"""Lays out a town on an uneven street grid."""

from itertools import pairwise

import numpy as np

from labelstudio_lite.scenes.plan import Axes, Plan, Rect, Rng, footprints, outline, pick, shade
from labelstudio_lite.scenes.plots import lay_block
from labelstudio_lite.scenes.roads import Road, lay_junction, lay_street


def lay_town(rng: Rng, area: Rect, traffic: float) -> Plan:
    """A town that covers `area`, with a main junction at the origin. `traffic` runs from quiet 0.2 to busy 1."""
    bearing = rng.uniform(0, 2 * np.pi)
    plan = Plan(rng, sun=rng.uniform(0.2, 0.7) * np.array([np.cos(bearing), np.sin(bearing)]))
    asphalt = shade((124, 126, 132, 48), rng.triangular(0.78, 1.1, 1.25))
    plan.fill(Axes(), outline(area), asphalt)
    downs, acrosses = _roads(rng, area[0], area[2]), _roads(rng, area[1], area[3])
    for roads, crossing, angle in ((acrosses, downs, 0), (downs, acrosses, 90)):
        for road in roads:
            for start, stop in _gaps(crossing):
                middle = (start + stop) / 2
                axes = Axes(road.centre, middle, angle) if angle else Axes(middle, road.centre)
                if _touches(area, axes, (stop - start) / 2, road.half_width + 5):
                    lay_street(plan, axes, stop - start, road, asphalt, traffic)
    for x0, x1 in _gaps(downs):
        for y0, y1 in _gaps(acrosses):
            lay_block(plan, (x0, y0, x1, y1), asphalt)
    for down in downs:
        for across in acrosses:
            axes = Axes(down.centre, across.centre)
            if _touches(area, axes, down.half_width + 5, across.half_width + 5):
                lay_junction(plan, axes, across, down, traffic)
    _prune_trees(plan)
    return plan


def _roads(rng: Rng, low: float, high: float) -> list[Road]:
    """Parallel roads from before `low` to beyond `high`."""

    def road(centre: float, lanes: int) -> Road:
        return Road(centre, lanes, median=3.4 if lanes > 1 and rng.random() < 0.4 else 0.5)

    roads = [road(0, pick(rng, [2, 3, 3, 4]))]
    while roads[0].centre > low:
        roads.insert(0, road(roads[0].centre - rng.uniform(72, 110), pick(rng, [1, 1, 2, 3])))
    while roads[-1].centre < high:
        roads.append(road(roads[-1].centre + rng.uniform(72, 110), pick(rng, [1, 1, 2, 3])))
    return roads


def _gaps(roads: list[Road]) -> list[tuple[float, float]]:
    return [(a.centre + a.half_width, b.centre - b.half_width) for a, b in pairwise(roads)]


def _touches(area: Rect, axes: Axes, w: float, h: float) -> bool:
    corners = axes.to_town(outline((-w, -h, w, h)))
    return bool((corners.max(axis=0) > area[:2]).all() and (corners.min(axis=0) < area[2:]).all())


def _prune_trees(plan: Plan) -> None:
    """Cut back crowns that would hang over a vehicle: a label must never be on something that cannot be seen."""
    if not plan.vehicles:
        return
    corners = footprints(plan.vehicles)
    centres = corners.mean(axis=1)
    sides = np.stack([corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]], axis=1)
    lengths = np.linalg.norm(sides, axis=2)
    directions = sides / lengths[..., None]
    kept = []
    for tree in plan.trees:
        outside = np.abs(np.einsum("nij,nj->ni", directions, centres - (tree.x, tree.y))) - lengths / 2
        # A crown's outer clumps reach a little past its nominal radius.
        diameter = min(tree.length, float(np.hypot(*np.maximum(outside, 0).T).min()) / 0.56)
        if diameter > 1.2:
            kept.append(tree._replace(length=diameter, width=diameter, height=diameter))
    plan.trees = sorted(kept, key=lambda tree: tree.height)
