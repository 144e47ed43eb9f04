"""Make `resources/starter.safetensors`: prepare three sources, then run `labelstudio-lite train` on them.

DATA_DIR holds `songdo/` and `hituav/`, laid out as `resources/starter.md` describes. Only Songdo frame 04433 and the
train part of HIT-UAV are used.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np
import safetensors.numpy
from PIL import Image

from labelstudio_lite import cli, imagery, paths
from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass, Shapes
from labelstudio_lite.models.taught.spec import read_spec, write_model
from labelstudio_lite.scenes import generate_scene
from labelstudio_lite.workflows.convert import export
from labelstudio_lite.workflows.sources import load

CLASSES = ("car", "bus", "truck")
CAR_METRES = 4.5
CUT_OUT = boxes.corners_from_xyxy([0, 0, 96, 42])[0]
Picture = tuple[Pixels, Shapes]


def vehicles(shapes: Shapes) -> Shapes:
    """People and two-wheelers become background, and HIT-UAV's few other vehicles count as trucks."""
    shapes = shapes.replace(label=[name.lower() for name in shapes.label], flags=0).renamed({"othervehicle": "truck"})
    return shapes[shapes.label_index(CLASSES) >= 0]


def mapping(source: Floats, target: Floats) -> Floats:
    """The affine map between two rectangles, in OpenCV's pixel centres."""
    return cv2.getAffineTransform(*(np.float32(corners[:3] - 0.5) for corners in (source, target)))


def long_side_first(shapes: Shapes) -> Floats:
    return boxes.corners_from_xywha(boxes.in_convention(shapes.xywha, "long-edge"))


class RealCars:
    """The frame's cars, cut out. Most are white or black, so the pale ones are repainted."""

    def __init__(self, pixels: Pixels, shapes: Shapes, random: np.random.Generator) -> None:
        cars = shapes[(shapes.label == "car") & (shapes.bounds.min(axis=1) > 2)]
        cars = cars[(cars.bounds[:, 2:] < np.array(pixels.shape[1::-1]) - 2).all(axis=1)]
        self.cut = [cv2.warpAffine(pixels, mapping(corners, CUT_OUT), (96, 42)) for corners in long_side_first(cars)]
        self.frame = pixels, shapes
        y, x = np.abs(np.mgrid[-1:1:42j, -1:1:96j])
        self.alpha, self.random = ((1.05 - (x**9 + y**5)) * 4).clip(0, 1), random

    def _repainted(self, cut: Pixels) -> Floats:
        random, result = self.random, cut.astype(np.float64)
        if random.random() < 0.4:
            return result
        hue = random.choice([0, 0, 215, 225, random.uniform(0, 360)])
        paint = cv2.cvtColor(
            np.array([[[hue, random.uniform(0, 0.95), random.uniform(0.35, 1)]]], "f4"), cv2.COLOR_HSV2RGB
        )
        pale = ((result.mean(axis=2, keepdims=True) - 70) / 90).clip(0, 1)
        return result * (1 - pale + pale * paint)

    def _paste(self, pixels: Pixels, cut: Floats, corners: Floats) -> None:
        blur = max(0.1, 0.35 * 96 / np.hypot(*(corners[1] - corners[0])))
        sprite = cv2.GaussianBlur(cut[:, :: self.random.choice([-1, 1])], (0, 0), blur)
        low, high = np.floor(corners.min(axis=0)).astype(int).clip(0), np.ceil(corners.max(axis=0)).astype(int).clip(0)
        patch = pixels[low[1] : high[1], low[0] : high[0]]
        if patch.size:
            place = mapping(CUT_OUT, corners - low), patch.shape[1::-1]
            colour = cv2.warpAffine(sprite, *place, borderMode=cv2.BORDER_REPLICATE)
            patch[:] = patch + (colour - patch) * cv2.warpAffine(self.alpha, *place)[..., None]

    def swapped(self, pixels: Pixels, shapes: Shapes, share: float) -> Picture:
        """The picture with a share of its cars replaced by real ones."""
        pixels = pixels.copy()
        for corners in long_side_first(shapes[(shapes.label == "car") & (self.random.random(len(shapes)) < share)]):
            self._paste(pixels, self._repainted(self.cut[self.random.integers(len(self.cut))]), corners)
        return pixels, shapes

    def littered(self, pixels: Pixels, shapes: Shapes, length: float) -> Picture:
        """With car-sized scraps of the frame's background, so that not every small oblong passes for a car."""
        random = self.random
        for place in self._free_places(pixels, shapes, length, round(pixels[..., 0].size / length**2 / 12)):
            for source in self._free_places(*self.frame, random.uniform(60, 400), 1):
                scrap = cv2.warpAffine(self.frame[0], mapping(source, CUT_OUT), (96, 42))
                if random.random() < 0.6:
                    self._paste(pixels, np.full((42, 96, 3), 45.0), place + random.normal(0, length / 16, 2))
                # Never very dark, which a black car in shadow is too.
                self._paste(pixels, (self._repainted(scrap) * random.uniform(0.6, 1.4) + 35).clip(0, 255), place)
        return pixels, shapes

    def _free_places(self, pixels: Pixels, shapes: Shapes, length: float, tries: int) -> Floats:
        low, high = (0, 0, 0.4 * length, 0.25 * length, 0), (*pixels.shape[1::-1], 1.7 * length, 0.7 * length, 360)
        places = Shapes.rotated(boxes.corners_from_xywha(self.random.uniform(low, high, (tries, 5))), "")
        return places.corners[[not shapes.within(bounds).any() for bounds in places.bounds]]


