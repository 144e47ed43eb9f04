"""Time the real window under Xvfb, and print one JSON line.

    python benchmarks/editor.py --shapes 10000
    python benchmarks/editor.py --shapes 2000 --vertices 100
    python benchmarks/editor.py --shapes 100 --labelme PYTHON --xanylabeling PYTHON

The scene and the method are those of the peer harness in --peers. Each part starts the program through its own
`main()` with default settings in a throw-away home folder. A time runs from the input event to the end of the repaint
that the program itself asks for, and is the median of its samples. Each program opens labels in its own storage: a
project for us, JSON files for the peers. `open_labelme` is our time when we open their files too.

Given the Python of a peer's environment, it times that peer in the same run and adds `ratio`: for each row, the
faster peer's time over ours.
"""

import argparse
import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import shapely

import labelstudio_lite as lsl

PARTS = ("view", "edit", "next", "start", "folder", "labelme", "long")
PEER_PARTS = ("view", "edit,next", "start,folder")
COPIES, FOLDER_SIZE = 8, 20_000
Result = dict[str, Any]


def scene_shapes(scene: Path, vertices: int) -> lsl.Shapes:
    """The scene's boxes or, with `vertices`, a wavy outline in each."""
    rows = [line.split() for line in (scene / "scene.txt").read_text().splitlines()]
    boxes = lsl.Shapes.rotated([list(map(float, row[:8])) for row in rows], [row[8] for row in rows])
    if not vertices:
        return boxes
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    unit = (0.46 + 0.04 * np.sin(9 * angles))[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    axes = boxes.corners[:, [1, 3]] - boxes.corners[:, :1]
    return lsl.Shapes.polygons(shapely.polygons(unit @ axes + boxes.corners.mean(axis=1)[:, None]), boxes.label)


def prepare(part: str, scene: Path, data: Path, vertices: int) -> None:
    data.mkdir(parents=True)
    names = [f"{index:05}.jpg" for index in range({"folder": FOLDER_SIZE, "start": 1}.get(part, COPIES))]
    shutil.copy(scene / "scene.jpg", data / names[0])
    for name in names[1:]:
        os.link(data / names[0], data / name)
    if part == "labelme":
        document = json.loads((scene / "scene.json").read_text())
        for name in names:
            (data / name).with_suffix(".json").write_text(json.dumps(document | {"imagePath": name}))
    elif part not in ("folder", "start"):
        shapes = scene_shapes(scene, vertices)
        lsl.import_labels(data, lsl.Dataset.from_images((lsl.ImageRecord(name), shapes) for name in names))


def run_part(part: str, home: Path, shapes: int) -> Result:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    environment |= {"HOME": str(home), "QT_QPA_PLATFORM": "xcb"}
    driver = Path(__file__).with_name("editor_driver.py")
    command = [sys.executable, str(driver), part, str(home / "data"), str(shapes), str(time.monotonic())]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True, timeout=300).stdout)


def time_ours(options: argparse.Namespace) -> Result:
    sys.path.insert(0, str(options.peers))
    from make_scene import make_scene

    result: Result = {"peer": "labelstudio-lite", "version": lsl.__version__, "shapes": options.shapes}
    samples: dict[str, list[list[float]]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        scene = make_scene(Path(temporary, "scene"), options.shapes, shape_type="oriented_rectangle").parent
        for part in options.only.split(","):
            for run in range(options.runs):
                home = Path(temporary, f"{part}{run}")
                prepare(part, scene, home / "data", options.vertices)
                report = run_part(part, home, options.shapes)
                for name, values in report.pop("samples").items():
                    samples.setdefault(name, []).extend(values)
                result |= report
    for name, values in samples.items():
        wall, cpu = (np.array(column) * 1000 for column in zip(*values, strict=True))
        result[name] = {"ms": round(statistics.median(wall), 1), "cpu_ms": round(statistics.median(cpu), 1)}
        result[name] |= {"n": len(wall)} | ({"p95_ms": round(np.percentile(wall, 95), 1)} if len(wall) > 40 else {})
    return result


def time_peer(name: str, python: str, options: argparse.Namespace) -> Result:
    result: Result = {}
    for parts in PEER_PARTS:
        if parts := ",".join(part for part in parts.split(",") if part in options.only.split(",")):
            command = [python, str(options.peers / "peer_bench.py"), name, "--shapes", str(options.shapes)]
            command += ["--only", parts, "--runs", str(options.runs)]
            environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
            result |= json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
    return result


def ratios(ours: Result, peers: list[Result]) -> dict[str, float]:
    def figure(result: Result, name: str) -> float | None:
        value = result.get(name)
        return value["ms"] if isinstance(value, dict) else value if name.startswith("peak_rss") else None

    found = {name: [theirs for peer in peers if (theirs := figure(peer, name))] for name in ours}
    return {
        name: round(min(theirs) / own, 1) for name, theirs in found.items() if theirs and (own := figure(ours, name))
    }


@contextmanager
def virtual_screen() -> Iterator[None]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
        try:
            yield
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shapes", type=int, default=100, help="at least 100")
    parser.add_argument("--vertices", type=int, default=0, help="polygons of this many vertices, in place of boxes")
    parser.add_argument("--only", default=",".join(PARTS), help=f"of: {', '.join(PARTS)}")
    parser.add_argument("--runs", type=int, default=1, help="fresh processes for each part")
    parser.add_argument("--peers", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "peers")
    parser.add_argument("--labelme", metavar="PYTHON")
    parser.add_argument("--xanylabeling", metavar="PYTHON")
    options = parser.parse_args()
    compileall.compile_dir(Path(lsl.__file__).parent, quiet=1)  # as pip has done for the peers
    sys.dont_write_bytecode = True
    with virtual_screen():
        result = time_ours(options)
        pythons = {name: getattr(options, name) for name in ("labelme", "xanylabeling")}
        peers = {name: time_peer(name, python, options) for name, python in pythons.items() if python}
    print(json.dumps(result | ({"peers": peers, "ratio": ratios(result, list(peers.values()))} if peers else {})))


if __name__ == "__main__":
    main()
