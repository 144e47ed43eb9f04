"""An evaluation as one HTML page that needs no other file and no network."""

import base64
import io
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template

import numpy as np

from labelstudio_lite import __version__
from labelstudio_lite.compare import tables
from labelstudio_lite.compare.crops import Crop, caption, crops
from labelstudio_lite.compare.evaluation import Evaluation
from labelstudio_lite.compare.findings import ERRORS, Findings, Verdict
from labelstudio_lite.compare.looks import FOUND_TRUTH, LOOKS, Look
from labelstudio_lite.compare.plots import plots
from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Ints
from labelstudio_lite.progress import Progress, silent

_SIGNATURE = b'<meta name="generator" content="Label Studio Lite'
_CROP_SIDE = 200
_CROPS_PER_ERROR = 14
_CROPS_PER_CELL = 3
_CELLS_WITH_CROPS = 12
_MATRIX_CLASSES = 16
_INK = "#7a828e"  # legible on the light page and the dark one


def write_report(
    result: Evaluation,
    path: str | PathLike[str],
    *,
    against: Evaluation | None = None,
    names: tuple[str, str] = ("This run", "Other run"),
    progress: Progress = silent,
) -> None:
    """Write the page. With `against`, it also shows what each run finds and the other misses.

    An earlier report at `path` is replaced, and any other file is left alone.
    """
    file = Path(path)
    check_report_path(file)
    progress(0, 0, "Drawing plots")
    counts = result.counts
    tiles = {"AP": result.ap, "AP50": result.ap50, "AP75": result.ap75}
    tiles |= {"Precision": counts.precision, "Recall": counts.recall, "F1": counts.f1}
    worst = result.findings[_worst_rows(result.findings)]
    pictured = any(image.file for image in result.comparison.truth.images)
    notes = result.notes if pictured else (*result.notes, "No pictures were found for the crops: --images says where.")
    notes += tables.rival_notes(result, against, names[1])
    page = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8")).substitute(
        version=__version__,
        title=escape(names[0]),
        protocol=escape(str(result.comparison.protocol)),
        extent=tables.extent(result),
        operating_point=escape(result.operating_point),
        tiles="".join(f"<div><b>{value:.3f}</b>{name}</div>" for name, value in tiles.items()),
        notes="".join(f"<li>{escape(note)}</li>" for note in notes),
        plots="".join(
            f'<figure><figcaption>{title}</figcaption><img alt="{title}" src="{_data("svg+xml", svg)}"></figure>'
            for title, svg in plots(result, _INK).items()
        ),
        errors="".join(
            f'<button data-filter="{error.name}" {"" if count else "disabled"}>{error.text.capitalize()} '
            f"<b>{count:,}</b></button>"
            for error, count in zip(ERRORS, result.errors.values(), strict=True)
        ),
        legend="".join(map(_key, [*(LOOKS[v.status] for v in (Verdict.BACKGROUND, Verdict.MISSED)), FOUND_TRUTH])),
        gallery=_gallery(result, worst, progress) or "<p>No errors.</p>",
        matrix=_matrix(result, worst),
        confusions=_table(tables.confusion_table(result, _CELLS_WITH_CROPS)),
        classes=_table(tables.class_table(result)),
        sizes=_table(tables.size_table(result)),
        images=_table(tables.image_table(result, 15)),
        versus=_versus(result, against, names, progress) if against else "",
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(page.encode(errors="replace"))


def check_report_path(file: Path) -> None:
    if file.is_dir():
        raise InputError(file, "this is a folder; name a file for the report, such as report.html")
    if file.is_file() and file.stat().st_size:
        with file.open("rb") as existing:
            if _SIGNATURE not in existing.read(1024):
                raise InputError(file, "this file exists and is not a report; choose another name")


def _worst_rows(findings: Findings) -> Ints:
    """The worst of each type of error, and of the commonest confusions."""
    order = findings.worst_first()
    chosen = [order[findings.verdict[order] == error][:_CROPS_PER_ERROR] for error in ERRORS]
    wrong = order[findings.cell[order, 0] != findings.cell[order, 1]]
    _, cell, counts = np.unique(findings.cell[wrong], axis=0, return_inverse=True, return_counts=True)
    chosen += [wrong[cell.ravel() == index][:_CROPS_PER_CELL] for index in np.argsort(-counts)[:_CELLS_WITH_CROPS]]
    return order[np.isin(order, np.concatenate(chosen))]


