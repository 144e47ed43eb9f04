"""DOTA's `labelTxt`. Corners outside the picture are kept, and regions that do not count are marked difficult."""

import re

from labelstudio_lite.formats.exporting.job import Writing, joined, short
from labelstudio_lite.formats.exporting.naming import class_names
from labelstudio_lite.labels import Flag
from labelstudio_lite.labels.dataset import without_suffix
from labelstudio_lite.labels.shapes import REGION


def one_word(name: str) -> str:
    """DOTA's readers split rows at spaces."""
    return re.sub(r'[\s,;|"]+|^#', "-", name.strip()) or "-"


def write(job: Writing) -> None:
    shapes = job.dataset.shapes
    names = class_names(job.dataset.class_names, one_word, job.account.notes)
    difficult = shapes.has(Flag.DIFFICULT | REGION)
    job.account.converted["crowd or ignored region marked difficult"] += int(shapes.has(REGION).sum())
    if job.scored:
        job.account.notes.append("DOTA's labels have no scores; dota-task1 keeps them.")
    for image, rows in job.each_image():
        fields = zip(shapes.corners[rows].reshape(-1, 8).tolist(), shapes.label[rows], difficult[rows], strict=True)
        lines = (f"{' '.join(map(short, corners))} {names[label]} {int(hard)}\n" for corners, label, hard in fields)
        # Some readers skip exactly two lines of a header.
        header = f"imagesource:unknown\ngsd:{image.gsd}\n" if image.gsd else ""
        job.output.write(joined(image.split, "labelTxt", f"{without_suffix(image.name)}.txt"), header + "".join(lines))
    job.write_class_list(list(names.values()))
