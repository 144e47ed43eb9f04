"""A GeoJSON file's features in longitude and latitude, and what their properties mean."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import shapely

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats.parsing import MAX_COORDINATE, read_bytes, read_json
from labelstudio_lite.formats.pictures import relative_name
from labelstudio_lite.formats.readers.labelme import FLAG_NAMES
from labelstudio_lite.formats.reading import Reading
from labelstudio_lite.formats.rows import UNNAMED
from labelstudio_lite.geometry.arrays import Floats, Objects
from labelstudio_lite.imagery.georeference import LONLAT, near, reprojected

MEMBER = "labelstudio_lite"
QUADRILATERAL = "quadrilateral"
"""The `shape` of a rotated box that was skewed from the start, as DOTA's are, and not by an edit in a GIS."""
REVERSED = "drawn_ccw"
"""Marks an outline that ran counterclockwise on screen, which the RFC's winding would lose."""
MEASURES = ("length_m", "width_m", "area_m2")
ESCAPE = "attribute_"
"""Stands before an attribute that is named like one of our own properties."""
_CLASS_NAMES = ("class", "label", "class_name", "classname", "category", "category_name", "species", "name", "type")
_SCORE_NAMES = ("score", "confidence", "conf")
_SHAPES = ("box", "rotated", QUADRILATERAL, "polygon")
OWN_NAMES = {"class", "image", "shape", REVERSED, *_SCORE_NAMES, *MEASURES, *FLAG_NAMES}
_METRES_A_DEGREE = 111_320


class Picture(msgspec.Struct, omit_defaults=True):
    name: str
    split: str = ""
    done_areas: tuple[tuple[float, float, float, float], ...] = ()


class Extra(msgspec.Struct):
    classes: list[str] = []
    pictures: list[Picture] = []


class _File(msgspec.Struct):
    type: str = ""
    features: list[msgspec.Raw] | None = None
    crs: Any = None
    extra: Extra = msgspec.field(default_factory=Extra, name=MEMBER)


class _Position(msgspec.Struct, array_like=True, gc=False):
    """A height that may follow is passed over."""

    x: float
    y: float


class _Geometry(msgspec.Struct, gc=False):
    type: str
    coordinates: msgspec.Raw = msgspec.Raw(b"[]")
    geometries: "list[_Geometry]" = []


class _Feature(msgspec.Struct, gc=False):
    geometry: _Geometry | None = None
    properties: dict[str, Any] | list[Any] | None = None


_FEATURE = msgspec.json.Decoder(_Feature)
_POLYGON = msgspec.json.Decoder(list[list[_Position]], strict=False)
_POLYGONS = msgspec.json.Decoder(list[list[list[_Position]]], strict=False)


class Told(NamedTuple):
    """What a feature's properties say."""

    label: str
    image: str
    shape: str
    score: float
    flags: int
    backwards: bool
    attributes: dict[str, Any] | None


@dataclass(frozen=True)
class Features:
    told: list[Told]
    outlines: Objects
    """Multi-polygons in longitude and latitude."""
    rounding: Floats
    """The metres to which each one's coordinates seem to have been rounded."""
    extra: Extra


def read_features(job: Reading, file: Path) -> Features:
    data = read_bytes(file)
    content = read_json(file, _File, data)
    if content.features is None and content.type != "Feature":
        raise InputError(file, "it has no list of `features`")
    entries = [data] if content.features is None else content.features
    told: list[Told] = []
    values: list[float] = []
    ring_ends, polygon_ends, shape_ends = [0], [0], [0]
    for index, entry in enumerate(entries):
        if not index % 2000:
            job.progress(index, len(entries), "Reading labels")
        try:
            feature = _FEATURE.decode(entry)
            polygons = [polygon for polygon in _polygons(feature.geometry) if polygon]
            rings = list(map(_closed, chain.from_iterable(polygons)))
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            job.bad(file, f"feature {index + 1}: {error}")
            continue
        meaning = _meaning(feature.properties if isinstance(feature.properties, dict) else {})
        if not polygons:
            kind = re.search("Point|Line", feature.geometry.type) if feature.geometry else None
            job.unheld.append((kind[0].lower() if kind else "feature without an outline", meaning.label))
            continue
        told.append(meaning)
        for ring in rings:
            values += ring
            ring_ends.append(len(values) // 2)
        for polygon in polygons:
            polygon_ends.append(polygon_ends[-1] + len(polygon))
        shape_ends.append(len(polygon_ends) - 1)
    if not told:
        return Features([], np.empty(0, object), np.empty(0), content.extra)
    points, offsets = np.reshape(values, (-1, 2)), tuple(map(np.array, (ring_ends, polygon_ends, shape_ends)))
    starts = offsets[0][offsets[1][offsets[2]]]
    lonlat = _lonlat(file, points, content.crs)
    lonlat[:, 0] = near(lonlat[:, 0], np.repeat(lonlat[starts[:-1], 0], np.diff(starts)))
    outlines = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, lonlat, offsets)
    unit, rounding = _METRES_A_DEGREE if np.abs(points).max() <= 360 else 1, np.zeros(len(told))
    for decimals in (9, 8, 7, 6) if unit > 1 else (4, 3, 2):
        whole = np.logical_and.reduceat((points.round(decimals) == points).all(axis=1), starts[:-1])
        rounding[whole] = unit / 10**decimals
    return Features(told, outlines, rounding, content.extra)