def songdo(frame: Picture, cars: RealCars) -> Iterator[Picture]:
    yield from [frame] * 4
    yield from (cars.swapped(*frame, share=0.8) for _ in range(3))
    yield from (cars.littered(*cars.swapped(*frame, share=0.8), length=95) for _ in range(3))


def hituav(folder: Path) -> Iterator[Picture]:
    wanted = set(json.loads((folder / "OUR_split.json").read_bytes())["train"])
    for image, shapes in load(folder / "rotate_xml"):
        if image.stem in wanted and image.file:
            yield imagery.load(image.file), vehicles(shapes)


def generated(cars: RealCars) -> Iterator[Picture]:
    """Seeds from 1000 up, so that lower ones stay unseen."""
    for seed, length in enumerate([*np.geomspace(14, 220, 24), *np.geomspace(26, 56, 176)], 1000):
        side = round(length * (10 if length > 100 else 18))
        scene = generate_scene(seed, (side, side), length)
        picture = cars.swapped(scene.pixels, Shapes.rotated(scene.corners, scene.labels), share=0.5 * (seed % 3 > 0))
        yield cars.littered(*picture, length) if seed % 4 else picture


def write(pictures: Iterator[Picture], folder: Path) -> str:
    folder.mkdir(parents=True)
    labelled = []
    for number, (pixels, shapes) in enumerate(pictures):
        file = folder / f"{number:04}.jpg"
        Image.fromarray(pixels).save(file, quality=93)
        labelled.append((ImageRecord(file.name, (pixels.shape[1], pixels.shape[0]), file), shapes))
    export(Dataset.from_images(labelled, map(LabelClass, CLASSES)), folder / "labels.json", "coco", pictures="none")
    return str(folder / "labels.json")


def state_resolution(file: Path) -> None:
    """None of its pictures has a known ground resolution, but cars have a known length."""
    spec = read_spec(file)
    assert spec
    resolution = round(CAR_METRES / spec.sizes[spec.classes.index("car")], 3)
    write_model(file, msgspec.structs.replace(spec, resolution=resolution), safetensors.numpy.load(file.read_bytes()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--minutes", default="30")
    parser.add_argument("--model", default=str(paths.resource("starter.safetensors")))
    options = parser.parse_args()
    folder = options.data / "songdo"
    labels = load(folder / "labels_obb_gt" / "04433.txt", images=folder / "images")
    frame = imagery.load(folder / "images" / "04433.jpg"), vehicles(labels.shapes)
    cars = RealCars(*frame, np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as work:
        parts = {"songdo": songdo(frame, cars), "hituav": hituav(options.data / "hituav"), "scenes": generated(cars)}
        sources = [write(pictures, Path(work, name)) for name, pictures in parts.items()]
        status = cli.main(["train", *sources, options.model, "--minutes", options.minutes, "--fresh"])
    if not status:
        state_resolution(Path(options.model))
    return status


if __name__ == "__main__":
    raise SystemExit(main())
