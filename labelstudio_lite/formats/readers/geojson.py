"""GeoJSON, laid on the georeferenced pictures that its features name, or else on those that they cover."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from labelstudio_lite.formats.label_set import SPLITS, Part
from labelstudio_lite.formats.parsing import Sample
from labelstudio_lite.formats.pictures import relative_name
from labelstudio_lite.formats.readers.geojson_features import QUADRILATERAL, Features, Picture, misfit, read_features
from labelstudio_lite.formats.reading import Reading, Unplaced
from labelstudio_lite.formats.rows import UNNAMED
from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints
from labelstudio_lite.imagery.georeference import Georeference, near
from labelstudio_lite.imagery.ground import Ground, ground_of
from labelstudio_lite.labels import Dataset, ImageRecord, Kind, LabelClass, Shapes
from labelstudio_lite.wording import counted

_TOLERANCE = 0.02
"""The pixels by which a rectangle may be out of true, apart from the file's rounding."""
_REACH = 20
"""Degrees beyond a picture. One point further away, where its projection fails, would make PROJ refuse them all."""


def fits(sample: Sample) -> dict[str, float]:
    return {"geojson": 3 * bool(re.search(r'"type"\s*:\s*"Feature(Collection)?"', sample.head))}


def read(job: Reading) -> Dataset:
    classes: dict[str, LabelClass] = {}
    tables = [job.table.build()]
    lacks: list[tuple[Path, str]] = []
    names: set[str] = set()

    def read_file(part: Part, file: Path) -> None:
        features = read_features(job, file)
        classes.update((name, LabelClass(name)) for name in features.extra.classes if name.strip())
        names.update(told.image for told in features.told)
        placing = _Placing(job, part, features)
        tables.extend(placing.tables())
        left = [features.told[row].label for row in np.flatnonzero(~placing.placed)]
        job.unheld += [("outline on no georeferenced picture", label) for label in left]
        if left and not placing.placed.any():
            lacks.append((file, placing.lack))
        if unnamed := sum(told.label == UNNAMED for told in features.told):
            job.notes.append(f"{counted(unnamed, 'feature')} without a `class` property became “{UNNAMED}”.")

    job.each_file(read_file)
    shapes, index = zip(*tables, strict=True)
    dataset = job.finish(classes=classes.values() or None, table=(Shapes.concat(shapes), np.concatenate(index)))
    if lacks and not len(dataset.shapes):
        raise Unplaced(*lacks[0], dataset.replace(images=tuple(map(ImageRecord, sorted(names - {""})))))
    return dataset


