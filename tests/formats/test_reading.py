import json

import numpy as np
import pytest
from PIL import Image

from labelstudio_lite import formats
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.imagery import read_header
from labelstudio_lite.imagery.jpeg import quick_header
from labelstudio_lite.labels import Flag, Kind, Shapes
from labelstudio_lite.workflows.convert import info

ROW = "0 0.5 0.5 0.2 0.1\n"
PICTURE = (100, 50)


def coco(*annotations, **more):
    images = [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 50}]
    rows = [{"image_id": 1, "category_id": 1} | entry for entry in annotations]
    return json.dumps(
        {"images": images, "categories": [{"id": 1, "name": "car"}], "annotations": rows} | more, indent=1
    )


def voc(body, name="a.jpg", size=PICTURE):
    head = f"<filename>{name}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>{head}\n<object><name>car</name>{body}</object></annotation>"


def bndbox(*values):
    return "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>".format(*values)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff0 0.5 0.5 0.2 0.1\r\n",
        "\n\n 0\t0.5\t0.5\t0.2\t0.1 \n\n",
        "0,0.5,0.5,0.2,0.1",
        "0, 0.5, 0.5, 0.2, 0.1,",
        "0;0,5;0,5;0,2;0,1",
        '"0","0.5","0.5","0.2","0.1"',
        '0,"0,5","0,5","0,2","0,1"',
        "0 0,5 0,5 0,2 0,1\r",
        "Flight 3, north field\nclass x y w h\n0 0.5 0.5 0.2 0.1",
        "# labels\n0.0 5e-1 .5 0.2 0.1 # parked",
        "0 50 25 20 5",
    ],
)
def test_rows_as_people_save_them(text, tree):
    dataset = formats.read(tree({"a.txt": text, "a.JPG": PICTURE, "classes.txt": "\ufeffcar\r\n\r\n"}))
    assert dataset.shapes.bounds.tolist() == [pytest.approx([40, 22.5, 60, 27.5])]
    assert dataset.per_class() == {"car": 1}


@pytest.mark.parametrize(
    ("text", "format", "kind", "score"),
    [
        ("0 .5 .5 .2 .1 .9", "yolo", Kind.BOX, 0.9),
        ("0 .5 .5 .2 .1 .9 17", "yolo", Kind.BOX, 0.9),
        ("0 .1 .1 .5 .1 .5 .5 .1 .5", "yolo-obb", Kind.ROTATED, np.nan),
        ("0 .1 .1 .5 .1 .5 .5 .1 .5 .9", "yolo-obb", Kind.ROTATED, 0.9),
        ("0 .1 .1 .5 .1 .5 .5", "yolo-seg", Kind.POLYGON, np.nan),
        ("0 .1 .1 .5 .1 .5 .5 .9", "yolo-seg", Kind.POLYGON, 0.9),
        ("10,10,20,20,0.9,4,-1,-1", "visdrone", Kind.BOX, 0.9),
        ("10,10,20,20,1,4,0,0,", "visdrone", Kind.BOX, np.nan),
        ("1 1 9 1 9 5 1 5 storage tank", "dota", Kind.ROTATED, np.nan),
    ],
)
def test_rows_are_recognised_by_content(text, format, kind, score, tree):
    dataset = formats.read(tree({"a.txt": text}) / "a.txt")
    assert (dataset.format, dataset.shapes.kind[0]) == (format, kind)
    assert dataset.shapes.score[0] == pytest.approx(score, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "first", "second"), [("car 10 10 30 40", "oid", "plain"), ("1 1 9 1 9 5 1 5 2 1", "yolo", "dota")]
)
def test_two_fitting_formats_are_both_named(text, first, second, tree):
    folder = tree({"a.txt": text})
    with pytest.raises(InputError, match=f"--from {first} .* or --from {second}"):
        formats.read(folder)
    assert formats.read(folder, format=first).shapes != formats.read(folder, format=second).shapes


