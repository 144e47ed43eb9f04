"""Rows that start with a class name: OIDv4_ToolKit's two corners, or a plain `[score] left top width height`."""

from labelstudio_lite.formats.parsing import BadRow, Fields, Sample, is_number, numbers
from labelstudio_lite.formats.reading import Reading
from labelstudio_lite.labels import Dataset


def fits(sample: Sample) -> dict[str, float]:
    rows = [row for row in sample.rows if len(row) >= 5 and not is_number(row[0]) and all(map(is_number, row[-4:]))]
    rows = [row for row in rows if sum(map(is_number, row)) <= 5]
    ordered = all(float(row[-4]) <= float(row[-2]) and float(row[-3]) <= float(row[-1]) for row in rows)
    share = sample.share(True for _ in rows)
    if sample.path.parent.name == "Label":  # the toolkit's own folder
        return {"oid": share}
    return {"oid": share * (ordered and not any(is_number(row[-5]) for row in rows)), "plain": share}


def read(job: Reading) -> Dataset:
    def read_row(image: int, fields: Fields) -> None:
        if len(fields) < 5:
            raise BadRow(f"a row needs a class and four numbers, and this has {len(fields)} fields")
        words, box = list(fields[:-4]), numbers(fields[-4:])
        if job.format == "oid":
            if box[2] < box[0] or box[3] < box[1]:
                raise BadRow("the right or bottom edge comes before the left or top; for sizes use --from plain")
            job.table.box(image, " ".join(words), box)
        else:
            score = numbers([words.pop()])[0] if len(words) > 1 and is_number(words[-1]) else None
            job.table.sized_box(image, " ".join(words), box, score=score)

    job.each_row(read_row)
    return job.finish()
