"""DOTA's results, a file a class, as its evaluation server takes them."""

import numpy as np

from labelstudio_lite.formats.exporting.job import Writing, joined, short
from labelstudio_lite.formats.exporting.naming import class_names, safe_part
from labelstudio_lite.formats.writers.dota import one_word
from labelstudio_lite.labels.dataset import without_suffix


def write(job: Writing) -> None:
    dataset, shapes = job.dataset, job.dataset.shapes
    names = class_names(dataset.class_names, lambda name: safe_part(one_word(name)), job.account.notes)
    task = job.format[-1]
    coordinates = shapes.corners.reshape(-1, 8) if task == "1" else shapes.bounds
    if np.isnan(shapes.score).any():
        job.account.notes.append("Objects without a score were given 1.")
    scores = np.nan_to_num(shapes.score, nan=1.0).tolist()
    lines: dict[tuple[str, str], list[str]] = {(split, label): [] for split in job.splits for label in names}
    for row in np.argsort(shapes.id, kind="stable").tolist():  # equal scores are ranked in file order
        image = dataset.images[dataset.image_index[row]]
        numbers = " ".join(map(short, coordinates[row].tolist()))
        lines[image.split, shapes.label[row]].append(f"{without_suffix(image.name)} {scores[row]} {numbers}\n")
    for (split, label), rows in lines.items():
        job.output.write(joined(split, f"Task{task}_{names[label]}.txt"), "".join(rows))