def misfit(corners: Floats) -> Floats:
    """How many pixels each of (N, 4, 2) quadrilaterals is from a rectangle, which has equal diagonals that halve."""
    a, b, c, d = corners.transpose(1, 0, 2)
    return np.maximum(np.hypot(*(a + c - b - d).T), np.abs(np.hypot(*(c - a).T) - np.hypot(*(d - b).T))) / 2


def _polygons(geometry: _Geometry | None) -> Iterator[list[list[_Position]]]:
    match geometry:
        case _Geometry("Polygon"):
            yield _POLYGON.decode(geometry.coordinates)
        case _Geometry("MultiPolygon"):
            yield from _POLYGONS.decode(geometry.coordinates)
        case _Geometry("GeometryCollection"):
            yield from chain.from_iterable(map(_polygons, geometry.geometries))
        case _Geometry(kind) if kind.removeprefix("Multi") not in ("Point", "LineString"):
            raise ValueError(f"{kind[:40]!r} is no kind of geometry")


def _closed(ring: list[_Position]) -> list[float]:
    values = [value for point in ring for value in (point.x, point.y)]
    values += values[:2] if values[:2] != values[-2:] else []
    if len(values) < 8:
        raise ValueError("a polygon needs three or more points")
    if not math.hypot(*values) <= MAX_COORDINATE * len(values):
        raise ValueError(f"a coordinate is not a finite number within ±{MAX_COORDINATE:,.0f}")
    return values


def _lonlat(file: Path, points: Floats, member: Any) -> Floats:
    """Files from before the RFC, and those that QGIS saves from a projected layer, name their system."""
    stated = member.get("properties", member) if isinstance(member, dict) else member
    name = str(stated.get("name") or f"EPSG:{stated.get('code')}" if isinstance(stated, dict) else stated or "CRS84")
    if not re.search(r"CRS:?84h?$", name, re.IGNORECASE):
        # Only a code goes to GDAL, which would take other names for a file or an address.
        if not (code := re.search(r"(EPSG|ESRI)[:/][\d.]*?[:/]?(\d{4,6})\b", name, re.IGNORECASE)):
            raise InputError(file, f"its coordinate system {name[:80]!r} has no EPSG code; save it in EPSG:4326")
        name = f"{code[1].upper()}:{code[2]}"
        if not np.isfinite(points := reprojected(points, name, LONLAT)).all():
            raise InputError(file, f"its coordinate system {name} is unknown, or the coordinates do not fit it")
    elif (np.abs(points) > (360, 90)).any():
        raise InputError(
            file, "its coordinates are not longitude and latitude, and it names no `crs`; save it in EPSG:4326"
        )
    return points.copy()


@lru_cache(maxsize=256)
def _spellings(names: tuple[str, ...]) -> tuple[list[str], list[str], dict[str, str]]:
    """Of a feature's property names, those for the class, those for the score, and each by its lower case."""
    spelt = {name.strip().lower(): name for name in reversed(names)}
    classes, scores = ([spelt[name] for name in usual if name in spelt] for usual in (_CLASS_NAMES, _SCORE_NAMES))
    return classes, scores, {name: spelt[name] for name in OWN_NAMES if name in spelt}


def _meaning(properties: dict[str, Any]) -> Told:
    rest = {name: value for name, value in properties.items() if value is not None}  # a GIS fills gaps with null
    classes, scores, own = _spellings(tuple(rest))
    named = next((name for name in classes if isinstance(rest[name], str | int | float) and rest[name] != ""), None)
    label = "" if named is None else rest.pop(named)
    label = str(int(label) if isinstance(label, float) and label.is_integer() else label).strip() or UNNAMED
    image = _image_name(str(rest.pop(own["image"]))) if "image" in own else ""
    shape = rest.pop(own["shape"]) if "shape" in own and rest[own["shape"]] in _SHAPES else ""
    for name in MEASURES if shape else ():  # they follow from the outline, which may have been edited
        rest.pop(own.get(name, name), None)
    score = math.nan
    for name in scores[:1]:
        number = _number(rest[name])
        if 0 <= number <= 1 or (shape and math.isfinite(number)):  # in other files, 3 is more likely a grade
            score = number
            del rest[name]
    marks = [name for name in (*FLAG_NAMES, REVERSED) if name in own and _is_true(rest.pop(own[name]))] if rest else []
    attributes = {
        name[len(ESCAPE) :] if name.startswith(ESCAPE) and name[len(ESCAPE) :].lower() in OWN_NAMES else name: value
        for name, value in rest.items()
    }
    flags = sum(FLAG_NAMES.get(name, 0) for name in marks)
    return Told(label, image, shape, score, flags, REVERSED in marks, attributes or None)


_image_name = lru_cache(maxsize=256)(relative_name)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "1", "1.0", "yes", "t", "y")
