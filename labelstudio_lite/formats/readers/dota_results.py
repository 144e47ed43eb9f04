"""DOTA's results, a file a class: `image score`, then four corners (Task 1) or left, top, right, bottom (Task 2)."""

import re
from pathlib import Path

from labelstudio_lite.formats.label_set import Part
from labelstudio_lite.formats.parsing import BadRow, Sample, is_number, numbers
from labelstudio_lite.formats.reading import Reading
from labelstudio_lite.labels import Dataset

_PREFIX = re.compile(r"^task([12])_", re.IGNORECASE)


def fits(sample: Sample) -> dict[str, float]:
    if named := _PREFIX.match(sample.path.name):
        return {f"dota-task{named[1]}": 2}
    rows = (row for row in sample.rows if len(row) == 10 and not is_number(row[0]))
    return {"dota-task1": sample.share(all(map(is_number, row[1:])) for row in rows)}


def read(job: Reading) -> Dataset:
    count, add = (9, job.table.rotated) if job.format == "dota-task1" else (5, job.table.box)
    images: dict[tuple[str, str], int] = {}

    def read_file(part: Part, file: Path) -> None:
        label = _PREFIX.sub("", file.stem)
        for line, fields in job.rows(part, file) or ():
            with job.row(file, line):
                if len(fields) <= count:
                    raise BadRow(f"a row needs an image, a score and {count - 1} numbers")
                (score, *coordinates), name = numbers(fields[-count:]), " ".join(fields[:-count])
                if (part.split, name) not in images:
                    images[part.split, name] = job.add_image(part, name)
                add(images[part.split, name], label, coordinates, score=score)

    job.each_file(read_file)
    return job.finish()
