"""DOTA's `labelTxt`: four corners in pixels, the class, and whether the object is difficult."""

import dataclasses
import re
from itertools import takewhile
from pathlib import Path

from labelstudio_lite.formats.label_set import Part
from labelstudio_lite.formats.parsing import BadRow, Fields, Row, Sample, is_number, numbers, read_text, split_rows
from labelstudio_lite.formats.reading import Reading
from labelstudio_lite.labels import Dataset, Flag

_HEADER = ("imagesource", "gsd")


def fits(sample: Sample) -> dict[str, float]:
    rows = [row for row in sample.rows if len(row) >= 9 and all(map(is_number, row[:8]))]
    headed = sample.head.lstrip().lower().startswith(_HEADER)
    confirmed = headed or bool(rows and "labeltxt" in map(str.lower, sample.path.parts[-3:]))
    # Numbered classes in whole pixels fit YOLO's rotated predictions as well.
    numbered = (len(row) == 10 and row[8].isdecimal() and row[9] in ("0", "1", "2") for row in rows)
    return {"dota": sample.share(not is_number(row[8]) for row in rows) + sample.share(numbered) + confirmed}


def read(job: Reading) -> Dataset:
    def read_row(image: int, fields: Fields) -> None:
        if len(fields) < 9:
            raise BadRow(f"a row needs eight numbers and a class, and this has {len(fields)} fields")
        words = list(fields[8:])
        last = numbers([words.pop()])[0] if len(words) > 1 and is_number(words[-1]) else 0
        if len(words) > 1 and is_number(words[0]):
            raise BadRow("there are more than eight numbers before the class")
        if any(is_number(word) and float(word) <= 2 for word in words[1:]):
            raise BadRow("there is more than one field after the class")
        # Some detectors write their confidence in the place of `difficult`.
        score = last if 0 < last < 1 else None
        flags = Flag.DIFFICULT if last and score is None else 0
        job.table.rotated(image, " ".join(words), numbers(fields[:8]), score=score, flags=flags)

    def read_file(part: Part, file: Path) -> None:
        lines = split_rows(read_text(file))
        header = list(takewhile(lambda row: row[1][0].lower().startswith(_HEADER), lines))
        if (rows := job.rows(part, file, lines[len(header) :])) is not None:
            image = job.add_image_of(part, file)
            if gsd := _gsd(header):
                job.images[image] = dataclasses.replace(job.images[image], gsd=gsd)
            for line, fields in rows:
                with job.row(file, line):
                    read_row(image, fields)

    job.each_file(read_file)
    return job.finish()


def _gsd(header: list[Row]) -> float | None:
    """Where it is unknown, files have `null`, `None`, 0 or nothing."""
    for _, fields in header:
        name, _, value = " ".join(fields).partition(":")
        value = re.sub(r"^(\d+) (\d+)$", r"\1.\2", value.strip())  # a decimal comma has been taken for a separator
        if name.strip().lower() == "gsd" and is_number(value) and 1e-6 < float(value) < 1e5:
            return float(value)
    return None
