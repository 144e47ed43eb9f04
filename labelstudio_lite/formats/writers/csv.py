"""One row an object: its centre, size and angle in degrees clockwise, in the chosen convention."""

import csv
import io
import math

from labelstudio_lite.formats.exporting.job import Writing, rounded
from labelstudio_lite.formats.readers.labelme import FLAG_NAMES
from labelstudio_lite.geometry import boxes


def write(job: Writing) -> None:
    shapes = job.dataset.shapes
    xywha = rounded(boxes.in_convention(shapes.xywha, job.options.angle), 6)
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["image", "class", "x", "y", "w", "h", "angle", "score", "flags", "split"])
    for image, rows in job.each_image():
        columns = (column[rows].tolist() for column in (shapes.label, xywha, shapes.score, shapes.flags))
        for label, box, score, flags in zip(*columns, strict=True):
            marks = " ".join(name for name, flag in FLAG_NAMES.items() if flags & flag) if flags else ""
            table.writerow(
                [_as_text(image.name), _as_text(label), *box, "" if math.isnan(score) else score, marks, image.split]
            )
    job.output.write(job.output.dest.name if job.output.single else "labels.csv", text.getvalue())


def _as_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