def test_splits_are_one_set_and_same_names_stay_apart(tree):
    files = {
        f"{split}/{kind}/1.{end}": content
        for split in ("train", "valid")
        for kind, end, content in (("images", "jpg", PICTURE), ("labels", "txt", ROW))
    }
    folder = tree(
        files | {"data.yaml": "train: ../train/images\nval: ../valid/images\nnames: [no]", "runs/labels/1.txt": ROW}
    )
    assert [found.place for found in formats.find(folder)] == ["runs/labels", "source"]
    for dataset in (formats.read(folder, format="yolo"), formats.read(folder / "data.yaml")):
        assert [(image.name, image.split) for image in dataset.images] == [
            ("train/1.jpg", "train"),
            ("val/1.jpg", "val"),
        ]
        assert [image.file.parts[-3] for image in dataset.images] == ["train", "valid"]
        assert dataset.per_class() == {"no": 2}


def test_folders_with_their_own_class_lists_must_agree(tree):
    files = {f"{flight}/1.{end}": content for flight in "ab" for end, content in (("txt", ROW), ("jpg", PICTURE))}
    folder = tree(files | {"a/classes.txt": "car", "b/classes.txt": "car\nbus"})
    assert formats.read(folder).class_names == ["car", "bus"]
    with pytest.raises(InputError, match="numbers the classes unlike"):
        formats.read(tree({"b/classes.txt": "bus\ncar"}))


def test_image_lists_give_the_split(tree):
    files = {
        f"{kind}/{n}.{end}": content
        for n in "abc"
        for kind, end, content in (("images", "jpg", PICTURE), ("labels", "txt", ROW))
    }
    lists = {"train.txt": "./images/a.jpg\n", "val.txt": "D:\\work\\images\\b.jpg\r\n"}
    folder = tree(files | lists | {"data.yaml": "train: train.txt\nval: val.txt\nnames: [car]"})
    assert [image.split for image in formats.read(folder).images] == ["train", "val", ""]
    assert [(i.name, i.split) for i in formats.read(folder / "data.yaml").images] == [
        ("a.jpg", "train"),
        ("b.jpg", "val"),
    ]


def test_a_picture_without_labels_is_not_background_but_an_empty_file_is(tree):
    dataset = formats.read(
        tree(
            {"a.txt": ROW, "b.txt": "", "notes.txt": "Flown at noon."}
            | dict.fromkeys(("a.jpg", "b.jpg", "c.jpg"), PICTURE)
        )
    )
    assert [image.name for image in dataset.images] == ["a.jpg", "b.jpg"]
    assert "1 picture" in dataset.notes[-1]


def test_a_windows_path_in_a_label_file_finds_its_picture(tree):
    shape = {"label": "车", "points": [[30, 20], [10, 5]], "shape_type": "rectangle"}
    folder = tree(
        {"json/a.json": json.dumps({"shapes": [shape], "imagePath": "..\\飛行 1\\a.jpg"}), "飛行 1/a.jpg": PICTURE}
    )
    dataset = formats.read(folder / "json")
    assert dataset.images[0].file == folder / "飛行 1" / "a.jpg"
    assert dataset.shapes.bounds.tolist() == [[10, 5, 30, 20]]


def test_coco_from_a_data_frame_on_a_mac(tree):
    images = [{"id": 1.0, "file_name": "é.jpg"}]
    text = coco({"image_id": 1.0, "bbox": [1, 1, 5, 5], "iscrowd": 1.0}, images=images)
    dataset = formats.read(tree({"a.json": text, "e\u0301.jpg": PICTURE}))
    assert (dataset.images[0].size, dataset.shapes.flags[0]) == (PICTURE, Flag.CROWD)


def test_labels_of_the_unturned_size_turn_with_the_picture(tree):
    folder = tree({"a.xml": voc(bndbox(0, 0, 20, 10)), "b.xml": voc(bndbox(0, 0, 20, 10), "b.jpg", (50, 100))})
    exif = Image.Exif()
    exif[0x0112] = 6
    for name in "ab":
        Image.new("RGB", PICTURE).save(folder / f"{name}.jpg", exif=exif)
    dataset = formats.read(folder)
    assert [image.size for image in dataset.images] == [(50, 100)] * 2
    assert dataset.shapes.bounds.tolist() == [[40, 0, 50, 20], [0, 0, 20, 10]]


