import numpy as np
import pytest
import shapely
from pycocotools import mask as rle
from pycocotools.coco import COCO

from labelstudio_lite import formats
from labelstudio_lite.geometry import boxes, polygons
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, Kind, LabelClass, Shapes
from labelstudio_lite.workflows.convert import export

CLASSES = ["truck", "unused", "车", "car"]
HELD = {
    "yolo": [Kind.BOX],
    "yolo-obb": [Kind.ROTATED],
    "yolo-seg": [Kind.POLYGON],
    "coco": list(Kind),
    "coco-results": list(Kind),
    "dota": [Kind.ROTATED],
    "dota-task1": [Kind.ROTATED],
    "dota-task2": [Kind.BOX],
    "voc": [Kind.BOX, Kind.ROTATED],
    "labelme": list(Kind),
}
RING = shapely.box(20, 20, 80, 80).difference(shapely.box(40, 40, 60, 60))


def random_shape(rng, kind, size):
    centre, sides = rng.uniform(0.1, 0.9, 2) * size, rng.uniform(0.001, 0.2, 2) * min(size)
    label = str(rng.choice(["truck", "车", "car"]))
    if kind == Kind.BOX:
        return Shapes.boxes([*centre - sides / 2, *centre + sides / 2], label)
    if kind == Kind.ROTATED:
        return Shapes.rotated(boxes.corners_from_xywha([*centre, *sides, rng.uniform(-180, 180)]), label)
    turns = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(3, 12)))
    return Shapes.polygons(shapely.Polygon(centre + sides * np.column_stack([np.cos(turns), np.sin(turns)]) / 2), label)


def by_place(shapes):
    return shapes[np.argsort(shapes.bounds[:, 0])]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("format", HELD)
def test_shapes_come_back(format, seed, tmp_path):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(50, [400, 4000, 40000][seed % 3], 2).tolist())
    scored = "result" in format or "task" in format or (seed % 2 and format != "dota")
    pairs = []
    for name in ("a/DJI_1.JPG", "b/DJI_1.JPG", "飛行 1/é.jpg", "0007.png"):
        shapes = Shapes.concat(random_shape(rng, rng.choice(HELD[format]), size) for _ in range(rng.integers(1, 9)))
        pairs.append((ImageRecord(name, size), shapes.replace(score=rng.random(len(shapes))) if scored else shapes))
    before = Dataset.from_images(pairs, map(LabelClass, CLASSES))
    account = export(before, tmp_path / "out", format)
    after = formats.read(tmp_path / "out")
    after = after.sized([size] * len(after.images))

    assert (after.format, account.written) == (format, len(before.shapes))
    assert not account.converted + account.clipped + account.skipped
    if "result" not in format and "task" not in format:
        assert after.class_names == CLASSES
    found = {image.name.partition(".")[0]: shapes for image, shapes in after}
    for image, shapes in before:
        old, new = by_place(shapes), by_place(found[image.name.partition(".")[0]])
        assert (old.label.tolist(), old.kind.tolist()) == (new.label.tolist(), new.kind.tolist())
        assert shapely.get_coordinates(new.geometry) == pytest.approx(shapely.get_coordinates(old.geometry), abs=0.01)
        assert new.score == pytest.approx(old.score, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize("format", ["coco", "voc", "labelme"])
def test_flags_come_back(format, labelled, tmp_path):
    flags = [0, Flag.DIFFICULT, Flag.OCCLUDED | Flag.TRUNCATED] + [Flag.CROWD, Flag.IGNORE] * (format != "voc")
    export(
        labelled({"a.png": Shapes.boxes([[1, 2, 30, 40]] * len(flags), "car", flags=flags)}), tmp_path / "out", format
    )
    assert formats.read(tmp_path / "out").shapes.flags.tolist() == flags


@pytest.mark.parametrize("format", ["coco", "yolo-seg", "labelme"])
def test_holes_and_parts_survive(format, labelled, tmp_path):
    parts = shapely.MultiPolygon([shapely.box(1, 1, 9, 9), shapely.box(85, 85, 95, 99)])
    export(labelled({"a.png": Shapes.polygons([RING, parts], "yard")}), tmp_path / "out", format)
    back = polygons.repaired(formats.read(tmp_path / "out").shapes.outline.copy())
    assert shapely.area(shapely.symmetric_difference(back, [RING, parts])) == pytest.approx([0, 0], abs=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_rle_keeps_its_pixels(seed, tree, tmp_path):
    rng = np.random.default_rng(seed)
    mask = (rng.random((9, 13)) < seed / 7).repeat(rng.integers(1, 5, 9), 0).repeat(rng.integers(1, 5, 13), 1)
    height, width = mask.shape
    counts = rle.encode(np.asfortranarray(mask, np.uint8))["counts"].decode().replace("\\", "\\\\")
    text = f"""{{"images": [{{"id": 1, "file_name": "a.png", "width": {width}, "height": {height}}}],
        "categories": [{{"id": 1, "name": "a"}}], "annotations": [{{"image_id": 1, "category_id": 1,
        "segmentation": {{"size": [{height}, {width}], "counts": "{counts}"}}}}]}}"""
    export(tree({"in.json": text}), tmp_path / "out.json", "coco")
    coco = COCO(tmp_path / "out.json")
    assert np.array_equal(coco.annToMask(coco.anns[1]), mask)


def test_results_and_truth_exported_apart_share_their_ids(labelled, tmp_path):
    box = Shapes.boxes([10, 10, 30, 30], "car")
    truth = labelled({"a.png": box, "b.png": box}, classes=["truck", "car"])
    found = truth.keep_images([False, True])
    export(truth, tmp_path / "truth.json", "coco")
    export(found.replace(shapes=found.shapes.replace(score=0.9)), tmp_path / "found.json", "coco-results")
    coco = COCO(tmp_path / "truth.json")
    (result,) = coco.loadRes(str(tmp_path / "found.json")).anns.values()
    assert (coco.imgs[result["image_id"]]["file_name"], result["category_id"]) == ("b.png", 2)
