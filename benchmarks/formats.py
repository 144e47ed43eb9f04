"""Time COCO to YOLO and back, as whole commands, beside supervision and globox.

    python -m venv peers && peers/bin/pip install supervision globox
    python benchmarks/formats.py --peer-python peers/bin/python

The input is generated from a fixed seed. Every tool has the pictures at hand and writes labels only, and every
result is counted. Peak memory needs Linux or macOS. The last line is one JSON object.
"""

import argparse
import io
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

WIDTH, HEIGHT, PER_IMAGE, CLASSES = 1920, 1080, 50, [f"class{number}" for number in range(10)]
# Each script takes the dataset's folder and a folder to write into.
PEERS = {
    "supervision": {
        "to_yolo": """sv.DetectionDataset.from_coco(f"{data}/images", f"{data}/coco.json").as_yolo(
            annotations_directory_path=f"{out}/labels", data_yaml_path=f"{out}/data.yaml")""",
        "to_coco": """sv.DetectionDataset.from_yolo(f"{data}/images", f"{data}/labels", f"{data}/data.yaml").as_coco(
            annotations_path=f"{out}/coco.json")""",
    },
    "globox": {
        "to_yolo": f"""globox.AnnotationSet.from_coco(f"{{data}}/coco.json").save_yolo_v5(
            f"{{out}}/labels", label_to_id={ {name: number for number, name in enumerate(CLASSES)} })""",
        "to_coco": """globox.AnnotationSet.from_yolo_v5(f"{data}/labels", image_folder=f"{data}/images").save_coco(
            f"{out}/coco.json", auto_ids=True)""",
    },
}
IMPORTS = {"supervision": "import supervision as sv", "globox": "import globox"}


def generate(folder, images):
    """The same boxes as COCO and as YOLO. Written piece by piece, since a child inherits this process's peak memory."""
    rng, picture = random.Random(0), io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT), "gray").save(picture, "JPEG", optimize=True)
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    (folder / "data.yaml").write_text(f"train: images\nval: images\nnames: {CLASSES}\n")
    head = {
        "categories": [{"id": number + 1, "name": name} for number, name in enumerate(CLASSES)],
        "images": [{"id": n, "file_name": f"{n:06}.jpg", "width": WIDTH, "height": HEIGHT} for n in range(images)],
    }
    with (folder / "coco.json").open("w") as coco:
        coco.write(json.dumps(head)[:-1] + ', "annotations": [')
        for image in range(images):
            rows = []
            for key in range(image * PER_IMAGE, (image + 1) * PER_IMAGE):
                x, y, w, h = (round(rng.uniform(8, high), 2) for high in (WIDTH - 120, HEIGHT - 120, 120, 120))
                label = rng.randrange(len(CLASSES))
                entry = {"id": key + 1, "image_id": image, "category_id": label + 1, "bbox": [x, y, w, h]}
                coco.write("," * bool(key) + json.dumps(entry | {"area": round(w * h, 2), "iscrowd": 0}))
                fractions = (x + w / 2) / WIDTH, (y + h / 2) / HEIGHT, w / WIDTH, h / HEIGHT
                rows.append(f"{label} {' '.join(f'{value:.6f}' for value in fractions)}\n")
            (folder / "labels" / f"{image:06}.txt").write_text("".join(rows))
            (folder / "images" / f"{image:06}.jpg").write_bytes(picture.getvalue())
        coco.write("]}")


def commands(tool, data, out, peer_python):
    if tool in PEERS:
        start = f"import sys; data, out = sys.argv[1:]; {IMPORTS[tool]}\n"
        return {way: [peer_python, "-c", start + script, data, out] for way, script in PEERS[tool].items()}
    export = [sys.executable, "-m", "labelstudio_lite", "export"]
    return {
        "to_yolo": [*export, data / "coco.json", out, "--format", "yolo", "--pictures", "none"],
        "to_coco": [*export, data / "labels", out / "coco.json", "--format", "coco"],
    }


def count_objects(out):
    if not (out / "coco.json").exists():
        return sum(len(file.read_bytes().splitlines()) for file in out.glob("labels/**/*.txt"))
    script = "import sys; print(open(sys.argv[1], 'rb').read().count(b'bbox'))"  # in a child, to keep this one small
    return int(subprocess.check_output([sys.executable, "-c", script, out / "coco.json"]))


def measure(command, out, objects):
    """Seconds on the clock and of the processor, and peak megabytes, of one process."""
    out.mkdir()
    os.sync()  # or this process would pay for writing out the files of the last one
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, status
        if status or count_objects(out) != objects:
            log.seek(0)
            sys.exit(f"{command} did not write {objects:,} objects:\n{log.read().decode()}")
    shutil.rmtree(out)
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def run(tools, images, repeats, peer_python):
    """Medians. The tools take turns, so that a busy moment does not fall on one of them alone."""
    with tempfile.TemporaryDirectory() as scratch:
        data, out = Path(scratch, "data"), Path(scratch, "out")
        generate(data, images)
        runs = {tool: {} for tool in tools}
        for _ in range(repeats):
            for tool in tools:
                for way, command in commands(tool, data, out, peer_python).items():
                    runs[tool].setdefault(way, []).append(measure(command, out, images * PER_IMAGE))
    return {tool: {way: medians(taken) for way, taken in ways.items()} for tool, ways in runs.items()}


def medians(taken):
    columns = zip(("seconds", "cpu_seconds", "peak_mb"), zip(*taken, strict=True), strict=True)
    return {name: round(statistics.median(values), 2) for name, values in columns}


def ratios(other, ours):
    seconds = {way: (other[way]["seconds"], ours[way]["seconds"]) for way in ours}
    seconds["both"] = tuple(map(sum, zip(*seconds.values(), strict=True)))
    return {way: round(theirs / own, 2) for way, (theirs, own) in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", help="a Python that has supervision and globox")
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-tenfold", action="store_true", help="leave out the run on ten times the input")
    options = parser.parse_args()
    peers = list(PEERS) if options.peer_python else []
    result = run(["ours", *peers], options.images, options.repeats, options.peer_python)
    result["times_faster"] = {peer: ratios(result[peer], result["ours"]) for peer in peers}
    if not options.no_tenfold:
        result["tenfold"] = run(["ours"], 10 * options.images, options.repeats, None)["ours"]
        result["tenfold_time_ratio"] = ratios(result["tenfold"], result["ours"])
    print(json.dumps({"images": options.images, "objects": options.images * PER_IMAGE} | result))


if __name__ == "__main__":
    main()
