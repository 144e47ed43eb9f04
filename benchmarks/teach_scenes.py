"""Generated scenes with objects that no box describes: aircraft, L-shaped sheds and ponds, some half hidden."""

from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image
from shapely import affinity

from labelstudio_lite import Dataset, ImageRecord, Shapes
from labelstudio_lite.scenes import generate_scene

SIDE, ZOOM = 768, 4
PAINT = {"aircraft": (205, 208, 212), "shed": (150, 100, 85), "pond": (60, 95, 110)}


def silhouette(name: str, random: np.random.Generator) -> shapely.Polygon:
    """About one unit long."""
    if name == "aircraft":
        span, sweep = random.uniform(0.38, 0.5), random.uniform(0.05, 0.25)
        nose = [(0.5, 0), (0.4, 0.06), (0.15, 0.06), (0.05 - sweep, span), (-0.05 - sweep, span), (-0.08, 0.06)]
        half = np.array([*nose, (-0.33, 0.05), (-0.44, 0.19), (-0.52, 0.19), (-0.48, 0)])
        return shapely.Polygon(np.vstack([half, half[-2:0:-1] * (1, -1)]))
    if name == "shed":
        depth = random.uniform(0.25, 0.45)
        return shapely.box(-0.5, -depth, 0.5, depth) - shapely.box(*random.uniform((-0.2, -0.1), 0.1), 1, 1)
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    radius = 0.4 + sum(random.uniform(0, 0.09) * np.cos(k * angles + random.uniform(0, 7)) for k in (2, 3, 4))
    return shapely.Polygon(np.c_[np.cos(angles), np.sin(angles)] * radius[:, None])


def scene(seed: int, folder: Path) -> tuple[ImageRecord, Shapes]:
    random, pixels = np.random.default_rng(seed), generate_scene(seed, (SIDE, SIDE), 22).pixels.astype(np.float32)
    names, outlines = random.choice(list(PAINT), 14).tolist(), []
    for name in names:
        size = random.uniform(45, 100)
        shape = affinity.rotate(affinity.scale(silhouette(name, random), size, size), random.uniform(0, 360))
        shape = affinity.translate(shape, *random.uniform(size / 2, SIDE - size / 2, 2))
        cover = np.zeros((SIDE * ZOOM,) * 2, np.uint8)
        cv2.fillPoly(cover, [(shapely.get_coordinates(shape) * ZOOM).astype(np.int32)], 255)
        cover = cv2.resize(cover, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
        if name != "pond":
            pixels *= 1 - 0.45 * np.roll(cover, (3, 4), (0, 1))
        texture = cv2.resize(random.normal(0, 14, (60, 60)), (SIDE, SIDE))[..., None]
        pixels += (random.normal(PAINT[name], 12) * random.uniform(0.75, 1.15) + texture - pixels) * cover
        outlines = [*(earlier - shape for earlier in outlines), shape]
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file := folder / f"{seed}.jpg", quality=92)
    shapes = Shapes.polygons(outlines, names)
    return ImageRecord(file.name, (SIDE, SIDE), file), shapes[shapes.area > 0]


def outlined(seeds: range, folder: Path) -> Dataset:
    return Dataset.from_images(scene(seed, folder) for seed in seeds)
