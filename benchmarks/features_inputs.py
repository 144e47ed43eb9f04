"""The generated inputs of `features.py`."""

import io
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import rasterio
from PIL import Image

import labelstudio_lite as lsl
from labelstudio_lite.geometry.boxes import corners_from_xywha
from labelstudio_lite.scenes import generate_scene


class Size(NamedTuple):
    pictures: int
    """Of the flight, with `OBJECTS` labels and as many predictions each."""
    few: int
    """Pictures for pre-labelling and tiling."""
    loose: int
    """Boxes to tighten."""
    seconds: int
    """Of video."""
    site: int
    """Objects on a georeferenced raster."""


SIZES = {
    "small": Size(5, 1, 3, 2, 100),
    "usual": Size(200, 4, 10, 6, 10_000),
    "tenfold": Size(2000, 40, 100, 60, 100_000),
}
FRAME, OBJECTS, CLASSES = (1920, 1080), 250, ["car", "van", "truck", "bus"]
PROJECTS = ("flight", "few", "loose", "site")


def made(folder: Path, size: str, seed: int) -> Path:
    if (folder / "site.lslite").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    for name in PROJECTS:
        (folder / name).mkdir(parents=True)
    counts, random = SIZES[size], np.random.default_rng(seed)
    scene = generate_scene(seed, (FRAME[0] + 200, FRAME[1]), 40)
    views = [np.ascontiguousarray(scene.pixels[:, shift : shift + FRAME[0]]) for shift in range(0, 200, 20)]
    _flight(folder, views, counts, random)
    cars = lsl.Shapes.rotated(scene.corners, scene.labels)
    cars = cars[cars.centred_in([30, 30, FRAME[0] - 30, FRAME[1] - 30])]
    _labelled(folder, "few", [cars.transformed(offset=(-20 * (index % 10), 0)) for index in range(counts.few)])
    boxes = cars[np.argsort(cars.bounds[:, 0])[: min(10, counts.loose)]].as_kind(lsl.Kind.BOX)
    _labelled(folder, "loose", [boxes] * -(-counts.loose // 10), every=10)
    _video(folder / "clip.mp4", views, counts.seconds)
    _site(folder, counts.site, random)
    for name in PROJECTS:
        shutil.copy(folder / name / "project.lslite", folder / f"{name}.lslite")
    return folder


def restore(folder: Path) -> None:
    for made_before in (*folder.glob("out*"), *folder.glob("*/models")):
        shutil.rmtree(made_before) if made_before.is_dir() else made_before.unlink()
    for name in PROJECTS:
        shutil.copy(folder / f"{name}.lslite", folder / name / "project.lslite")
    os.sync()


def _boxes(random: np.random.Generator, count: int, size: tuple[int, int]) -> np.ndarray:
    return random.uniform((30, 30, 30, 14, -90), (size[0] - 30, size[1] - 30, 50, 22, 90), (count, 5))


def _flight(folder: Path, views: list[np.ndarray], counts: Size, random: np.random.Generator) -> None:
    files, truth, found = [], [], []
    for view in views:
        Image.fromarray(view).save(buffer := io.BytesIO(), "JPEG", quality=85)
        files.append(buffer.getvalue())
    for index in range(counts.pictures):
        file = folder / f"flight/{index:05}.jpg"
        file.write_bytes(files[index % len(files)] + str(index).encode())  # so that no two are taken for copies
        image, boxes = lsl.ImageRecord(file.name, FRAME, file), _boxes(random, OBJECTS, FRAME)
        labels = random.choice(CLASSES, OBJECTS)
        guessed = np.where(random.random(OBJECTS) < 0.9, labels, "car").tolist()
        near = corners_from_xywha(boxes + random.normal(0, (2, 2, 2, 1, 4), boxes.shape))
        truth.append((image, lsl.Shapes.rotated(corners_from_xywha(boxes), labels.tolist())))
        found.append((image, lsl.Shapes.rotated(near, guessed, score=random.random(OBJECTS))))
    lsl.export(lsl.Dataset.from_images(truth), folder / "dota", "dota", pictures="link")
    for pairs in (truth, found):
        lsl.import_labels(folder / "flight", lsl.Dataset.from_images(pairs))


def _labelled(folder: Path, name: str, tables: list[lsl.Shapes], every: int = 1) -> None:
    names = [f"{index * every:05}.jpg" for index in range(len(tables))]
    for each in names:
        os.link(folder / "flight" / each, folder / name / each)
    lsl.import_labels(folder / name, lsl.Dataset.from_images(zip(map(lsl.ImageRecord, names), tables, strict=True)))


def _video(file: Path, views: list[np.ndarray], seconds: int) -> None:
    frames = [av.VideoFrame.from_ndarray(view, "rgb24").reformat(format="yuv420p") for view in views + views[::-1]]
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast"}, width=FRAME[0], height=FRAME[1])
        for index in range(30 * seconds):
            (frame := frames[index % len(frames)]).pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _site(folder: Path, count: int, random: np.random.Generator) -> None:
    """Its pixels are empty, since only its place matters."""
    side, place = 4000 + 100 * round(count**0.5), rasterio.Affine(0.05, 0, 500_000, 0, -0.05, 5_000_000)
    options = {"tiled": True, "sparse_ok": True}
    with rasterio.open(
        folder / "site/a.tif", "w", "GTiff", side, side, 1, "EPSG:32633", place, "uint8", **options
    ) as a:
        a.build_overviews([2, 4, 8, 16, 32])
    shapes = lsl.Shapes.rotated(corners_from_xywha(_boxes(random, count, (side, side))), "car")
    lsl.import_labels(folder / "site", lsl.Dataset.from_images([(lsl.ImageRecord("a.tif"), shapes)]))
    lsl.export(folder / "site", folder / "site.geojson", "geojson")