def test_cvat_boxes_masks_and_tracks(tree):
    text = """<annotations><image name="a.jpg" width="100" height="50">
        <box label="car" xtl="30" ytl="20" xbr="70" ybr="30" rotation="90" occluded="1"/>
        <mask label="car" rle="1, 2, 3" left="10" top="20" width="3" height="2"/><points label="tip" points="1,1"/>
        </image><track id="4" label="bus"><box frame="2" outside="0" xtl="1" ytl="1" xbr="2" ybr="2"/>
        <box frame="3" outside="1" xtl="1" ytl="1" xbr="2" ybr="2"/></track></annotations>"""
    dataset = formats.read(tree({"annotations.xml": text}))
    assert dataset.shapes.corners[0, 0] == pytest.approx([55, 5])
    assert dataset.shapes.bounds[1].tolist() == [11, 20, 13, 21]
    assert dataset.shapes.flags[0] == Flag.OCCLUDED
    assert [image.name for image in dataset.images] == ["a.jpg", "frame_000002"]
    summary = info(dataset)
    assert (summary.objects, summary.not_held, summary.per_class["tip"]) == (4, {"points": 1}, 1)


GOOD = {"bbox": [1, 1, 5, 5]}
BAD_ROWS = {
    "nan": ("a.txt", ROW * 2 + "0 nan .5 .2 .1", "line 3: nan is not a finite"),
    "word": ("a.txt", ROW * 2 + "0 .5 x .2 .1", "line 3: 'x' is not a number"),
    "spreadsheet": ("a.txt", ROW * 2 + "#REF! .5 .5 .2 .1", "line 3: '#REF!' is not a number"),
    "dota extra": ("a.txt", "1 1 9 1 9 5 1 5 car 0\n" * 2 + "1 1 9 1 9 5 1 5 car 0 seen", "line 3: there is more"),
    "short": ("a.txt", ROW * 2 + "0 .5", "line 3: a row needs"),
    "class": ("a.txt", ROW * 2 + "7 .5 .5 .2 .1", "line 3: class 7 is not among the 1 of"),
    "pixels": ("a.txt", ROW * 2 + "0 50 25 20 5", "line 3: 50 is far outside"),
    "columns": ("a.txt", ROW * 2 + "0 .5 .5 .2 .1 .9", "line 3: 6 columns"),
    "negative": ("a.txt", ROW * 2 + "0 .5 .5 -.2 .1", "line 3: the width or the height is negative"),
    "dota": ("a.txt", "gsd:1\n" + "1 1 9 1 9 5 1 5 car 0\n" * 2 + "1 1 9 1 9", "line 4: a row needs eight"),
    "coco nan": ("a.json", coco(GOOD, GOOD, {"bbox": [1, float("nan"), 5, 5]}), r"line \d\d: annotation 3: its bbox"),
    "coco score": ("a.json", coco(GOOD, GOOD, GOOD | {"score": float("inf")}), "annotation 3: its score is inf"),
    "coco type": ("a.json", coco(GOOD, {"bbox": "x"}, GOOD), "annotation 2: Expected `array"),
    "coco image": ("a.json", coco(GOOD, GOOD, GOOD | {"image_id": 9}), "its image_id, 9, is not listed"),
    "coco nothing": ("a.json", coco(GOOD, GOOD, {}), "neither a bbox nor a segmentation"),
    "huge rle": ("a.json", coco(GOOD, GOOD, {"segmentation": {"size": [10**9] * 2, "counts": [0, 10**18]}}), "limit"),
    "short rle": ("a.json", coco(GOOD, GOOD, {"segmentation": {"size": [50, 100], "counts": "1"}}), "do not add up"),
    "voc": (
        "a.xml",
        voc("</object>\n<object>".join([bndbox(1, 1, 2, 2)] * 2 + [bndbox(1, "NaN", 2, 2)])),
        "line 4: NaN",
    ),
}


@pytest.mark.parametrize(("name", "text", "message"), BAD_ROWS.values(), ids=BAD_ROWS)
def test_a_bad_row_is_named_and_can_be_skipped(name, text, message, tree):
    folder = tree({name: text, "classes.txt": "car"})
    with pytest.raises(InputError, match=message) as raised:
        formats.read(folder)
    assert raised.value.path == folder / name
    dataset = formats.read(folder, skip_bad=True)
    assert len(dataset.shapes) == 2
    assert name in dataset.notes[-1]


