"""How good a model `train` makes in a few minutes, with default settings, from ImageNet weights.

    python benchmarks/teach.py [--data ../shared/data] [--only songdo] [--recipes ours float32 stock] [--keep FOLDER]

`train` is given the training pictures alone, and sets aside its own validation pictures from them. The finished file
then goes through `predict` and `evaluate --protocol coco` on the scoring pictures. `float32` is our recipe without
bfloat16 or 8-bit integers, and `stock` is torchvision's (see `teach_stock.py`). All of it takes about 75 minutes.
The last line is JSON.
"""

import argparse
import json
import tempfile
from pathlib import Path

from teach_scenes import outlined
from teach_stock import train_and_detect

import labelstudio_lite as lsl
from labelstudio_lite import Dataset

MINUTES = {"songdo": 2, "hituav": 10, "airport": 10, "outlines": 2}
SHAPES = {"songdo": "rotated", "hituav": "rotated", "airport": "box", "outlines": "polygon"}


def halves(name: str, data: Path, work: Path) -> tuple[Dataset, Dataset]:
    """What to train on and what to score on."""
    if name == "outlines":
        return outlined(range(100, 112), work), outlined(range(200, 210), work)
    if name == "songdo":
        whole = lsl.load(data / "songdo/labels_obb_gt", images=data / "songdo/images")
        parts = [{"04433": "train", "05050": "val"}[image.stem] for image in whole.images]
    elif name == "hituav":
        whole, split = lsl.load(data / "hituav/rotate_xml"), json.loads((data / "hituav/OUR_split.json").read_bytes())
        parts = [next(part for part in ("train", "val") if image.stem in split[part]) for image in whole.images]
    else:
        whole = lsl.load(data / "airport_roboflow")
        parts = [image.split for image in whole.images]
    return whole.keep_images([part == "train" for part in parts]), whole.keep_images([part == "val" for part in parts])


def figures(truth: Dataset, found: Dataset, shape: str) -> dict[str, dict[str, float]]:
    per_class = lsl.evaluate(truth, found, protocol="coco", shape=shape).per_class
    return {name: {key: round(each[key], 3) for key in ("objects", "AP50", "AP75")} for name, each in per_class.items()}


def measure(name: str, recipe: str, data: Path, work: Path, device: str) -> dict[str, object]:
    taught, scored = halves(name, data, work)
    if recipe == "stock":
        found, steps = train_and_detect(taught, scored, 60 * MINUTES[name], device)
        return {
            "steps": steps,
            SHAPES[name]: figures(scored, found, SHAPES[name]),
            "box": figures(scored, found, "box"),
        }
    file, narrow = work / f"{name}-{recipe}.safetensors", recipe == "ours"
    result = lsl.train(taught, file, minutes=MINUTES[name], fresh=True, device=device, narrow=narrow)
    if any("starter" in note for note in result.notes):
        raise SystemExit("The ImageNet weights could not be downloaded, and starter has seen this data.")
    found = lsl.predict([image.file for image in scored.images], model=file, device=device, exact=not narrow)
    measured = {"steps": result.steps, "pictures": result.taught_pictures, "own validation": result.ap50}
    if name == "outlines":  # what the same detections score without their masks
        rectangles = found.replace(shapes=found.shapes.as_kind(lsl.Kind.ROTATED))
        measured["as rotated boxes"] = figures(scored, rectangles, "polygon")
    return measured | {SHAPES[name]: figures(scored, found, SHAPES[name])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--only", nargs="+", choices=MINUTES, default=list(MINUTES))
    parser.add_argument("--recipes", nargs="+", choices=(recipes := ["ours", "float32", "stock"]), default=recipes)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--keep", type=Path, help="a folder for the models")
    given, results = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as temporary:
        (work := given.keep or Path(temporary)).mkdir(parents=True, exist_ok=True)
        for recipe in given.recipes:
            for name in (name for name in given.only if name != "outlines" or recipe == "ours"):
                results[key := f"{name} {recipe}"] = measure(name, recipe, given.data, work, given.device)
                print(f"{key}, {MINUTES[name]} min: {results[key]}", flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
