"""`labelstudio-lite export`."""

import dataclasses
import gc
import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from labelstudio_lite.cli.common import (
    FromOption,
    ImagesOption,
    JsonOption,
    LayerOption,
    SkipBadOption,
    SourceArgument,
    Switch,
    UnfinishedOption,
    print_json,
    print_notes,
    progress_bar,
)
from labelstudio_lite.errors import Error
from labelstudio_lite.formats import WRITERS
from labelstudio_lite.formats.exporting.options import Pictures, SplitBy
from labelstudio_lite.geometry.boxes import AngleConvention
from labelstudio_lite.workflows.convert import export


def run(
    source: SourceArgument,
    dest: Annotated[Path, Parameter(help="A folder, or for COCO, CSV and GeoJSON one file.")],
    /,
    *,
    format: Annotated[str, Parameter(help=f"One of {', '.join(WRITERS)}.")],
    pictures: Annotated[Pictures, Parameter(help="Copy the pictures, link to them, or leave them out.")] = "copy",
    split: Annotated[str | None, Parameter(help="Shares of train, val and test, such as 80/10/10.")] = None,
    split_by: Annotated[SplitBy, Parameter(help="By folder keeps each flight on one side.")] = "auto",
    seed: Annotated[int, Parameter(help="Another seed gives another split.")] = 0,
    resplit: Annotated[Switch, Parameter(help="Draw a new split even if the source has one.")] = False,
    tile: Annotated[int | None, Parameter(help="Cut pictures and labels into tiles of this many pixels.")] = None,
    overlap: Annotated[int | None, Parameter(help="Pixels that tiles share; a fifth of one if not given.")] = None,
    min_visible: Annotated[float, Parameter(help="The least share of an object that a tile keeps.")] = 0.3,
    angle: Annotated[AngleConvention, Parameter(help="For CSV, the convention of angles.")] = "heading",
    overwrite: Annotated[Switch, Parameter(help="Replace files that no export wrote, too.")] = False,
    source_format: FromOption = None,
    images: ImagesOption = None,
    image_size: Annotated[str | None, Parameter(help="Such as 640x512, for labels without their pictures.")] = None,
    layer: LayerOption = None,
    unfinished: UnfinishedOption = False,
    min_score: Annotated[float | None, Parameter(help="Leave out predictions under this score.")] = None,
    skip_bad: SkipBadOption = False,
    json: JsonOption = False,
) -> None:
    gc.freeze()  # a tenth of a large conversion would go on searching the loaded modules for garbage
    with progress_bar() as progress:
        account = export(
            source,
            dest,
            format,
            pictures=pictures,
            split=None if split is None else _shares(split),
            split_by=split_by,
            seed=seed,
            resplit=resplit,
            tile=tile,
            overlap=overlap,
            min_visible=min_visible,
            angle=angle,
            overwrite=overwrite,
            source_format=source_format,
            images=images,
            image_size=None if image_size is None else _size(image_size),
            layer=layer,
            unfinished=unfinished,
            min_score=min_score,
            skip_bad=skip_bad,
            progress=progress,
        )
    print_notes(account.notes)
    if json:
        print_json(
            {field.name: getattr(account, field.name) for field in dataclasses.fields(account)} | {"dest": str(dest)}
        )
    else:
        print(account)


def _shares(text: str) -> list[float]:
    try:
        shares = [float(part) for part in re.split(r"[/,:\s%]+", text.strip(" %"))]
    except ValueError:
        raise Error(f"--split takes shares such as 80/10/10, not {text}.") from None
    whole = 1 if shares[0] <= 1 else 100
    return [shares[0], whole - shares[0]] if len(shares) == 1 else shares  # `80` leaves the rest to val


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d{0,8})\s*[x×,]\s*([1-9]\d{0,8})", text.strip().lower())):
        raise Error(f"--image-size takes a width and a height such as 640x512, not {text}.")
    return int(found[1]), int(found[2])
