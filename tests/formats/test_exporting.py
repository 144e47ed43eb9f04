import csv
import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image
from pycocotools.coco import COCO

from labelstudio_lite import formats, imagery
from labelstudio_lite.cli import main
from labelstudio_lite.errors import Cancelled, Error
from labelstudio_lite.geometry import boxes
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, Kind, Shapes
from labelstudio_lite.workflows.convert import export

BOX = Shapes.boxes([10, 10, 30, 40], "car")
RING = Shapes.polygons(shapely.box(20, 20, 80, 80).difference(shapely.box(40, 40, 60, 60)), "no")


def turned(*xywha, label="car"):
    return Shapes.rotated(boxes.corners_from_xywha(xywha), label)


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def awkward(labelled):
    edge = [
        turned(10, 50, 40, 10, 30),
        turned(-3, 50, 40, 10, 30),
        turned(50, 50, 120, 10, 10),
        turned(50, 50, 150, 140, 40),
    ]
    tie = Shapes.polygons(shapely.Polygon([(0, 0), (30, 30), (30, 0), (0, 30)]), "a: b")
    outside = Shapes.boxes([[-40, -5, 20, 20], [-9, -9, 120, 120]], "1")
    shapes = {"a/DJI_0001.JPG": Shapes.concat(edge), "b/DJI_0001.JPG": RING, "a/DJI_0001.png": tie}
    return labelled(shapes | {"飛行 1/images/é.jpg": outside, "b/none.png": Shapes.empty()}, classes=["车", "car"])


@pytest.mark.parametrize(("format", "task"), [("yolo", "detect"), ("yolo-obb", "obb"), ("yolo-seg", "segment")])
def test_ultralytics_keeps_every_object(format, task, awkward, out, ultralytics_labels):
    export(awkward, out.with_name("first"), format)
    names, labels = ultralytics_labels(out.with_name("first").rename(out), task)
    assert list(names.values()) == ["车", "car", "no", "a: b", "1"]
    assert sorted(len(label["cls"]) for label in labels) == [0, 1, 1, 2, 4]


@pytest.mark.parametrize(("format", "task"), [("yolo", "detect"), ("yolo-obb", "obb"), ("yolo-seg", "segment")])
def test_ultralytics_keeps_all_that_the_account_calls_written(format, task, labelled, out, ultralytics_labels):
    rng = np.random.default_rng(0)
    xywha = np.column_stack(
        [rng.uniform(-40, 140, (300, 2)), 10 ** rng.uniform(-2, 2.4, (300, 2)), rng.random(300) * 360]
    )
    shapes = turned(*xywha.ravel())
    odd = Shapes.concat([BOX, BOX, Shapes.boxes([[5, 5, 5, 9], [7, 7, 7, 7]], "car")])
    tables = [odd, *(shapes[n::30].as_kind(Kind(n % 3)) for n in range(30))]
    account = export(labelled({f"{n}.png": table for n, table in enumerate(tables)}), out, format)
    _, labels = ultralytics_labels(out, task)
    assert (len(labels), sum(len(label["cls"]) for label in labels)) == (31, account.written)
    assert account.written + account.skipped.total() == 304


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_ultralytics_can_read_every_picture_that_is_written(tree, out, ultralytics_labels):
    import rasterio

    kinds = {"bands": (5, "float32"), "heat": (1, "float32"), "deep": (1, "uint16"), "plain": (3, "uint8")}
    source = tree({f"{name}.txt": "0 0.5 0.5 0.2 0.2" for name in (*kinds, "thin")} | {"thin.png": (8, 40)})
    for name, (count, dtype) in kinds.items():
        with rasterio.open(source / f"{name}.tif", "w", "GTiff", 32, 32, count, dtype=dtype) as raster:
            raster.write(np.random.default_rng(0).uniform(100, 200, (count, 32, 32)).astype(dtype))
    account = export(source, out, "yolo")
    written = sorted(Path(label["im_file"]) for label in ultralytics_labels(out, "detect")[1])
    assert {file.name for file in written} == {"bands.png", "heat.png", "deep.png", "plain.tif"}
    assert all(np.array_equal(Image.open(file), imagery.load(source / f"{file.stem}.tif")) for file in written)
    assert (account.written, account.skipped.total()) == (4, 1)


@pytest.mark.parametrize("format", ["yolo-seg", "dota", "voc"])
def test_an_export_of_one_flight_reads_back_with_its_classes_and_split(format, labelled, out):
    export(labelled({"site/flight/a.png": BOX}, classes=["truck", "car"], split="val"), out, format)
    back = formats.read(out)
    assert (back.format, back.class_names, back.images[0].split) == (format, ["truck", "car"], "val")


