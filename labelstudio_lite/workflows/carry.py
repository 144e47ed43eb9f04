"""Carrying shapes from one picture to the next, by the camera's motion."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from labelstudio_lite import imagery
from labelstudio_lite.editing.operations import with_flag, with_outlines
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.geometry import boxes, cutting
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.imagery import motion
from labelstudio_lite.labels import Flag, ImageRecord, Kind, Origin, Shapes
from labelstudio_lite.labels.edits import Edit, LayerChange, ShapeChange
from labelstudio_lite.labels.layers import CARRIED, Layer, new_ids
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.project import Project, plans, review
from labelstudio_lite.workflows.project.opening import absolute, open_project
from labelstudio_lite.workflows.sources import PathArg

_MIN_VISIBLE = 0.5
_SLIGHT_TURN = np.radians(15)


class NoOverlap(Error):
    """Two pictures do not show the same ground, as far as can be told."""


@dataclass(frozen=True)
class Carried:
    previous: str
    shapes: Shapes
    """The suggestions that now wait on the image."""
    gone: int
    """How many shapes have left the view."""
    known: int
    """How many were labelled or reviewed here already."""

    def __str__(self) -> str:
        gone = f"; {self.gone:,} left the view" if self.gone else ""
        known = f"; {self.known:,} already labelled or reviewed here" if self.known else ""
        return f"Carried {counted(len(self.shapes), 'shape')} from {self.previous}{gone}{known}"


def carry(picture: PathArg, previous: PathArg | None = None, *, progress: Progress = silent) -> Carried:
    """Suggest the labels of the `previous` picture, by default the one before it, on a `picture` of the same project.

    The person's labels are not changed. Raises `NoOverlap`.
    """
    with open_project(picture, progress=progress) as project:
        image = _name_in(project, picture)
        source = _name_in(project, previous) if previous else image_before(project, image)
        edit, carried = plan(project, source, image, moved_labels(project, source, image, progress))
        project.apply(edit)
    return carried


def carry_shapes(
    shapes: Shapes, first: PathArg | ImageRecord, second: PathArg | ImageRecord, *, progress: Progress = silent
) -> Shapes:
    """Shapes of the first picture, where they lie in the second. They keep their ids; those that left are dropped.

    Raises `NoOverlap`.
    """
    records = [p if isinstance(p, ImageRecord) else ImageRecord(Path(p).name, file=Path(p)) for p in (first, second)]
    with ThreadPoolExecutor(2) as pool:
        before, after = pool.map(_view, [imagery.open_picture(record, progress) for record in records])
    if (matrix := motion.between(before, after)) is None:
        raise NoOverlap(
            f"No overlap was found between {records[0].name} and {records[1].name}, so nothing was carried."
        )
    return _in_view(warped(shapes, matrix), after.size)


def image_before(project: Project, image: str) -> str:
    """In the order of names, which is that of the flight however the list is sorted or filtered."""
    if not (index := project.images.index(image)):
        raise Error(f"{image} is the first image, so there is none to carry labels from.")
    return project.images[index - 1]


def moved_labels(project: Project, source: str, image: str, progress: Progress) -> Shapes:
    """The slow part, which changes nothing."""
    if not len(labels := project.shapes(source)):
        raise Error(f"{source} has no labels to carry. Draw some there, or accept its suggestions.")
    return carry_shapes(labels, project.record(source), project.record(image), progress=progress)


def plan(project: Project, source: str, image: str, moved: Shapes) -> tuple[Edit, Carried]:
    """`moved` takes the place of the carried shapes that still wait on the image. Verdicts on earlier ones stand."""
    earlier = project.shapes(image, CARRIED)
    reviewed = earlier.has(review.REVIEWED)
    # An ignore region that is here already must not come twice either.
    settled = with_flag(Shapes.concat([project.shapes(image), earlier[reviewed]]), Flag.IGNORE, False)
    new = moved[~review.already_labelled(moved, settled)]
    new = new.replace(id=new_ids(len(new)), score=np.nan, origin=Origin.PREDICTED, run=0)
    waiting, edit = earlier[~reviewed], Edit("Carry labels forward", ())
    if len(waiting) == len(new) and waiting == new.replace(id=waiting.id):
        new = waiting
    else:
        layer = Layer(CARRIED, plans.new_layer(project, "Carried", "predictions").name, "predictions")
        changes = plans.change_shapes(project, "", [ShapeChange(CARRIED, image, waiting, new)]).changes
        edit = Edit(edit.title, changes if CARRIED in project.layers else (LayerChange(None, layer), *changes))
    return edit, Carried(source, new, len(project.shapes(source)) - len(moved), len(moved) - len(new))


def warped(shapes: Shapes, matrix: Floats) -> Shapes:
    """Under a homography, each still of its own kind. Those that reach behind the camera are dropped."""
    shapes = shapes[np.flatnonzero(np.isfinite(motion.projected(shapes.corners, matrix)).all(axis=(1, 2)))]
    xywha = boxes.xywha_from_corners(motion.projected(shapes.corners, matrix))
    xywha[:, :2] = motion.projected(shapes.corners.mean(axis=1), matrix)
    upright, drawn = shapes.kind == Kind.BOX, shapes.kind == Kind.POLYGON
    xywha[upright] = _set_upright(xywha[upright])
    corners = boxes.corners_from_xywha(xywha)
    anticlockwise = boxes.signed_area(shapes.corners) < 0
    corners[anticlockwise] = corners[anticlockwise, ::-1]
    outline = shapely.transform(shapes.outline, lambda points: motion.projected(points, matrix))
    corners[drawn] = boxes.corners_from_xyxy(np.nan_to_num(shapely.bounds(outline[drawn])))
    return shapes.replace(corners=corners, outline=outline)


def _set_upright(xywha: Floats) -> Floats:
    """Turned boxes as upright ones of the same area. Enclosing them instead would make them swell with every frame.

    A slight turn keeps the sides, a quarter turn swaps them, and half way between the box is a square.
    """
    kept = (1 + (np.cos(2 * np.radians(xywha[:, 4:])) / np.cos(2 * _SLIGHT_TURN)).clip(-1, 1)) / 2
    sides = xywha[:, 2:4] ** kept * xywha[:, [3, 2]] ** (1 - kept)
    return np.hstack([xywha[:, :2], sides, np.zeros_like(kept)])


def _in_view(shapes: Shapes, size: tuple[int, int]) -> Shapes:
    """Those that are mostly in the picture, or fill most of it. All but rotated boxes are cut at its edge."""
    crossing = np.asarray(((shapes.corners < 0) | (shapes.corners > size)).any(axis=(1, 2)))
    edge = shapes[crossing]
    visible = cutting.inside(edge.geometry, (0, 0, *size))
    kept = shapely.area(visible) > _MIN_VISIBLE * np.minimum(edge.area, size[0] * size[1])
    upright, drawn = edge[kept & (edge.kind == Kind.BOX)], kept & (edge.kind == Kind.POLYGON)
    parts = (
        shapes[~crossing],
        edge[kept & (edge.kind == Kind.ROTATED)],
        upright.replace(corners=upright.corners.clip(0, size)),
        with_outlines(edge[drawn], visible[drawn]),
    )
    return Shapes.concat(parts).by_id()


def _view(picture: imagery.Picture) -> motion.View:
    return motion.View.of(picture.overview(motion.SIDE), picture.size)


def _name_in(project: Project, picture: PathArg) -> str:
    path = absolute(picture)
    name = path.relative_to(project.folder).as_posix() if path.is_relative_to(project.folder) else ""
    if name not in project.images:
        raise InputError(picture, f"not a picture of the project in {project.folder}")
    return name
