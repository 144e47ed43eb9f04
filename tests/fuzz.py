"""Fuzzes one reader: `python tests/fuzz.py TARGET [SECONDS]`, on Linux, after `pip install atheris`.

Every input must give a sound result, or an `Error` of one line. Each other outcome is printed once, and its input is
kept in `labelstudio-lite-fuzz` in the temporary folder, beside the inputs that the next run starts from.
"""

import base64
import io
import json
import os
import random
import re
import resource
import shutil
import sqlite3
import sys
import tempfile
import traceback
import warnings
from contextlib import closing
from functools import partial
from pathlib import Path

import atheris
import numpy as np
import rasterio
import safetensors.numpy
import shapely
from PIL import Image

SIZE = (100, 80)
NUMBERS = [0, 1, -1, 2, 0.5, 90, 255, 256, 65535, 99999, 1e9, -1e9, 2**31, 2**63, 10**30, 1e-9, 1e-160, 1e-320, 1e308]
WORDS = ["", " ", ".", "a\nb", "\0", "\ud800", "²", "٣", "车", "{}", "nan", "-inf", "9" * 5000, "x" * 300, "a.png"]
ODD = [*NUMBERS, *WORDS, -1e300, float("nan"), float("inf"), None, True, [], {}, [[]], [0] * 8, [[0, 0]] * 4]
PIECES = (rb"-?[\d.]+", rb"\w+", rb'(?<==")[^"]*', rb"(?<=>)[^<]+", rb".*\n", rb"<[^<]*/>", rb"<(\w+)[ >].*?</\1>")
CVAT = """<annotations><meta><task><labels><label><name>car</name><color>#ff0000</color></label></labels>
<original_size><width>100</width><height>80</height></original_size></task></meta>
<image id="0" name="a.png" width="100" height="80" subset="train"><tag label="day"/>
<box label="car" xtl="1" ytl="2" xbr="30" ybr="40" rotation="30" occluded="1"><attribute name="a">b</attribute></box>
<polygon label="car" points="1,2;30,4;20,50;3,9"/><ellipse label="car" cx="9" cy="9" rx="5" ry="3" rotation="0"/>
<mask label="car" rle="1, 4, 1, 6" left="5" top="6" width="4" height="3"/><points label="car" points="1,2"/></image>
<track id="1" label="car"><box frame="3" outside="0" xtl="1" ytl="2" xbr="30" ybr="40"/></track></annotations>"""
VOC = """<annotation><filename>a.png</filename><size><width>80</width><height>100</height></size>
<object><name>car</name><polygon><x1>1</x1><y1>2</y1><x2>9</x2><y2>2</y2><x3>5</x3><y3>8</y3></polygon></object>
<object><name>car</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>9</xmax><ymax>8</ymax></bndbox><score>1</score>
<attributes><attribute><name>rotation</name><value>30</value></attribute></attributes></object></annotation>"""
RLE = """{"images": [{"id": 1, "file_name": "b.png", "width": 4, "height": 3}], "categories": [{"id": 1, "name": "a"}],
"annotations": [{"image_id": 1, "category_id": 1, "iscrowd": 1, "segmentation": {"size": [3, 4], "counts": "1421O3"}},
{"image_id": 1, "category_id": 1, "segmentation": {"size": [4, 4], "counts": [0, 5, 1, 1, 1, 3, 4, 1]}},
{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "attributes": {"rotation": 30, "ignore": true}},
{"image_id": 1, "category_id": 1, "iscrowd": 1, "segmentation": [[0, 0, 3, 0, 3, 3], [1, 1, 2, 1, 2, 3, 0, 3]]}]}"""
SPEC = """{"version": 2, "architecture": "rcnn-resnet50-fpn", "classes": ["car"], "shapes": ["box"], "sizes": [32],
"anchors": [[8, 8]], "scales": [1, 1, 1], "threshold": 0.5, "learnt": [], "shape": "box", "anchor": 8}"""
GEOJSON = """{"type": "Feature", "crs": {"properties": {"name": "urn:ogc:def:crs:EPSG::32633"}},
"properties": {"conf": 1}, "geometry": {"type": "GeometryCollection", "geometries": [{"type": "Point"},
{"type": "Polygon", "coordinates": [[[500001, 4999999, 7], [500003, 4999999], [500001, 4999995]]]}]}}"""
BY_HAND = {
    "geojson": [GEOJSON],
    "cvat": [CVAT],
    "voc": [VOC],
    "coco": [RLE],
    "visdrone": ["1,2,30,40,1,4,0,0\n5,6,7,8,0,0,1,2\n", "1,2,30,40,0.5,4,-1,-1\n"],
    "oid": ["Traffic light 1 2 30 40\ncar 5.5 6 7 8\n"],
    "plain": ["name score x y w h\ncar 0.5 1 2 30 40 # note\ncar;0,5;1;2;3;4\n"],
    "yolo": ["0 0.5 0.5 0.2 0.2 0.9 3\n1 0.4 0.5 0.2 0.2 0.8 4\n", "0 50 40 20 20 0.9\n"],
}
MANIFESTS = {
    "data.yaml": "path: .\ntrain: images\nval: [train.txt]\ntask: detect\nnames:\n  0: car\n  1: &a 'b'\n  2: *a\n",
    "obj.data": "classes = 2\ntrain = train.txt\nnames = classes.txt\n",
    "classes.txt": "car\nbus\n",
    "train.txt": "images/a.png\n./images/b.png\n",
}