def test_a_picture_that_claims_a_vast_size_is_not_tiled(out):
    with pytest.raises(Error, match="more than 100,000 tiles"):
        export(Dataset.from_images([(ImageRecord("a.jpg", (10**9, 10**9)), BOX)]), out, "coco", tile=16)


def test_pycocotools_keeps_every_object(awkward, out):
    export(awkward, out, "coco")
    assert (out / "annotations.json").read_bytes().isascii()  # as it must be for pycocotools on Windows
    coco = COCO(out / "annotations.json")
    assert (len(coco.imgs), len(coco.anns), list(coco.cats)) == (5, 8, [1, 2, 3, 4, 5])
    assert all((out / "images" / image["file_name"]).is_file() for image in coco.imgs.values())
    assert coco.annToMask(coco.anns[5]).sum() == 3200
    assert coco.anns[1]["bbox"] == pytest.approx([-9.8205, 35.6699, 39.641, 28.6603], abs=1e-3)


@pytest.mark.parametrize("format", ["yolo", "coco", "dota", "voc", "labelme"])
def test_every_image_keeps_its_own_labels_and_picture(format, awkward, out):
    export(awkward, out, format)
    back = formats.read(out)
    assert {image.file.read_bytes(): 0 for image in back.images}.keys() == {i.file.read_bytes() for i in awkward.images}
    assert sorted((image.file.read_bytes(), len(shapes)) for image, shapes in back) == sorted(
        (image.file.read_bytes(), len(shapes)) for image, shapes in awkward
    )
    assert [name.replace("-", " ") for name in back.class_names] == awkward.class_names


def test_rotated_boxes_are_shortened_only_where_yolo_needs_it(awkward, out):
    dataset = awkward.keep_images([True] + [False] * 4)
    account = export(dataset, out, "yolo-obb")
    back = formats.read(out).shapes
    assert back.corners[0] == pytest.approx(dataset.shapes.corners[0], abs=0.01)
    assert account.clipped.total() == 3
    assert back.xywha[:, 4] == pytest.approx([30, 30, 10, 40], abs=0.01)
    assert back.xywha[1:3, 3] == pytest.approx([10, 10], abs=0.01)
    assert boxes.corners_from_xywha(back.xywha) == pytest.approx(back.corners, abs=0.01)


def test_the_account_adds_up(labelled, out):
    extra = Shapes.boxes([[1, 1, 9, 9], [200, 200, 210, 210]], "car", flags=[Flag.CROWD, 0])
    account = export(labelled({"a.png": Shapes.concat([BOX, turned(50, 50, 40, 10, 30), RING, extra])}), out, "yolo")
    assert account.written == len((out / "labels/train/a.txt").read_text().splitlines()) == 3
    assert account.converted == {"rotated box to box": 1, "polygon to box": 1}
    assert account.skipped == {"crowd, which the format cannot mark": 1, "lies outside the picture": 1}


def test_dota_rows_have_ten_fields(labelled, out):
    account = export(labelled({"a.png": BOX.replace(label="storage tank")}, classes=["storage-tank"]), out, "dota")
    assert (out / "labelTxt/a.txt").read_text() == "10 10 30 10 30 40 10 40 storage-tank_2 0\n"
    assert "storage tank → storage-tank_2" in account.notes[0]


def test_a_second_export_leaves_nothing_stale_and_other_files_alone(labelled, tree, out):
    tree({"keep.txt": "mine", "labels/train/notes.md": "mine too"}, "out")
    dataset = labelled({f"{n}.png": BOX for n in range(10)})
    export(dataset, out, "yolo", seed=1)
    export(dataset.keep_images(np.arange(10) > 0).keep_shapes(np.arange(9) > 0), out, "yolo", split=(50, 50), seed=2)
    assert sorted(path.name for path in out.rglob("*.png")) == [f"{n}.png" for n in range(1, 10)]
    assert len(formats.read(out).shapes) == 8
    assert (files(out)["keep.txt"], files(out)["labels/train/notes.md"]) == (b"mine", b"mine too")


def test_files_that_are_not_ours_are_replaced_only_on_request(labelled, tree, out):
    dataset = labelled({"a.png": BOX})
    export(dataset, out, "dota")
    export(dataset, out / "one.json", "coco")
    export(dataset.keep_shapes([False]), out / "one.json", "coco")
    tree({"labelTxt/a.txt": "corrected by hand", "one.json": "{}"}, "out")
    before = files(out)
    for dest, format in ((out, "dota"), (out, "yolo"), (out / "one.json", "coco")):
        with pytest.raises(Error, match="would replace"):
            export(dataset, dest, format)
    assert files(out) == before
    export(dataset, out, "dota", overwrite=True)
    assert b"car" in files(out)["labelTxt/a.txt"]


