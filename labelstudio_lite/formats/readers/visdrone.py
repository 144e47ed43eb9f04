"""VisDrone-DET: `left,top,width,height,score,category,truncation,occlusion`, as ground truth or as results."""

import numpy as np

from labelstudio_lite.formats.parsing import BadRow, Fields, Sample, is_number, numbers
from labelstudio_lite.formats.reading import Reading
from labelstudio_lite.labels import Dataset, Flag, LabelClass

CLASSES = (
    *("ignored-region", "pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor", "others"),
)


def fits(sample: Sample) -> dict[str, float]:
    rows = ([float(field) for field in row] for row in sample.rows if len(row) == 8 and all(map(is_number, row)))
    share = sample.share(row[5] % 1 == 0 and {row[6], row[7]} <= {-1, 0, 1, 2} and max(row[:4]) > 1 for row in rows)
    return {"visdrone": share and share + 1}


def read(job: Reading) -> Dataset:
    results = False

    def read_row(image: int, fields: Fields) -> None:
        nonlocal results
        if len(fields) != 8:
            raise BadRow(f"a row has 8 numbers, and this has {len(fields)}")
        *xywh, score, category, truncation, occlusion = numbers(fields)
        if category not in range(len(CLASSES)):
            raise BadRow(f"category {category:g} is not one of VisDrone's 0 to 11")
        flags = Flag.IGNORE * (category == 0) | Flag.TRUNCATED * (truncation > 0) | Flag.OCCLUDED * (occlusion > 0)
        heavy = {"occlusion": 2} if occlusion == 2 else None
        job.table.sized_box(image, CLASSES[int(category)], xywh, score=score, flags=flags, attributes=heavy)
        results |= score not in (0, 1) or truncation == occlusion == -1

    job.each_row(read_row)
    shapes, images = job.table.build()
    if not results:  # in ground truth the score only says whether the object counts
        unscored = (shapes.score == 0) & ~shapes.has(Flag.IGNORE)
        shapes = shapes.replace(score=np.nan, flags=shapes.flags | unscored * int(Flag.DIFFICULT))
    # With the regions last, a class's place is its number in YOLO models of VisDrone, where `pedestrian` is 0.
    classes = (LabelClass(CLASSES[number], source_id=number) for number in (*range(1, len(CLASSES)), 0))
    return job.finish(classes=classes, table=(shapes, images))