def mutate(data, limit, seed):
    """Mostly swaps a value, a row or an element, since changed bytes seldom get past a parser."""
    chance = random.Random(seed)
    if chance.random() < 0.25:
        return atheris.Mutate(data, limit)
    try:
        tree = [json.loads(data)]
    except (ValueError, RecursionError):
        if not (found := list(re.finditer(chance.choice(PIECES), data))):
            return atheris.Mutate(data, limit)
        old, odd = chance.choice(found), str(chance.choice(NUMBERS + WORDS)).encode(errors="surrogatepass")
        new = chance.choice([odd, odd, b"", old[0] * 2, chance.choice(found)[0]])
        return (data[: old.start()] + new + data[old.end() :])[:limit]
    places = [(tree, 0)]
    for holder, key in places:
        if isinstance(value := holder[key], list | dict):
            places += [(value, inner) for inner in (value if isinstance(value, dict) else range(len(value)))]
    (holder, key), (other, other_key) = chance.choices(places, k=2)
    new = json.loads(json.dumps(chance.choice([chance.choice(ODD), chance.choice(NUMBERS), other[other_key]])))
    if holder is tree or chance.random() < 0.7:
        holder[key] = new
    elif chance.random() < 0.5:
        del holder[key]
    elif isinstance(holder, dict):
        holder[str(other_key)] = new
    else:
        holder.insert(key, holder[key])
    return json.dumps(tree[0]).encode()[:limit]


def picture(format, orientation=1, **options):
    exif, stream = Image.Exif(), io.BytesIO()
    exif.update({0x010F: "a maker", 0x0112: orientation, 0x0128: 2})
    Image.new("L", SIZE, 255).save(stream, format, **{"exif": exif} | options)
    return stream.getvalue()


def put(name, data):
    (path := Path(name).absolute()).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def sample(placed=False):
    ring = shapely.box(10, 10, 60, 60).difference(shapely.box(20, 20, 30, 30))
    shapes = [
        lsl.Shapes.boxes([[1, 2, 30, 40], [5, 5, 9, 9]], "car", flags=[0, 5], attributes=[{"a": [1]}, None]),
        lsl.Shapes.rotated([[10, 0, 20, 10, 10, 20, 0, 10]], "bus"),
        lsl.Shapes.polygons([ring, shapely.MultiPolygon([shapely.box(0, 0, 5, 5), shapely.box(7, 7, 9, 9)])], "car"),
    ]
    file = put("set/images/a.png", picture("PNG", 6))
    if placed:
        file = file.rename(file.with_suffix(".tif"))
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.1, 0, 500_000, 0, -0.1, 5_000_000)}
        rasterio.open(file, "w", "GTiff", *SIZE, 1, dtype="uint8", **place).close()
    record = lsl.ImageRecord(file.name, SIZE, file)
    return lsl.Dataset.from_images([(record, lsl.Shapes.concat(shapes))])


