"""Streets and junctions: markings, traffic, street trees and lamps."""

from typing import NamedTuple

import numpy as np

from labelstudio_lite.scenes.plan import CONCRETE, WHITE_PAINT, YELLOW_PAINT, Axes, Colour, Plan, outline, pick, shade
from labelstudio_lite.scenes.vehicles import BODIES, CARS, HEAVY, make_vehicle

LANE = 3.3
_STOP_LINE = 11.0
_GUIDE_PAINT: list[Colour] = [(96, 184, 222, 45), (226, 170, 200, 45), (100, 176, 146, 45)]


class Road(NamedTuple):
    centre: float
    lanes: int
    """In each direction."""
    median: float

    @property
    def half_width(self) -> float:
        return self.median / 2 + self.lanes * LANE + 0.5

    def lane_centre(self, lane: float) -> float:
        return self.median / 2 + (lane + 0.5) * LANE


def lay_street(plan: Plan, axes: Axes, length: float, road: Road, asphalt: Colour, traffic: float) -> None:
    """The stretch between two junctions. `axes` is at its middle, with x along it."""
    rng = plan.rng
    end = length / 2 - _STOP_LINE
    sides = (axes, axes.at(0, 0, 180))
    for side in sides:
        _wear(plan, side, length, road, asphalt)
    if road.median > 1:
        island = (-end, -road.median / 2 + 0.2, end, road.median / 2 - 0.2)
        plan.fill(axes, outline(island, 1.0), CONCRETE)
        plan.fill(axes, outline(island, 1.0) * (1 - 0.3 / end, 0.8), (72, 98, 56, 230))
        for x in np.arange(-end + 3, end - 2, 6.5):
            plan.add_tree(axes.at(x, 0), rng.uniform(2.6, 4.0))
    else:
        plan.bars(axes, 0, [-0.17, 0.17], 2 * end, 0.12, YELLOW_PAINT)
    for side in sides:
        _markings(plan, side, end, road)
        _traffic(plan, side, end, road, traffic)
        for x in np.arange(-end + 2, end, rng.uniform(8, 13)):
            if rng.random() < 0.75:
                plan.add_tree(side.at(x, road.half_width + 2.0), rng.uniform(3.2, 5.6))
        for x in np.arange(-end + 6, end, 27):
            plan.add_clutter(side.at(x, road.half_width + 0.5, -90), "lamp", 2.4, 0.4, 0.8)


def lay_junction(plan: Plan, axes: Axes, across: Road, down: Road, traffic: float) -> None:
    """Guide lines for a left turn, and the cars that are taking it."""
    rng = plan.rng
    if rng.random() < 0.5:
        axes, across, down = axes.at(0, 0, 90), down, across
    axes = axes.at(0, 0, pick(rng, [0, 180]))
    start = np.array([-down.half_width - 2, -across.half_width - 2])
    turn = np.linspace(0, np.pi / 2, 32)
    arc = np.column_stack([np.sin(turn), np.cos(turn)])
    for lane in range(min(across.lanes, down.lanes, 2)):
        radii = np.array([down.lane_centre(lane), across.lane_centre(lane)]) - start
        plan.stroke(axes, start + arc * (radii + LANE / 2), 0.13, WHITE_PAINT, dashed=True)
        if rng.random() < 0.3:
            plan.stroke(axes, start + arc * radii, 0.4, pick(rng, _GUIDE_PAINT))
        travelled = rng.uniform(0, 3)
        while travelled < radii.min() * np.pi / 2:
            angle = travelled / radii.min()
            x, y = start + radii * (np.sin(angle), np.cos(angle))
            heading = np.degrees(np.arctan2(-radii[1] * np.sin(angle), radii[0] * np.cos(angle)))
            if rng.random() < traffic + 0.15:
                plan.vehicles.append(make_vehicle(rng, axes.at(x, y, heading), pick(rng, CARS)))
            travelled += rng.uniform(6.5, 11)


def _wear(plan: Plan, axes: Axes, length: float, road: Road, asphalt: Colour) -> None:
    rng = plan.rng
    for lane in range(road.lanes):
        y, surface = road.lane_centre(lane), shade(asphalt, rng.uniform(0.96, 1.04))
        plan.bars(axes, 0, y, length - 10, LANE, surface)
        for width, gain in ((1.0, 0.98), (0.5, 0.96)):
            plan.bars(axes, 0, [y - 0.8, y + 0.8], length - 10, width, shade(surface, gain))
        if rng.random() < 0.35:
            patch = shade(asphalt, rng.uniform(0.72, 1.12))
            plan.bars(axes, rng.uniform(-0.3, 0.3) * length, y, rng.uniform(2, 11), rng.uniform(1.4, 3), patch)
        if rng.random() < 0.5:
            manhole = axes.at(rng.uniform(-0.4, 0.4) * length, y + rng.uniform(-1, 1))
            plan.fill(manhole, outline((-0.4, -0.4, 0.4, 0.4), 0.4), shade(asphalt, 0.62))


def _markings(plan: Plan, axes: Axes, end: float, road: Road) -> None:
    rng = plan.rng
    half = road.half_width
    dividers = [road.lane_centre(lane + 0.5) for lane in range(road.lanes - 1)]
    plan.bars(axes, np.arange(-end + 2, end - 14, 7), dividers, 3, 0.13, WHITE_PAINT)
    plan.bars(axes, end - 6, dividers, 12, 0.13, WHITE_PAINT)
    plan.bars(axes, 0, half - 0.45, 2 * end, 0.11, YELLOW_PAINT)
    plan.bars(axes, end, road.lane_centre((road.lanes - 1) / 2), 0.4, road.lanes * LANE, WHITE_PAINT)
    if rng.random() < 0.3:
        plan.bars(axes, end + 6.9, 0, 1.3, 2 * half, (146, 84, 88, 60))
    plan.bars(axes, end + 4, np.arange(-half + 0.7, half - 0.4, 0.95), 4, 0.45, WHITE_PAINT)
    for lane in range(road.lanes):
        for x in (end - 7, end - 27)[: 1 + (end > 22)]:
            arrow = axes.at(x, road.lane_centre(lane))
            plan.bars(arrow, -0.6, 0, 2.8, 0.16, WHITE_PAINT)
            tip = arrow.at(0.7, 0, -50 if lane == 0 and road.lanes > 1 else 0)
            plan.fill(tip, [(0, -0.36), (1.4, 0), (0, 0.36)], WHITE_PAINT)


def _traffic(plan: Plan, axes: Axes, end: float, road: Road, traffic: float) -> None:
    rng = plan.rng
    red_light = rng.random() < 0.55
    for lane in range(road.lanes):
        queue = rng.integers(1, int(2 + 6 * traffic)) if red_light else 0
        nose = end
        while True:
            nose -= rng.uniform(0.9, 3) if queue > 0 else 3 + rng.exponential(10 / traffic)
            kind = pick(rng, HEAVY if rng.random() < 0.13 else CARS)
            length = BODIES[kind].length * 1.07
            if nose - length < -end - 5:
                break
            place = axes.at(
                nose - length / 2, road.lane_centre(lane) + rng.uniform(-0.25, 0.25), rng.uniform(-1.5, 1.5)
            )
            plan.vehicles.append(make_vehicle(rng, place, kind))
            nose -= length
            queue -= 1
