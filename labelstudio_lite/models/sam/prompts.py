"""What SAM is asked, and in which window of the picture.

SAM sees 1024 pixels at a time, so a picture is read in square windows that overlap. They lie on a fixed grid for each
side, which lets one encoding serve every click near it, however the view is moved.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelstudio_lite.geometry.arrays import Floats, Ints
from labelstudio_lite.labels.layers import Area

NATIVE, SMALLEST = 1024, 256
"""Sides of windows, in the picture's pixels. Enlarging helps only objects that are a few pixels wide."""
STEP = 0.75
CLEARANCE = 1 / 16
"""How far a prompt keeps from the edge of its window, as a share of the side."""
MOST_AHEAD = 24
LANE = 16 * NATIVE
"""Fewer windows lie across this than are kept encoded."""
Size = tuple[int, int]


@dataclass(frozen=True)
class Prompt:
    """One object, in the picture's pixels."""

    clicks: tuple[tuple[float, float, bool], ...] = ()
    """x, y and whether that is part of the object."""
    box: Area | None = None

    @property
    def bounds(self) -> Floats:
        points = np.reshape([*(value for click in self.clicks for value in click[:2]), *(self.box or ())], (-1, 2))
        return np.hstack([points.min(axis=0), points.max(axis=0)], dtype=np.float64)


class Window(NamedTuple):
    left: int
    top: int
    side: int

    def room_around(self, bounds: Floats, size: Size) -> float:
        """From `bounds` to the nearest edge behind which the picture goes on. Negative if they cross it."""
        low, high = np.array(self[:2]), np.add(self[:2], self.side)
        gaps = np.hstack([(bounds[:2] - low)[low > 0], (high - bounds[2:])[high < size]])
        return float(gaps.min(initial=np.inf))

    def holds(self, bounds: Floats, size: Size) -> bool:
        return self.room_around(bounds, size) >= CLEARANCE * self.side


def in_turn(bounds: Floats) -> Ints:
    """An order of boxes in which neighbours share an encoding: down one lane of the picture after the other."""
    return np.lexsort((bounds[:, 0], bounds[:, 1], bounds[:, 0] // LANE))


def side_for_view(view: Area | None, size: Size) -> int:
    """Full resolution, unless the view is narrower than such a window, or so wide that no small object shows."""
    width = max(_within(view, size)[2:] - _within(view, size)[:2]) if view else NATIVE
    return min(_power_of_two(np.clip(width, SMALLEST, max(NATIVE, width / 8))), max(size))


def window_for(bounds: Floats, side: int, size: Size, encoded: Iterable[Window] = ()) -> Window:
    """The smallest window from `side` up that holds `bounds`, or one of about that side that is encoded already."""
    ready = [window for window in encoded if side / 2 <= window.side <= side * 2 and window.holds(bounds, size)]
    if ready:
        return min(ready, key=lambda each: (abs(math.log(each.side / side)), -each.room_around(bounds, size)))
    middle = (bounds[:2] + bounds[2:]) / 2
    while not (window := _window_at(middle, side, size)).holds(bounds, size):
        side = min(_power_of_two(side + 1), max(size))
    return window


def windows_in(view: Area, pointer: tuple[float, float], size: Size) -> list[Window]:
    """Those that clicks in the view would need, from the pointer outwards."""
    side, seen = side_for_view(view, size), _within(view, size)
    first, last = _window_at(seen[:2], side, size), _window_at(seen[2:], side, size)
    lefts, tops = ([at for at in _starts(size[axis], side) if first[axis] <= at <= last[axis]] for axis in (0, 1))
    windows = [Window(left, top, side) for top in tops for left in lefts]
    return sorted(windows, key=lambda each: math.dist(np.add(each[:2], side / 2), pointer))[:MOST_AHEAD]


def _window_at(point: Floats, side: int, size: Size) -> Window:
    left, top = (min(_starts(size[axis], side), key=lambda at: abs(at + side / 2 - point[axis])) for axis in (0, 1))
    return Window(left, top, side)


def _starts(length: int, side: int) -> list[int]:
    spare = max(0, length - side)
    return [round(at) for at in np.linspace(0, spare, math.ceil(spare / (STEP * side)) + 1).tolist()]


def _within(area: Area, size: Size) -> Floats:
    return np.clip(np.array(area, dtype=np.float64), 0, size * 2)


def _power_of_two(least: float) -> int:
    return 1 << math.ceil(math.log2(least))