def check(dataset):
    shapes = dataset.shapes
    assert np.isfinite(shapes.corners).all() and np.isfinite(shapely.get_coordinates(shapes.outline)).all()
    lsl.info(dataset)
    lsl.export(dataset, "out.json", "coco", overwrite=True)
    if len(dataset.classes) > 1000:
        return  # one row can number 100,000, which take seconds to store
    with Project(Path("set/images").absolute()) as opened:  # as the window opens it, in memory
        plan = plan_import(opened, dataset, target_layer(opened, dataset, None, "run"))
        opened.apply(plan.edit, make_file=False)
        opened.dataset(max(opened.layers))


def label_seeds(format):
    seeds, dataset = list(BY_HAND.get(format, ())), sample(placed=format == "geojson")
    if format in WRITERS:
        lsl.export(dataset, f"seeds/{format}", format, pictures="none", overwrite=True)
        files = Path(f"seeds/{format}").rglob(f"[!.]*{READERS[format].suffix}")
        seeds += [file.read_bytes() for file in files]
    if format == "labelme":
        mask = base64.b64encode(picture("PNG")).decode()
        shapes = [{"shape_type": kind, "points": [[1, 2], [9, 8]], "mask": mask} for kind in ("mask", "circle", "line")]
        seeds.append(json.dumps({"shapes": shapes, "imagePath": "a.png", "imageWidth": 100, "imageHeight": 80}))
    return seeds


def labels(format):
    def run(data):
        suffix = (
            READERS[format].suffix if format else {b"<": ".xml", b"{": ".json", b"[": ".json"}.get(data[:1], ".txt")
        )
        shutil.rmtree("set/labels", ignore_errors=True)
        path = put(f"set/labels/a{suffix}", data)
        if not is_image_list(Sample(path)):  # a list is a manifest, and may lead to folders outside this one
            check(lsl.load(path if format else path.parent, format=format, skip_bad=bool(len(data) % 2)))

    return run, [seed for name in ([format] if format else READERS) for seed in label_seeds(name)]


def manifests():
    def run(data):
        if re.search(rb"\.\.|(?<![\w.])/|\\", data):
            return  # it may name a folder outside this one, all of which would be searched
        name = list(MANIFESTS)[data[0] % len(MANIFESTS) if data else 0]
        for other, text in MANIFESTS.items():
            put(f"set/{other}", data[1:] if other == name else text)
        check(lsl.load(f"set/{name}", skip_bad=bool(len(data) % 2)))

    sample()
    put("set/labels/a.txt", "0 0.5 0.5 0.2 0.2\n")
    return run, [chr(index) + text for index, text in enumerate(MANIFESTS.values())]


def jpeg():
    from labelstudio_lite.imagery.jpeg import quick_header, read_header

    def run(data):
        quick = quick_header(path := put("a.jpg", data))
        assert quick == read_header(path) and isinstance(quick.orientation, int)

    xmp = b'<x tiff:Orientation="3"/>'
    return run, [picture("JPEG", 6), picture("JPEG", 3, progressive=True), picture("JPEG", 0, xmp=xmp)]


def camera():
    from labelstudio_lite.imagery.camera import read_camera

    def run(data):
        if found := read_camera(put("a.jpg", data)):
            assert np.isfinite(
                [*(found.position or ()), found.height or 0, found.altitude or 0, found.pitch or 0]
            ).all()
            assert found.resolution is None or 0 < found.resolution < np.inf

    exif = Image.Exif()
    exif[0x8825] = {1: "S", 2: (45.0, 1.0, 2.5), 3: "W", 4: (15.0, 1.0, 2.5), 5: b"\1", 6: 120.0}
    exif[0x8769] = {0xA002: 100, 0xA003: 80, 0xA404: 1.0, 0x920A: 8.8, 0xA20E: 10.0, 0xA210: 4, 0xA405: 24}
    xmp = b'<x drone-dji:RelativeAltitude="50" drone-dji:GimbalPitchDegree="-90" drone-dji:CalibratedFocalLength="0"/>'
    return run, [picture(format, exif=exif, xmp=xmp) for format in ("JPEG", "WEBP", "PNG")]