def test_an_export_cannot_replace_its_own_source(labelled, out):
    export(labelled({"a.png": BOX}), out, "dota")
    with pytest.raises(Error, match="source"):
        export(out, out, "coco", pictures="none")
    assert formats.read(out).images[0].file


def test_an_interrupted_export_leaves_the_earlier_one_whole(labelled, out, monkeypatch):
    dataset = labelled({"a.png": BOX, "b.png": BOX})
    export(dataset, out, "dota")
    before = files(out)

    def cancel(done, total, text):
        if text == "Writing labels":
            raise Cancelled

    with pytest.raises(Cancelled):
        export(dataset, out, "yolo", progress=cancel)
    assert files(out) == before
    rename, calls = Path.rename, iter(range(100))
    monkeypatch.setattr(Path, "rename", lambda *paths: rename(*paths) if next(calls) != 5 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export(dataset, out, "yolo")
    assert files(out) == before


@pytest.mark.parametrize("format", formats.WRITERS)
def test_no_name_leads_outside_the_destination(format, labelled, tmp_path):
    dataset = labelled({"a.png": BOX.replace(label="../../class")})
    place = "<PAMDataset><SRS>EPSG:32617</SRS><GeoTransform>4e5,1,0,3e6,0,-1</GeoTransform></PAMDataset>"
    dataset.images[0].file.with_suffix(".png.aux.xml").write_text(place)
    names = ["../../x.png", "/abs/y.png", "C:\\..\\z.png", "con.png", "a/" + "n" * 300 + ".png"]
    dataset = Dataset.from_images((dataclasses.replace(dataset.images[0], name=name), dataset.shapes) for name in names)
    before = files(tmp_path)
    assert export(dataset, tmp_path / "deep/er/out", format).written == 5
    assert all(name.startswith("deep/er/out/") for name in files(tmp_path).keys() - before.keys())


def test_splits_are_seeded_and_keep_flights_together(out):
    dataset = Dataset.from_images((ImageRecord(f"f{n % 10}/{n}.jpg", (99, 99)), BOX) for n in range(100))

    def drawn(source, **options):
        export(source, out, "coco", split=(60, 20, 20), **options)
        return {image.name: image.split for image in formats.read(out).images}

    first = drawn(dataset)
    assert sorted(first.values()) == ["test"] * 20 + ["train"] * 60 + ["val"] * 20
    assert len({(name[:2], split) for name, split in first.items()}) == 10
    imported = formats.read(out)
    assert drawn(dataset) == first == drawn(imported, seed=5) != drawn(imported, seed=5, resplit=True)
    assert len({(name[:2], split) for name, split in drawn(dataset, split_by="image").items()}) > 10


def test_augmented_copies_of_a_picture_stay_on_one_side(out):
    images = (ImageRecord(f"{n % 10}_jpg.rf.{n:032x}.jpg", (99, 99)) for n in range(30))
    export(Dataset.from_images((image, BOX) for image in images), out, "coco", split=(50, 50))
    assert len({(image.name[0], image.split) for image in formats.read(out).images}) == 10


def test_without_a_val_split_yolo_does_not_validate_on_train(out):
    images = (ImageRecord(f"{split}.jpg", (99, 99), split=split) for split in ("train", "test"))
    export(Dataset.from_images((image, BOX) for image in images), out, "yolo")
    assert "val: images/test\n" in (out / "data.yaml").read_text()


def test_repeated_predictions_are_kept(labelled, out):
    assert export(labelled({"a.png": Shapes.concat([BOX, BOX]).replace(score=0.5)}), out, "yolo").written == 2
    assert len(formats.read(out).shapes) == 2


def test_tiles_follow_the_split_and_show_what_their_labels_say(labelled, out):
    shapes = Shapes.concat([Shapes.boxes([490, 10, 560, 40], "car"), turned(512, 200, 200, 20, 30, label="bus")])
    dataset = labelled({"a.png": shapes, "b.png": shapes}, size=(896, 300))
    export(dataset, out, "coco", tile=512, overlap=128, min_visible=0.4, split=(1, 1))
    back = formats.read(out)
    assert len({(image.name[0], image.split) for image in back.images}) == 2
    tiles = {image.name: (image, table) for image, table in back}
    image, table = tiles["a__384_0.png"]
    assert table.bounds[0].tolist() == [106, 10, 176, 40]
    assert np.array_equal(imagery.load(image.file), imagery.load(dataset.images[0].file)[:, 384:])
    cut = tiles["a__0_0.png"][1]
    assert (cut.label.tolist(), cut.flags[0]) == (["bus"], Flag.TRUNCATED)
    assert cut.xywha[0, 2:] == pytest.approx([100 + 10 * np.tan(np.pi / 6), 20, 30], abs=0.01)


def test_only_finished_areas_are_exported(labelled, out):
    dataset = labelled({"a.png": BOX}, done_areas=((5, 5, 60, 50),))
    export(dataset, out, "dota")
    ((image, shapes),) = formats.read(out)
    assert (image.size, shapes.bounds.tolist()) == ((55, 45), [[5, 5, 25, 35]])
    with pytest.raises(Error, match="only part of the image is finished"):
        export(dataset, out, "dota", pictures="none")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_exported_upright(orientation, tmp_path, out):
    file, exif = tmp_path / "a.jpg", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.add.outer(np.arange(40) * 4, np.arange(64)).astype(np.uint8)).save(file, exif=exif)
    original = file.read_bytes()
    export(
        Dataset.from_images([(ImageRecord("a.jpg", imagery.read_header(file).size, file), BOX)]),
        out,
        "voc",
        pictures="link",
    )
    with Image.open(out / "JPEGImages/a.jpg") as written:
        assert written.getexif().get(0x0112, 1) == 1
        assert np.abs(np.asarray(written.convert("RGB"), int) - imagery.load(file)).mean() < 2
    assert file.read_bytes() == original
    assert (out / "JPEGImages/a.jpg").samefile(file) == (orientation == 1)


