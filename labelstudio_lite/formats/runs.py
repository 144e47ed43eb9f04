"""Run-length masks to outlines, in memory that follows the outline and not the size that a file claims."""

from collections.abc import Sequence

import numpy as np
import shapely

from labelstudio_lite.formats.parsing import BadRow
from labelstudio_lite.geometry.arrays import Geometry, Ints

MAX_SIDE = 100_000
MAX_CELLS = 100_000_000


def unpack(text: str) -> Ints:
    """COCO's compressed counts: five bits a character, and from the fourth count on, the change from two before."""
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - 48
    if not len(codes):
        return codes
    ends = np.flatnonzero(codes & 32 == 0)
    lengths = np.diff(ends, prepend=-1)
    if codes.min() < 0 or codes.max() > 63 or codes[-1] & 32 or lengths.max() > 8:
        raise BadRow("the mask's counts are damaged")
    starts = ends - lengths + 1
    counts = np.add.reduceat((codes & 31) << 5 * (np.arange(len(codes)) - np.repeat(starts, lengths)), starts)
    counts -= (codes[ends] & 16 != 0) << 5 * lengths
    counts[1::2], counts[2::2] = np.cumsum(counts[1::2]), np.cumsum(counts[2::2])
    return counts


def outline(counts: Sequence[float] | Ints, width: int, height: int, *, by_column: bool) -> Geometry:
    """The pixel edges of a mask whose runs start with zeros, and go down each column or along each row."""
    from labelstudio_lite.geometry.masks import trace

    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise BadRow(f"a mask of {width:,}×{height:,} pixels is outside the limit of {MAX_SIDE:,} a side")
    runs = np.asarray(counts, dtype=np.float64)
    if (runs < 0).any() or runs.sum() != width * height:
        raise BadRow(f"the mask's runs do not add up to {width}×{height} pixels")
    length = height if by_column else width
    edges = np.cumsum(runs.astype(np.int64))
    start, stop = edges[:-1:2], edges[1::2]
    start, stop = start[stop > start], stop[stop > start]
    if not len(start):
        return shapely.Polygon()
    # Each run is cut into one piece for each line that it touches.
    spans = (stop - 1) // length - start // length + 1
    run = np.repeat(np.arange(len(start)), spans)
    line = start[run] // length + np.arange(len(run)) - np.repeat(np.cumsum(spans) - spans, spans)
    low, high = np.maximum(start[run] - line * length, 0), np.minimum(stop[run] - line * length, length)
    # Only the places where some piece starts or ends need a cell.
    along, across = np.union1d(low, high), np.union1d(line, line + 1)
    if len(along) * len(across) > MAX_CELLS:
        raise BadRow(f"the mask's outline spans more than {MAX_CELLS // 10**6} million pixels")
    cells = np.zeros((len(across), len(along)), np.int8)
    rows = np.searchsorted(across, line)
    cells[rows, np.searchsorted(along, low)] += 1
    cells[rows, np.searchsorted(along, high)] -= 1
    cells = np.cumsum(cells, axis=1, dtype=np.int8)
    xs, ys = (across, along) if by_column else (along, across)
    return shapely.transform(
        trace(cells.T if by_column else cells),
        lambda points: np.column_stack([xs[points[:, 0].astype(int)], ys[points[:, 1].astype(int)]]).astype(float),
    )
