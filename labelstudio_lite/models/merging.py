"""One shape for each object, from detections in tiles that overlap."""

from collections.abc import Sequence

import numpy as np
import shapely

from labelstudio_lite.geometry import overlap
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints
from labelstudio_lite.labels import Kind, Shapes

SAME_OBJECT = 0.5
"""The IoU from which two tiles are taken to have seen one object, measured on the ground that both of them cover."""
SEAM_MARGIN = 3.0
"""A detection that comes this many pixels near a seam may go on beyond it."""


def suppress(shapes: Shapes, max_iou: float, groups: Ints | None = None) -> Ints:
    """Non-maximum suppression on the true shapes: the rows to keep, best first."""
    order = np.argsort(-shapes.score, kind="stable")
    ranked, groups = shapes[order], None if groups is None else groups[order]
    better, worse = overlap.candidate_pairs(ranked.bounds, ranked.bounds, groups, groups)
    better, worse = better[better < worse], worse[better < worse]
    close = overlap.iou(ranked.regions[better], ranked.regions[worse]) > max_iou
    keep = np.ones(len(order), dtype=bool)
    for winner, loser in sorted(zip(better[close].tolist(), worse[close].tolist(), strict=True)):
        if keep[winner]:
            keep[loser] = False
    return order[keep]


def merge(
    found: Sequence[Shapes],
    windows: Floats,
    size: Sequence[float],
    by_class: bool = True,
    overview: Shapes | None = None,
) -> Shapes:
    """Merge what was `found` in each of `windows` (left, top, right, bottom) of a picture of `size`.

    Detections of one tile are never merged, so neighbours and nested objects stay apart. An object keeps the shape from
    a tile that saw it whole; failing that, from the `overview` of the whole picture; failing that, its joined pieces.
    """
    tables = [*found, overview or Shapes.empty()]
    shapes, tile = Shapes.concat(tables), np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    if len(tables) < 3 or not len(shapes):
        return shapes
    windows = np.vstack([windows, [0, 0, *size]])
    # The picture's own edges are no seams.
    inner = np.where(
        windows == windows[-1], np.array([-1, -1, 1, 1]) * np.inf, windows + SEAM_MARGIN * np.array([1, 1, -1, -1])
    )
    whole = _inside(shapes.bounds, inner[tile])
    distant = tile == len(found)
    kept, scores, pieced = [], [], []
    for rows in _objects(shapes, tile, windows, whole, by_class):
        best = max(rows, key=lambda row: (whole[row], not distant[row], shapes.score[row]))
        if whole[best]:
            kept.append(best)
            scores.append(max(shapes.score[row] for row in rows if whole[row]))
            continue
        # Pieces that lie wholly in some tile's view were judged better there.
        extent = np.r_[shapes.bounds[rows, :2].min(axis=0), shapes.bounds[rows, 2:].max(axis=0)]
        if not _inside(extent[None], inner[:-1]).any():
            pieced.append(_joined(shapes[rows], shapes[best]))
    return Shapes.concat([shapes[kept].replace(score=scores), *pieced])


def _inside(bounds: Floats, windows: Floats) -> Bools:
    return np.asarray(((bounds[:, :2] > windows[:, :2]) & (bounds[:, 2:] < windows[:, 2:])).all(axis=1))


def _objects(shapes: Shapes, tile: Ints, windows: Floats, whole: Bools, by_class: bool) -> list[list[int]]:
    """The rows, grouped by the object that they show."""
    label = shapes.label_index(list(set(shapes.label))) if by_class else None
    reach = shapes.bounds + SEAM_MARGIN * np.array([-1, -1, 1, 1])
    first, second = overlap.candidate_pairs(reach, reach, label, label)
    first, second = (rows[tile[first] < tile[second]] for rows in (first, second))
    a, b = windows[tile[first]], windows[tile[second]]
    agreement = _agreement(shapes, first, second, np.hstack([np.maximum(a, b)[:, :2], np.minimum(a, b)[:, 2:]]))
    # A guess that one tile hardly believes must not stand in for what another tile is sure of.
    agreement[whole[first] & ~whole[second] & (shapes.score[first] < shapes.score[second] / 3)] = 0
    agreement[whole[second] & ~whole[first] & (shapes.score[second] < shapes.score[first] / 3)] = 0
    group = [[row] for row in range(len(shapes))]
    for pair in np.lexsort((second, first, -agreement))[: (agreement > SAME_OBJECT).sum()]:
        one, other = group[first[pair]], group[second[pair]]
        if set(tile[one]).isdisjoint(tile[other]):
            one += other
            for row in other:
                group[row] = one
    return list({id(rows): rows for rows in group}.values())


def _agreement(shapes: Shapes, first: Ints, second: Ints, common: Floats) -> Floats:
    """The IoU of pairs within `common`. Where tiles only touch, how well the pieces line up along the seam."""
    thin = np.tile(common[:, 2:] - common[:, :2] < 2 * SEAM_MARGIN, 2)
    zone = shapely.box(*(common + thin * SEAM_MARGIN * np.array([-2, -2, 2, 2])).T)
    one, other = (shapely.intersection(overlap.as_geometries(shapes.geometry[rows]), zone) for rows in (first, second))
    result = overlap.iou(one, other)
    for axis in (0, 1):
        rows = thin[:, axis]
        p, q = (np.nan_to_num(shapely.bounds(part[rows]))[:, 1 - axis :: 2] for part in (one, other))
        low, high = np.minimum(p, q), np.maximum(p, q)
        result[rows] = overlap.share(low[:, 1] - high[:, 0], high[:, 1] - low[:, 0])
    return result


def _joined(pieces: Shapes, best: Shapes) -> Shapes:
    if len(pieces) == 1:
        return best
    # Growing and shrinking closes the hairline that can be left at a seam.
    grown = shapely.buffer(overlap.as_geometries(pieces.geometry), SEAM_MARGIN, join_style="mitre")
    outline = shapely.union_all(grown).buffer(-SEAM_MARGIN, join_style="mitre")
    return Shapes.polygons(outline, best.label, score=best.score).as_kind(Kind(best.kind[0]))
