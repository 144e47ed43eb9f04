"""How much shapes overlap, and which of them can.

`Regions` are (N, 4, 2) corners or an array of N shapely geometries. Two such arrays are measured row against row.
"""

import numpy as np
import shapely

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints, Objects
from labelstudio_lite.geometry.boxes import signed_area
from labelstudio_lite.geometry.polygons import repaired

Regions = Floats | Objects

MAX_PAIRS = 30_000_000
_BLOCK = 2048  # pairs at a time, so that the temporaries stay in the processor's cache
_MAX_STRIPS = 100_000
_FAR = 1e9


def iou(a: Regions, b: Regions) -> Floats:
    """Exact intersection over union. It is 0 where neither shape has an area."""
    shared = intersection_area(a, b)
    return share(shared, area(a) + area(b) - shared)


def share(part: Floats, whole: Floats) -> Floats:
    """`part / whole`, kept within 0 to 1, and 0 where there is no whole."""
    return np.minimum(np.maximum(part, 0) / np.where(whole > 0, whole, np.inf), 1)


def area(regions: Regions) -> Floats:
    """A bow-tie counts as its two triangles."""
    if regions.dtype == object:
        return shapely.area(as_geometries(regions))
    corners = np.asarray(regions, dtype=np.float64)
    result, crossed = np.abs(signed_area(corners)), _crossed(corners)
    if crossed.any():
        result[crossed] = shapely.area(as_geometries(corners[crossed]))
    return result


def as_geometries(regions: Regions) -> Objects:
    """Valid shapely geometries."""
    return repaired(np.asarray(regions if regions.dtype == object else shapely.polygons(regions), dtype=object))


def intersection_area(a: Regions, b: Regions) -> Floats:
    if a.dtype == object or b.dtype == object:
        return shapely.area(shapely.intersection(as_geometries(a), as_geometries(b)))
    first, second = np.asarray(a, dtype=np.float64), np.asarray(b, dtype=np.float64)
    result = np.empty(len(first))
    for start in range(0, len(first), _BLOCK):
        rows = slice(start, start + _BLOCK)
        result[rows] = _quadrilateral_intersection(first[rows], second[rows])
    if (crossed := _crossed(first) | _crossed(second)).any():
        result[crossed] = intersection_area(as_geometries(first[crossed]), second[crossed])
    return result


