"""YOLO in Ultralytics' layout. Ultralytics drops a whole image for one row that it dislikes, so none is written."""

import json
import math

import msgspec
import numpy as np
import shapely

from labelstudio_lite.formats.exporting.job import Writing, joined, rounded
from labelstudio_lite.formats.exporting.tiles import cut_down
from labelstudio_lite.geometry import boxes, cutting
from labelstudio_lite.geometry.arrays import Bools, Floats
from labelstudio_lite.labels import Kind
from labelstudio_lite.labels.dataset import without_suffix

_TASKS = {"yolo": "detect", "yolo-obb": "obb", "yolo-seg": "segment"}
_ENCODER, _SPACES = msgspec.json.Encoder(), bytes.maketrans(b",", b" ")


def write(job: Writing) -> None:
    sizes = np.array([image.size or (1, 1) for image in job.dataset.images], np.float64).reshape(-1, 2)
    _bring_inside(job, sizes)
    dataset = job.dataset
    shapes, scale = dataset.shapes, sizes[dataset.image_index]
    decimals = max(6, math.ceil(math.log10(sizes.max(initial=1) * 200)))  # a two-hundredth of a pixel
    classes = shapes.label_index(dataset.class_names).tolist()
    scores = rounded(np.nan_to_num(shapes.score, nan=1.0).clip(0, 1), 6)[:, None][:, : int(job.scored)]
    if job.format == "yolo-seg":
        job.count_bridged()

        def lines(rows: slice) -> list[tuple[float, ...]]:
            outlines = (rounded(cutting.bridged(o) / scale[rows.start], decimals).ravel() for o in shapes.outline[rows])
            columns = zip(classes[rows], outlines, scores[rows].tolist(), strict=True)
            return [(number, *points.tolist(), *score) for number, points, score in columns]
    else:
        turned = job.format == "yolo-obb"
        values = (shapes.corners / scale[:, None]).reshape(-1, 8) if turned else _xywh(shapes.bounds, scale)
        table = np.hstack([rounded(values, decimals), scores])

        def lines(rows: slice) -> list[tuple[float, ...]]:
            return list(zip(classes[rows], *table[rows].T.tolist(), strict=True))

    repeated = np.zeros(len(shapes), bool)
    for image, rows in job.each_image():
        # A repeated prediction is a false positive, and must stay one.
        kept = lines(rows) if scores.shape[1] else list(dict.fromkeys(lines(rows)))
        repeated[rows.start + len(kept) : rows.stop] = True  # only their number is used
        job.output.write(joined("labels", image.split, f"{without_suffix(image.name)}.txt"), _text(kept))
    job.skip(repeated, "its row would repeat another, and Ultralytics drops those")
    _write_settings(job)


def _text(lines: list[tuple[float, ...]]) -> bytes:
    """msgspec prints numbers several times faster than Python does."""
    return _ENCODER.encode_lines(lines).translate(_SPACES, b"[]")


def _xywh(bounds: Floats, scale: Floats) -> Floats:
    return np.hstack([(bounds[:, :2] + bounds[:, 2:]) / 2 / scale, (bounds[:, 2:] - bounds[:, :2]) / scale])


def _accepted(bounds: Floats, scale: Floats) -> Bools:
    """Ultralytics checks the enclosing box's centre and size, not the corners. Older releases allow no margin."""
    xywh = _xywh(bounds, scale)
    return np.asarray(((xywh >= 0) & (xywh <= 1 + 1e-9)).all(axis=1))


def _bring_inside(job: Writing, sizes: Floats) -> None:
    shapes, scale = job.dataset.shapes, sizes[job.dataset.image_index]
    rows = np.flatnonzero(~_accepted(shapes.bounds, scale))
    if not len(rows):
        return
    drawn = shapes[rows].geometry
    visible = np.concatenate([cutting.inside(drawn[[i]], (0, 0, *scale[row])) for i, row in enumerate(rows)])
    gone = shapely.is_empty(visible)
    shapes = cut_down(shapes, rows[~gone], visible[~gone])
    corners = shapes.corners.copy()
    for row, part in zip(rows[~gone], visible[~gone], strict=True):
        if shapes.kind[row] == Kind.ROTATED:
            corners[row] = _shortened(corners[row], np.array(part.centroid.coords[0]), scale[row])
    job.dataset = job.dataset.replace(shapes=shapes.replace(corners=corners))
    job.account.clipped["reaches too far outside the picture for YOLO"] += int((~gone).sum())
    job.skip(np.isin(np.arange(len(shapes)), rows[gone]), "lies outside the picture")


def _shortened(corners: Floats, anchor: Floats, size: Floats) -> Floats:
    """The box drawn in towards a point of the picture, along its length if that is enough, until it is accepted."""
    axes = np.array([corners[1] - corners[0], corners[3] - corners[0]])
    own = (corners - anchor) @ np.linalg.pinv(axes)
    steps = np.linspace(1, 0, 1001)[:, None]
    lengthwise = np.where(np.arange(2) == np.hypot(*axes.T).argmax(), steps[:500], 1)
    candidates = (own * np.vstack([lengthwise, steps.repeat(2, axis=1)])[:, None]) @ axes + anchor
    return candidates[_accepted(boxes.xyxy_from_corners(candidates), size).argmax()]


def _write_settings(job: Writing) -> None:
    """Without `path`, Ultralytics looks beside this file, wherever the folder is moved and training is started."""
    folders = {split or "train": job.picture_folder(split) for split in job.splits}
    first = next(iter(folders.values()))
    for folder in folders.values():
        job.output.make_folder(folder)
    if job.scored:
        job.account.notes.append("Each row ends in its confidence, so these are predictions, which no trainer reads.")
    elif folders.keys() == {"train", "test"}:
        job.account.notes.append("There is no val split, so data.yaml names the test images for it.")
    elif not {"train", "val"} <= folders.keys():
        job.account.notes.append(f"There is no split into train and val, so data.yaml names {first} for both.")
    lines = [f"task: {_TASKS[job.format]}"]
    folders = {"train": first, "val": folders.get("test", first)} | folders
    lines += [f"{split}: {folder}" for split, folder in folders.items()]
    # A JSON string is a quoted YAML one, so `no`, `1` and `a: b` stay text.
    names = [f"  {number}: {_quoted(name)}" for number, name in enumerate(job.dataset.class_names)]
    job.output.write("data.yaml", "\n".join([*lines, "names:" if names else "names: []", *names, ""]))
    if any(job.output.dest.glob("labels/*.cache")):
        job.account.notes.append(
            "Delete the trainer's labels/*.cache files: it may not notice that the labels changed."
        )


def _quoted(name: str) -> str:
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(name, ensure_ascii=False))
