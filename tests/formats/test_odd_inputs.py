"""Inputs that once crashed a reader, hung it or filled memory, cut down. `tests/fuzz.py` looks for more."""

import base64
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import shapely
from hotcoco import mask as rle
from PIL import Image

from labelstudio_lite import InputError, import_labels, info, load
from labelstudio_lite.formats.manifests import locate
from labelstudio_lite.geometry import masks
from labelstudio_lite.imagery import read_header
from labelstudio_lite.imagery.jpeg import quick_header
from labelstudio_lite.labels.colors import unused_color

ROW = {"labels/a.txt": "0 0.5 0.5 0.1 0.1\n"}


def coco(annotation=(), image=(), categories=({"id": 1, "name": "car"},)):
    images = [{"id": 1, "file_name": "a.png", "width": 9, "height": 9} | dict(image)]
    annotations = [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 2, 2]} | dict(annotation)]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


def labelme_mask(pixels):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "PNG")
    shape = {"shape_type": "mask", "points": [[0, 0], [1, 1]], "mask": base64.b64encode(stream.getvalue()).decode()}
    return json.dumps({"imagePath": "a.png", "shapes": [shape]})


REFUSED = {
    "annotation 1: Invalid UTF-8": {
        "a.json": coco({"segmentation": {"size": [9, 9], "counts": "?"}}).encode().replace(b"?", b"\xff")
    },
    "not valid JSON": {"a.json": '{"images": [{"id": NaN, "file_name": "' + '\\"' * 200_000},
    "too speckled": {"a.json": labelme_mask(np.indices((1000, 1000)).sum(axis=0) % 2 == 0)},
    "not valid YAML: chr": ROW | {"data.yaml": r'names: ["\U00999999"]'},
    "not valid YAML": ROW | {"data.yaml": r'names: ["\U99999999"]'},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_is_refused_with_its_cause(tree, cause):
    with pytest.raises(InputError, match=cause):
        load(tree(REFUSED[cause]))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (json.dumps({"names": ["🚗", "\ud83d"]}), ["🚗", "\N{REPLACEMENT CHARACTER}"]),
        ("\n" * 65_000 + "#\nnames: [car]", ["car"]),
        ("names: [car]\ntrain: " + "a/" * 20_000 + "b", ["car"]),
    ],
    ids=["escaped emoji", "blank lines", "long path"],
)
def test_odd_data_yaml_still_names_the_classes(tree, text, names):
    assert load(tree(ROW | {"data.yaml": text})).class_names == names


@pytest.mark.parametrize("written", ["C:\\\\data\\\\train\\\\", "/content/train//", "/"])
def test_a_path_from_another_machine_never_stands_for_the_whole_drive(tmp_path, written):
    assert locate(written, [tmp_path]) == tmp_path


def test_many_categories_that_share_names(tree):
    categories = [{"id": key, "name": f"class {key // 2}"} for key in range(40_000)]
    dataset = load(tree({"a.json": coco(categories=categories)}))
    assert len(dataset.classes) == 20_000
    assert dataset.per_class() == {"class 0": 1}


def test_coco_ids_that_are_hashes_can_be_imported(tree):
    folder, key = tree({"a.png": (9, 9)}), 2**64 - 1
    text = coco({"image_id": key, "category_id": key}, {"id": key}, [{"id": key, "name": "car"}])
    import_labels(folder, tree({"a.json": text}, "labels"))
    dataset = load(folder)
    assert (dataset.images[0].source_id, dataset.per_class()) == (key, {"car": 1})


def test_a_hole_is_rasterised_without_the_pixels_of_the_whole_mosaic():
    ring = shapely.box(100, 100, 130, 130).difference(shapely.box(110, 110, 120, 120))
    assert rle.area(masks.rasterise(ring, 46_000, 46_000)) == 800


def test_a_speckled_mask_is_traced_exactly():
    pixels = np.random.default_rng(0).random((60, 60)) > 0.5
    outline, (y, x) = masks.trace(pixels), np.indices(pixels.shape) + 0.5
    assert outline.is_valid
    assert np.array_equal(shapely.contains_xy(outline, x, y), pixels)


@pytest.mark.parametrize(
    "change",
    [
        "shapes SET kind = 111",
        "shapes SET kind = 2",
        f"shapes SET corners = x'{np.full(8, np.nan).tobytes().hex()}'",
        f"shapes SET kind = 2, outline = x'{shapely.box(0, 0, 1e308, 1).wkb_hex}'",
        "images SET width = -5",
        "images SET height = NULL",
        "layers SET role = 'lbbels'",
    ],
    ids=lambda change: change[:30],
)
def test_a_project_with_an_impossible_value_is_called_damaged(tree, change):
    folder = tree({"a.png": (9, 9)})
    import_labels(folder, tree({"a.json": coco()}, "labels"))
    with closing(sqlite3.connect(folder / "project.lslite")) as database, database:
        database.execute(f"UPDATE {change}")
    with pytest.raises(InputError, match="damaged"):
        load(folder)


def test_labels_and_pixels_agree_on_the_orientation_of_damaged_exif(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (20, 10)).save(file := tmp_path / "a.jpg", exif=exif.tobytes().replace(b"MM\0*", b"MM\0\7"))
    assert quick_header(file) == read_header(file)


def test_a_mask_of_noise_is_traced_exactly():
    noise = np.random.default_rng(0).random((200, 300)) > 0.5
    traced = masks.trace(noise, (10, 20))
    rows, columns = np.indices(noise.shape)
    assert traced.is_valid and traced.area == noise.sum()
    shapely.prepare(traced)
    assert np.array_equal(shapely.contains_xy(traced, columns + 10.5, rows + 20.5), noise)


def test_thousands_of_classes_all_get_a_colour():
    taken = set()
    for _ in range(20_000):
        taken.add(unused_color(taken))
    assert len(taken) > 1000


def test_a_negative_score_is_counted(tree):
    assert info(tree({"a.txt": "car -1.5 1 2 3 4\n"}), format="plain").objects == 1


@pytest.mark.parametrize("name", ["a\nb", "x" * 300], ids=["line break", "too long"])
def test_an_impossible_image_name_leaves_the_project_readable(tree, name):
    folder = tree({"a.png": (9, 9)}, "pictures")
    document = json.loads(coco())
    document["images"].append({"id": 2, "file_name": name, "width": 9, "height": 9})
    notes = import_labels(folder, tree({"a.json": json.dumps(document)})).notes
    assert not any("\n" in note for note in notes) and len(load(folder).shapes) == 1