class _Placing:
    def __init__(self, job: Reading, part: Part, features: Features) -> None:
        self._job, self._part, self._features = job, part, features
        self._bounds = shapely.bounds(features.outlines).reshape(-1, 4)
        self._images: dict[Path, int] = {}
        self.placed = np.zeros(len(features.told), bool)
        self.lack = "it needs a georeferenced picture, and none was found; put it beside one, or name --images"

    def tables(self) -> Iterator[tuple[Shapes, Ints]]:
        job, features = self._job, self._features
        listed = {picture.name: picture for picture in features.extra.pictures}
        named: dict[str, list[int]] = defaultdict(list, {name: [] for name in listed})
        for row, told in enumerate(features.told):
            named[told.image].append(row)
        nameless = np.isin(np.arange(len(self.placed)), named.pop("", []))
        for step, (name, rows) in enumerate(named.items()):
            job.progress(step, len(named), "Placing labels")
            if (file := job.pictures.find_meant(self._part, name)) and (ground := self._ground(file)):
                own: Ints = np.array(rows, np.intp)
                # A shape may lie beside its picture, but one far off was drawn for another of that name.
                shapes, own = self._on(ground, own[self._close(ground, margin=1)[own]])
                if len(own) or not rows:
                    yield self._placed(file, ground, listed.get(name, Picture(name)), shapes, own)
        loose, claimed = ~self.placed, set(self._images)
        files = job.pictures.all_meant(self._part) if loose.any() else {}
        for step, (file, name) in enumerate(files.items()):
            job.progress(step, len(files), "Placing labels")
            # A picture that has features of its own would get its absent neighbour's a second time.
            free = nameless if file in claimed else loose
            if free.any() and (ground := self._ground(file)):
                shapes, own = self._on(ground, np.flatnonzero(free & self._close(ground, margin=0.05)))
                frame = shapely.box(0, 0, *_place(ground).size)
                covering = shapely.intersects(frame, shapes.geometry) & ~_only_touches(shapes, _place(ground).size)
                if covering.any():
                    yield self._placed(file, ground, Picture(name), shapes[covering], own[covering])

    def _ground(self, file: Path) -> Ground | None:
        ground = ground_of(ImageRecord(file.name, file=file))
        if not ground.unplaced:
            self.lack = f"none of its features lies on {file.name} or another georeferenced picture here"
        elif not self.lack.startswith("none"):
            self.lack = f"it needs a georeferenced picture. {file.name}: {ground.unplaced}"
        return None if ground.unplaced else ground

    def _close(self, ground: Ground, margin: float) -> Bools:
        """Which features reach the picture, or a margin of that many times its size."""
        place = _place(ground)
        frame = place.to_lonlat(np.indices((9, 9)).reshape(2, -1).T / 8 * place.size)
        middle, half = (frame.min(axis=0) + frame.max(axis=0)) / 2, np.ptp(frame, axis=0) / 2
        centres, radii = (
            (self._bounds[:, :2] + self._bounds[:, 2:]) / 2,
            (self._bounds[:, 2:] - self._bounds[:, :2]) / 2,
        )
        apart = np.abs(np.column_stack([near(centres[:, 0], middle[0]), centres[:, 1]]) - middle)
        return np.asarray(((apart - radii <= half * (1 + 2 * margin)) & (apart + radii <= half + _REACH)).all(axis=1))

    def _on(self, ground: Ground, rows: Ints) -> tuple[Shapes, Ints]:
        """Those of the features that the picture's projection can hold, in its pixels."""
        features = self._features
        points, owner = shapely.get_coordinates(features.outlines[rows], return_index=True)
        pixels = _place(ground).to_pixels(points)
        held = np.bincount(owner, ~np.isfinite(pixels).all(axis=1), len(rows)) == 0
        if not len(rows := rows[held]):
            return Shapes.empty(), rows
        outlines = shapely.set_coordinates(features.outlines[rows], pixels[held[owner]])
        single = shapely.get_num_geometries(outlines) == 1
        outlines[single] = shapely.get_geometry(outlines[single], 0)
        label, _, shape, score, flags, backwards, attributes = zip(*(features.told[row] for row in rows), strict=True)
        outlines = shapely.orient_polygons(outlines)  # clockwise on screen, from the same first point
        outlines = np.where(backwards, shapely.reverse(outlines), outlines)
        shapes = Shapes.polygons(outlines, label, score=score, flags=flags, attributes=attributes)
        return _as_boxes(shapes, np.array(shape), features.rounding[rows] / min(ground.steps or (1,))), rows

    def _placed(self, file: Path, ground: Ground, picture: Picture, shapes: Shapes, rows: Ints) -> tuple[Shapes, Ints]:
        if file not in self._images:
            self._images[file] = len(self._job.images)
            split = picture.split if picture.split in SPLITS else self._part.split
            size, name = _place(ground).size, relative_name(picture.name)
            self._job.images.append(ImageRecord(name, size, file, split, done_areas=picture.done_areas))
        self.placed[rows] = True
        return shapes, np.full(len(shapes), self._images[file])


def _place(ground: Ground) -> Georeference:
    assert ground.place
    return ground.place


def _only_touches(shapes: Shapes, size: tuple[int, int]) -> Bools:
    """As a shape that was cut at the edge of the neighbouring tile does."""
    return ~shapes.within((0.5, 0.5, size[0] - 0.5, size[1] - 0.5))


def _as_boxes(shapes: Shapes, stated: np.ndarray, rounding: Floats) -> Shapes:
    """Outlines that are rectangles in the picture become boxes, unless the file calls them polygons."""
    rows = np.flatnonzero((shapely.get_num_coordinates(shapes.outline) == 5) & (stated != "polygon"))
    given, stated = shapely.get_coordinates(shapes.outline[rows]).reshape(-1, 5, 2)[:, :4], stated[rows]
    tolerance = _TOLERANCE + 1.5 * rounding[rows] * (stated != "")
    xs, ys = np.sort(given, axis=1).transpose(2, 0, 1)
    xyxy = np.column_stack([side.mean(axis=1) for side in (xs[:, :2], ys[:, :2], xs[:, 2:], ys[:, 2:])])
    level = np.maximum.reduce([np.ptp(side, axis=1) for side in (xs[:, :2], ys[:, :2], xs[:, 2:], ys[:, 2:])])
    square = misfit(given) <= tolerance
    upright = square & (level <= tolerance) & np.isin(stated, ("box", ""))
    given[upright] = boxes.corners_from_xyxy(xyxy[upright])
    boxed = square | (stated == QUADRILATERAL)
    kind, corners, outline = shapes.kind.copy(), shapes.corners.copy(), shapes.outline.copy()
    kind[rows[boxed]] = np.where(upright[boxed], Kind.BOX, Kind.ROTATED)
    # Without the last digits' noise, a whole pixel is whole again and an unchanged shape is known as the same.
    corners[rows[boxed]], outline[rows[boxed]] = given[boxed].round(3) + 0.0, None
    return shapes.replace(kind=kind, corners=corners, outline=outline)
