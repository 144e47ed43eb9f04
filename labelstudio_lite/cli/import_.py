"""`labelstudio-lite import`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from labelstudio_lite.cli.common import (
    FromOption,
    ImagesOption,
    JsonOption,
    SkipBadOption,
    Switch,
    print_json,
    print_notes,
    progress_bar,
)
from labelstudio_lite.workflows.sources import import_labels


def run(
    project: Annotated[Path, Parameter(help="A project, or a folder of pictures, which then gets one.")],
    source: Annotated[Path, Parameter(help="Labels or predictions in any format, or another project.")],
    /,
    *,
    layer: Annotated[str | None, Parameter(help="The layer; by default Labels, or for predictions a new one.")] = None,
    replace: Annotated[Switch, Parameter(help="First empty the layer on the images that SOURCE describes.")] = False,
    source_format: FromOption = None,
    images: ImagesOption = None,
    skip_bad: SkipBadOption = False,
    json: JsonOption = False,
) -> None:
    with progress_bar() as progress:
        plan = import_labels(
            project,
            source,
            layer=layer,
            replace=replace,
            format=source_format,
            images=images,
            skip_bad=skip_bad,
            progress=progress,
        )
    print_notes(plan.notes)
    if json:
        counts = {name: getattr(plan, name) for name in ("images", "added", "removed", "duplicates", "new_classes")}
        print_json({"layer": plan.layer.name} | counts)
    else:
        print(f"Imported {plan.summary}.")
