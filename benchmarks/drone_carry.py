"""Carrying labels forward, on real frames: under a known shift, turn and zoom, and along a real flight."""

import tempfile
import time
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import labelstudio_lite as lsl
from labelstudio_lite.geometry import overlap
from labelstudio_lite.geometry.boxes import rotation

DATA = Path(__file__).parents[2] / "shared" / "data"
SEED, VIEWS = 9001, 8


def measure(scratch: Path) -> dict[str, float]:
    flight = lsl.load(DATA / "aerial_cars")
    songdo = lsl.load(DATA / "songdo/labels_obb_gt", images=DATA / "songdo/images")
    large = [*songdo, *((image, shapes) for image, shapes in flight if image.stem == "DJI_0019")]
    return known_motion(large, scratch) | real_motion(flight)


def known_motion(frames: list[tuple[lsl.ImageRecord, lsl.Shapes]], scratch: Path) -> dict[str, float]:
    """Each object whose centre stays in view counts, with 0 if it was not carried. Times include decoding both."""
    rng, ious, seconds, refused = np.random.default_rng(SEED), [], [], 0
    for image, shapes in frames:
        pixels, size = np.asarray(Image.open(image.file)), np.array(image.size)
        shapes = shapes.as_kind(lsl.Kind.ROTATED)  # an upright box has no true place after a turn
        for view in range(VIEWS):
            matrix = rotation(rng.uniform(-180, 180)) * np.exp(rng.uniform(np.log(0.7), np.log(1.4)))
            offset = size / 2 - (size / 2 + rng.uniform(-0.2, 0.2, 2) * size) @ matrix
            by_centres = np.column_stack([matrix.T, offset + (0.5, 0.5) @ matrix - 0.5])
            file = scratch / f"{image.stem}-{view}.jpg"
            Image.fromarray(cv2.warpAffine(pixels, by_centres, image.size)).save(file, quality=92)
            truth = shapes.transformed(matrix, offset)
            truth = truth[truth.centred_in([0, 0, *size])]
            start = time.perf_counter()
            carried = _carried(shapes, image, file)
            seconds.append(time.perf_counter() - start)
            refused += carried is None
            carried = carried or lsl.Shapes.empty()
            _, i, j = np.intersect1d(truth.id, carried.id, return_indices=True)
            ious += [*overlap.iou(truth.corners[i], carried.corners[j]), *[0.0] * (len(truth) - len(i))]
    return {
        "known motion: pairs": len(seconds),
        "known motion: pairs refused": refused,
        "known motion: median IoU": float(np.median(ious)),
        "known motion: 5th percentile IoU": float(np.percentile(ious, 5)),
        "known motion: median seconds a pair": float(np.median(seconds)),
        "known motion: most seconds a pair": max(seconds),
    }


def real_motion(flight: lsl.Dataset) -> dict[str, float]:
    """Each carried box against the label that it overlaps most. The traffic moves on between frames."""
    frames = sorted(flight, key=lambda frame: frame[0].stem)
    found: dict[str, list[float]] = {}
    pairs = refused = 0
    for (first, shapes), (second, truth) in pairwise(frames):
        (video, _, number), (next_video, _, next_number) = first.stem.rpartition("-"), second.stem.rpartition("-")
        if video != next_video:
            continue
        carried = _carried(shapes, first, second)
        pairs, refused = pairs + 1, refused + (carried is None)
        if carried is not None:
            for group in ["all pairs", *["consecutive frames"] * (int(next_number) == int(number) + 1)]:
                found.setdefault(f"{group}, carried", []).extend(_best_ious(carried, truth))
                found.setdefault(f"{group}, pasted in place", []).extend(_best_ious(shapes, truth))
    figures: dict[str, float] = {"aerial_cars: pairs": pairs, "aerial_cars: pairs refused": refused}
    for group, ious in found.items():
        figures[f"aerial_cars, {group}: median IoU"] = float(np.median(ious))
        figures[f"aerial_cars, {group}: share matched at 0.5"] = float(np.mean(np.array(ious) >= 0.5))
    return figures


def _carried(shapes: lsl.Shapes, first: lsl.ImageRecord, second: lsl.ImageRecord | Path) -> lsl.Shapes | None:
    try:
        return lsl.carry_shapes(shapes, first, second)
    except lsl.NoOverlap:
        return None


def _best_ious(shapes: lsl.Shapes, truth: lsl.Shapes) -> np.ndarray:
    best, (i, j) = np.zeros(len(shapes)), overlap.candidate_pairs(shapes.bounds, truth.bounds)
    np.maximum.at(best, i, overlap.iou(shapes.corners[i], truth.corners[j]))
    return best


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, value in measure(Path(folder)).items():
            print(f"{name}: {value:.3g}")