def frame():
    from labelstudio_lite.imagery.video import Origin, origin

    def run(data):
        str(origin(put("a.jpg", data))).encode()

    return run, [Origin("0" * 16, 1.5, "飛行 1.mp4").exif().tobytes()]


def spec():
    from labelstudio_lite.models.taught.spec import METADATA_KEY, read_spec

    def run(data):
        read_spec(put("m.safetensors", safetensors.numpy.save({}, {METADATA_KEY: data.decode(errors="replace")})))

    return run, [SPEC, SPEC.replace(": 2,", ": 1,")]


def project():
    """A file with a few bytes changed. Each five of the input are a place among those that are in use, and a value."""
    lsl.import_labels("set", sample())
    with closing(sqlite3.connect("set/project.lslite")) as database:
        database.executescript("UPDATE statuses SET areas = '[[0,0,50,50]]'; PRAGMA page_size = 512; VACUUM")
    sound = Path("set/project.lslite").read_bytes()
    pages = [at for at in range(len(sound)) if any(sound[max(0, at - 8) : at + 8])]

    def run(data):
        content = bytearray(sound)
        for at in range(0, len(data[:40]) - 4, 5):
            content[pages[int.from_bytes(data[at : at + 4]) % len(pages)]] = data[at + 4]
        check(lsl.load(put("set/project.lslite", content), unfinished=bool(len(data) % 2)))

    return run, [random.Random(seed).randbytes(5) for seed in range(200)]


def guarded(run, findings, data):
    try:
        try:
            run(data)
        except lsl.Error as error:
            assert len(str(error).splitlines()) == 1 or "label sets" in str(error), f"several lines: {error!s:.200}"
            str(error).encode()
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename]
        kept = findings / f"{type(error).__name__}-{Path(frames[-1].filename).stem}-{frames[-1].lineno}"
        if not kept.exists():
            kept.write_bytes(data)
            print(f"FINDING {kept}", *traceback.format_list(frames[-3:]), f"{error!r:.300}", sep="\n", flush=True)


if __name__ == "__main__":
    with atheris.instrument_imports(include=["labelstudio_lite"]):  # readers are imported on first use
        import labelstudio_lite as lsl
        from labelstudio_lite.formats import READERS, WRITERS
        from labelstudio_lite.formats.manifests import is_image_list
        from labelstudio_lite.formats.parsing import Sample
        from labelstudio_lite.workflows.project import Project
        from labelstudio_lite.workflows.project.importing import plan_import, target_layer

        targets = {name: partial(labels, name) for name in READERS} | {"recognition": partial(labels, None)}
        targets |= {target.__name__: target for target in (manifests, jpeg, camera, frame, spec, project)}
        if len(sys.argv) < 2 or sys.argv[1] not in targets:
            sys.exit(f"{__doc__}\nTargets: {', '.join(targets)}")
        home = Path(tempfile.gettempdir(), "labelstudio-lite-fuzz", sys.argv[1])
        for name in ("work", "findings"):
            shutil.rmtree(home / name, ignore_errors=True)
            (home / name).mkdir(parents=True)
        os.chdir(home / "work")
        os.environ["XDG_DATA_HOME"] = str(home / "work")  # for the project's backups
        run, seeds = targets[sys.argv[1]]()
        for index, seed in enumerate(seeds):
            put(home / "corpus" / f"seed-{index}", seed)
        warnings.simplefilter("error", RuntimeWarning)
        resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))
        limits = [f"-max_total_time={(*sys.argv, 120)[2]}", "-timeout=10", "-rss_limit_mb=1500", "-max_len=12000"]
        options = [sys.argv[0], str(home / "corpus"), f"-artifact_prefix={home}/findings/", *limits]
        atheris.Setup(options, partial(guarded, run, home / "findings"), custom_mutator=mutate)
        atheris.Fuzz()
