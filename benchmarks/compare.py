"""Time scoring beside pycocotools and hotcoco, and live comparison in the window.

    python benchmarks/compare.py [--peer-python PYTHON] [--only large dense window]

All inputs are generated from a fixed seed. The last line is one JSON object.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from labelstudio_lite.geometry.boxes import corners_from_xywha, xyxy_from_corners

# Each script prints its AP and the seconds that it took after its imports.
PEER = """
import sys, time
{imports}
start = time.perf_counter()
truth = COCO(sys.argv[1])
run = COCOeval(truth, truth.loadRes(sys.argv[2]), sys.argv[3])
run.params.maxDets = [1, 10, int(sys.argv[4])]
run.evaluate(); run.accumulate(); run.summarize()
print(run.stats[0], time.perf_counter() - start)
"""
PEERS = {
    "pycocotools": PEER.format(imports="from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval"),
    "hotcoco": PEER.format(imports="from hotcoco import COCO, COCOeval"),
}
OURS = """
import sys, time
from labelstudio_lite.workflows.evaluate import evaluate
start = time.perf_counter()
result = evaluate(sys.argv[1], sys.argv[2], protocol="coco")
result.overall, result.per_size
print(result.ap, time.perf_counter() - start)
"""


def timed(command, repeats):
    """The median seconds of a whole process, and the last line that it printed each time."""
    seconds, lines = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), check=True, capture_output=True, encoding="utf-8")
        seconds.append(time.perf_counter() - start)
        lines.append(done.stdout.splitlines()[-1])
    return float(np.median(seconds)), lines


def script(python, source, arguments, repeats):
    seconds, lines = timed([python, "-c", source, *arguments], repeats)
    ap, inside = np.median([list(map(float, line.split())) for line in lines], axis=0)
    return {"command_s": round(seconds, 3), "after_imports_s": round(inside, 3), "AP": ap}


def command(truth, predictions, repeats=3):
    arguments = ["evaluate", truth, predictions, "--protocol", "coco", "--json"]
    seconds, lines = timed([sys.executable, "-m", "labelstudio_lite", *arguments], repeats)
    return {"command_s": round(seconds, 3), "AP": json.loads(lines[0])["AP"]}


def write_coco(folder, size, classes, truth, predictions):
    """`truth` and `predictions` map each key of an annotation to a column."""

    def records(columns):
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    count = len(truth["bbox"])
    truth = truth | {"id": np.arange(count) + 1, "iscrowd": np.zeros(count, dtype=int)}
    images = np.unique(predictions["image_id"]).tolist()
    content = {
        "images": [{"id": i, "file_name": f"{i}.jpg", "width": size[0], "height": size[1]} for i in images],
        "categories": [{"id": index + 1, "name": f"class{index}"} for index in range(classes)],
        "annotations": records(truth),
    }
    (folder / "truth.json").write_text(json.dumps(content))
    (folder / "results.json").write_text(json.dumps(records(predictions)))
    return folder / "truth.json", folder / "results.json"


def write_large(folder, images=5000, classes=80):
    """The proportions of COCO's validation set: 7.4 objects and 100 detections an image, 40 of them near an object."""
    random = np.random.default_rng(0)

    def boxes(count):
        sides = np.exp(random.uniform(2.3, 5.5, (count, 1))) * random.uniform(0.6, 1.4, (count, 2))
        return np.hstack([random.random((count, 2)) * ((640, 480) - sides), sides])

    counts = random.poisson(6.4, images) + 1
    true_image, true_box = np.repeat(np.arange(images), counts), boxes(counts.sum()).round(2)
    true_class = random.integers(1, classes + 1, len(true_box))
    image = np.repeat(np.arange(images), 100)
    source = (np.cumsum(counts) - counts)[image] + random.integers(counts[image])
    near, noise = random.random(len(image)) < 0.4, random.uniform(0.02, 0.4, len(image))
    moved = true_box[source] + random.normal(0, noise[:, None], (len(image), 4)) * np.tile(true_box[source, 2:], 2)
    right_class = near & (random.random(len(image)) < 0.7)
    truth = {"image_id": true_image + 1, "category_id": true_class, "bbox": true_box, "area": true_box[:, 2:].prod(1)}
    predictions = {
        "image_id": image + 1,
        "category_id": np.where(right_class, true_class[source], random.integers(1, classes + 1, len(image))),
        "bbox": np.abs(np.where(near[:, None], moved, boxes(len(image)))).round(2),
        "score": (random.random(len(image)) * np.where(right_class, np.exp(-6 * noise), 0.2)).round(5),
    }
    return write_coco(folder, (640, 480), classes, truth, predictions)


