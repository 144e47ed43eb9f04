"""What stands between the streets: car parks, buildings, parks and yards."""

import numpy as np

from labelstudio_lite.scenes.plan import CONCRETE, WHITE_PAINT, Axes, Colour, Plan, Rect, inset, outline, pick, shade
from labelstudio_lite.scenes.vehicles import CARS, HEAVY, make_vehicle

_GRASS: list[Colour] = [(82, 112, 64, 170), (96, 118, 70, 170), (72, 102, 62, 190), (116, 122, 82, 170)]
_PAVING: list[Colour] = [(178, 138, 128, 70), (174, 172, 168, 60), (184, 174, 158, 60), (156, 156, 158, 60)]
_FLAT_ROOFS: list[Colour] = [(196, 198, 198, 50), (146, 148, 152, 70), (96, 138, 118, 50), (182, 174, 162, 60)]
_PITCHED_ROOFS: list[Colour] = [(160, 98, 78, 70), (92, 98, 108, 60), (138, 108, 92, 70), (176, 180, 184, 40)]
_SHEET_ROOFS: list[Colour] = [(104, 156, 196, 30), (200, 206, 210, 30), (150, 160, 168, 30)]


def lay_block(plan: Plan, rect: Rect, asphalt: Colour) -> None:
    """A kerb and a pavement around a few plots."""
    town = Axes()
    paving, grass = pick(plan.rng, _PAVING), pick(plan.rng, _GRASS)
    plan.fill(town, outline(inset(rect, -0.35), 6.3), shade(asphalt, 0.86))
    plan.fill(town, outline(rect, 6), shade(CONCRETE, 1.08))
    plan.fill(town, outline(inset(rect, 0.3), 5.7), paving)
    x0, y0, x1, y1 = rect
    plan.bars(town, np.arange(x0 + 6, x1 - 6, 2), (y0 + y1) / 2, 0.06, y1 - y0 - 0.6, shade(paving, 0.92))
    plan.bars(town, (x0 + x1) / 2, np.arange(y0 + 6, y1 - 6, 2), x1 - x0 - 0.6, 0.06, shade(paving, 0.92))
    plan.fill(town, outline(inset(rect, 3.4), 3), grass)
    for x0, y0, x1, y1 in _divide(plan, inset(rect, 4.4)):
        axes = Axes((x0 + x1) / 2, (y0 + y1) / 2, pick(plan.rng, [0, 180]))
        w, h = (x1 - x0) / 2 - 0.8, (y1 - y0) / 2 - 0.8
        if h > w:
            axes, w, h = axes.at(0, 0, 90), h, w
        pick(plan.rng, _USES)(plan, axes, w, h)


def _divide(plan: Plan, rect: Rect) -> list[Rect]:
    x0, y0, x1, y1 = rect
    if max(x1 - x0, y1 - y0) < plan.rng.uniform(46, 62):
        return [rect]
    share = plan.rng.uniform(0.42, 0.58)
    if x1 - x0 > y1 - y0:
        x = x0 + (x1 - x0) * share
        return _divide(plan, (x0, y0, x, y1)) + _divide(plan, (x, y0, x1, y1))
    y = y0 + (y1 - y0) * share
    return _divide(plan, (x0, y0, x1, y)) + _divide(plan, (x0, y, x1, y1))


def _spread(half: float, step: float) -> list[float]:
    """Centres of as many cells of size `step` as fit between -half and half."""
    count = int(2 * half / step)
    return [(index - (count - 1) / 2) * step for index in range(count)]


# Each use lays out a plot that reaches `w` and `h` metres either way from the origin of `axes`, with w >= h.


def _car_park(plan: Plan, axes: Axes, w: float, h: float) -> None:
    rng = plan.rng
    surface = shade((120, 122, 128, 60), rng.uniform(0.7, 1.3))
    aisles = _spread(h + 0.4, 16)
    depth = min(h, len(aisles) * 8 + 1.5)
    plan.fill(axes, outline((-w, -depth, w, depth), 1), CONCRETE)
    plan.fill(axes, outline(inset((-w, -depth, w, depth), 0.25), 1), surface)
    bays, full = _spread(w - 2, 2.6), rng.uniform(0.25, 0.85)
    for y in [aisle + side * 5.3 for aisle in aisles for side in (-1, 1)]:
        plan.bars(axes, [x for x in bays if rng.random() < 0.4], y, 0.7, 1.3, shade(surface, 0.91))
        plan.bars(axes, np.append(bays, bays[-1] + 2.6) - 1.3, y, 0.11, 5, WHITE_PAINT)
        for x in bays:
            if rng.random() < full:
                dx, dy, skew = rng.uniform(-1, 1, 3) * (0.13, 0.1, 2.5)
                place = axes.at(x + dx, y + dy, pick(rng, [90, 270]) + skew)
                plan.vehicles.append(make_vehicle(rng, place, pick(rng, CARS[:-1])))
    for y in aisles:
        if rng.random() < 0.4:
            place = axes.at(rng.uniform(-w + 4, w - 4), y, pick(rng, [0, 180]) + rng.uniform(-18, 18))
            plan.vehicles.append(make_vehicle(rng, place, pick(rng, CARS)))
    if h - depth > 2:
        for x in _spread(w, 5):
            for y in (-h + 0.5, h - 0.5):
                plan.add_tree(axes.at(x, y), rng.uniform(3, 6))


