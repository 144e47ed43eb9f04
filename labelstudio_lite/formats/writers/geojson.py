"""GeoJSON as RFC 7946 has it: longitude and latitude in WGS 84, outlines counterclockwise and holes clockwise."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import shapely

from labelstudio_lite.errors import Error
from labelstudio_lite.formats.exporting.job import Writing, rounded
from labelstudio_lite.formats.readers.geojson_features import (
    ESCAPE,
    MEASURES,
    MEMBER,
    OWN_NAMES,
    QUADRILATERAL,
    REVERSED,
    Picture,
    misfit,
)
from labelstudio_lite.formats.readers.labelme import FLAG_NAMES
from labelstudio_lite.geometry.arrays import Objects
from labelstudio_lite.imagery.georeference import Georeference, near
from labelstudio_lite.imagery.ground import ground_of
from labelstudio_lite.labels import ImageRecord, Kind, Shapes

_DECIMALS = 11
"""A thousandth of a millimetre, since a pixel can be as small as one."""
_CHUNK = 5000


def write(job: Writing) -> None:
    lacks = []
    with job.output.open(job.output.dest.name if job.output.single else "labels.geojson") as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        separator = b"\n"
        for image, rows in job.each_image():
            ground = ground_of(image)
            lacks.append(ground.unplaced if image.file else "its picture was not found; --images names the folder")
            for start in () if lacks[-1] else range(rows.start, rows.stop, _CHUNK):
                job.progress(start, len(job.dataset.shapes), "Writing labels")
                assert ground.place and ground.surface
                shapes = job.dataset.shapes[start : min(start + _CHUNK, rows.stop)]
                measures = rounded(np.column_stack(ground.surface.measure(shapes)), 6).tolist()
                parts = zip(_properties(image, shapes, measures), _geometries(image, shapes, ground.place), strict=True)
                features = ({"type": "Feature", "properties": told, "geometry": drawn} for told, drawn in parts)
                file.write(separator + b",\n".join(map(msgspec.json.encode, features)))
                separator = b",\n"
        if lacks and all(lacks):
            raise Error(f"GeoJSON needs a georeferenced picture. {job.dataset.images[0].name}: {lacks[0]}.")
        job.skip_images(list(map(bool, lacks)), "the picture has no place on the Earth")
        # Features cannot tell of an unused class, or of a picture that was checked and holds nothing.
        pictures = [Picture(image.name, image.split, image.done_areas) for image in job.dataset.images]
        extra = msgspec.json.encode({"classes": job.dataset.class_names, "pictures": pictures})
        file.write(b'\n],\n"%s":%s}\n' % (MEMBER.encode(), extra))


def _properties(image: ImageRecord, shapes: Shapes, measures: list[list[float]]) -> Iterator[dict[str, Any]]:
    kinds = np.array([kind.name.lower() for kind in Kind], object)[shapes.kind]
    kinds[(shapes.kind == Kind.ROTATED) & (misfit(shapes.corners) > 0.005)] = QUADRILATERAL
    # With y down, what shapely calls counterclockwise is clockwise on screen.
    backwards = ~shapely.is_ccw(shapely.get_exterior_ring(shapely.get_geometry(shapes.geometry, 0)))
    columns = (
        shapes.label,
        shapes.score,
        kinds,
        shapes.flags,
        backwards & (shapes.kind != Kind.BOX),
        shapes.attributes,
    )
    for sizes, label, score, kind, flags, back, attributes in zip(
        measures, *(c.tolist() for c in columns), strict=True
    ):
        told = {"class": label} | ({} if math.isnan(score) else {"score": score}) | {"image": image.name, "shape": kind}
        told.update(zip(MEASURES, sizes, strict=True))
        told.update((name, True) for name, flag in FLAG_NAMES.items() if flags and flags & flag)
        if back:
            told[REVERSED] = True
        for name, value in attributes.items() if attributes else ():
            told[ESCAPE + name if name.lower() in OWN_NAMES else name] = value
        yield told


def _geometries(image: ImageRecord, shapes: Shapes, place: Georeference) -> Iterator[dict[str, Any]]:
    points, owner = shapely.get_coordinates(shapes.geometry, return_index=True)
    lonlat = place.to_lonlat(points)
    if not np.isfinite(lonlat).all():
        raise Error(f"{image.name} has a shape so far outside the picture that it has no place on the Earth.")
    # A shape on the antimeridian stays whole, where the RFC would rather have it cut: half a box is no box.
    first = lonlat[np.searchsorted(owner, owner), 0]
    lonlat[:, 0] += near(first, 0) - first
    outlines: Objects = shapely.set_coordinates(shapes.geometry.copy(), rounded(lonlat, _DECIMALS))
    parts, owner = shapely.get_parts(shapely.orient_polygons(outlines), return_index=True)
    _, coordinates, offsets = shapely.to_ragged_array(shapely.multipolygons(parts, indices=owner))
    nested = coordinates.tolist()
    for ends in offsets:  # points into rings, rings into polygons, polygons into shapes
        nested = [nested[start:stop] for start, stop in zip(ends.tolist(), ends[1:].tolist(), strict=False)]
    for each in nested:
        yield (
            {"type": "MultiPolygon", "coordinates": each}
            if len(each) > 1
            else {"type": "Polygon", "coordinates": each[0]}
        )
