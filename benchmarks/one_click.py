"""One centre click on each object of real pictures: how well the rotated box fits, and how soon it comes.

    python benchmarks/one_click.py [--data ../shared/data] [--device auto] [--only songdo]

Each picture is taken as the window takes it when all of it is in view: the view is encoded ahead, then each click goes
through the worker process. `zoomed` clicks again with 250 px of the picture in view. The last line is JSON.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labelstudio_lite import Flag, ImageRecord, Kind, Shapes, load
from labelstudio_lite.geometry import overlap
from labelstudio_lite.models.sam.client import DEFAULT_MODEL, Segmenter
from labelstudio_lite.models.sam.prompts import Prompt

THERMAL_FRAMES = 20
ZOOMED = 250
MEDIANS = ("click", "zoomed", "upright", "tighten")


def pictures(data: Path, name: str) -> Iterator[tuple[ImageRecord, Shapes]]:
    """None of these had a say in how the tool works. Songdo 05050 and HIT-UAV's training frames did."""
    if name == "songdo":
        dataset = load(data / "songdo/labels_obb_gt", images=data / "songdo/images")
        yield from (pair for pair in dataset if pair[0].stem == "04433")
    elif name == "dota":
        yield from load(data / "dota")
    else:
        held_out = json.loads((data / "hituav/OUR_split.json").read_bytes())["val"]
        frames = [pair for pair in load(data / "hituav/rotate_xml") if pair[0].stem in held_out and len(pair[1])]
        yield from (frames[index] for index in np.linspace(0, len(frames) - 1, THERMAL_FRAMES).astype(int))


def measure(segmenter: Segmenter, image: ImageRecord, truth: Shapes) -> dict[str, list[float]]:
    assert image.file and image.size
    view, truth = (0, 0, *image.size), truth[~truth.has(Flag.IGNORE) & (truth.label != "DontCare")]
    start = time.perf_counter()
    while (counts := segmenter.look_ahead(image, view, (0, 0)))[0] < counts[1]:
        time.sleep(0.05)
    result = {"window_s": [(time.perf_counter() - start) / counts[1]], "click": [], "click_ms": [], "zoomed": []}

    def click(row: int, view: tuple[float, ...]) -> float:
        outline = segmenter.outline(image, [Prompt(((*centres[row].tolist(), True),))], view)
        shape = None if outline[0].is_empty else Shapes.polygons(outline, "").as_kind(Kind.ROTATED)
        return overlap.iou(shape.corners, truth[row].corners)[0] if shape else 0

    centres = truth.corners.mean(axis=1)
    for row in range(len(truth)):
        start = time.perf_counter()
        result["click"].append(click(row, view))
        result["click_ms"].append(1000 * (time.perf_counter() - start))
    for row in np.lexsort((centres // ZOOMED).T).tolist():
        result["zoomed"].append(click(row, (*(centres[row] - ZOOMED / 2), *(centres[row] + ZOOMED / 2))))
    boxes = truth.as_kind(Kind.BOX).replace(id=np.arange(len(truth)))
    tight, corners = segmenter.tighten(image, boxes, Kind.ROTATED), boxes.corners.copy()
    corners[tight.id] = tight.corners
    result["upright"] = overlap.iou(boxes.corners, truth.corners).tolist()
    result["tighten"] = overlap.iou(corners, truth.corners).tolist()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--only", choices=(sets := ("songdo", "dota", "hituav")))
    options = parser.parse_args()
    figures: dict[str, object] = {}
    times: dict[str, list[float]] = {"click_ms": [], "window_s": []}
    with Segmenter(options.model, options.device) as segmenter:
        figures["device"] = segmenter.load()
        for name in [options.only] if options.only else sets:
            results = [measure(segmenter, *pair) for pair in pictures(options.data, name)]
            joined = {key: np.concatenate([result[key] for result in results]) for key in results[0]}
            figures[name] = {
                "objects": len(joined["click"]),
                **{f"{key}_median_iou": round(np.median(joined[key]), 3) for key in MEDIANS},
                **{f"{key}_share_over_0.5": round(np.mean(joined[key] >= 0.5), 3) for key in ("click", "tighten")},
            }
            print(name, figures[name], file=sys.stderr)
            for key, values in times.items():
                values.extend(joined[key])
    figures["click_ms_median"], figures["click_ms_p95"] = np.percentile(times["click_ms"], (50, 95)).round(1)
    print(json.dumps(figures | {"encode_window_s": round(np.median(times["window_s"]), 2)}))


if __name__ == "__main__":
    main()