def _park(plan: Plan, axes: Axes, w: float, h: float) -> None:
    rng = plan.rng
    x = np.linspace(-w - 1.8, w + 1.8, 40)
    y = h * 0.45 * np.sin(x / rng.uniform(7, 14) + rng.uniform(0, 6))
    plan.stroke(axes, np.column_stack([x, y]), 1.8, (184, 172, 148, 80))
    for tx, ty in rng.uniform(-1, 1, (int(w * h * rng.uniform(0.06, 0.2)), 2)) * (w - 1, h - 1):
        if abs(ty - np.interp(tx, x, y)) > 2.5:
            plan.add_tree(axes.at(tx, ty), rng.uniform(5, 11) if rng.random() < 0.8 else rng.uniform(1.5, 3))


def _offices(plan: Plan, axes: Axes, w: float, h: float) -> None:
    rng = plan.rng
    plan.fill(axes, outline((-w, -h, w, h)), pick(rng, _PAVING[1:]))
    w, h = w - rng.uniform(1, 3), h - rng.uniform(1, 3)
    roof, walls = pick(rng, _FLAT_ROOFS), (-w, -h, w, h)
    plan.buildings.append((axes.to_town(outline(walls)), rng.uniform(5, 11)))
    plan.fill(axes, outline(walls), shade(CONCRETE, 1.15))
    _recess(plan, axes, inset(walls, 0.4), roof)
    plan.bars(axes, _spread(w - 1, 3), 0, 0.06, 2 * h - 2, shade(roof, 0.92))
    for y in _spread(h - 1.2, 4.6):
        kind = pick(rng, ["air conditioner", "air conditioner", "skylight", "solar panel"])
        length, width = rng.uniform(2.2, 4.8), rng.uniform(1.2, 2.1)
        solar = kind == "solar panel"
        for x in _spread(w - 1.5, length + (0.2 if solar else rng.uniform(0.8, 3))):
            if solar or rng.random() < 0.45:
                plan.add_clutter(axes.at(x, y), kind, length, 3.2 if solar else width, 0.9)


def _recess(plan: Plan, axes: Axes, rect: Rect, colour: Colour) -> None:
    """A flat roof, with the shadow of its parapet along the sunny side."""
    plan.fill(axes, outline(rect), shade(colour, 0.62))
    dx, dy = Axes(angle=-axes.angle).to_town(plan.sun * 0.8)
    lit = rect[0] + max(dx, 0), rect[1] + max(dy, 0), rect[2] + min(dx, 0), rect[3] + min(dy, 0)
    plan.fill(axes, outline(lit), colour)


def _pitched_roof(plan: Plan, axes: Axes, w: float, h: float, hip: float, colour: Colour, height: float) -> None:
    plan.buildings.append((axes.to_town(outline((-w, -h, w, h))), height))
    for side in (axes, axes.at(0, 0, 180)):
        end, slope = 1 - 0.17 * Axes(angle=-side.angle).to_town(plan.sun / np.hypot(*plan.sun))
        plan.fill(side, [(-w, h), (hip - w, 0), (w - hip, 0), (w, h)], shade(colour, slope))
        if hip:
            plan.fill(side, [(w, -h), (w - hip, 0), (w, h)], shade(colour, end))
        else:
            plan.bars(side, _spread(w, 0.8), h / 2, 0.1, h, shade(colour, slope * 0.88))
    plan.bars(axes, 0, 0, 2 * (w - hip), 0.25, shade(colour, 1.2))


def _warehouse(plan: Plan, axes: Axes, w: float, h: float) -> None:
    plan.fill(axes, outline((-w, -h, w, h)), shade(CONCRETE, 0.88))
    _pitched_roof(plan, axes, w - 2, h - 2, 0, pick(plan.rng, _SHEET_ROOFS), 7)
    length = plan.rng.uniform(2.5, 4.6)
    for x in _spread(w - 3, 6):
        for y in (1 - h / 2, h / 2 - 1):
            plan.add_clutter(axes.at(x, y, 90), "skylight", length, 1.5, 0.15)


def _houses(plan: Plan, axes: Axes, w: float, h: float) -> None:
    rng = plan.rng
    for x in _spread(w, 16):
        for y in _spread(h, 13):
            garden = axes.at(x, y, pick(rng, [0, 180]))
            plan.bars(garden, 5.6, 1.5, 3.2, 10, shade(CONCRETE, rng.uniform(0.7, 1)))
            depth = rng.uniform(3.4, 4.4)
            _pitched_roof(plan, garden.at(-1.8, 1), 5.2, depth, pick(rng, [0, depth]), pick(rng, _PITCHED_ROOFS), 4.5)
            plan.add_clutter(garden.at(-2, 2.6), pick(rng, ["skylight", "solar panel"]), 2.4, 1.2, 0.15)
            if rng.random() < 0.7:
                place = garden.at(5.6, rng.uniform(0, 3), pick(rng, [90, 270]) + rng.uniform(-4, 4))
                plan.vehicles.append(make_vehicle(rng, place, pick(rng, CARS)))
            for _ in range(4):
                plan.add_tree(garden.at(rng.uniform(-7, 7), -5.6), rng.uniform(1.8, 4.5))


def _yard(plan: Plan, axes: Axes, w: float, h: float) -> None:
    rng = plan.rng
    plan.fill(axes, outline((-w, -h, w, h)), shade((160, 156, 148, 100), rng.uniform(0.8, 1.1)))
    for y in _spread(h, 14):
        for x in _spread(w - 1, 3.7):
            place, use = axes.at(x, y + rng.uniform(-0.6, 0.6), 90 + rng.uniform(-2, 2)), rng.random()
            if use < 0.35:
                plan.add_clutter(place, "container", pick(rng, [4.2, 6.1, 6.1, 12.2]), 2.4, 2.5)
            elif use < 0.7:
                plan.vehicles.append(make_vehicle(rng, place, pick(rng, HEAVY)))


_USES = [_car_park] * 3 + [_park] * 3 + [_offices] * 3 + [_houses, _houses, _warehouse, _yard]