def test_masks(labelled, out):
    region = Shapes.boxes([90, 90, 100, 100], "no", flags=Flag.IGNORE)
    dataset = labelled({"a.png": Shapes.concat([BOX, RING, region])})
    export(dataset, out, "masks")
    assert dict(zip(*np.unique(Image.open(out / "masks/a.png"), return_counts=True), strict=True)) == {
        0: 6300,
        1: 600,
        2: 3000,
        255: 100,
    }
    export(dataset, out, "masks-instance")
    assert np.bincount(np.ravel(Image.open(out / "masks/a.png"))).tolist() == [6400, 600, 3000]
    export(dataset, out, "coco-panoptic")
    segments = json.loads((out / "panoptic.json").read_text())["annotations"][0]["segments_info"]
    assert segments[0] == {"id": 1, "category_id": 1, "area": 600, "bbox": [10, 10, 20, 30], "iscrowd": 0}
    assert (np.asarray(Image.open(out / "masks/a.png")) @ [1, 256, 65536] == 2).sum() == segments[1]["area"] == 3000


def test_crops(labelled, out):
    dataset = labelled({"a.png": Shapes.concat([BOX, turned(50, 50, 40, 10, 90, label="a/b")])})
    export(dataset, out, "crops")
    pixels = imagery.load(dataset.images[0].file)
    assert np.array_equal(imagery.load(out / "car/a_1.png"), pixels[10:40, 10:30])
    assert np.abs(imagery.load(out / "a_b/a_2.png").astype(int) - np.rot90(pixels[30:70, 45:55])).max() <= 1


@pytest.mark.parametrize(
    ("angle", "expected"), [("heading", [40, 10, 100]), ("long-edge", [40, 10, -80]), ("opencv-4.5", [10, 40, 10])]
)
def test_csv(angle, expected, labelled, tmp_path):
    export(labelled({"a.png": turned(50, 60, 40, 10, 100, label="=a,b")}), tmp_path / "a.csv", "csv", angle=angle)
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [float(row[key]) for key in ("x", "y", "w", "h", "angle")] == [50, 60, *expected]
    assert row["class"] == "'=a,b"


def test_commands(tree, out, capsys):
    source = tree({"labels/a.txt": "0 0.5 0.5 0.2 0.1\n", "classes.txt": "car"})
    assert main(["export", str(source), str(out), "--format", "dota"]) == 1
    assert "--image-size" in capsys.readouterr().err
    assert not out.exists()
    assert main(["export", str(source), str(out), "--format", "dota", "--image-size", "100x50", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["converted"] == {"box to rotated box": 1}
    project = tree({"a.jpg": (100, 50)}, "flight")
    assert main(["import", str(project), str(out)]) == 0
    assert "Imported 1 object" in capsys.readouterr().out
    assert main(["info", str(project), "--json"]) == 0
    assert (
        json.loads(capsys.readouterr().out).items()
        >= {"format": "project", "images": 1, "per_class": {"car": 1}}.items()
    )
    assert main(["info", str(out)]) == 0
    assert "1 rotated box" in capsys.readouterr().out
