"""Time orthomosaics, GeoJSON and carried labels, and print one JSON line.

    python benchmarks/drone.py --labelme PYTHON [--only open,canvas,predict,geojson,carry] [--work DIR]

open     A 16,000×16,000 TIFF with overviews, and a PNG of it twice, beside labelme's time for the same files. Ours runs
         until the whole picture is shown and its pyramid is complete. Each opening is a fresh process.
canvas   `editor.py`'s gestures on a 40,000×40,000 GeoTIFF with 100,000 rotated boxes, over those on its photo with
         10,000. The boxes are `spread` over all of it, or `packed` as densely as on the photo.
predict  The peak memory of the command and its worker on that raster, and on one of a tenth of its pixels.

The rasters take 2 GB and some minutes to make. --work keeps them for the next run.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import drone_carry
import drone_geojson
import drone_scenes
import editor
import numpy as np

import labelstudio_lite as lsl
from labelstudio_lite.geometry.boxes import corners_from_xywha

SHARED = Path(__file__).resolve().parents[2] / "shared"
FRAMES = SHARED / "data/songdo/images"
SIDE, SHAPES, RUNS = 40_000, 100_000, 3
PEAKS = """import resource, sys
from labelstudio_lite.cli import main
assert not main(sys.argv[1:])
print(*(resource.getrusage(who).ru_maxrss // 1024 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))"""


def home_with(picture: Path, scratch: Path) -> Path:
    """A throw-away home folder, with an empty cache."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    (home / "data").mkdir()
    (home / f"data/00000{picture.suffix}").symlink_to(picture)
    return home


def median_ms(samples: list[list[float]]) -> float:
    return round(1000 * statistics.median(wall for wall, _ in samples), 1)


def opening(work: Path, scratch: Path, labelme: str | None) -> editor.Result:
    tiff = drone_scenes.orthomosaic(work / "tiff/16000.tif", 16_000, FRAMES, "deflate")
    png, result = drone_scenes.png(work / "png/16000.png", tiff), {}
    for file, turns in ((tiff, ["tiff"]), (png, ["png_first", "png_again"])):
        homes = [home_with(file, scratch) for _ in range(RUNS)]
        for name in turns:
            reports = [editor.run_part("big", home, 0) for home in homes]
            result[name] = {"ms": median_ms([report["samples"]["big_open"][0] for report in reports])}
            result[name]["peak_mb"] = max(report["peak_rss_mb_big"] for report in reports)
        if labelme:
            command = [labelme, "-B", SHARED / "peers/peer_bench.py", "labelme", "--only", "big", "--image", file]
            peer = json.loads(
                subprocess.run([*command, "--runs", str(RUNS)], stdout=subprocess.PIPE, check=True).stdout
            )
            for name in turns:
                result[name] |= {"labelme_ms": (ms := peer["big_open"]["ms"]), "labelme_opens": peer["big_opens"]}
                result[name] |= {"labelme_mb": peer["peak_rss_mb_big"], "ratio": round(ms / result[name]["ms"], 1)}
    return result


def canvas(work: Path, scratch: Path) -> editor.Result:
    options = argparse.Namespace(peers=SHARED / "peers", shapes=10_000, only="view", runs=RUNS, vertices=0)
    photo = editor.time_ours(options)
    from make_scene import CLASSES, layout

    raster, random = drone_scenes.orthomosaic(work / "full/00000.tif", SIDE, FRAMES), np.random.default_rng(0)
    packed = np.array(layout(random, SHAPES, 12_500, 12_500))
    packed = np.c_[packed[:, :2] - 6250, packed[:, 2:4], np.degrees(packed[:, 4])]
    gestures = [f"{name}_{zoom}" for name in ("hover", "drag", "drop", "pan", "zoom") for zoom in ("fit", "100")]
    result = {"photo": {name: photo[name]["ms"] for name in ["open", *gestures]}}
    for name, factor in (("spread", 3.3), ("packed", 1)):
        home, middle = home_with(raster, scratch), (SIDE / 2, SIDE / 2, 0, 0, 0)
        corners = corners_from_xywha(packed * (*[factor] * 4, 1) + middle)
        shapes = lsl.Shapes.rotated(corners, random.choice(CLASSES, SHAPES).tolist())
        lsl.import_labels(home / "data", lsl.Dataset.from_images([(lsl.ImageRecord("00000.tif"), shapes)]))
        reports = [editor.run_part("view", home, SHAPES) for _ in range(RUNS)]
        ms = {key: median_ms([each for r in reports for each in r["samples"][key]]) for key in result["photo"]}
        result[name] = ms | {"peak_mb": max(report["peak_rss_mb_view"] for report in reports)}
        result[f"{name}_over_photo"] = {key: round(ms[key] / photo[key]["ms"], 2) for key in gestures}
    return result


def predicting(work: Path, scratch: Path) -> editor.Result:
    result = {}
    for name, side in (("tenth", round(SIDE / 10**0.5)), ("full", SIDE)):
        raster, dest = drone_scenes.orthomosaic(work / name / "00000.tif", side, FRAMES), scratch / f"{name}.json"
        began = time.perf_counter()
        peaks = subprocess.check_output([sys.executable, "-c", PEAKS, "predict", raster, dest]).split()[-2:]
        result[name] = {"seconds": round(time.perf_counter() - began, 1), "objects": len(lsl.load(dest).shapes)}
        result[name] |= {"command_mb": int(peaks[0]), "worker_mb": int(peaks[1])}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="open,canvas,predict,geojson,carry")
    parser.add_argument("--work", type=Path)
    parser.add_argument("--labelme", metavar="PYTHON")
    options = parser.parse_args()
    sys.dont_write_bytecode = True
    with tempfile.TemporaryDirectory() as temporary, editor.virtual_screen():
        scratch = Path(temporary)
        work = (options.work or scratch).absolute()
        parts = {
            "open": lambda: opening(work, scratch, options.labelme),
            "canvas": lambda: canvas(work, scratch),
            "predict": lambda: predicting(work, scratch),
            "geojson": lambda: drone_geojson.measure(scratch),
            "carry": lambda: drone_carry.measure(scratch),
        }
        print(json.dumps({name: parts[name]() for name in options.only.split(",")}))


if __name__ == "__main__":
    main()
