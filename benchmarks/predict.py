"""Time pre-labelling beside SAHI on the 4K Songdo frames, and print one JSON line last.

    python benchmarks/predict.py --weights FOLDER [--device cuda]

Both sides get the same weights, tile size, overlap and score threshold, and all the cores. A time runs from a
picture's file name to its merged detections, with the model loaded and one tile run beforehand. Ours includes the pipe
to the worker. SAHI is installed into an environment of its own, which borrows torch from this one.

`speedup_vs_sahi` is the least of the three models' ratios, and `ap50_change` the least of their changes in AP50 from
our plain float32 path to our fast one. To save time, the path without narrow floats runs on the last frame only.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import time
import venv
from dataclasses import replace
from pathlib import Path
from typing import Any

import labelstudio_lite as lsl
from labelstudio_lite import paths
from labelstudio_lite.models import running, scale
from labelstudio_lite.models.detector import ModelChoice, Settings
from labelstudio_lite.models.worker.client import Worker

HERE = Path(__file__).parent
MODELS = ("fasterrcnn", "maskrcnn", "starter")
STARTER_ROUNDS = 5
"""It takes so little time that one round would be noise."""


def sahi_python(folder: Path) -> Path:
    places = {name: sysconfig.get_path(name, "venv", {"base": folder}) for name in ("scripts", "purelib")}
    python, borrowed = Path(places["scripts"], "python"), Path(places["purelib"], "borrowed.pth")
    if not borrowed.exists():
        venv.create(folder, symlinks=os.name != "nt")
        subprocess.run([sys.executable, "-m", "pip", "--python", folder, "install", "-q", "sahi"], check=True)
    borrowed.write_text(f"{sysconfig.get_path('purelib')}\n{HERE.absolute().parent}\n")
    return python


def ours(worker: Worker, recipe: running.Recipe, images: list[lsl.ImageRecord]) -> tuple[float, lsl.Dataset]:
    """Seconds for each picture, and what was found."""
    side = recipe.settings.tile / recipe.settings.scale / 1.15  # with its margin, this region is one tile
    list(running.detect_images(worker, recipe, images[:1], (0, 0, side, side)))
    began = time.perf_counter()
    found = {each.image.name: (each.image, each.shapes) for each in running.detect_images(worker, recipe, images)}
    return (time.perf_counter() - began) / len(images), lsl.Dataset.from_images(list(found.values()))


def weighted_ap50(score: lsl.Evaluation, truth: lsl.Dataset) -> float:
    """Each class counts by its objects. In the plain mean, the frames' one motorcycle would be a quarter."""
    return sum(score.per_class[name]["AP50"] * count for name, count in truth.per_class().items()) / len(truth.shapes)


def measure(worker: Worker, model: str, truth: lsl.Dataset, device: str, sahi: Path) -> dict[str, Any]:
    choice = ModelChoice(model, device)
    info = running.describe(worker, choice)
    cars = truth.shapes[truth.shapes.label == "Car"].replace(label="car")
    factor = round(scale.scale_for(cars, info.sizes), 2) if info.sizes else 1
    cut = {"min_score": Settings.min_score, "scale": factor, "tile": info.tile, "overlap": info.overlap}
    images, settings = list(truth.images) * (STARTER_ROUNDS if model == "starter" else 1), Settings(**cut)
    job = cut | {"model": model, "device": device, "files": [str(image.file) for image in images]}
    said = subprocess.run([sahi, HERE / "predict_sahi.py", json.dumps(job)], stdout=subprocess.PIPE, check=True).stdout
    theirs, count = json.loads(said.splitlines()[-1]), len(truth.images)
    seconds, fast = ours(worker, running.Recipe(choice, settings), images)
    last = slice(count - 1, None, count)
    wide_seconds, _ = ours(worker, running.Recipe(replace(choice, narrow=False), settings), images[last])
    _, plain = ours(worker, running.Recipe(replace(choice, exact=True), settings), images[:count])
    fast_score, plain_score = (lsl.evaluate(truth, found, shape=info.shape) for found in (fast, plain))
    sahi_seconds = sum(theirs["seconds"]) / len(images)
    return cut | {
        "seconds": round(seconds, 3),
        "sahi_seconds": round(sahi_seconds, 3),
        "speedup": round(sahi_seconds / seconds, 2),
        "speedup_float32": round(sum(theirs["seconds"][last]) / len(images[last]) / wide_seconds, 2),
        "objects": len(truth.shapes),
        "detections": len(fast.shapes),
        "sahi_detections": sum(theirs["detections"][:count]),
        "ap50": round(weighted_ap50(fast_score, truth), 4),
        "ap50_change": round(weighted_ap50(fast_score, truth) - weighted_ap50(plain_score, truth), 4),
        "class_mean_ap50_change": round(fast_score.ap50 - plain_score.ap50, 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--data", type=Path, default=HERE.absolute().parents[1] / "shared/data/songdo")
    parser.add_argument("--weights", type=Path, default=paths.cache_dir() / "stock", help="trained here if missing")
    parser.add_argument("--sahi", type=Path, default=paths.cache_dir() / "sahi", help="installed here if missing")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    given = parser.parse_args()
    labels, pictures = given.data / "labels_obb_gt", given.data / "images"
    files = {name: name if name == "starter" else str(given.weights / f"{name}.pth") for name in given.models}
    if not all(file == "starter" or Path(file).exists() for file in files.values()):
        recipe = [HERE / "stock_recipe.py", labels / "04433.txt", given.weights, "--images", pictures]
        subprocess.run([sys.executable, *recipe, "--device", given.device], check=True)
    truth, sahi, results = lsl.load(labels, images=pictures), sahi_python(given.sahi), {}
    with Worker() as worker:
        machine = running.machine(worker)
        for name, file in files.items():
            results[name] = measure(worker, file, truth, given.device, sahi)
            print(name, results[name], file=sys.stderr, flush=True)
    keys = {"speedup_vs_sahi": "speedup", "speedup_vs_sahi_float32": "speedup_float32", "ap50_change": "ap50_change"}
    least = {name: min(result[key] for result in results.values()) for name, key in keys.items()}
    print(json.dumps(least | {"device": given.device, "torch": machine["torch"], "models": results}))


if __name__ == "__main__":
    main()
