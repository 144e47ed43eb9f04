"""Time each feature through Python, the command line and the window, on a small, a usual and a tenfold input.

    python benchmarks/features.py [--sizes small,usual,tenfold] [--only info,export] [--through python,command,window]

Each figure is one run in a fresh process, on a fresh copy of the project. A command's time includes its start, and
Python's includes its imports. The window's runs from the action until its jobs have ended and the canvas is sharp, and
`stall` is the longest time in that for which it could not take input. The last line is one JSON object.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import editor
import features_inputs

# For each feature, its call and its command. They run in the inputs' folder; `flight` and `few` are projects.
FEATURES = {
    "open": ("lsl.load('dota')", None),
    "info": ("lsl.info('flight')", "info flight"),
    "import": ("lsl.import_labels('flight', 'dota', layer='more')", "import flight dota --layer more"),
    "export": ("lsl.export('flight', 'out', 'yolo-obb')", "export flight out --format yolo-obb"),
    "export_coco": ("lsl.export('flight', 'out.json', 'coco')", "export flight out.json --format coco"),
    "export_tiles": ("lsl.export('few', 'out', 'dota', tile=640)", "export few out --format dota --tile 640"),
    "evaluate": ("lsl.evaluate('flight', 'flight').ap", "evaluate flight flight"),
    "report": (
        "lsl.write_report(lsl.evaluate('flight', 'flight'), 'out.html')",
        "evaluate flight flight --report out.html",
    ),
    "predict": ("lsl.predict('few', 'out.json')", "predict few out.json"),
    "train": (
        "lsl.train('flight', 'out.safetensors', minutes=0.1)",
        "train flight out.safetensors --minutes 0.1",
    ),
    "tighten": ("lsl.tighten('loose', 'out.json')", "tighten loose out.json"),
    "carry": ("lsl.carry('flight/00001.jpg')", "carry flight/00001.jpg"),
    "frames": ("lsl.frames('clip.mp4', 'out')", "frames clip.mp4 out"),
    "geojson_out": ("lsl.export('site', 'out.geojson', 'geojson')", "export site out.geojson --format geojson"),
    "geojson_in": (
        "lsl.import_labels('site', 'site.geojson', layer='more')",
        "import site site.geojson --layer more",
    ),
}
TIMED = (
    "import time; began = time.perf_counter(); import labelstudio_lite as lsl; {}; print(time.perf_counter() - began)"
)


def run(feature: str, through: str, inputs: Path) -> float | dict[str, float] | None:
    call, command = FEATURES[feature]
    arguments = {
        "python": ["-c", TIMED.format(call)],
        "command": command and ["-m", "labelstudio_lite", *command.split()],
        "window": [str(Path(__file__).with_name("features_window.py").absolute()), feature],
    }[through]
    if not arguments:
        return None
    features_inputs.restore(inputs)
    shutil.rmtree(home := inputs / "home", ignore_errors=True)
    environment = {"HF_HOME": str(Path.home() / ".cache/huggingface"), **os.environ, "QT_QPA_PLATFORM": "xcb"}
    environment |= {f"XDG_{kind}_HOME": str(home) for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=inputs, env=environment, capture_output=True, timeout=900)
    seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(f"{feature} through {through} failed:\n{done.stderr.decode()}")
    result = seconds if through == "command" else json.loads(done.stdout.splitlines()[-1])
    return round(result, 2) if isinstance(result, float) else result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", default=",".join(features_inputs.SIZES))
    parser.add_argument("--only", default=",".join(FEATURES))
    parser.add_argument("--through", default="python,command,window")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, help="keeps the inputs for the next run")
    options = parser.parse_args()
    result: dict[str, dict[str, object]] = {}
    with tempfile.TemporaryDirectory() as temporary, editor.virtual_screen():
        for size in options.sizes.split(","):
            inputs = features_inputs.made(Path(options.work or temporary, f"{size}-{options.seed}"), size, options.seed)
            for feature in options.only.split(","):
                figures = {through: run(feature, through, inputs) for through in options.through.split(",")}
                result.setdefault(feature, {})[size] = figures
                print(size, feature, figures, file=sys.stderr)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