ENTITIES = '<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(9))
BAD_FILES = {
    "entities": ("a.xml", f"<!DOCTYPE annotation [{ENTITIES}]><annotation>&a9;</annotation>", "entities"),
    "deep xml": ("a.xml", "<annotation>" + "<a>" * 100_000, "nested more than 100"),
    "cut xml": ("a.xml", voc(bndbox(1, 1, 2, 2))[:-20], "line 2: not valid XML"),
    "deep json": ("a.json", '{"images": [], "annotations": ' + "[" * 100_000, "nested too deeply"),
    "deep list": ("a.json", "[" * 100_000, "nested too deeply"),
    "cut json": ("a.json", coco(GOOD)[:-30], r"line \d+: not valid JSON"),
    "other json": ("a.json", '{"a": 1}', "no labels in a known format"),
    "utf-16": ("a.txt", ROW.encode("utf-16"), "UTF-16"),
    "latin-1": ("a.txt", "1 1 9 1 9 5 1 5 é 0".encode("latin-1"), "line 1: the text is not UTF-8"),
    "deep yaml": ("data.yaml", "names: " + "[" * 5000, "nested too deeply"),
    "yaml number": ("data.yaml", "names: {99999999999: car}", "class numbers below"),
}


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(name, content, message, tree):
    with pytest.raises(InputError, match=message):
        formats.read(tree({name: content}) / name)


def test_a_vast_plain_mask_needs_no_vast_memory(tree):
    mask = {"size": [100_000, 100_000], "counts": [0, 10**10]}
    assert formats.read(tree({"a.json": coco({"segmentation": mask})})).shapes.area.tolist() == [1e10]


def test_a_damaged_picture_or_label_file_leaves_the_others_usable(tree):
    files = {f"{name}.xml": voc(bndbox(1, 1, 9, 9), f"{name}.jpg") for name in "ab"}
    folder = tree(files | {"a.jpg": PICTURE, "b.jpg": b"junk", "c.xml": "<annotation><obj"})
    with pytest.raises(Error, match=r"c\.xml"):
        formats.read(folder)
    dataset = formats.read(folder, skip_bad=True)
    assert [(image.name, bool(image.file)) for image in dataset.images] == [("a.jpg", True), ("b.jpg", False)]
    assert "b.jpg" in dataset.notes[0]


def test_likely_mistakes(labelled):
    rows = [[10, 10, 50, 50], [10, 10, 50, 50], [10.1, 10, 50, 50], [5, 5, 5, 9], [95, 0, 130, 9], [-2, 60, 20, 70]]
    crossed = Shapes.rotated([[60, 60], [80, 80], [80, 60], [60, 80]], "car")
    dataset = labelled(
        {
            "a.png": Shapes.concat([Shapes.boxes(rows, "car"), crossed, Shapes.boxes(rows[0], "bus")]),
            "b.png": Shapes.boxes(rows[0], "car"),
        }
    )
    dataset = dataset.replace(images=(dataset.images[0], type(dataset.images[1])("b.png")))
    summary = info(dataset)
    assert [(mistake.kind, mistake.shape) for mistake in summary.mistakes] == [
        ("duplicate", 1),
        ("duplicate", 2),
        ("empty", 3),
        ("self-crossing", 6),
        ("outside the picture", 4),
        ("no picture", None),
    ]
    assert summary.sizes["32–64"] == 5


@pytest.mark.parametrize("orientation", [None, 0, *range(1, 10)])
def test_the_quick_header_agrees_with_the_loader(orientation, tmp_path):
    file, exif, rng = tmp_path / "a.jpg", Image.Exif(), np.random.default_rng(0)
    exif.endian = "<>"[(orientation or 0) % 2]
    exif.update({0x010F: "DJI"} | ({} if orientation is None else {0x0112: orientation}))
    xmp = b'<x tiff:Orientation="6"/>' * (orientation in (None, 3))
    Image.new("RGB", (31, 17)).save(file, exif=exif, xmp=xmp, progressive=orientation == 5)
    whole = file.read_bytes()
    assert quick_header(file) == read_header(file)
    file.write_bytes(whole[: rng.integers(3, 200)])
    with pytest.raises(InputError):
        quick_header(file)
