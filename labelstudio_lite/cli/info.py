"""`labelstudio-lite info`."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter

from labelstudio_lite.cli.common import (
    FromOption,
    ImagesOption,
    JsonOption,
    LayerOption,
    SkipBadOption,
    SourceArgument,
    UnfinishedOption,
    print_json,
    print_notes,
    print_table,
    progress_bar,
)
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.convert import Summary, info

_LISTED = 5
_BAR = 30


def run(
    source: SourceArgument,
    /,
    *,
    source_format: FromOption = None,
    images: ImagesOption = None,
    layer: LayerOption = None,
    unfinished: UnfinishedOption = False,
    min_score: Annotated[float | None, Parameter(help="The least that counts; in a run, the model's own.")] = None,
    skip_bad: SkipBadOption = False,
    json: JsonOption = False,
) -> None:
    with progress_bar() as progress:
        summary = info(
            source,
            format=source_format,
            images=images,
            layer=layer,
            unfinished=unfinished,
            min_score=min_score,
            skip_bad=skip_bad,
            progress=progress,
        )
    print_json(summary) if json else _print(summary)
    print_notes(summary.notes)


def _print(summary: Summary) -> None:
    print(f"{summary.format}: {counted(summary.objects, 'object')} in {counted(summary.images, 'image')}")
    images = {"with a picture": summary.pictures, "without objects": summary.empty_images} | summary.splits
    for title, counts in (("Images", images), ("Shapes", summary.shapes | summary.not_held)):
        if counts:
            print(f"{title}: {', '.join(f'{count:,} {name}' for name, count in counts.items())}")
    for title, counts in (("Class", summary.per_class), ("Size, px", summary.sizes), ("Angle", summary.angles)):
        if counts:
            most = max(counts.values())
            print()
            bars = (
                ("#" * math.ceil(_BAR * count / most)).ljust(_BAR, "\N{NO-BREAK SPACE}") for count in counts.values()
            )
            columns: dict[str, Iterable[str]] = {title: counts, "Objects": (f"{n:,}" for n in counts.values())}
            if title == "Class" and summary.area_m2:
                about = "≈ " * summary.area_estimated
                columns["Area, m²"] = (f"{about}{summary.area_m2.get(name, 0):,.2f}" for name in counts)
            print_table([*columns, ""], zip(*columns.values(), bars, strict=True))
    print(f"\nLikely mistakes: {len(summary.mistakes) or 'none'}")
    for kind, count in Counter(mistake.kind for mistake in summary.mistakes).items():
        print(f"  {count:,} × {kind}" + (f" (the first {_LISTED}; --json has all)" if count > _LISTED else ""))
        for mistake in [mistake for mistake in summary.mistakes if mistake.kind == kind][:_LISTED]:
            where = f": {mistake.label} at {mistake.bounds[0]:g}, {mistake.bounds[1]:g}" if mistake.bounds else ""
            print(f"    {mistake.image}{where}")