def _gallery(result: Evaluation, findings: Findings, progress: Progress) -> str:
    figures: dict[int, str] = {}
    for row, crop in crops(result.comparison, findings, _CROP_SIDE):
        progress(len(figures), len(findings), "Cutting crops")
        image = result.comparison.truth.images[findings.image[row]].name
        what, name, values, where = map(escape, (*caption(result.comparison, findings, row), image))
        tags = f"{Verdict(findings.verdict[row]).name} {_cell_tag(findings.cell[row])}"
        figures[row] = (
            f'<figure data-tags="{tags}" title="{name}, in {where}">{_drawing(crop)}'
            f"<figcaption><b>{what}</b>{name}<span>{values}</span>"
            f'<span dir="rtl"><bdi>{where}</bdi></span></figcaption></figure>'
        )
    return "".join(figures[row] for row in sorted(figures))


def _drawing(crop: Crop) -> str:
    parts = []
    if crop.picture:
        file = io.BytesIO()
        crop.picture.save(file, "JPEG", quality=85)
        parts.append(f'<image width="{_CROP_SIDE}" height="{_CROP_SIDE}" href="{_data("jpeg", file.getvalue())}"/>')
    for look, ring in crop.outlines:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in ring.tolist())
        parts.append(f'<polygon class="{look.line}" stroke="{look.color}" points="{points}"/>')
    return f'<svg viewBox="0 0 {_CROP_SIDE} {_CROP_SIDE}">{"".join(parts)}</svg>'


def _key(look: Look) -> str:
    line = f'<path class="{look.line}" stroke="{look.color}" d="M5 8H35"/>'
    return f'<span><svg viewBox="0 0 40 16">{line}</svg>{look.title}</span>'


def _matrix(result: Evaluation, pictured: Findings) -> str:
    names = [*result.comparison.classes, "Background"]
    matrix = result.findings.confusion(len(names) - 1)
    shown, active = tables.matrix_classes(matrix, _MATRIX_CLASSES), int((matrix + matrix.T)[:-1].any(1).sum())
    tags, strength = set(map(_cell_tag, pictured.cell)), tables.matrix_strength(matrix)

    def cell(true: int, predicted: int) -> str:
        count, tag = matrix[true, predicted], _cell_tag((true, predicted))
        text = f'<button data-filter="{tag}">{count:,}</button>' if tag in tags else f"{count:,}" if count else ""
        side = "right" if true == predicted else "wrong"
        return f'<td class="{side}" style="--s:{strength[true, predicted]:.2f}">{text}</td>'

    head = "".join(f"<th><span>{escape(names[index])}</span></th>" for index in shown)
    body = "".join(f"<tr><th>{escape(names[t])}</th>{''.join(cell(t, p) for p in shown)}</tr>" for t in shown)
    rest = f"<p>The {_MATRIX_CLASSES} classes with the most errors, of {active}.</p>" * (active > _MATRIX_CLASSES)
    return f'<table class="matrix"><tr><th>True ↓ &nbsp; Predicted →</th>{head}</tr>{body}</table>{rest}'


def _versus(result: Evaluation, other: Evaluation, names: tuple[str, str], progress: Progress) -> str:
    parts = ["<h2>Two runs</h2>", _table(tables.versus_table(result, other, names))]
    for run, rival, name in ((result, other, names[0]), (other, result, names[1])):
        alone = run.findings[run.found_only(rival)]
        if len(alone):
            surest = alone[np.argsort(-alone.score, kind="stable")[:_CROPS_PER_ERROR]]
            parts.append(
                f'<h3>Found only by {escape(name)}</h3><div class="crops">{_gallery(run, surest, progress)}</div>'
            )
    return "".join(parts)


def _table(table: tables.Table) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in table.rows)
    return f'<table class="figures">{line("th", table.header)}{body}</table>' if body else ""


def _cell_tag(cell: Iterable[int]) -> str:
    return "cell" + "_".join(map(str, cell))


def _data(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