def box_intersection_area(a: Floats, b: Floats) -> Floats:
    """For (N, 4) rows of left, top, right, bottom."""
    width = np.minimum(a[:, 2], b[:, 2]) - np.maximum(a[:, 0], b[:, 0])
    height = np.minimum(a[:, 3], b[:, 3]) - np.maximum(a[:, 1], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def candidate_pairs(
    a: Floats, b: Floats, group_a: Ints | None = None, group_b: Ints | None = None
) -> tuple[Ints, Ints]:
    """The rows `(i, j)` of two (N, 4) sets of bounds that touch, each pair once and in no set order.

    With groups, which are integers from 0, only rows of the same group pair. Time and memory follow the number of
    rows and pairs: the plane is cut into strips about one box high, and each strip is swept from left to right.
    """
    both = np.concatenate([a, b]).clip(-_FAR, _FAR)
    rows = np.flatnonzero((both[:, 0] <= both[:, 2]) & (both[:, 1] <= both[:, 3]))  # also leaves out NaN
    if not len(rows) or rows[0] >= len(a) or rows[-1] < len(a):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    left, top, right, bottom = np.ascontiguousarray((both if len(rows) == len(both) else both[rows]).T)
    height = max(2 * (bottom - top).mean(), (bottom.max() - top.min()) / _MAX_STRIPS, 1e-9)
    first, last = (((y - top.min()) / height).astype(np.intp) for y in (top, bottom))
    entry, strip = spans(first, last + 1)
    cell = strip
    if group_a is not None and group_b is not None:
        cell = strip + np.concatenate([group_a, group_b]).astype(np.int64)[rows[entry]] * (last.max() + 1)
    # One number orders by cell and then by x. Its rounding can only add pairs, which the exact test below removes.
    base = cell * (2 * (right.max() - left.min()) + 1)
    opens, closes = base + left[entry], base + right[entry]
    split = np.searchsorted(rows[entry], len(a))
    in_a, in_b = np.argsort(opens[:split]), split + np.argsort(opens[split:])
    opens_a, opens_b = opens[in_a], opens[in_b]
    after_a = opens_b.searchsorted(opens_a), opens_b.searchsorted(closes[in_a], "right")
    after_b = opens_a.searchsorted(opens_b, "right"), opens_a.searchsorted(closes[in_b], "right")
    if sum((stops - starts).sum() for starts, stops in (after_a, after_b)) > MAX_PAIRS:
        raise Error(f"Too many shapes lie on top of each other: over {MAX_PAIRS:,} pairs would have to be measured.")
    (i1, j1), (j2, i2) = spans(*after_a), spans(*after_b)
    met_a, met_b = in_a[np.concatenate([i1, i2])], in_b[np.concatenate([j1, j2])]
    i, j = entry[met_a], entry[met_b]
    keep = (top[i] <= bottom[j]) & (top[j] <= bottom[i]) & (left[i] <= right[j]) & (left[j] <= right[i])
    keep &= strip[met_a] == np.maximum(first[i], first[j])  # a pair is reported by the first strip that it shares
    return rows[i[keep]], rows[j[keep]] - len(a)


def spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every `(row, value)` with `starts[row] <= value < stops[row]`."""
    counts = stops - starts
    row = np.repeat(np.arange(len(counts)), counts)
    return row, np.arange(len(row)) + np.repeat(stops - np.cumsum(counts), counts)


def _quadrilateral_intersection(a: Floats, b: Floats) -> Floats:
    """Half the signed sum, over all 16 pairs of edges, of the area between two edges where they share a range of x.

    A polygon is the signed sum of the areas under its edges, which gives the formula. Unlike clipping, it never has
    to decide on which side of an edge a point lies, so shared edges and identical boxes need no special case.
    """
    origin = a[:, :1]
    ax, ay = np.ascontiguousarray((a - origin).T)[:, :, None]
    bx, by = np.ascontiguousarray((b - origin).T)[:, None]
    a_end, a_slope = _edges(ax, ay, axis=0)
    b_end, b_slope = _edges(bx, by, axis=1)
    low = np.maximum(np.minimum(ax, a_end), np.minimum(bx, b_end))
    high = np.minimum(np.maximum(ax, a_end), np.maximum(bx, b_end))
    before, after = (ay - by + (x - ax) * a_slope - (x - bx) * b_slope for x in (low, high))
    total = np.abs(before) + np.abs(after)
    # Edges that cross enclose two triangles, not a trapezium.
    twice_gap = total + 2 * np.minimum(before * after, 0) / np.maximum(total, 1e-300)
    terms = (twice_gap * np.maximum(high - low, 0) * (np.sign(a_end - ax) * np.sign(b_end - bx))).reshape(16, -1)
    result = np.abs(terms.sum(axis=0))
    return np.where(result > 4e-15 * np.abs(terms).sum(axis=0), result / 4, 0.0)  # below that it is rounding


def _edges(x: Floats, y: Floats, axis: int) -> tuple[Floats, Floats]:
    """The x at which each edge ends, and its slope; 0 for a vertical edge, which has no area under it."""
    end = x.take([1, 2, 3, 0], axis)
    run, rise = end - x, y.take([1, 2, 3, 0], axis) - y
    return end, np.divide(rise, run, out=np.zeros_like(run), where=np.abs(run) > 1e-100)


def _crossed(corners: Floats) -> Bools:
    """Bow-ties: they turn left at two corners and right at the other two."""
    x, y = np.ascontiguousarray(corners.T)
    dx, dy = x[[1, 2, 3, 0]] - x, y[[1, 2, 3, 0]] - y
    turn = dx * dy[[1, 2, 3, 0]] - dy * dx[[1, 2, 3, 0]]
    return (turn[0] * turn[2] < 0) & (turn[1] * turn[3] < 0)