def dense_scene(count):
    """Car-sized rotated boxes at one density, whatever their number: side, truth, predictions and scores."""
    random, side = np.random.default_rng(0), round(50 * count**0.5)
    sides = random.uniform((25, 10), (50, 20), (count, 2))
    true = np.c_[random.uniform(40, side - 40, (count, 2)), sides, random.uniform(-90, 90, count)]
    return side, true, true + random.normal(0, [2, 2, 2, 1, 6], (count, 5)), random.random(count).round(6)


def write_dense(folder, count):
    """The same boxes as DOTA files, which we read, and as COCO files with the `obb` key that hotcoco reads."""
    side, true, predicted, score = dense_scene(count)
    (folder / "labelTxt").mkdir(parents=True)
    np.savetxt(folder / "labelTxt/1.txt", corners_from_xywha(true).reshape(-1, 8), "%.6f " * 8 + "class0 0")
    np.savetxt(
        folder / "Task1_class0.txt", np.c_[score, corners_from_xywha(predicted).reshape(-1, 8)], "1" + " %.6f" * 9
    )

    def columns(xywha):
        bounds, ones = xyxy_from_corners(corners_from_xywha(xywha)), np.ones(count, dtype=int)
        bbox, obb = np.c_[bounds[:, :2], bounds[:, 2:] - bounds[:, :2]], np.c_[xywha[:, :4], np.radians(xywha[:, 4])]
        return {"image_id": ones, "category_id": ones, "bbox": bbox.round(2), "obb": obb, "area": xywha[:, 2:4].prod(1)}

    coco = write_coco(folder, (side, side), 1, columns(true), columns(predicted) | {"score": score})
    return (folder / "labelTxt", folder / "Task1_class0.txt"), coco


def large(folder, peer_python):
    files = write_large(folder)
    times = {"ours": command(*files)}
    for name, repeats in (("hotcoco", 3), ("pycocotools", 1)):
        times[name] = script(peer_python, PEERS[name], [*files, "bbox", 100], repeats)
        assert abs(times[name]["AP"] - times["ours"]["AP"]) < 1e-9, times
    return times | {f"speedup_vs_{name}": ratio(times[name], times["ours"], "command_s") for name in PEERS}


def dense(folder, peer_python):
    times = {}
    for count in (100_000, 10_000):
        dota, coco = write_dense(folder / str(count), count)
        times[f"ours_{count}"] = script(sys.executable, OURS, dota, 3) | command(*dota)
    ours, peer = times["ours_10000"], script(peer_python, PEERS["hotcoco"], [*coco, "obb", 10_000], 1)
    assert abs(peer["AP"] - ours["AP"]) < 1e-4, (peer, ours)
    return times | {
        "hotcoco_10000": peer,
        "speedup_vs_hotcoco": ratio(peer, ours, "after_imports_s"),
        "speedup_vs_hotcoco_as_command": ratio(peer, ours, "command_s"),
        "growth_for_10x_boxes": ratio(times["ours_100000"], ours, "after_imports_s"),
    }


def window(folder, peer_python, count=10_000):
    """A 1600×1000 window with the whole picture in view. A step lasts from the event to the end of its repaint."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with (
        patch("platformdirs.user_config_path", lambda *_, **__: folder / "config"),
        patch("platformdirs.user_data_path", lambda *_, **__: folder / "data"),
        patch("platformdirs.user_cache_path", lambda *_, **__: folder / "cache"),
    ):
        from compare_window import measure

        return measure(folder / "flight", *dense_scene(count))


def ratio(a, b, key):
    return round(a[key] / b[key], 2)


def main():
    parts = {"large": large, "dense": dense, "window": window}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has pycocotools and hotcoco")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options, results = parser.parse_args(), {}
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            results[name] = parts[name](Path(folder), options.peer_python)
        print(name, json.dumps(results[name], indent=2), file=sys.stderr)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
