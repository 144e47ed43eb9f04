"""Between our values and SQL rows. Corners are little-endian float64, and polygons are WKB."""

import sys
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
import shapely

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import ImageRecord, Kind, Shapes
from labelstudio_lite.labels.edits import (
    Change,
    ClassChange,
    ClassOrderChange,
    ImageChange,
    LayerChange,
    ShapeChange,
    StatusChange,
)

Row = tuple[Any, ...]
Statement = tuple[str, Sequence[Row]]

SHAPE_COLUMNS = "id, kind, label, corners, outline, score, flags, origin, run, stated, attributes"
_UNSTATED = np.full(5, np.nan, dtype="<f8").tobytes()
_FAR = 1e30
_LAST = 2**31
"""The position of every new class. Classes of one position are in the order in which they were added."""

# A row is deleted only if it is still what this process saw. Where another process has changed it, that version is
# moved to a new id to make room for ours, and so both survive.
_DELETE_SHAPE = f"DELETE FROM shapes WHERE layer = ? AND image = ? AND {SHAPE_COLUMNS.replace(',', ' IS ? AND')} IS ?"
_MAKE_ROOM = """UPDATE shapes
    SET id = (SELECT max(id) + 1 + abs(random() % 1000) FROM shapes WHERE layer = ?1 AND image = ?2)
    WHERE layer = ?1 AND image = ?2 AND id = ?3"""
_INSERT_SHAPE = f"INSERT INTO shapes (layer, image, {SHAPE_COLUMNS}) VALUES ({', '.join('?' * 13)})"


def statements(change: Change) -> Iterator[Statement]:
    """The SQL that makes a change, in memory and on disk alike."""
    match change:
        case ShapeChange(layer, image, before, after):
            added = _shape_rows(layer, image, after)
            yield _DELETE_SHAPE, _shape_rows(layer, image, before)
            yield _MAKE_ROOM, [row[:3] for row in added]
            yield _INSERT_SHAPE, added
        case StatusChange(layer, image, _, status) if status:
            yield "REPLACE INTO statuses VALUES (?, ?, ?, ?)", [(layer, image, int(status.stage), _json(status.areas))]
        case StatusChange(layer, image):
            unused = "NOT EXISTS (SELECT 1 FROM shapes WHERE layer = ?1 AND image = ?2)"
            yield f"DELETE FROM statuses WHERE layer = ?1 AND image = ?2 AND {unused}", [(layer, image)]
        case ClassChange():
            yield from _class_statements(change)
        case ClassOrderChange(_, names):
            yield "UPDATE classes SET position = ? WHERE name = ?", list(enumerate(names))
        case LayerChange(_, new) if new:
            yield "REPLACE INTO layers VALUES (?, ?, ?, ?)", [(new.id, new.name, new.role, _json(new.details))]
        case LayerChange(old) if old:
            unused = "NOT EXISTS (SELECT 1 FROM statuses WHERE layer = ?1)"
            yield f"DELETE FROM layers WHERE id = ?1 AND {unused}", [(old.id,)]
        case ImageChange(_, record) if record:
            row = (record.name, *map(int, record.size)) if record.size else (record.name, None, None)
            source_id = str(record.source_id).encode() if _too_large(record.source_id) else record.source_id
            yield "REPLACE INTO images VALUES (?, ?, ?, ?, ?)", [(*row, record.split, source_id)]
        case ImageChange(record) if record:
            yield "DELETE FROM images WHERE name = ?", [(record.name,)]


def _class_statements(change: ClassChange) -> Iterator[Statement]:
    old, new = change.before, change.after
    if old and new and old.name != new.name:
        yield "UPDATE shapes SET label = ? WHERE label = ?", [(new.name, old.name)]
        yield "UPDATE OR REPLACE classes SET name = ? WHERE name = ?", [(new.name, old.name)]
    if new:
        yield (
            """INSERT INTO classes VALUES (?1, ?2, ?3, ?4, ?5, ?6)
            ON CONFLICT (name) DO UPDATE SET color = ?2, source_id = ?3, hidden = ?4, locked = ?5""",
            [
                (
                    new.name,
                    new.color,
                    None if _too_large(new.source_id) else new.source_id,
                    new.hidden,
                    new.locked,
                    _LAST,
                )
            ],
        )
    elif old:
        yield (
            "DELETE FROM classes WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM shapes WHERE label = ?1)",
            [(old.name,)],
        )


def record_from_row(row: Row) -> ImageRecord:
    name, width, height, split, source_id = row
    source_id = int(source_id) if isinstance(source_id, bytes) else source_id
    return ImageRecord(name, (width, height) if width else None, None, split, source_id)


def _too_large(source_id: int | str | None) -> bool:
    """For SQLite, as a COCO id that is a hash may be. An image's is then kept as a blob of its digits."""
    return isinstance(source_id, int) and not -(2**63) <= source_id < 2**63


def _shape_rows(layer: int, image: str, shapes: Shapes) -> list[Row]:
    if not len(shapes):
        return []
    columns = (
        shapes.id.tolist(),
        shapes.kind.tolist(),
        shapes.label.tolist(),
        _blobs(shapes.corners),
        shapely.to_wkb(shapes.outline.copy(), byte_order=1).tolist(),
        shapes.score.tolist(),  # SQLite stores NaN as NULL
        shapes.flags.tolist(),
        shapes.origin.tolist(),
        shapes.run.tolist(),
        [None if blob == _UNSTATED else blob for blob in _blobs(shapes.stated)],
        [None if value is None else _json(value) for value in shapes.attributes.tolist()],
    )
    return list(zip(repeat(layer), repeat(image), *columns))


def shapes_from_rows(rows: Sequence[Row]) -> Shapes:
    """From rows of `SHAPE_COLUMNS`."""
    if not rows:
        return Shapes.empty()
    ids, kind, label, corners, outline, score, flags, origin, run, stated, attributes = zip(*rows, strict=True)
    shapes = Shapes.rotated(
        np.frombuffer(b"".join(corners), "<f8"),
        list(map(sys.intern, label)),
        id=ids,
        kind=kind,
        outline=shapely.from_wkb(np.array(outline, dtype=object)) if any(outline) else None,
        score=score,
        flags=flags,
        origin=origin,
        run=run,
        stated=np.frombuffer(b"".join(s or _UNSTATED for s in stated), "<f8").reshape(-1, 5) if any(stated) else np.nan,
        attributes=[text and msgspec.json.decode(text) for text in attributes] if any(attributes) else None,
    )
    # SQLite keeps no checksums, so a changed bit shows only here.
    if shapes.kind.max() > max(Kind) or shapely.is_missing(shapes.outline[shapes.kind == Kind.POLYGON]).any():
        raise ValueError("a shape is of no known kind")
    if not all((np.abs(points) < _FAR).all() for points in (shapes.corners, shapely.get_coordinates(shapes.outline))):
        raise ValueError("a shape has impossible coordinates")
    return shapes


def _blobs(values: Floats) -> list[bytes]:
    flat = np.ascontiguousarray(values, dtype="<f8").reshape(len(values), -1)
    return flat.view(f"V{flat[0].nbytes}").ravel().tolist()


def _json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=lambda number: number.tolist()).decode()
